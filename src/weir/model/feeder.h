#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "weir/batching/execute/admit.h"
#include "weir/model/bags.h"
#include "weir/model/feed.h"
#include "weir/model/queued_request.h"
#include "weir/tables/tables.h"

namespace weir {

// The keys of one request, whose rows its samples wait for.
struct PendingLookups {
  std::mutex mutex;        // The parts of a split request may reach several workers at once.
  std::vector<Bags> bags;  // Empty once the rows are in.
};

// Fills a model's inputs from tables. A request is admitted and queued with stand-ins of the right
// shape, which the rows replace just before it first runs. An audit or a probe therefore sees the
// rows that the batch saw. Thread-safe.
class Feeder {
 public:
  // `contract` and `feeds` must outlive it.
  Feeder(const Contract& contract, std::span<const Feed> feeds,
         std::shared_ptr<tables::Tables> tables);

  // Sets the request's samples and its lookups. An input that is sent itself, as FP32, is not fed.
  // Never blocks.
  Status admit(QueuedRequest& request, Mode mode, std::vector<NamedValue> inputs) const;

  // The contract to make jobs by, under which the values of the stand-ins decide nothing.
  [[nodiscard]] const Contract& queue_contract() const { return queue_contract_; }

  // Gives every slice its rows, with one lookup for each table. May block.
  Status fill(std::span<const Slice> slices);

  // Whether some sample's rows may not be padded, as when each of its keys missed.
  [[nodiscard]] bool unfit_to_pad(Slice filled) const;

  [[nodiscard]] std::vector<Lookups> lookups() const;

 private:
  Result<std::vector<Bags>> swap_keys(std::vector<NamedValue>& inputs) const;
  Status fill_from(Lookups& source, std::span<QueuedRequest* const> requests);

  const Contract* contract_;
  Contract queue_contract_;
  std::span<const Feed> feeds_;
  std::shared_ptr<tables::Tables> tables_;
  mutable std::mutex mutex_;  // For the counts.
  std::vector<Lookups> lookups_;
};

}  // namespace weir
