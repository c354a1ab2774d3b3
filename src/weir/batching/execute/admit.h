#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/batching/execute/contract.h"
#include "weir/batching/execute/samples.h"

namespace weir {

// The most blocks that one request is run in, be they ragged samples or full batches. Each holds
// some memory until the last is done.
inline constexpr std::int64_t kMaxBlocks = 65'536;

struct NamedValue {
  std::string name;
  Value value;
};

// Checks a request's inputs against the contract of a model that is batched in `mode`, and puts
// them in its order. Errors name the input, the rule and what was received. With `apart`, the
// samples have nothing to do with each other, so even a model that is not batched takes each alone.
Result<Samples> admit(const Contract& contract, Mode mode, std::vector<NamedValue> inputs,
                      bool apart = false);

}  // namespace weir
