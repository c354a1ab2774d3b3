#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "weir/base/clock.h"
#include "weir/tables/storage/valkey_buckets.h"
#include "weir/tables/storage/valkey_cache.h"
#include "weir/tables/store.h"

namespace weir::storage::valkey {

// A table in Valkey. Pulls go through a cache, and so may miss what another replica did within
// `staleness`; nothing else does. A scan is of no one instant.
class SharedRows final : public tables::Rows {
 public:
  SharedRows(std::shared_ptr<Cluster> cluster, std::string name, const Record& record,
             Duration staleness);

  Status pull(std::span<const tables::Key> keys, std::span<float> values,
              std::span<std::uint8_t> found) override;
  Result<tables::Outcome> change(std::span<const tables::Key> keys, const Edit& edit,
                                 std::span<const tables::PushId> ids) override;
  Status scan(const Visit& visit) override;
  Result<std::uint64_t> count() override { return buckets_.count(); }
  [[nodiscard]] tables::Usage resident() const override;

  Buckets& buckets() { return buckets_; }

 private:
  using Take = std::function<Status(std::size_t place, const tables::Row& row)>;

  // Reads past the cache. A row that is absent is taken as empty.
  Status fetch(std::span<const tables::Key> keys, const Take& take);

  Buckets buckets_;
  mutable std::mutex mutex_;
  Cache cache_;
};

}  // namespace weir::storage::valkey
