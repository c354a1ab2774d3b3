#pragma once

#include <span>

#include "weir/batching/check/audit.h"
#include "weir/model/queued_request.h"
#include "weir/probe/prober.h"

namespace weir {

enum class Copy : std::uint8_t {
  borrowed,  // Only what a caller may write to later.
  all,       // So that a batch that waits does not keep whole requests alive.
};

// A batch that has just run, for looking at once its replies have gone.
ServedBatch keep(const Contract& contract, std::span<const Slice> slices,
                 const Execution& execution, Copy copy);

// Out of line, since the benchmark counts an idle probe's instructions under this name.
[[gnu::noinline]] void offer_to_probe(Prober& prober, const Contract& contract,
                                      std::span<const Slice> slices, const Execution& execution);

// For a slice that failed on its own.
void offer_failure_to_probe(Prober& prober, const Contract& contract, Slice slice,
                            const Error& error);

}  // namespace weir
