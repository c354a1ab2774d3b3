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

using Keys = std::vector<params::Key>;
using Floats = std::vector<float>;

inline std::shared_ptr<params::Table> make_table(params::Tables& tables, std::string_view spec,
                                                 const std::string& name = "t") {
  return must(tables.create(name, must(params::parse_spec(spec))));
}

inline Floats values_of(params::Table& table, const Keys& keys) {
  return must(table.pull(keys)).values;
}

// With the state of the rule.
inline std::map<params::Key, Floats> stored_rows(params::Table& table) {
  std::map<params::Key, Floats> rows;
  must(table.rows().scan([&](params::Key key, std::span<const float> row) {
    rows[key].assign(row.begin(), row.end());
    return Status();
  }));
  return rows;
}

}  // namespace weir::testing
