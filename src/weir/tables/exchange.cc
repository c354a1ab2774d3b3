#include "weir/tables/exchange.h"

#include <algorithm>
#include <numeric>

#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/tables/new_file.h"
#include "weir/tensor/files/contents.h"
#include "weir/tensor/files/npy.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir::tables {
namespace {

Result<Tensor> choose_values(std::vector<NamedArray> arrays,
                             const std::optional<std::string>& name) {
  const auto found = std::ranges::find(arrays, name.value_or("values"), &NamedArray::name);
  if (found != arrays.end()) return found->array;
  std::erase_if(arrays, [](const NamedArray& named) { return named.name == "keys"; });
  if (arrays.size() == 1 && !name) return arrays[0].array;
  return invalid("it has no tensor {}; choose with --tensor from {}",
                 quote(name.value_or("values")),
                 comma_list(arrays, [](const NamedArray& named) { return quote(named.name); }));
}

// A negative int64 is the key with the same bits, as it is in a model's input.
Result<std::vector<Key>> keys_from(const Tensor& array, std::int64_t rows) {
  if (array.shape() != Shape{rows}) {
    return invalid("{} rows need keys of shape [{}], got {}", rows, rows,
                   weir::to_string(array.shape()));
  }
  std::vector<Key> keys(rows);
  if (array.dtype() == DType::int64 || array.dtype() == DType::uint64) {
    std::ranges::copy(array.bytes(), std::as_writable_bytes(std::span(keys)).begin());
  } else if (array.dtype() == DType::int32 || array.dtype() == DType::uint32) {
    std::vector<double> wide(rows);
    decode(array, 0, wide);
    std::ranges::transform(wide, keys.begin(),
                           [](double key) { return static_cast<std::int64_t>(key); });
  } else {
    return invalid("keys must be integers of 32 or 64 bits, got {}", numpy_name(array.dtype()));
  }
  return keys;
}

Result<ImportedRows> rows_from(const Tensor& values, const std::optional<Tensor>& keys) {
  const Shape& shape = values.shape();
  if (shape.empty() || shape.size() > 2) {
    return invalid("values must be a matrix or a vector, got shape {}", weir::to_string(shape));
  }
  const std::string_view type = numpy_name(values.dtype());
  if (values.dtype() == DType::bytes || type.starts_with("complex")) {
    return invalid("values must be real numbers, got {}", type);
  }
  ImportedRows rows{.values = values};
  if (shape.size() == 1 && !keys) {
    rows.spec = {.kind = Kind::dense, .dim = static_cast<std::size_t>(shape[0])};
    return rows;
  }
  rows.spec.dim = shape.size() == 2 ? shape[1] : 1;
  if (rows.spec.dim == 0) {
    return invalid("the rows are empty: the shape is {}", weir::to_string(shape));
  }
  if (keys) {
    WEIR_LET(rows.keys, keys_from(*keys, shape[0]));
  } else {
    rows.keys.resize(shape[0]);
    std::ranges::iota(rows.keys, 0);
  }
  return rows;
}

Status write_npy(const std::filesystem::path& path, const Tensor& array, IfPresent if_present) {
  WEIR_LET(const std::string content, to_npy(array));
  WEIR_LET(NewFile file, NewFile::start(path, if_present));
  WEIR_TRY(file.write(std::as_bytes(std::span(content))));
  return file.publish();
}

Status write_safetensors(const std::filesystem::path& path, const std::vector<NamedArray>& arrays,
                         IfPresent if_present) {
  Json described;
  std::size_t end = 0;
  for (const auto& [name, array] : arrays) {
    described[name] = {{"dtype", array.dtype() == DType::uint64 ? "U64" : "F32"},
                       {"shape", array.shape()},
                       {"data_offsets", {end, end + array.bytes().size()}}};
    end += array.bytes().size();
  }
  std::string header = dump(described);
  header.resize((header.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = header.size();
  WEIR_LET(NewFile file, NewFile::start(path, if_present));
  WEIR_TRY(file.write(std::as_bytes(std::span(&length, 1))));
  WEIR_TRY(file.write(std::as_bytes(std::span(header))));
  for (const NamedArray& named : arrays) WEIR_TRY(file.write(named.array.bytes()));
  return file.publish();
}

// The keys, unless it is dense, and the values.
Result<std::vector<NamedArray>> arrays_of(Table& table) {
  const auto held = std::make_shared<std::pair<std::vector<Key>, std::vector<float>>>();
  auto& [keys, values] = *held;
  const bool dense = table.spec().kind == Kind::dense;
  const auto collect = [&](Key key, std::span<const float>) {
    keys.push_back(key);
    return Status();
  };
  WEIR_TRY(table.exclusively([&](Rows& rows) {
    return (dense ? Status() : rows.scan(collect)).and_then([&] {
      std::ranges::sort(keys);
      std::vector<std::uint8_t> found(dense ? 1 : keys.size());
      values.resize(found.size() * table.spec().dim);
      return table.pull_into(keys, values, found);
    });
  }));
  const auto dim = static_cast<std::int64_t>(table.spec().dim);
  const Tensor floats{DType::fp32, dense ? Shape{dim} : Shape{std::ssize(keys), dim}, values.data(),
                      held};
  if (dense) return std::vector<NamedArray>{{"values", floats}};
  return std::vector<NamedArray>{{"keys", {DType::uint64, {std::ssize(keys)}, keys.data(), held}},
                                 {"values", floats}};
}

// Both are checked before either is written.
Status check_targets(const ExchangeFiles& files) {
  std::error_code error;
  const auto resolved = [&](const std::filesystem::path& path) {
    const auto real =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    return error ? path : real;
  };
  if (files.keys && resolved(*files.keys) == resolved(files.values)) {
    return invalid("the values and --keys need a file each, but both are {}",
                   files.values.string());
  }
  if (files.if_present == IfPresent::replace) return {};
  for (const std::filesystem::path& path : {files.values, files.keys.value_or(files.values)}) {
    if (std::filesystem::exists(path, error)) {
      return invalid("{} already exists; give --force to replace it", path.string());
    }
  }
  return {};
}

}  // namespace

Result<ImportedRows> read_rows(const ExchangeFiles& files) {
  WEIR_LET(const auto arrays, read_tensor_file(files.values));
  std::optional<Tensor> keys;
  if (files.keys) {
    WEIR_LET(const auto given, read_tensor_file(*files.keys));
    const auto named = std::ranges::find(given, "keys", &NamedArray::name);
    if (named == given.end() && given.size() > 1) {
      return invalid("{} has several tensors, and none is 'keys'", files.keys->string());
    }
    keys = (named == given.end() ? given[0] : *named).array;
  } else if (const auto named = std::ranges::find(arrays, "keys", &NamedArray::name);
             named != arrays.end()) {
    keys = named->array;
  }
  return choose_values(arrays, files.tensor)
      .and_then([&](const Tensor& values) { return rows_from(values, keys); })
      .transform_error([&](const Error& error) { return error.within(files.values.string()); });
}

Result<std::uint64_t> import_rows(Table& table, const ImportedRows& rows) {
  constexpr std::size_t kMostResident = 1 << 20;  // Elements.
  std::vector<double> wide(rows.spec.dim);
  std::size_t resident = 0;
  WEIR_TRY(table.assign(rows.keys, [&](std::size_t index, std::span<float> values) {
    decode(rows.values, static_cast<std::int64_t>(index * wide.size()), wide);
    std::ranges::transform(wide, values.begin(), [](double x) { return static_cast<float>(x); });
    resident += wide.size();
    if (resident < kMostResident) return;
    forget_pages(rows.values.owner());
    resident = 0;
  }));
  return rows.values.size() / wide.size();
}

Result<std::uint64_t> export_rows(Table& table, const ExchangeFiles& files) {
  const std::string extension = lower(files.values.extension().string());
  const bool sparse = table.spec().kind == Kind::sparse;
  if (extension != ".npy" && extension != ".safetensors") {
    return invalid("the file must end in .npy or .safetensors, got {}", files.values.string());
  }
  if (files.keys.has_value() != (sparse && extension == ".npy")) {
    return invalid(
        "a sparse table exported as .npy needs a second file for its --keys, and no "
        "other export takes one");
  }
  WEIR_TRY(check_targets(files));
  WEIR_LET(const auto arrays, arrays_of(table));
  if (files.keys) WEIR_TRY(write_npy(*files.keys, arrays[0].array, files.if_present));
  WEIR_TRY(extension == ".npy" ? write_npy(files.values, arrays.back().array, files.if_present)
                               : write_safetensors(files.values, arrays, files.if_present));
  return sparse ? arrays[0].array.shape()[0] : 1;
}

}  // namespace weir::tables
