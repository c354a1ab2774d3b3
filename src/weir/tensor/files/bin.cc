#include "weir/tensor/files/bin.h"

#include <map>
#include <ranges>

#include "weir/base/text.h"
#include "weir/tensor/files/alias.h"
#include "weir/tensor/files/contents.h"

namespace weir {
namespace {

constexpr std::size_t kMaxHeaderBytes = 65536;

using Header = std::map<std::string_view, std::string_view>;

// Takes the header off the front of `bytes`.
Result<Header> take_header(std::string_view& bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const std::string_view text = bytes.substr(0, kMaxHeaderBytes);
  Header header;
  std::size_t at = 0;
  for (int number = 1; !header.contains("$End"); ++number) {
    const std::size_t end = text.find('\n', at);
    if (end == std::string_view::npos) {
      return invalid("the .bin header has no $End line{}",
                     text.size() < bytes.size()
                         ? std::format(" within the limit of {} bytes", kMaxHeaderBytes)
                         : "");
    }
    const std::string_view line = trim(text.substr(at, end - at));
    at = end + 1;
    if (line.empty()) continue;
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) {
      return invalid("line {} of the .bin header is not key=value", number);
    }
    const std::string_view key = trim(line.substr(0, equals));
    if (!header.emplace(key, trim(line.substr(equals + 1))).second) {
      return invalid("the .bin header gives {} twice", quote(key));
    }
  }
  bytes.remove_prefix(at);
  return header;
}

Result<std::vector<std::int64_t>> integers(const Header& header, std::string_view key) {
  if (!header.contains(key)) return invalid("the .bin header has no {}", key);
  std::vector<std::int64_t> numbers;
  for (const auto piece : std::views::split(header.at(key), ',')) {
    const auto number = parse_number<std::int64_t>(trim(std::string_view(piece)));
    if (!number) return invalid("{} must be made of integers, got {}", key, quote(header.at(key)));
    numbers.push_back(*number);
  }
  return numbers;
}

Result<std::int64_t> integer(const Header& header, std::string_view key) {
  WEIR_LET(const auto numbers, integers(header, key));
  if (numbers.size() == 1) return numbers.front();
  return invalid("{} must be one integer, got {}", key, quote(header.at(key)));
}

// The part of what follows the header that the header says is the tensor.
Result<std::string_view> find_payload(const Header& header, std::string_view rest) {
  if (!header.contains("$Object.data")) return rest;
  WEIR_LET(const auto place, integers(header, "$Object.data"));
  if (place.size() != 2 || place[0] < 0 || place[1] < 0) {
    return invalid("$Object.data must be an offset and a length, got {}", to_string(place));
  }
  const auto offset = static_cast<std::size_t>(place[0]);
  const std::size_t end = offset + static_cast<std::size_t>(place[1]);
  if (end > rest.size()) {
    return invalid("the file is cut short: {} of {} bytes follow its header", rest.size(), end);
  }
  if (rest.substr(end).starts_with("$Version")) return invalid("the file holds a second record");
  if (end < rest.size()) return invalid("{} stray bytes follow the tensor", rest.size() - end);
  return rest.substr(offset);
}

Result<BinFile> parse_bin(Contents contents, std::string_view own_name) {
  WEIR_LET(const Header header, take_header(contents.bytes));
  WEIR_LET(const std::int64_t code, integer(header, "dtype"));
  const auto dtype = find_dtype([&](const DTypeTraits& traits) { return traits.atb_code == code; });
  if (!dtype) return invalid("dtype {} is not a known type", code);
  WEIR_LET(Shape shape, integers(header, "dims"));
  if (shape == Shape{1} && integer(header, "rank") == 0) shape.clear();
  WEIR_TRY(checked_element_count(shape));

  BinFile bin{.array = {*dtype, shape, nullptr, nullptr}};
  if (header.contains("format")) {
    WEIR_LET(bin.format, integer(header, "format"));
  }
  if (!header.contains("data")) {
    WEIR_LET(contents.bytes, find_payload(header, contents.bytes));
    WEIR_LET(bin.array, checked_tensor(*dtype, std::move(shape), contents));
  } else if (header.at("data") != own_name && is_alias(header.at("data"))) {
    bin.payload = BinFile::Payload::aliased;
    bin.alias = header.at("data");
  } else {
    bin.payload = BinFile::Payload::dropped;
  }
  return bin;
}

// Gives `bin` the bytes that its alias names. It keeps its own shape, as a view of them may differ.
Status follow_alias(BinFile& bin, const std::filesystem::path& file, const FindAlias& find) {
  WEIR_LET(const auto target_file, find ? find(bin.alias) : find_alias(file, bin.alias));
  WEIR_LET(const BinFile target, read_bin(target_file));
  if (target.payload == BinFile::Payload::aliased) return invalid("it names another alias");
  bin.payload = target.payload;
  if (target.payload == BinFile::Payload::dropped) return {};
  const Tensor raw = raw_form(target.array);
  const Contents payload{as_text(raw.bytes()), raw.owner()};
  WEIR_LET(bin.array, checked_tensor(bin.array.dtype(), bin.array.shape(), payload));
  return {};
}

std::string describe(const Tensor& array) {
  const std::string dims = joined(array.shape(), ',');
  // msprobe refuses empty dims, and skips keys that it does not know.
  return std::format("format={}\ndtype={}\ndims={}\n", kPlainFormat,
                     traits_of(array.dtype()).atb_code, dims.empty() ? "1\nrank=0" : dims);
}

}  // namespace

Result<BinFile> read_bin(const std::filesystem::path& file) {
  WEIR_LET(Contents contents, map_file(file));
  return WEIR_WITHIN(file.string(), parse_bin(std::move(contents), file.filename().string()));
}

Result<BinFile> resolve_bin(const std::filesystem::path& file, const FindAlias& find) {
  WEIR_LET(BinFile bin, read_bin(file));
  if (bin.payload != BinFile::Payload::aliased) return bin;
  WEIR_TRY_IN(std::format("{}: alias {}", file.string(), quote(bin.alias)),
              follow_alias(bin, file, find));
  return bin;
}

std::string bin_header(const Tensor& array) {
  return std::format(
      "$Version=1.0\n$Object.Count=1\n$Object.Length={0}\n{1}$Object.data=0,{0}\n$End=1\n",
      raw_size(array), describe(array));
}

std::string bin_reference(const Tensor& array, std::string_view data) {
  return std::format("$Version=1.0\n$Object.Count=0\n$Object.Length=0\n{}data={}\n$End=1\n",
                     describe(array), data);
}

std::string_view atb_name(DType dtype) {
  if (dtype == DType::fp32) return "float";
  if (dtype == DType::fp64) return "double";
  if (dtype == DType::bf16) return "bf16";
  return numpy_name(dtype);
}

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kDTypeTraits.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (numpy_name(dtype) == name || atb_name(dtype) == name) return dtype;
  }
  return std::nullopt;
}

}  // namespace weir
