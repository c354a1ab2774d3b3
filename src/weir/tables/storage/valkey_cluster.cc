#include "weir/tables/storage/valkey_cluster.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "weir/base/text.h"
#include "weir/tables/storage/valkey_slots.h"

namespace weir::storage::valkey {
namespace {

constexpr int kMostHops = 8;
constexpr std::chrono::milliseconds kReplicaTimeout{3000};
static_assert(kReplicaTimeout < kSilenceTimeout);

// A command on its way to a node.
struct Errand {
  std::size_t command = 0;
  bool asking = false;  // Its slot is being moved to that node.
};

using Round = std::map<Node*, std::vector<Errand>>;

Error refusal(const Node& node, std::string_view reply) {
  const std::string where = node.address().text();
  if (reply.starts_with("OOM")) {
    return {Code::exhausted,
            std::format("Valkey at {} is out of memory: it has reached its maxmemory", where)};
  }
  Code code = Code::internal;
  if (reply.starts_with("MISCONF")) code = Code::exhausted;  // It can't write to its disk.
  for (const char* passing : {"CLUSTERDOWN", "LOADING", "TRYAGAIN", "BUSY", "MASTERDOWN",
                              "READONLY", "NOREPLICAS", "MOVED", "ASK", "NOSCRIPT"}) {
    if (reply.starts_with(passing)) code = Code::unavailable;
  }
  return {code, std::format("Valkey at {} answered: {}", where, printable(reply))};
}

// Takes the reply to INFO, and then waits until a replica has what the connection wrote. Gives the
// reason if none does, and fails if the connection does.
Result<std::optional<Error>> await_replica(Node& node, Connection& connection, bool wrote) {
  WEIR_LET(Reply reply, connection.receive());
  if (!wrote) return std::nullopt;
  if (reply.kind != Reply::Kind::error) {
    // The map may be older than the replica, which must still count once its link has broken.
    if (reply.text.contains("state=online")) node.set_has_heir(true);
    if (!node.has_heir()) return std::nullopt;
    connection.queue(Words{"WAIT", "1", std::to_string(kReplicaTimeout.count())});
    WEIR_TRY(connection.flush());
    WEIR_LET(reply, connection.receive());
  }
  if (reply.integer > 0) return std::nullopt;
  const std::string cause = reply.kind == Reply::Kind::error
                                ? printable(reply.text)
                                : std::format("none answered within {}", kReplicaTimeout);
  return Error{Code::unavailable,
               std::format("no replica of Valkey at {} has confirmed the change: {}",
                           node.address().text(), cause)};
}

// Takes one call's commands from node to node until each has an outcome.
class Courier {
 public:
  Courier(Router& router, std::vector<Command> commands, bool replicated)
      : router_(router),
        commands_(std::move(commands)),
        outcomes_(commands_.size()),
        replicated_(replicated) {}

  std::vector<Outcome> deliver() && {
    for (std::size_t i = 0; i < commands_.size(); ++i) {
      next_[&router_.owner(commands_[i].slot)].push_back({i});
    }
    for (int hop = 0; hop < kMostHops && !next_.empty(); ++hop) {
      const Round round = std::exchange(next_, {});
      std::map<Node*, Connection> waiting;
      for (const auto& [node, errands] : round) {
        if (auto connection = send(*node, errands)) waiting.emplace(node, *std::move(connection));
      }
      for (auto& [node, connection] : waiting) {
        collect(*node, std::move(connection), round.at(node));
      }
    }
    return std::move(outcomes_);
  }

 private:
  std::optional<Connection> send(Node& node, std::span<const Errand> errands) {
    auto connection = node.borrow();
    if (!connection) {
      give_up(errands, {connection.error()});
      // Nothing was sent, so a node that has taken over may be tried.
      router_.settle();
      for (const Errand& errand : errands) {
        Node& heir = router_.owner(commands_[errand.command].slot);
        if (&heir != &node && !errand.asking) next_[&heir].push_back(errand);
      }
      return std::nullopt;
    }
    for (const auto& [command, asking] : errands) {
      if (asking) connection->queue(Words{"ASKING"});
      connection->queue(commands_[command].words);
    }
    if (needs_replica(errands)) connection->queue(Words{"INFO", "replication"});
    if (const auto flushed = connection->flush(); !flushed) {
      lose(node, errands, flushed.error());
      return std::nullopt;
    }
    return *std::move(connection);
  }

  void collect(Node& node, Connection connection, std::span<const Errand> errands) {
    const bool confirming = needs_replica(errands);
    std::vector<Errand> unconfirmed;
    for (; !errands.empty(); errands = errands.subspan(1)) {
      const Errand errand = errands.front();
      auto reply = connection.receive();
      if (reply && errand.asking) reply = connection.receive();
      if (!reply) {
        unconfirmed.append_range(errands);
        lose(node, unconfirmed, reply.error());
        return;
      }
      if (reply->kind == Reply::Kind::error) {
        reroute(node, errand, reply->text);
      } else {
        outcomes_[errand.command] = *std::move(reply);
        if (confirming) unconfirmed.push_back(errand);
      }
    }
    Result<std::optional<Error>> doubt;
    if (confirming) doubt = await_replica(node, connection, !unconfirmed.empty());
    if (!doubt) {
      lose(node, unconfirmed, doubt.error());
      return;
    }
    node.give_back(std::move(connection));
    if (const std::optional<Error>& why = *doubt) give_up(unconfirmed, {*why, true});
  }

  [[nodiscard]] bool needs_replica(std::span<const Errand> errands) const {
    return replicated_ && std::ranges::any_of(errands, [this](const Errand& errand) {
             return commands_[errand.command].must_last();
           });
  }

  // The refusal stands as the outcome unless a later hop does better.
  void reroute(Node& node, Errand errand, std::string_view reply) {
    Command& command = commands_[errand.command];
    outcomes_[errand.command] = std::unexpected(Failure{refusal(node, reply)});
    if (const auto redirect = parse_redirect(reply, node.address())) {
      next_[&router_.follow(command.slot, *redirect)].push_back(
          {errand.command, !redirect->lasting});
    } else if (reply.starts_with("NOSCRIPT")) {
      command.words[0] = "EVAL";
      command.words[1] = command.source;
      next_[&node].push_back(errand);
    } else if (reply.starts_with("CLUSTERDOWN") || reply.starts_with("READONLY")) {
      router_.doubt();
    }
  }

  void lose(Node& node, std::span<const Errand> errands, const Error& error) {
    node.note_failure(error);
    give_up(errands, {error, true});
  }

  void give_up(std::span<const Errand> errands, const Failure& failure) {
    router_.doubt();
    for (const Errand& errand : errands) outcomes_[errand.command] = std::unexpected(failure);
  }

  Router& router_;
  std::vector<Command> commands_;
  std::vector<Outcome> outcomes_;
  Round next_;
  const bool replicated_;
};

}  // namespace

Script::Script(std::string_view lua) : source(lua) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> sum{};
  SHA1(reinterpret_cast<const unsigned char*>(lua.data()), lua.size(), sum.data());
  for (const unsigned char byte : sum) digest += std::format("{:02x}", byte);
}

Command::Command(std::string_view name, std::string key, const Words& arguments)
    : slot(slot_of(key)), words{std::string(name), std::move(key)} {
  words.insert(words.end(), arguments.begin(), arguments.end());
}

Command::Command(const Script& script, std::string key, const Words& arguments)
    : slot(slot_of(key)),
      words{"EVALSHA", script.digest, "1", std::move(key)},
      source(script.source) {
  words.insert(words.end(), arguments.begin(), arguments.end());
}

Result<std::unique_ptr<Cluster>> Cluster::connect(Seeds seeds, bool replicated) {
  auto cluster = std::make_unique<Cluster>(std::move(seeds), replicated);
  WEIR_TRY(cluster->router_.learn());
  return cluster;
}

std::vector<Outcome> Cluster::run(std::vector<Command> commands) {
  router_.settle();
  return Courier(router_, std::move(commands), replicated_).deliver();
}

Result<std::vector<Reply>> Cluster::run_all(std::vector<Command> commands) {
  std::vector<Reply> replies;
  replies.reserve(commands.size());
  for (Outcome& outcome : run(std::move(commands))) {
    if (!outcome) return std::unexpected(std::move(outcome.error().error));
    replies.push_back(*std::move(outcome));
  }
  return replies;
}

Result<Reply> Cluster::run_one(Command command) {
  WEIR_LET(auto replies, run_all({std::move(command)}));
  return std::move(replies.front());
}

}  // namespace weir::storage::valkey
