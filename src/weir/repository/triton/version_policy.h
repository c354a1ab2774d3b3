#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>

#include "weir/base/error.h"

namespace weir::triton {

using Versions = std::set<std::int64_t>;

struct VersionPolicy {
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  std::size_t latest = 1;
  Versions specific;  // If it has any, `latest` does not count.
};

// Which of the versions `present` to serve. Fails if all that the policy names are absent.
Result<Versions> choose_versions(const VersionPolicy& policy, Versions present);

}  // namespace weir::triton
