#include "weir/base/file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "weir/base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

void append_utf8(char32_t code, std::string& out) {
  unsigned tail = 0;
  for (const char32_t first : {0x80U, 0x800U, 0x10000U}) tail += code >= first ? 1 : 0;
  const unsigned lead = tail == 0 ? 0 : 0xFF80U >> tail;
  out += static_cast<char>(lead | (code >> (6 * tail)));
  while (tail-- > 0) out += static_cast<char>(0x80U | ((code >> (6 * tail)) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  char32_t high = 0;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[second]); };
    const char32_t unit = (char32_t{byte(!big_endian)} << 8U) | byte(big_endian);
    const bool leads = (unit & 0xFC00U) == 0xD800U;
    if (!leads) append_utf8(high == 0 ? unit : high + (unit & 0x3FFU), text);
    high = leads ? 0x10000U + ((unit & 0x3FFU) << 10U) : 0;
  }
  return text;
}

}  // namespace

Result<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) return fail(Code::not_found, "can't read {}: {}", path.string(), error.message());
  if (size > max_bytes) {
    return invalid("{} has {} bytes; the limit is {}", path.string(), size, max_bytes);
  }
  std::string content(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(content.data(), static_cast<std::streamsize>(size))) {
    return invalid("can't read {}: {}", path.string(), std::generic_category().message(errno));
  }
  return content;
}

Result<std::string> read_text(const fs::path& path, std::size_t max_bytes) {
  WEIR_LET(std::string text, read_file(path, max_bytes));
  if (const bool big = text.starts_with("\xFE\xFF"); big || text.starts_with("\xFF\xFE")) {
    text = from_utf16(text, big);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::optional<fs::path> find_file(std::span<const fs::path> folders, const fs::path& name) {
  for (const fs::path& folder : folders) {
    const fs::path wanted = (folder.empty() ? "." : folder) / name;
    std::error_code error;
    if (fs::exists(wanted, error)) return folder / name;
    for (fs::directory_iterator at(wanted.parent_path(), error), end; !error && at != end;
         at.increment(error)) {
      if (equal_ignoring_case(at->path().string(), wanted.string())) return at->path();
    }
  }
  return std::nullopt;
}

}  // namespace weir
