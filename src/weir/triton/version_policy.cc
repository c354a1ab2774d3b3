#include "weir/triton/version_policy.h"

namespace weir::triton {

Result<Versions> choose_versions(const VersionPolicy& policy, Versions present) {
  for (const std::int64_t version : policy.specific) {
    if (!present.contains(version)) {
      return fail(Code::not_found, "version_policy names version {}, which is not there", version);
    }
  }
  if (!policy.specific.empty()) return policy.specific;
  while (present.size() > policy.latest) present.erase(present.begin());
  return present;
}

}  // namespace weir::triton
