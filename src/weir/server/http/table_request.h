#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/server/http/message.h"
#include "weir/tables/table.h"

namespace weir::http {

// The body of a table route, in JSON or in binary. docs/reference/training.md describes both.
struct TableRequest {
  bool binary = false;
  std::optional<Tensor> key_list;
  std::optional<Tensor> value_list;                        // Of two axes if it came as rows.
  std::map<std::string, std::string, std::less<>> fields;  // The rest, from the JSON and the query.

  // Neither copies. `width` is how many values the table takes for a key.
  [[nodiscard]] Result<std::span<const tables::Key>> keys(const tables::Table& table) const;
  [[nodiscard]] Result<std::span<const float>> values(const tables::Table& table,
                                                      std::size_t width) const;

  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] Result<bool> flag(std::string_view name) const;
  [[nodiscard]] Result<std::optional<std::uint64_t>> whole(std::string_view name) const;
};

// Refuses any field but those `allowed`, among which "keys" and "values" count.
Result<TableRequest> decode_table_request(HttpRequest request,
                                          std::span<const std::string_view> allowed);

}  // namespace weir::http
