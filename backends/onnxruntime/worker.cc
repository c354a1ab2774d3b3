#include "worker.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "../support/tensors.h"
#include "divide_trap.h"
#include "tensor_view.h"

namespace weir::ort {
namespace {

std::size_t element_count(const WeirTensor& tensor) {
  std::size_t count = 1;
  for (const std::int64_t size : std::span(tensor.shape, tensor.rank)) {
    count *= static_cast<std::size_t>(size);
  }
  return count;
}

std::size_t element_size(WeirDType dtype) {
  if (dtype == WEIR_BOOL || dtype == WEIR_INT8 || dtype == WEIR_UINT8) return 1;
  if (dtype == WEIR_FP32 || dtype == WEIR_INT32 || dtype == WEIR_UINT32) return 4;
  return dtype == WEIR_FP64 || dtype == WEIR_INT64 || dtype == WEIR_UINT64 ? 8 : 2;
}

// Borrows numbers. Copies strings, which ONNX Runtime keeps as std::string.
Ort::Value to_value(const WeirTensor& tensor, const Ort::MemoryInfo& memory) {
  const auto type = static_cast<ONNXTensorElementDataType>(tensor.dtype);
  const std::size_t count = element_count(tensor);
  if (tensor.dtype != WEIR_BYTES) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): inputs are only read.
    return Ort::Value::CreateTensor(memory, const_cast<void*>(tensor.data),
                                    count * element_size(tensor.dtype), tensor.shape, tensor.rank,
                                    type);
  }
  auto value =
      Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), tensor.shape, tensor.rank, type);
  const auto* strings = static_cast<const WeirBytes*>(tensor.data);
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(strings[i].data, strings[i].size,
                value.GetResizedStringTensorElementBuffer(i, strings[i].size));
  }
  return value;
}

struct Output {
  explicit Output(Ort::Value made) : value(std::move(made)), view(value.GetConst()) {}

  Ort::Value value;
  TensorView view;
};

}  // namespace

Worker::Worker(Session& session)
    : session_(&session),
      host_memory_(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault)) {
  options_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
}

std::vector<Ort::Value> Worker::execute(const WeirRun& run) {
  {
    const std::scoped_lock lock(mutex_);
    current_ = run.id;
    cancelled_ == run.id ? options_.SetTerminate() : options_.UnsetTerminate();
  }
  if (session_->twin.taps) session_->twin.taps->rewind();
  const backend::Ports& inputs = session_->inputs;
  const backend::Ports& outputs = session_->outputs;
  std::vector<Ort::Value> values;
  values.reserve(inputs.names.size());
  for (const WeirTensor* tensor : std::span(run.inputs, inputs.specs.size())) {
    values.push_back(to_value(*tensor, host_memory_));
  }
  for (const auto& [name, weight] : session_->twin.weights) {
    values.push_back(Ort::Value::CreateTensor(host_memory_, weight.bytes->data(),
                                              weight.bytes->size(), weight.shape.data(),
                                              weight.shape.size(), weight.type));
  }
  return session_->runtime.Run(options_, inputs.names.data(), values.data(), values.size(),
                               outputs.names.data(), outputs.names.size());
}

void Worker::run(const WeirRun& run) {
  backend::complete(run, [&](backend::TensorList& outputs) {
    std::vector<Ort::Value> values;
    try {
      catching_divide_traps([&] { values = execute(run); });
    } catch (const Ort::Exception& failure) {
      const std::scoped_lock lock(mutex_);
      if (cancelled_ == run.id) backend::fail(WEIR_CANCELLED, failure.what());
      throw;
    }
    for (Ort::Value& value : values) {
      auto output = std::make_shared<Output>(std::move(value));
      const WeirTensor& tensor = *output->view.tensor();
      outputs.add(tensor.dtype, {tensor.shape, tensor.shape + tensor.rank}, tensor.data,
                  std::move(output));
    }
  });
}

WeirBuffer Worker::allocate(std::size_t size) try {
  if (!session_->pinned) return {};
  auto* const held = new Ort::MemoryAllocation(session_->pinned->GetAllocation(size));
  return {held->get(), [](void* owner) { delete static_cast<Ort::MemoryAllocation*>(owner); },
          held};
} catch (const std::exception&) {
  return {};
}

void Worker::cancel(std::uint64_t run_id) {
  const std::scoped_lock lock(mutex_);
  cancelled_ = run_id;
  if (current_ == run_id) options_.SetTerminate();
}

}  // namespace weir::ort
