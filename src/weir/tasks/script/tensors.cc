#include "weir/tasks/script/tensors.h"

#include <algorithm>

#include "weir/base/text.h"
#include "weir/model/ports.h"

namespace weir::script {
namespace {

Result<std::int64_t> count_samples(std::span<const NamedValue> inputs, std::int64_t max_batch) {
  if (inputs.empty()) return 1;
  const std::int64_t samples = inputs.front().value.tensor.shape().front();
  for (const auto& [name, value] : inputs) {
    if (value.tensor.shape().front() == samples) continue;
    return invalid("input {} has {} samples, but input {} has {}", quote(name),
                   value.tensor.shape().front(), quote(inputs.front().name), samples);
  }
  if (samples >= 1 && samples <= max_batch) return samples;
  return invalid("a request must have 1 to {} samples (max_batch_size), got {}", max_batch,
                 samples);
}

}  // namespace

Status prepare(const Interface& interface, std::int64_t max_batch, Job& job) {
  Request& request = job.request;
  std::size_t bytes = 0;
  for (const auto& [name, value] : request.parameters) {
    if (value.index() == 0) {
      return invalid("the parameter {} must be a string, a number, true or false", quote(name));
    }
    const auto* const text = std::get_if<std::string>(&value);
    bytes += name.size() + (text != nullptr ? text->size() : 0);
  }
  for (const auto& [name, value] : request.inputs) {
    if (!value.lod.empty()) {
      return invalid("input {} has lod offsets, which a script can't take", quote(name));
    }
    bytes += raw_size(value.tensor);
  }
  WEIR_TRY(job.memory.grow(bytes));
  const bool batched = interface.batched.value_or(false);
  if (batched) {
    WEIR_LET(job.samples, count_samples(request.inputs, max_batch));
  }
  for (const DeclaredPort& port : interface.inputs) {
    const auto input = std::ranges::find(request.inputs, port.name, &NamedValue::name);
    job.shapes.push_back(input == request.inputs.end() ? -1 : -2);
    if (input == request.inputs.end()) continue;
    Tensor& tensor = input->value.tensor;
    if (batched && !port.flat) job.shapes.append_range(std::span(tensor.shape()).subspan(1));
    if (port.reshape) tensor = reshape_by(tensor, port.shape, *port.reshape);
  }
  job.named_outputs = !request.outputs.empty();
  if (job.named_outputs) return {};
  for (const DeclaredPort& port : interface.outputs) request.outputs.push_back(port.name);
  return {};
}

Result<Reply> to_client(const Interface& interface, const Job& job, bool partial, Reply reply) {
  std::vector<NamedValue> made = std::exchange(reply.outputs, {});
  for (const std::string& name : job.request.outputs) {
    const auto output = std::ranges::find(made, name, &NamedValue::name);
    if (output == made.end() && (partial || !job.named_outputs)) continue;
    if (output == made.end()) {
      return fail(Code::internal, "the script's response has no output {}", quote(name));
    }
    Tensor& tensor = reply.outputs.emplace_back(name, std::move(output->value)).value.tensor;
    const DeclaredPort& port = *std::ranges::find(interface.outputs, name, &DeclaredPort::name);
    if (port.reshape && compatible(*port.reshape, tensor.shape())) {
      tensor = reshape_by(tensor, *port.reshape, port.shape);
    }
  }
  return reply;
}

}  // namespace weir::script
