#include "replayer.h"

#include <ATen/ops/allclose.h>

#include <algorithm>
#include <mutex>

namespace weir::libtorch {
namespace {

// An audit's shapes come once or twice, and are not worth a graph.
constexpr int kSightingsBeforeCapture = 3;
constexpr std::size_t kMaxGraphs = 128;
constexpr std::size_t kMaxShapesCounted = 4096;

bool alike(const at::Tensor& a, const at::Tensor& b) {
  return a.sizes() == b.sizes() && at::allclose(a, b, 1e-2, 1e-3, /*equal_nan=*/true);
}

}  // namespace

Outputs Replayer::run(const Tensors& inputs) {
  Shapes shapes;
  for (const at::Tensor& input : inputs) shapes.push_back(input.sizes().vec());
  if (const auto known = graphs_.find(shapes); known != graphs_.end()) {
    return replay(*known->second, inputs);
  }
  Outputs outputs = program_->run(upload(inputs));
  if (!enabled_ || graphs_.size() >= kMaxGraphs) return outputs;
  if (sightings_.size() >= kMaxShapesCounted) sightings_.clear();
  if (++sightings_[shapes] < kSightingsBeforeCapture) return outputs;
  if (auto graph = capture(inputs, outputs)) graphs_.emplace(std::move(shapes), std::move(graph));
  return outputs;
}

void Replayer::forget() {
  graphs_.clear();
  sightings_.clear();
}

Tensors Replayer::upload(const Tensors& inputs) const {
  Tensors uploaded;
  for (const at::Tensor& input : inputs) {
    uploaded.push_back(input.to(device_, input.scalar_type(), /*non_blocking=*/true));
  }
  return uploaded;
}

std::unique_ptr<Replayer::Graph> Replayer::capture(const Tensors& inputs, const Outputs& expected) {
  static std::mutex one_at_a_time;  // PyTorch allows a process no more.
  auto graph = std::make_unique<Graph>();
  graph->inputs = upload(inputs);
  // A worker's graphs share their working memory, since only one runs at a time.
  const at::cuda::MempoolId_t pool =
      graphs_.empty() ? at::cuda::graph_pool_handle() : graphs_.begin()->second->launches.pool();
  try {
    const std::scoped_lock lock(one_at_a_time);
    graph->launches.capture_begin(pool, cudaStreamCaptureModeThreadLocal);
    try {
      graph->outputs = program_->run(graph->inputs);
    } catch (...) {
      graph->launches.capture_end();
      throw;
    }
    graph->launches.capture_end();
  } catch (...) {
    // Most often the program reads a value back to the host, as an `if` on a tensor does.
    if (backend::current_failure().code == WEIR_OUT_OF_MEMORY) throw;
    cudaGetLastError();
    enabled_ = false;
    return nullptr;
  }
  // A capture silently misses whatever the program does on the host.
  enabled_ = std::ranges::equal(replay(*graph, inputs).tensors, expected.tensors, alike);
  return enabled_ ? std::move(graph) : nullptr;
}

Outputs Replayer::replay(Graph& graph, const Tensors& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    graph.inputs[i].copy_(inputs[i], /*non_blocking=*/true);
  }
  graph.launches.replay();
  return graph.outputs;
}

}  // namespace weir::libtorch
