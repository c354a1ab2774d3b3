#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/spec.h"
#include "weir/tables/storage/valkey_cluster.h"
#include "weir/tables/storage/valkey_format.h"

namespace weir::storage::valkey {

// Those of a request's keys that are in one bucket, by their places in the request.
struct Share {
  std::size_t bucket = 0;
  std::vector<std::size_t> places;
};

std::vector<Share> share_out(std::span<const tables::Key> keys, const tables::Spec& spec);

struct Reading {
  std::size_t bucket = 0;
  Words fields;
};

// Replaces some fields of a bucket, all or none, provided that each is still as it was read.
struct Swap {
  std::size_t bucket = 0;
  Words triples;  // Field, value read, new value. Empty text is no value.
};

enum class Verdict : std::uint8_t {
  swapped,
  outdated,  // A field had changed. The bucket is now kept for this writer, or an earlier one.
  reserved,  // The bucket is being kept for an earlier writer.
};

// The buckets of one table. Thread-safe, and every call that returns a Result blocks. A bucket
// that is missing is always an error: Code::not_found if the table was dropped.
class Buckets {
 public:
  Buckets(std::shared_ptr<Cluster> cluster, std::string name, Record record);

  [[nodiscard]] const Record& record() const { return record_; }

  // Whether it is known that the table was dropped.
  [[nodiscard]] bool dropped() const { return dropped_; }
  void note_dropped() { dropped_ = true; }
  [[nodiscard]] Status check_not_dropped() const;

  // The value of each field, empty where there is none. Each bucket is read at one instant.
  Result<std::vector<Words>> read(std::vector<Reading> readings);
  Result<std::vector<tables::Key>> keys(std::size_t bucket);
  Result<std::uint64_t> count();

  // `ticket` is the writer's place in the queue; see take_ticket().
  std::vector<std::expected<Verdict, Failure>> try_swaps(std::vector<Swap> swaps,
                                                         const std::string& ticket);

 private:
  Error explain_missing(std::size_t bucket);

  const std::shared_ptr<Cluster> cluster_;
  const std::string name_;
  const Record record_;
  std::atomic<bool> dropped_ = false;
};

// Tickets sort by the time of day. Clocks that disagree favour a replica, and do no other harm.
std::string take_ticket();

}  // namespace weir::storage::valkey
