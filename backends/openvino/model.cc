#include "model.h"

#include <algorithm>
#include <openvino/op/if.hpp>
#include <openvino/runtime/core.hpp>
#include <span>
#include <string>

#include "describe.h"
#include "guards.h"
#include "read.h"
#include "types.h"

namespace weir::openvino {
namespace {

ov::Core& core() {
  // Never destroyed: at exit, its destructor would race with any run that could not be stopped.
  static auto* const instance = new ov::Core;
  return *instance;
}

// Left to itself, OpenVINO computes FP32 models in BF16 where the CPU has it, and pins its threads.
ov::CompiledModel compile(const std::shared_ptr<ov::Model>& graph, int workers, int threads) {
  return core().compile_model(graph, "CPU",
                              ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY),
                              ov::hint::enable_cpu_pinning(false), ov::num_streams(workers),
                              ov::inference_num_threads(workers * threads));
}

// A tensor may have many names. That of its node, if it is among them, is the framework's.
std::string name_of(const ov::Output<ov::Node>& port, const std::string& otherwise) {
  const std::string node = port.get_node()->get_friendly_name();
  for (const std::string& name : port.get_names()) {
    if (node == name || node == name + "/Result") return name;
  }
  return port.get_names().empty() ? otherwise : port.get_any_name();
}

void add_ports(const ov::OutputVector& tensors, const std::string& side, backend::Ports& ports) {
  for (const ov::Output<ov::Node>& tensor : tensors) {
    backend::Spec spec =
        spec_of(tensor, name_of(tensor, tensors.size() == 1
                                            ? side
                                            : side + "_" + std::to_string(ports.specs.size())));
    if (spec.dtype == WEIR_DTYPE_UNKNOWN) {
      fail(WEIR_UNSUPPORTED, side, " '", spec.name, "' is ", tensor.get_element_type(),
           ", which this backend does not carry");
    }
    ports.add(std::move(spec));
  }
}

// The CPU plugin computes 64-bit integers in 32 bits.
template <typename T>
void refuse_wide(const ov::Tensor& input, const char* name) {
  if (input.get_element_type() != ov::element::from<T>()) return;
  for (const T value : std::span(input.data<const T>(), input.get_size())) {
    if (std::in_range<std::int32_t>(value)) continue;
    fail(WEIR_INVALID, "input '", name, "' holds ", value, ", and OpenVINO computes in 32 bits");
  }
}

}  // namespace

Model::Model(const WeirHost&, const WeirLoadOptions& options) {
  if (options.device.type != WEIR_DEVICE_CPU) {
    fail(WEIR_UNSUPPORTED, "OpenVINO does not run on CUDA; convert the model to ONNX, or give it ",
         "`device: cpu` in weir.yaml");
  }
  graph = read_model(core(), options.path);
  if (!graph->get_variables().empty()) {
    fail(WEIR_UNSUPPORTED, "it keeps state from one request to the next, which Weir does not");
  }
  read_signature();
  const std::shared_ptr<ov::Model> served = graph->clone();
  guarded = add_guards(*served);
  compiled = compile(served, options.workers, options.threads);
}

Model::Model(const WeirHost&, const Model& served, const WeirTap& tap)
    : graph(served.graph->clone()) {
  if (tap.view != WEIR_VIEW_GRAPH) fail(WEIR_UNSUPPORTED, "OpenVINO does not show its kernels");
  read_signature();
  taps.emplace(*graph, tap);
  compiled = compile(graph, 1, 1);
}

void Model::describe(const WeirGraphSink& sink) const { describe_graph(*this, sink); }

void Model::read_signature() {
  add_ports(graph->inputs(), "input", inputs);
  add_ports(graph->outputs(), "output", outputs);
  signature = backend::signature_of(inputs, outputs, backend::kCpu);
}

// After a Reshape has failed, OpenVINO may pass the same shapes by reusing its last good ones.
void Worker::check_shapes(const std::vector<ov::Shape>& shapes) {
  constexpr std::size_t kMostRemembered = 4096;
  if (!model_->has_failed || fitting_.contains(shapes)) return;
  // The shapes need not fit a branch that is not taken.
  const auto branches = [](const auto& node) { return ov::is_type<ov::op::v8::If>(node); };
  if (std::ranges::any_of(model_->graph->get_ops(), branches)) return;
  const std::shared_ptr<ov::Model> copy = model_->graph->clone();
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    copy->get_parameters()[i]->set_partial_shape(shapes[i]);
  }
  copy->validate_nodes_and_infer_types();
  if (fitting_.size() == kMostRemembered) fitting_.clear();
  fitting_.insert(shapes);
}

// On one thread, InferRequest::infer() drops errors, and leaves the last request's outputs.
void Worker::infer() try {
  request_.start_async();
  request_.wait();
} catch (const std::exception&) {
  model_->has_failed = true;
  throw;
}

// Both ways are copies: the runtime reuses its outputs, and may work in place on its inputs.
void Worker::run(const WeirRun& run) {
  const auto copy_of = [](const ov::Tensor& tensor) {
    ov::Tensor copy(tensor.get_element_type(), tensor.get_shape());
    if (tensor.get_size() > 0) tensor.copy_to(copy);
    return copy;
  };
  backend::complete(run, [&](backend::TensorList& outputs) {
    std::vector<ov::Shape> shapes;
    for (std::size_t i = 0; i < model_->signature.input_count; ++i) {
      const WeirTensor& input = *run.inputs[i];
      const ov::Shape& shape = shapes.emplace_back(input.shape, input.shape + input.rank);
      const ov::Tensor copy =
          copy_of({model_->compiled.input(i).get_element_type(), shape, input.data});
      refuse_wide<std::int64_t>(copy, model_->inputs.names[i]);
      refuse_wide<std::uint64_t>(copy, model_->inputs.names[i]);
      request_.set_input_tensor(i, copy);
    }
    check_shapes(shapes);
    infer();
    for (std::size_t i = 0; i < model_->guarded.size(); ++i) {
      const ov::Tensor flags = request_.get_output_tensor(model_->signature.output_count);
      if (flags.data<const std::int64_t>()[i] == 0) continue;
      fail(WEIR_INVALID, model_->guarded[i]);
    }
    if (model_->taps) model_->taps->report(request_);
    for (std::size_t i = 0; i < model_->signature.output_count; ++i) {
      lend(copy_of(request_.get_output_tensor(i)), outputs);
    }
  });
}

}  // namespace weir::openvino
