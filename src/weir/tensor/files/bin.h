#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"

// ATB's tensor files: lines of key=value, and then the elements.
namespace weir {

inline constexpr std::int64_t kPlainFormat = 2;  // "nd"

struct BinFile {
  enum class Payload : std::uint8_t { held, aliased, dropped };

  Tensor array;  // It has bytes only if they are held.
  std::int64_t format = kPlainFormat;
  Payload payload = Payload::held;
  std::string alias;  // OPID_FILE, in the same execution.
};

// Maps the file, and checks its dims against its payload. Errors name it.
Result<BinFile> read_bin(const std::filesystem::path& file);

using FindAlias = std::function<Result<std::filesystem::path>(const std::string& alias)>;

// The same, with an alias followed to the file that holds its bytes. Unless `find` is given, that
// is searched for among the execution's folders.
Result<BinFile> resolve_bin(const std::filesystem::path& file, const FindAlias& find = {});

// What goes before the bytes of `array`.
std::string bin_header(const Tensor& array);

// A whole file with no payload. `data` is an alias, or the file's own name if it was dropped.
std::string bin_reference(const Tensor& array, std::string_view data);

// As statistic.csv spells it, such as "float" and "bf16".
std::string_view atb_name(DType dtype);

// As either kind of dump spells it.
std::optional<DType> dtype_named(std::string_view name);

}  // namespace weir
