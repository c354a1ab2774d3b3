#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/batching/execute/admit.h"

namespace weir {

struct Request {
  std::vector<NamedValue> inputs;
  std::vector<std::string> outputs;       // In the order wanted. Empty for all of them.
  std::optional<std::uint64_t> priority;  // 1 is served first; unset comes after all that are set.
  std::optional<Duration> timeout;        // From admission to the reply.
  std::string id;                         // The client's own, by which a capture names it.
  bool probe = false;                     // Asks that its batches be probed.

  // The caller may write to the memory of the inputs and the reply once it has the reply.
  bool borrowed = false;
  // For a ragged request that wants one output: replaces each sample's value of it, on a worker, as
  // soon as there is one. A long request then never holds all of its hidden states.
  std::function<Tensor(std::int64_t sample, const Tensor& value)> postprocess;
};

struct Reply {
  std::int64_t model_version = 0;
  std::vector<NamedValue> outputs;
  std::optional<std::string> aliased_model;  // The model's own name, if the request used another.
};

// Called exactly once, on any thread, with no lock held. It must not block or throw.
using Completion = std::move_only_function<void(Result<Reply>)>;

}  // namespace weir
