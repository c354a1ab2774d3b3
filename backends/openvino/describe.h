#pragma once

#include <weir/backend.h>

#include "model.h"

namespace weir::openvino {

// Reports the model's graph, translated for the batch check.
void describe_graph(const Model& model, const WeirGraphSink& sink);

}  // namespace weir::openvino
