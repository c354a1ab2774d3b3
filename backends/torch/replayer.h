#pragma once

#include <ATen/cuda/CUDAGraph.h>

#include <map>
#include <memory>
#include <vector>

#include "program.h"

namespace weir::libtorch {

// Runs a program on the current stream, and replays the shapes that recur as CUDA graphs: one
// launch in place of hundreds. A program that can't be captured is run as it is from then on.
class Replayer {
 public:
  Replayer(Program& program, at::Device device, bool enabled)
      : program_(&program), device_(device), enabled_(enabled) {}

  // Only queues the work. The inputs are on the host; the outputs are on the device, and last until
  // the next call.
  Outputs run(const Tensors& inputs);

  // Frees the graphs and their memory.
  void forget();

 private:
  using Shapes = std::vector<std::vector<std::int64_t>>;

  struct Graph {
    at::cuda::CUDAGraph launches;
    Tensors inputs;
    Outputs outputs;
  };

  [[nodiscard]] Tensors upload(const Tensors& inputs) const;
  std::unique_ptr<Graph> capture(const Tensors& inputs, const Outputs& expected);
  static Outputs replay(Graph& graph, const Tensors& inputs);

  Program* program_;
  at::Device device_;
  bool enabled_;
  std::map<Shapes, int> sightings_;
  std::map<Shapes, std::unique_ptr<Graph>> graphs_;
};

}  // namespace weir::libtorch
