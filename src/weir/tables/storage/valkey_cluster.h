#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/storage/valkey_address.h"
#include "weir/tables/storage/valkey_connection.h"
#include "weir/tables/storage/valkey_router.h"

namespace weir::storage::valkey {

// Lua, which is sent whole only to a node that doesn't know its digest.
struct Script {
  explicit Script(std::string_view lua);

  std::string_view source;
  std::string digest;
};

// A command on one key.
struct Command {
  Command(std::string_view name, std::string key, const Words& arguments = {});
  Command(const Script& script, std::string key, const Words& arguments = {});

  // Scripts write, and so does HSET. Deleting only ever frees what is no longer in use.
  [[nodiscard]] bool must_last() const { return !source.empty() || words.front() == "HSET"; }

  std::uint16_t slot;
  Words words;
  std::string_view source;  // Of its script, if it runs one.
};

struct Failure {
  Error error;
  bool in_doubt = false;  // It may have run, or may yet; or it ran, and may not last.
};

using Outcome = std::expected<Reply, Failure>;

// A client of Valkey Cluster, or of a single server. Safe for any number of threads. Every call
// blocks, and talks only to primaries.
class Cluster {
 public:
  // With `replicated`, a write to a node that has replicas succeeds only once one of them has it.
  static Result<std::unique_ptr<Cluster>> connect(Seeds seeds, bool replicated);
  Cluster(Seeds seeds, bool replicated) : router_(std::move(seeds)), replicated_(replicated) {}

  // Runs the commands, in no set order, and gives each one's outcome; an error reply is a Failure.
  // Every node has its share before any reply is awaited. Redirects are followed, but a command
  // that may have run is never sent again.
  std::vector<Outcome> run(std::vector<Command> commands);

  // For callers to whom any failure is the failure of all.
  Result<std::vector<Reply>> run_all(std::vector<Command> commands);
  Result<Reply> run_one(Command command);

  std::vector<Node*> primaries() { return router_.primaries(); }

 private:
  Router router_;
  const bool replicated_;
};

}  // namespace weir::storage::valkey
