#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weir/base/error.h"
#include "weir/batching/execute/admit.h"

// What a request or a reply carries beside its tensors.
namespace weir {

// The first stands for a list or an object, which the protocol does not allow.
using Parameter =
    std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string>;
using ParameterList = std::vector<std::pair<std::string, Parameter>>;

inline constexpr std::size_t kMaxParameters = 1024;

using SequenceId = std::variant<std::uint64_t, std::string>;
std::string to_string(const SequenceId& id);

// Where a sequence runs, in a model that may keep state of its own.
struct SequenceSlot {
  std::size_t instance = 0;
  std::optional<std::size_t> row;  // Of every batch, if the sequence must stay in one.
  // The control inputs of a row that has no step.
  std::shared_ptr<const std::vector<NamedValue>> idle_controls;
  bool outlives_process = false;  // The server holds its state.
  std::uint64_t process = 0;      // The instance's count of its own, when the sequence began.
};

// A request's place in a sequence.
struct SequenceStep {
  SequenceId id;
  bool start = false;
  bool end = false;
  std::shared_ptr<SequenceSlot> slot;
};

struct Request;

// Takes the sequence's parameters out of a client's, and gives the request both.
Status set_parameters(ParameterList parameters, Request& request);

}  // namespace weir
