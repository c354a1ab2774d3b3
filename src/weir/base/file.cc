#include "weir/base/file.h"

#include <cerrno>
#include <fstream>
#include <system_error>

namespace weir {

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

}  // namespace weir
