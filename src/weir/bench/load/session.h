#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/bench/load/codec.h"
#include "weir/bench/load/drive.h"
#include "weir/bench/load/generate.h"

namespace weir::loadgen {

// What to send, and what should come back.
struct Workload {
  InputOptions input_options;                 // Unless there are `inputs` or `bodies`.
  std::vector<std::string> inputs;            // As read_tensor_sets() takes them.
  std::vector<std::filesystem::path> bodies;  // For HTTP only.

  bool check = true;  // Without a model, only a reply's status is checked.
  std::vector<std::string>
      expected;  // Like `inputs`. By default, each request's answer when alone.
  std::optional<double> tolerance;
  bool keep_replies = false;
};

// Told a few times a second how a stage is going. An error ends the session.
using Observer = std::function<Status(std::string_view stage, const Progress&)>;

// A server that has been reached, with the requests for it and the answers to hold it to.
class Session {
 public:
  // Blocks while it learns the answers, `timeout` at most for each. Errors name the server.
  static Result<std::unique_ptr<Session>> open(const Target& target, const Workload& workload,
                                               Duration timeout, Observer observer);

  // Not to be called again after an error, or a trial that hung.
  Result<Trial> run(const Plan& plan, std::string_view stage);

  [[nodiscard]] std::size_t samples() const { return messages_.size(); }

  // Writes the latest reply to each request that was kept, in files named 0, 1, ...
  [[nodiscard]] Status save_replies(const std::filesystem::path& folder) const;

 private:
  Session(Workload workload, Duration timeout, Observer observer)
      : workload_(std::move(workload)), timeout_(timeout), observer_(std::move(observer)) {}

  Status read_files(const Target& target);
  Status meet(const Target& target);
  Status encode(std::span<const Tensors> requests);
  Status learn_answers();
  Result<Body> ask(const Message& message, std::size_t sample);
  std::optional<std::string> check(std::size_t sample, const Body& reply);

  Workload workload_;
  Duration timeout_;
  Observer observer_;
  Time opened_ = Clock::now();
  std::unique_ptr<Codec> codec_;
  Message metadata_request_;
  std::vector<Message> messages_;
  std::vector<Tensors> answers_;  // Empty if replies are not checked.
  std::vector<std::optional<std::string>> replies_;
  std::unique_ptr<Transport> transport_;  // Last, since it may be sending the messages.
};

}  // namespace weir::loadgen
