#include "weir/tables/snapshot_file.h"

#include <fcntl.h>
#include <zlib.h>

#include <bit>
#include <cstring>

#include "weir/base/json.h"
#include "weir/tables/kernels.h"
#include "weir/tables/mix.h"
#include "weir/tables/snapshot.h"

namespace weir::tables {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "WEIRSNAP";
constexpr std::uint32_t kSnapshotVersion = 1;
constexpr std::uint32_t kMaxHeadBytes = 1U << 16U;
constexpr std::size_t kRowHeadBytes = sizeof(Key) + sizeof(std::uint32_t);
constexpr std::size_t kMostResident = 4U << 20U;

template <typename T>
void append_raw(std::string& out, const T& value) {
  out += as_text(std::as_bytes(std::span(&value, 1)));
}

template <typename T>
Result<T> take_raw(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) return invalid("it is cut short");
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::uint32_t extend_checksum(std::uint32_t checksum, std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

Result<SnapshotHead> head_from(std::string_view text) try {
  WEIR_LET(const Json json, parse_json(text, 4));
  WEIR_LET(const Spec spec, parse_spec(dump(json.at("spec"))));
  WEIR_LET(const SaveMode mode, parse_save_mode(json.at("mode").get<std::string>()));
  return SnapshotHead{json.at("table"), spec, mode, json.at("since"), json.at("saved_ns")};
} catch (const Json::exception&) {
  return invalid("its header is corrupt");
}

std::unexpected<Error> in_file(const std::filesystem::path& path, const Error& error) {
  return std::unexpected(error.within("snapshot " + path.string()));
}

}  // namespace

std::uint64_t digest_of(Key key, std::span<const float> row) {
  std::uint64_t digest = mix(key);
  for (const float value : row) digest = mix(digest ^ std::bit_cast<std::uint32_t>(value));
  return digest;
}

Result<SnapshotWriter> SnapshotWriter::start(const std::filesystem::path& path,
                                             const SnapshotHead& head) {
  WEIR_LET(Json spec, parse_json(to_json(head.spec), 4));
  std::string text = dump({{"table", head.table},
                           {"spec", std::move(spec)},
                           {"mode", to_string(head.mode)},
                           {"since", head.since},
                           {"saved_ns", head.saved_ns}});
  text.resize((text.size() + 3) / 4 * 4, ' ');
  WEIR_LET(NewFile file, NewFile::start(path, IfPresent::refuse));
  SnapshotWriter writer(std::move(file));
  writer.pending_ = kMagic;
  append_raw(writer.pending_, kSnapshotVersion);
  append_raw(writer.pending_, static_cast<std::uint32_t>(text.size()));
  writer.pending_ += text;
  return writer;
}

Status SnapshotWriter::add(Key key, std::span<const float> row) {
  constexpr std::size_t kFlushBytes = 1U << 20U;
  append_raw(pending_, key);
  append_raw(pending_, static_cast<std::uint32_t>(row.size()));
  pending_ += as_text(std::as_bytes(row));
  return pending_.size() < kFlushBytes ? Status() : flush();
}

Status SnapshotWriter::flush() {
  checksum_ = extend_checksum(checksum_, pending_);
  bytes_ += pending_.size();
  WEIR_TRY(file_.write(std::as_bytes(std::span(pending_))));
  pending_.clear();
  return {};
}

Result<std::uint64_t> SnapshotWriter::finish(const SnapshotTotals& totals) {
  append_raw(pending_, totals);
  append_raw(pending_, extend_checksum(checksum_, pending_));
  WEIR_TRY(flush());
  WEIR_TRY(file_.publish());
  return bytes_;
}

Result<SnapshotFile> SnapshotFile::read(const std::filesystem::path& path) {
  SnapshotFile file;
  WEIR_LET(file.contents_, map_file(path));
  file.descriptor_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const Status sound = file.parse_head().and_then([&] { return file.check_body(); });
  if (!sound) return in_file(path, sound.error());
  return file;
}

Result<SnapshotHead> SnapshotFile::read_head(const std::filesystem::path& path) {
  SnapshotFile file;
  WEIR_LET(file.contents_, map_file(path));
  if (const Status sound = file.parse_head(); !sound) return in_file(path, sound.error());
  return file.head_;
}

Status SnapshotFile::parse_head() {
  if (!contents_.bytes.starts_with(kMagic)) return invalid("it is not a snapshot of a table");
  body_ = contents_.bytes.substr(kMagic.size());
  WEIR_LET(const auto version, take_raw<std::uint32_t>(body_));
  if (version != kSnapshotVersion) {
    return fail(Code::unsupported, "it has version {}, and this Weir reads version {}", version,
                kSnapshotVersion);
  }
  WEIR_LET(const auto length, take_raw<std::uint32_t>(body_));
  if (length > kMaxHeadBytes || length > body_.size() || length % 4 != 0) {
    return invalid("it is corrupt or cut short: its header claims {} bytes", length);
  }
  WEIR_LET(head_, head_from(body_.substr(0, length)).transform_error([](const Error& error) {
    return error.within("it is corrupt");
  }));
  body_.remove_prefix(length);
  return {};
}

Status SnapshotFile::check_body() {
  constexpr std::size_t kTail = sizeof(SnapshotTotals) + sizeof(std::uint32_t);
  if (body_.size() < kTail) return invalid("it is cut short");
  std::string_view tail = body_.substr(body_.size() - kTail);
  body_.remove_suffix(kTail);
  WEIR_LET(totals_, take_raw<SnapshotTotals>(tail));
  WEIR_LET(const auto checksum, take_raw<std::uint32_t>(tail));
  const std::string_view summed = contents_.bytes.substr(0, bytes() - sizeof checksum);
  std::uint32_t found = 0;
  for (std::size_t at = 0; at < summed.size(); at += kMostResident) {
    found = extend_checksum(found, summed.substr(at, kMostResident));
    forget_pages(contents_.owner);
  }
  if (found != checksum) return invalid("it is corrupt or cut short: its checksum is wrong");
  const Layout layout = make_accessor(head_.spec)->layout();
  widest_ = layout.stored;
  return scan([&](Key key, std::span<const float> row) -> Status {
    const bool fits = row.empty() || row.size() == layout.stored || row.size() == layout.brief;
    if (fits && all_finite(row) && (head_.spec.kind == Kind::sparse || key == kDenseKey)) return {};
    return invalid("it is corrupt: the row of key {} is not one of this table's", key);
  });
}

Status SnapshotFile::scan(const Rows::Visit& visit, std::size_t from, std::size_t to) const {
  std::string_view rest = body_.substr(0, to).substr(from);
  for (std::size_t resident_from = rest.size(); !rest.empty();) {
    if (resident_from - rest.size() > kMostResident) {
      forget_pages(contents_.owner);
      resident_from = rest.size();
    }
    WEIR_LET(const Key key, take_raw<Key>(rest));
    WEIR_LET(const std::size_t width, take_raw<std::uint32_t>(rest));
    if (width * sizeof(float) > rest.size()) return invalid("it is cut short");
    WEIR_TRY(visit(key, {reinterpret_cast<const float*>(rest.data()), width}));
    rest.remove_prefix(width * sizeof(float));
  }
  return {};
}

std::size_t SnapshotFile::offset_of(std::span<const float> scanned) const {
  const auto* const floats = reinterpret_cast<const char*>(scanned.data());
  return static_cast<std::size_t>(floats - body_.data()) - kRowHeadBytes;
}

Status SnapshotFile::read_row(std::size_t offset, Row& row) const {
  // The width is read as one more float, ahead of the rest.
  row.resize(1 + widest_);
  const auto start =
      body_.data() - contents_.bytes.data() + static_cast<off_t>(offset + sizeof(Key));
  const ssize_t got = pread(descriptor_.get(), row.data(), std::span(row).size_bytes(), start);
  const std::size_t width = std::bit_cast<std::uint32_t>(row.front());
  if (std::cmp_less(got, (1 + width) * sizeof(float))) {
    return invalid("the snapshot has changed since it was checked");
  }
  row.erase(row.begin());
  row.resize(width);
  return {};
}

}  // namespace weir::tables
