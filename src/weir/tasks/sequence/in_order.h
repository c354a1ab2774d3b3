#pragma once

#include <memory>

#include "weir/model/servable.h"

namespace weir {

// `ensemble`, with the requests of each sequence run one at a time. One could otherwise overtake
// another in a model that comes before the stateful one. It goes on with the statistics of
// `before`.
std::unique_ptr<Servable> with_sequences_in_order(std::unique_ptr<Servable> ensemble,
                                                  RequestDefaults defaults,
                                                  std::int64_t max_waiting, const Servable* before);

}  // namespace weir
