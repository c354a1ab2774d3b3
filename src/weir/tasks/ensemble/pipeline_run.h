#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "weir/tasks/ensemble/pipeline.h"

namespace weir {

// By number. One that a request leaves out, or has no need of, is unset.
using PipelineTensors = std::vector<std::optional<Value>>;
using PipelineCompletion = std::move_only_function<void(Result<PipelineTensors>)>;

// Starts the stages that `wanted` depend on, each as soon as it has its inputs. Every stage is sent
// the id, the priority and the deadline of `options`. The first to fail ends the
// rest. Never blocks. If this succeeds `done` is called exactly once, and must keep `pipeline`
// alive.
Result<std::shared_ptr<Abortable>> run_pipeline(const Pipeline& pipeline, PipelineTensors inputs,
                                                std::span<const std::size_t> wanted,
                                                Request options, PipelineCompletion done);

// `value` in the shape that fitted() gives.
Value fitted(Value value, const Port& port, bool port_is_batched);

}  // namespace weir
