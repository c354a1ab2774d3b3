#include "weir/repository/triton/config.h"

#include "weir/base/text.h"

namespace weir::triton {

Result<Versions> choose_versions(const VersionPolicy& policy, Versions present) {
  if (!policy.specific.empty()) {
    std::erase_if(present,
                  [&](std::int64_t version) { return !policy.specific.contains(version); });
    if (!present.empty()) return present;
    return fail(
        Code::not_found, "none of the versions that version_policy names is there: {}",
        comma_list(policy.specific, [](std::int64_t each) { return std::to_string(each); }));
  }
  while (present.size() > policy.latest) present.erase(present.begin());
  return present;
}

}  // namespace weir::triton
