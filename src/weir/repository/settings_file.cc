#include "weir/repository/settings_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <vector>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tensor/npy.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using Yaml = YAML::Node;

constexpr std::int64_t kFormatVersion = 1;
constexpr std::size_t kMaxFileBytes = 1 << 20;
constexpr std::size_t kMaxSampleBytes = 64 << 20;
constexpr double kMaxSeconds = 86'400;

// Reads one value. The message of a failure says what the value must be.
template <typename T>
using Reader = std::function<Result<T>(const Yaml&)>;

struct Key {
  std::string_view name;
  std::function<Status(const Yaml&)> read;
};

template <typename Target, typename Read>
Key key(std::string_view name, Target& target, const Read& read) {
  return {name, [&target, read = std::function(read)](const Yaml& node) -> Status {
            WEIR_LET(target, read(node));
            return {};
          }};
}

std::unexpected<Error> expected_but(std::string_view wanted, const Yaml& node) {
  std::string got = "nothing";
  if (node.IsScalar()) got = quote(node.Scalar());
  if (node.IsSequence()) got = "a list";
  if (node.IsMap()) got = "a mapping";
  return invalid("must be {}, got {} (line {})", wanted, got, node.Mark().line + 1);
}

template <typename T>
Reader<T> number(T least, T most) {
  return [=](const Yaml& node) -> Result<T> {
    // Not yaml-cpp's own conversion for integers, which reads 010 as eight.
    auto value = parse_number<T>(node.IsScalar() ? trim(node.Scalar()) : "");
    if constexpr (std::is_floating_point_v<T>) {
      if (T read{}; YAML::convert<T>::decode(node, read)) value = read;
    }
    if (value && *value >= least && *value <= most) return *value;
    return expected_but(
        std::format("{} from {} to {}", std::is_integral_v<T> ? "a whole number" : "a number",
                    least, most),
        node);
  };
}

Reader<Duration> duration(double units_per_second, double least) {
  return [=](const Yaml& node) {
    return number(least, kMaxSeconds * units_per_second)(node).transform(
        [&](double units) { return from_seconds(units / units_per_second); });
  };
}

Result<bool> boolean(const Yaml& node) {
  if (bool value = false;
      node.IsScalar() && YAML::convert<bool>::decode(Yaml(lower(node.Scalar())), value)) {
    return value;
  }
  return expected_but("true or false", node);
}

Result<std::string> text(const Yaml& node) {
  if (!node.IsScalar()) return expected_but("a name", node);
  return node.Scalar();
}

template <typename T>
Reader<T> word(std::optional<T> (*parse)(std::string_view), std::string_view wanted) {
  return [=](const Yaml& node) -> Result<T> {
    if (const auto value = parse(node.IsScalar() ? node.Scalar() : "")) return *value;
    return expected_but(wanted, node);
  };
}

// `names` are in the order of the enumeration.
template <typename T>
Reader<T> one_of(std::span<const std::string_view> names) {
  return [names](const Yaml& node) -> Result<T> {
    std::string given = lower(node.IsScalar() ? node.Scalar() : "");
    std::ranges::replace(given, '_', '-');
    const auto found = std::ranges::find(names, given);
    if (found != names.end()) return static_cast<T>(found - names.begin());
    return expected_but("one of " + comma_list(names, std::identity()), node);
  };
}

template <typename T>
Reader<std::vector<T>> list_of(Reader<T> read) {
  return [read = std::move(read)](const Yaml& node) -> Result<std::vector<T>> {
    if (!node.IsSequence() || node.size() > kMaxRank) {
      return expected_but(std::format("a list of at most {} numbers", kMaxRank), node);
    }
    std::vector<T> items;
    for (const Yaml& item : node) {
      WEIR_LET(const T value, read(item));
      items.push_back(value);
    }
    return items;
  };
}

// Calls `visit` for each entry of a mapping, and puts the entry's key in front of its errors.
Status each_entry(const Yaml& node,
                  const std::function<Status(const std::string&, const Yaml&)>& visit) {
  if (node.IsNull()) return {};
  if (!node.IsMap()) return expected_but("a mapping of keys to values", node);
  std::set<std::string> seen;
  for (const auto& entry : node) {
    WEIR_LET(const std::string name, text(entry.first));
    const int line = entry.first.Mark().line + 1;
    if (!seen.insert(name).second) {
      return invalid("key {} is given twice (line {})", quote(name), line);
    }
    if (const Status status = visit(name, entry.second); !status) {
      if (status.error().code != Code::not_found) {
        return std::unexpected(status.error().within(printable(name)));
      }
      return invalid("unknown key {} (line {}); {}", quote(name), line, status.error().message);
    }
  }
  return {};
}

Status read_keys(const Yaml& node, const std::vector<Key>& keys) {
  std::set<std::string> seen;
  return each_entry(node, [&](const std::string& name, const Yaml& value) -> Status {
    // Flags are spelt with dashes, and people copy them.
    std::string plain = lower(name);
    std::ranges::replace(plain, '-', '_');
    const auto found = std::ranges::find(keys, plain, &Key::name);
    if (found == keys.end()) {
      return fail(Code::not_found, "the keys here are: {}",
                  comma_list(keys, [](const Key& known) { return known.name; }));
    }
    if (!seen.insert(plain).second) return invalid("it is given twice, in different spellings");
    return found->read(value);
  });
}

std::vector<Key> tensor_keys(TensorHints& hints, Declaration& declared) {
  return {
      key("datatype", declared.dtype, word(parse_dtype, "a datatype such as FP32")),
      key("shape", declared.shape, list_of(number<std::int64_t>(kVariable, std::int64_t{1} << 31))),
      key("kind", hints.kind, one_of<Kind>(kKindNames)),
      key("batch_axis", hints.batch_axis, number<std::size_t>(0, kMaxRank - 1)),
      key("offsets", hints.offsets, text),
      key("form", hints.form, one_of<LodForm>(kLodFormNames))};
}

Result<Tensor> read_sample(const Yaml& node, const fs::path& folder) {
  WEIR_LET(const std::string name, text(node));
  return read_file(folder / name, kMaxSampleBytes)
      .and_then(parse_npy)
      .transform_error([](Error error) { return Error{Code::invalid, std::move(error.message)}; });
}

Result<double> read_padding(const Yaml& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (const auto truth = boolean(node)) return *truth ? 1 : 0;
  return number(-kInfinity, kInfinity)(node);
}

Status read_input(const std::string& input, const Yaml& node, const fs::path& folder,
                  Settings& settings) {
  InputHints& hints = settings.hints.inputs[input];
  std::optional<std::string> table;
  std::optional<std::string> table_keys;
  std::optional<Pool> pool;
  Declaration declared{input};
  std::vector<Key> keys = tensor_keys(hints, declared);
  keys.append_range(std::vector{
      key("vocabulary", hints.vocabulary, number<std::int64_t>(1, std::int64_t{1} << 53)),
      key("meaning", hints.meaning, one_of<Meaning>(kMeaningNames)),
      key("padding", hints.padding, read_padding),
      key("sample", hints.sample, [&](const Yaml& name) { return read_sample(name, folder); }),
      key("table", table, text), key("keys", table_keys, text),
      key("pool", pool, one_of<Pool>(kPoolNames))});
  WEIR_TRY(read_keys(node, keys));
  if (declared.dtype) hints.datatype = declared.dtype;
  if (declared.shape) hints.shape = declared.shape;
  declare(settings.declared.inputs, std::move(declared));
  if (table) {
    settings.feeds[input] = {*table, table_keys.value_or(input), pool.value_or(Pool::none)};
  } else if (table_keys || pool) {
    return invalid("`keys` and `pool` need a `table` (line {})", node.Mark().line + 1);
  }
  return {};
}

Status read_output(const std::string& output, const Yaml& node, Settings& settings) {
  OutputHints& hints = settings.hints.outputs[output];
  Declaration declared{output};
  std::vector<Key> keys = tensor_keys(hints, declared);
  keys.push_back(key("trim", hints.trim, list_of(number<std::size_t>(0, kMaxRank - 1))));
  WEIR_TRY(read_keys(node, keys));
  declare(settings.declared.outputs, std::move(declared));
  return {};
}

Status read_prompts(const Yaml& node, Prompts& prompts) {
  return each_entry(node, [&](const std::string& name, const Yaml& value) -> Status {
    if (!value.IsScalar()) return expected_but("text in quotes, such as \"query: \"", value);
    prompts[name] = value.Scalar();
    return {};
  });
}

Status read_version(const Yaml& node) {
  if (number(kFormatVersion, kFormatVersion)(node)) return {};
  return expected_but(std::format("{}, the only version that this Weir reads", kFormatVersion),
                      node);
}

Status read_root(const Yaml& root, const fs::path& folder, Settings& settings) {
  Hints& hints = settings.hints;
  const auto input = [&](const std::string& name, const Yaml& node) {
    return read_input(name, node, folder, settings);
  };
  const auto output = [&](const std::string& name, const Yaml& node) {
    return read_output(name, node, settings);
  };
  return read_keys(
      root,
      {{"version", read_version},
       key("batching", hints.mode, word(parse_mode, "padded, same-shape or solo")),
       key("max_batch", settings.max_batch, number<std::int64_t>(1, kMaxBatchLimit)),
       key("max_elements", settings.max_elements, number<std::int64_t>(1, std::int64_t{1} << 40)),
       key("split", settings.split, boolean),
       key("overrun", settings.overrun, boolean),
       key("max_delay_ms", settings.max_delay, duration(1000, 0)),
       key("max_queue", settings.max_queue, number<std::int64_t>(1, kMaxQueueLimit)),
       key("workers", settings.workers, number(1, kMaxThreadLimit)),
       key("threads", settings.threads, number(1, kMaxThreadLimit)),
       key("device", settings.devices, word(parse_devices, kDeviceSpellings)),
       key("provider", settings.provider, one_of<Provider>(kProviderNames)),
       key("load_timeout_s", settings.load_timeout, duration(1, 0.001)),
       key("check_timeout_s", hints.check_timeout, duration(1, 0.001)),
       key("audit", settings.audit, boolean),
       key("tolerance", hints.tolerance, number(0.0, 1.0)),
       key("pooling", settings.text.pooling, one_of<Pooling>(kPoolingNames)),
       key("normalize", settings.text.normalize, boolean),
       key("max_length", settings.text.max_length, number<std::int64_t>(1, kMaxLengthLimit)),
       key("truncate", settings.text.truncate, boolean),
       key("default_prompt_name", settings.text.default_prompt_name, text),
       {"prompts", [&](const Yaml& node) { return read_prompts(node, settings.text.prompts); }},
       {"inputs", [&](const Yaml& node) { return each_entry(node, input); }},
       {"outputs", [&](const Yaml& node) { return each_entry(node, output); }}});
}

}  // namespace

Result<Settings> parse_settings(std::string text, const fs::path& folder, Settings defaults) {
  // YAML allows lines that end in a bare CR, but yaml-cpp would read them as one.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  try {
    std::vector<Yaml> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const Yaml& document) { return document.IsNull(); });
    if (documents.size() > 1) {
      return invalid("it holds {} YAML documents, and must hold one", documents.size());
    }
    if (!documents.empty()) WEIR_TRY(read_root(documents.front(), folder, defaults));
    return defaults;
  } catch (const YAML::Exception& failure) {
    return invalid("not valid YAML: {} (line {})", failure.msg, failure.mark.line + 1);
  }
}

Result<Settings> read_settings(const fs::path& file, Settings defaults) {
  WEIR_LET(const std::string content, read_file(file, kMaxFileBytes));
  return parse_settings(content, file.parent_path(), std::move(defaults))
      .transform_error([&](const Error& error) { return error.within(file.string()); });
}

}  // namespace weir
