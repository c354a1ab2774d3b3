#include "weir/tables/storage/valkey_format.h"

#include <openssl/sha.h>

#include <array>
#include <bit>
#include <cstring>
#include <format>

#include "weir/base/text.h"

namespace weir::storage::valkey {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr char kRowVersion = 1;
constexpr std::string_view kRecordVersion = "1 ";
constexpr std::size_t kIdDigits = 16;

std::string eight_bytes(std::uint64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::uint64_t number_in(std::string_view eight) {
  std::uint64_t number = 0;
  std::memcpy(&number, eight.data(), eight.size());
  return number;
}

}  // namespace

std::string encode_record(const Record& record) {
  return std::format("{}{} {}", kRecordVersion, record.id, tables::to_json(record.spec));
}

Result<Record> decode_record(std::string_view text) {
  if (text.starts_with(kRecordVersion) && text.size() > kRecordVersion.size() + kIdDigits) {
    const std::string_view rest = text.substr(kRecordVersion.size());
    if (const auto spec = tables::parse_spec(rest.substr(kIdDigits))) {
      return Record{std::string(rest.substr(0, kIdDigits)), *spec};
    }
  }
  return fail(Code::internal, "its record in Valkey is damaged, or not of version 1: {}",
              quote(printable(text)));
}

std::size_t bucket_count(const tables::Spec& spec) {
  return spec.kind == tables::Kind::dense ? 1 : kSparseBuckets;
}

// SplitMix64's finaliser, since keys often differ only in their high bits.
std::size_t bucket_of(tables::Key key, const tables::Spec& spec) {
  key = (key ^ (key >> 30U)) * 0xBF58476D1CE4E5B9U;
  key = (key ^ (key >> 27U)) * 0x94D049BB133111EBU;
  return (key ^ (key >> 31U)) % bucket_count(spec);
}

std::string bucket_key(std::string_view id, std::size_t bucket) {
  return std::string("weir:1:").append(id).append(":").append(std::to_string(bucket));
}

std::string row_field(tables::Key key) { return eight_bytes(key); }

std::optional<tables::Key> key_of_field(std::string_view field) {
  if (field.size() != sizeof(tables::Key)) return std::nullopt;
  return number_in(field);
}

std::string encode_row(std::span<const float> row) {
  if (row.empty()) return {};
  return std::string(1, kRowVersion)
      .append(reinterpret_cast<const char*>(row.data()), row.size_bytes());
}

Status decode_row(tables::Key key, std::string_view value, const tables::Layout& layout,
                  tables::Row& row) {
  row.clear();
  if (value.empty()) return {};
  if (value.front() != kRowVersion) {
    return fail(Code::internal, "the row of key {} in Valkey has version {}, but Weir reads only 1",
                key, static_cast<int>(static_cast<unsigned char>(value.front())));
  }
  value.remove_prefix(1);
  const auto holds = [&](std::size_t floats) { return value.size() == floats * sizeof(float); };
  if (value.empty() || !(holds(layout.stored) || holds(layout.brief))) {
    return fail(Code::internal, "the row of key {} in Valkey has {} bytes of floats, not {}", key,
                value.size(), layout.stored * sizeof(float));
  }
  row.resize(value.size() / sizeof(float));
  std::memcpy(row.data(), value.data(), value.size());
  return {};
}

std::string receipt_field(std::string_view client) {
  constexpr std::size_t kKept = 12;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
  SHA256(reinterpret_cast<const unsigned char*>(client.data()), client.size(), sum.data());
  return {sum.begin(), sum.begin() + kKept};
}

std::string encode_receipt(const tables::Receipt& receipt) {
  return eight_bytes(receipt.highest) + eight_bytes(receipt.window);
}

Result<tables::Receipt> decode_receipt(std::string_view value) {
  if (value.empty()) return {};
  if (value.size() == 16) {
    return tables::Receipt{number_in(value.substr(0, 8)), number_in(value.substr(8))};
  }
  return fail(Code::internal, "a client's receipt in Valkey has {} bytes, not 16", value.size());
}

}  // namespace weir::storage::valkey
