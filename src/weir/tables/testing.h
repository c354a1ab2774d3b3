#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/testing.h"
#include "weir/tables/tables.h"

// For tests only.
namespace weir::testing {

using Keys = std::vector<tables::Key>;
using Floats = std::vector<float>;

inline std::shared_ptr<tables::Table> make_table(tables::Tables& tables, std::string_view spec,
                                                 const std::string& name = "t") {
  return must(tables.create(name, must(tables::parse_spec(spec))));
}

inline Floats values_of(tables::Table& table, const Keys& keys) {
  return must(table.pull(keys)).values;
}

// With the state of the rule.
inline std::map<tables::Key, Floats> stored_rows(tables::Table& table) {
  std::map<tables::Key, Floats> rows;
  must(table.rows().scan([&](tables::Key key, std::span<const float> row) {
    rows[key].assign(row.begin(), row.end());
    return Status();
  }));
  return rows;
}

}  // namespace weir::testing
