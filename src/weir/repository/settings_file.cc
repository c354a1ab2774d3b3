#include "weir/repository/settings_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "weir/base/file.h"
#include "weir/base/yaml.h"
#include "weir/repository/yaml_keys.h"
#include "weir/tensor/files/npy.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using yaml::boolean;
using yaml::duration;
using yaml::each_entry;
using yaml::expected_but;
using yaml::Key;
using yaml::key;
using yaml::list_of;
using yaml::number;
using yaml::one_of;
using yaml::read_keys;
using yaml::text;
using yaml::word;
using yaml::Yaml;

constexpr std::int64_t kFormatVersion = 1;
constexpr std::size_t kMaxFileBytes = 1 << 20;
constexpr std::size_t kMaxSampleBytes = 64 << 20;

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
      .and_then([](const std::string& file) { return from_npy({file}).and_then(as_input); })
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

// So many values, or one that stands for all of them.
template <typename T>
yaml::Reader<std::vector<T>> several(std::size_t count, const yaml::Reader<T>& read) {
  return [=](const Yaml& node) -> Result<std::vector<T>> {
    if (node.IsScalar()) {
      return read(node).transform([&](T one) { return std::vector(count, one); });
    }
    if (node.size() != count) return expected_but(std::format("one number or {}", count), node);
    return list_of(read)(node);
  };
}

Status read_image(const Yaml& node, ImageSettings& image) {
  constexpr double kLarge = 1e6;
  const auto side = number<std::int64_t>(1, kMaxResizedSide);
  WEIR_TRY(read_keys(node, {key("resize", image.resize, several(2, side)),
                            key("shortest_edge", image.shortest_edge, side),
                            key("crop", image.crop, several(2, side)),
                            key("filter", image.filter, one_of<Filter>(kFilterNames)),
                            key("channels", image.channels, one_of<Channels>(kChannelsNames)),
                            key("scale", image.scale, number(1 / kLarge, kLarge)),
                            key("mean", image.mean, several(3, number(-kLarge, kLarge))),
                            key("std", image.deviation, several(3, number(1 / kLarge, kLarge)))}));
  if (!image.resize || !image.shortest_edge) return {};
  return invalid("give `resize` or `shortest_edge`, not both (line {})", node.Mark().line + 1);
}

// Each entry is an input, and the output that feeds it.
Status read_states(const Yaml& node, SequenceSettings& sequences) {
  return each_entry(node, [&](const std::string& input, const Yaml& value) -> Status {
    if (std::ranges::contains(sequences.states, input, &SequenceState::input)) {
      return invalid("it is a state already (line {})", value.Mark().line + 1);
    }
    WEIR_LET(std::string output, text(value));
    sequences.states.emplace_back(input, std::move(output));
    sequences.enabled = true;
    return {};
  });
}

Status read_initial_states(const Yaml& node, const fs::path& folder, SequenceSettings& sequences) {
  return each_entry(node, [&](const std::string& input, const Yaml& value) -> Status {
    const auto state = std::ranges::find(sequences.states, input, &SequenceState::input);
    if (state == sequences.states.end()) {
      return invalid("it is not under `state` (line {})", value.Mark().line + 1);
    }
    WEIR_LET(state->initial, read_sample(value, folder));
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
  const auto batch_size = [&](const Yaml& node) -> Status {
    WEIR_LET(settings.max_batch, number<std::int64_t>(1, kMaxBatchLimit)(node));
    hints.batches = true;
    return {};
  };
  std::optional<Yaml> initial_states;  // They may come before the states.
  WEIR_TRY(read_keys(
      root,
      {{"version", read_version},
       key("batching", hints.mode, word(parse_mode, "padded, same-shape or solo")),
       {"max_batch", batch_size},
       key("max_elements", settings.max_elements, number<std::int64_t>(1, std::int64_t{1} << 40)),
       key("split", settings.split, boolean),
       key("overrun", settings.overrun, boolean),
       key("max_delay_ms", settings.max_delay, duration(1000, 0)),
       key("max_queue", settings.max_queue, number<std::int64_t>(1, kMaxQueueLimit)),
       key("priority", settings.requests.priority, number<Priority>(1, INT64_MAX)),
       key("timeout_ms", settings.requests.timeout, duration(1000, 0.001)),
       key("workers", settings.workers, number(1, kMaxThreadLimit)),
       key("threads", settings.threads, number(1, kMaxThreadLimit)),
       key("device", settings.devices, word(parse_devices, kDeviceSpellings)),
       key("provider", settings.provider, one_of<Provider>(kProviderNames)),
       key("precision", settings.precision, one_of<Precision>(kPrecisionNames)),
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
       {"image", [&](const Yaml& node) { return read_image(node, settings.image.emplace()); }},
       {"state", [&](const Yaml& node) { return read_states(node, settings.sequences); }},
       {"initial_state", [&](const Yaml& node) { return initial_states.emplace(node), Status(); }},
       key("sequence_idle_ms", settings.sequences.max_idle, duration(1000, 1)),
       key("max_sequences", settings.sequences.max_open,
           number<std::int64_t>(1, kMaxSequencesLimit)),
       {"inputs", [&](const Yaml& node) { return each_entry(node, input); }},
       {"outputs", [&](const Yaml& node) { return each_entry(node, output); }}}));
  if (initial_states) {
    WEIR_TRY_IN("initial_state", read_initial_states(*initial_states, folder, settings.sequences));
  }
  return {};
}

}  // namespace

Result<Settings> parse_settings(std::string text, const fs::path& folder, Settings defaults) {
  // YAML allows lines that end in a bare CR, but yaml-cpp would read them as one.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  try {
    std::vector<Yaml> documents = load_documents(text);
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
  return WEIR_WITHIN(file.string(),
                     parse_settings(content, file.parent_path(), std::move(defaults)));
}

}  // namespace weir
