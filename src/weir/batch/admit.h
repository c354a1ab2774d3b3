#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/batch/contract.h"
#include "weir/batch/samples.h"

namespace weir {

// The most pieces that one request is run in, be they ragged samples or full batches. Each holds
// some memory until the last is done.
inline constexpr std::int64_t kMaxPieces = 65'536;

struct NamedValue {
  std::string name;
  Value value;
};

// Checks a request's inputs against the contract of a model that is batched in `mode`, and puts
// them in its order. Errors name the input, the rule and what was received.
Result<Samples> admit(const Contract& contract, Mode mode, std::vector<NamedValue> inputs);

// The position of the tensor called `name`, or an error that lists the names there are.
Result<std::size_t> find_input(const Contract& contract, std::string_view name);
Result<std::size_t> find_output(const Contract& contract, std::string_view name);

}  // namespace weir
