#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tables/accessor.h"
#include "weir/tables/receipts.h"
#include "weir/tables/spec.h"

// Version 1 of what Weir keeps in Valkey, as docs/reference/valkey.md lays it out. Empty text
// stands for a field that isn't there.
namespace weir::storage::valkey {

// What the catalog says of a table. Its rows are spread over hashes, here called buckets.
struct Record {
  std::string id;  // Random, so that no table ever has the buckets of an earlier one.
  tables::Spec spec;
};

std::string encode_record(const Record& record);
Result<Record> decode_record(std::string_view text);

inline constexpr std::size_t kSparseBuckets = 1024;

std::size_t bucket_count(const tables::Spec& spec);
std::size_t bucket_of(tables::Key key, const tables::Spec& spec);
std::string bucket_key(std::string_view id, std::size_t bucket);

// Every bucket has this field from its table's making, so a bucket that is lost can't pass for one
// that is empty. It counts the bucket's rows.
inline constexpr const char* kCountField = "rows";

// A field is a row's if and only if it has eight bytes.
std::string row_field(tables::Key key);
std::optional<tables::Key> key_of_field(std::string_view field);

std::string encode_row(std::span<const float> row);
Status decode_row(tables::Key key, std::string_view value, const tables::Layout& layout,
                  tables::Row& row);

// Each bucket has its own receipt for each client.
std::string receipt_field(std::string_view client);
std::string encode_receipt(const tables::Receipt& receipt);
Result<tables::Receipt> decode_receipt(std::string_view value);

}  // namespace weir::storage::valkey
