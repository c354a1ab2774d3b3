#include "weir/tensor/files/zip.h"

#include <zip.h>

#include <cstdlib>
#include <memory>

#include "weir/base/text.h"

namespace weir {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Result<Archive> open_archive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> finish(&error, zip_error_fini);
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  if (zip_t* const archive = zip_open_from_source(source, ZIP_RDONLY, &error)) {
    return Archive(archive, zip_discard);
  }
  zip_source_free(source);
  return invalid("the zip archive is cut short or damaged: {}", zip_error_strerror(&error));
}

Result<Contents> extract(zip_t* archive, const zip_stat_t& member) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, member.index, 0), zip_fclose);
  if (!file) return fail(Code::unsupported, "it can't be opened: {}", zip_strerror(archive));
  // Left uninitialised, the pages of a size that is only claimed are never touched.
  const std::shared_ptr<char> buffer(static_cast<char*>(std::malloc(member.size + 1)), std::free);
  if (!buffer) return fail(Code::unavailable, "there is no memory for its {} bytes", member.size);
  // Only a read past the end has the checksum verified.
  if (std::cmp_not_equal(zip_fread(file.get(), buffer.get(), member.size), member.size) ||
      zip_fread(file.get(), buffer.get() + member.size, 1) != 0) {
    if (zip_error_code_zip(zip_file_get_error(file.get())) == ZIP_ER_CRC) {
      return invalid("its checksum is wrong");
    }
    return invalid("its compressed data is damaged");
  }
  return Contents{{buffer.get(), member.size}, buffer};
}

}  // namespace

Result<std::vector<ZipMember>> unzip(std::string_view bytes, std::string_view suffix) {
  WEIR_LET(const Archive archive, open_archive(bytes));
  std::vector<zip_stat_t> wanted;
  std::uint64_t allowance = bytes.size() + kMaxInflatedBytes;
  zip_stat_t member;
  for (zip_uint64_t i = 0; zip_stat_index(archive.get(), i, 0, &member) == 0; ++i) {
    if (!std::string_view(member.name).ends_with(suffix)) continue;
    if (member.size > allowance) {
      return invalid("the archive inflates by more than {} GiB; save it without compression",
                     kMaxInflatedBytes >> 30U);
    }
    allowance -= member.size;
    wanted.push_back(member);
  }
  std::vector<ZipMember> members;
  for (const zip_stat_t& each : wanted) {
    WEIR_LET_IN(quote(each.name), auto contents, extract(archive.get(), each));
    members.emplace_back(each.name, std::move(contents));
  }
  return members;
}

}  // namespace weir
