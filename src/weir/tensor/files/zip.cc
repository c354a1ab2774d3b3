#include "weir/tensor/files/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "weir/base/text.h"

// Offsets and signatures are those of PKWARE's APPNOTE.TXT, section 4.3.
namespace weir {
namespace {

constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;

// These read nothing, and zero, past the end; signatures and the checksum then catch the damage.
std::string_view slice(std::string_view bytes, std::uint64_t at,
                       std::uint64_t size = std::string_view::npos) {
  return bytes.substr(std::min<std::uint64_t>(at, bytes.size()), size);
}

std::uint64_t number(std::string_view bytes, std::uint64_t at, std::size_t size) {
  std::uint64_t value = 0;
  std::ranges::copy(slice(bytes, at, size), reinterpret_cast<char*>(&value));
  return value;
}

struct Entry {
  std::string_view name;
  bool encrypted;
  std::uint64_t method;
  std::uint64_t checksum;
  std::uint64_t size;
  std::uint64_t packed_size;
  std::uint64_t offset;
};

// Figures too large for their 32 bits stand in an extra field.
void apply_zip64(std::string_view extras, Entry& entry) {
  while (!extras.empty() && number(extras, 0, 2) != 1) {
    extras = slice(extras, 4 + number(extras, 2, 2));
  }
  std::size_t at = 4;
  for (std::uint64_t* figure : {&entry.size, &entry.packed_size, &entry.offset}) {
    if (*figure == 0xFFFF'FFFF) *figure = number(extras, std::exchange(at, at + 8), 8);
  }
}

Result<std::vector<Entry>> read_directory(std::string_view archive) {
  const std::size_t end = archive.rfind("PK\5\6");
  if (end == std::string_view::npos || archive.size() - end < 22) {
    return invalid("the zip archive is cut short, or is none: it has no directory");
  }
  std::uint64_t count = number(archive, end + 10, 2);
  std::string_view rest = slice(archive, number(archive, end + 16, 4));
  if (end >= 20 && slice(archive, end - 20).starts_with("PK\6\7")) {
    const std::string_view end64 = slice(archive, number(archive, end - 12, 8));
    count = number(end64, 32, 8);
    rest = slice(archive, number(end64, 48, 8));
  }

  std::vector<Entry> entries;
  while (entries.size() < count) {
    if (!rest.starts_with("PK\1\2")) return invalid("the zip directory is damaged");
    Entry entry{.name = slice(rest, 46, number(rest, 28, 2)),
                .encrypted = (number(rest, 8, 2) & 1U) != 0,
                .method = number(rest, 10, 2),
                .checksum = number(rest, 16, 4),
                .size = number(rest, 24, 4),
                .packed_size = number(rest, 20, 4),
                .offset = number(rest, 42, 4)};
    const std::string_view extras = slice(rest, 46 + entry.name.size(), number(rest, 30, 2));
    apply_zip64(extras, entry);
    entries.push_back(entry);
    rest = slice(rest, 46 + entry.name.size() + extras.size() + number(rest, 32, 2));
  }
  return entries;
}

Result<Contents> decompress(std::string_view packed, std::size_t size) {
  // Left uninitialised, the pages of a size that is only claimed are never touched.
  const std::shared_ptr<void> buffer(std::malloc(size + 1), std::free);
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .next_out = static_cast<Bytef*>(buffer.get())};
  if (!buffer || inflateInit2(&stream, -MAX_WBITS) != Z_OK) {
    return fail(Code::unavailable, "there is no memory for its {} bytes", size);
  }
  constexpr std::size_t kMostAtOnce = std::numeric_limits<uInt>::max();
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min(packed.size() - stream.total_in, kMostAtOnce);
    stream.avail_out = std::min(size - stream.total_out, kMostAtOnce);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END) return invalid("its compressed data is damaged");
  return Contents{{static_cast<const char*>(buffer.get()), stream.total_out}, buffer};
}

Result<Contents> extract(const Contents& archive, const Entry& entry) {
  if (entry.encrypted || (entry.method != kStored && entry.method != kDeflated)) {
    return fail(Code::unsupported, "it is encrypted, or compressed other than by deflate");
  }
  const std::string_view local = slice(archive.bytes, entry.offset);
  if (!local.starts_with("PK\3\4")) return invalid("it is not where the zip directory says");
  const std::uint64_t data_at = 30 + number(local, 26, 2) + number(local, 28, 2);
  Contents contents{slice(local, data_at, entry.packed_size), archive.owner};
  if (entry.method == kDeflated) {
    WEIR_LET(contents, decompress(contents.bytes, entry.size));
  }
  const auto* data = reinterpret_cast<const Bytef*>(contents.bytes.data());
  if (crc32_z(0, data, contents.bytes.size()) != entry.checksum) {
    return invalid("its checksum is wrong");
  }
  return contents;
}

}  // namespace

Result<std::vector<ZipMember>> unzip(const Contents& archive, std::string_view suffix) {
  WEIR_LET(auto entries, read_directory(archive.bytes));
  std::erase_if(entries, [&](const Entry& entry) { return !entry.name.ends_with(suffix); });
  std::uint64_t allowance = kMaxInflatedBytes;
  for (const Entry& entry : entries) {
    if (entry.method != kDeflated) continue;
    if (entry.size > allowance) {
      return invalid("the archive inflates to more than {} GiB; save it without compression",
                     kMaxInflatedBytes >> 30U);
    }
    allowance -= entry.size;
  }

  std::vector<ZipMember> members;
  for (const Entry& entry : entries) {
    auto contents = extract(archive, entry);
    if (!contents) return std::unexpected(contents.error().within(quote(entry.name)));
    members.emplace_back(std::string(entry.name), *std::move(contents));
  }
  return members;
}

}  // namespace weir
