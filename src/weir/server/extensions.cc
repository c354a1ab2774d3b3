#include "weir/server/extensions.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/classification.h"

namespace weir {

bool Extensions::used() const {
  return role() == Role::admin ||
         std::ranges::any_of(outputs, [](const OutputForm& form) { return form.classes > 0; });
}

Role Extensions::role() const {
  const auto placed = [](const OutputForm& form) { return form.place.has_value(); };
  return !inputs.empty() || std::ranges::any_of(outputs, placed) ? Role::admin : Role::user;
}

Result<std::size_t> Extensions::bind(Service& service, const ModelName& model,
                                     const Request& request) {
  // Regions may be sparse, and so of any size. Past this, no limit would admit the request.
  constexpr std::size_t kSaturated = std::size_t{1} << 46;
  if (!used()) return 0;
  WEIR_LET(model_, service.view(model));
  std::size_t bytes = 0;
  for (const SharedInput& input : inputs) {
    auto window = service.shared_memory().find(input.place);
    if (!window) {
      return std::unexpected(about("input", request.inputs[input.position].name, window.error()));
    }
    sources_.push_back(*std::move(window));
    bytes = std::min(bytes + input.place.bytes, kSaturated);
  }
  for (const auto& [form, name] : std::views::zip(outputs, request.outputs)) {
    auto& destination = destinations_.emplace_back();
    if (!form.place) continue;
    auto window = service.shared_memory().find(*form.place);
    if (!window) return std::unexpected(about("output", name, window.error()));
    destination = *std::move(window);
  }
  return bytes;
}

Status Extensions::fetch(Request& request) const {
  for (const auto& [input, window] : std::views::zip(inputs, sources_)) {
    auto& [name, value] = request.inputs[input.position];
    auto tensor = window.read(input.dtype, input.shape);
    if (!tensor) return std::unexpected(about("input", name, tensor.error()));
    value.tensor = *std::move(tensor);
  }
  return {};
}

Status Extensions::deliver(Reply& reply) const {
  if (reply.only_ends) return {};
  if (reply.outputs.size() < destinations_.size()) {
    return fail(Code::internal, "model {}: a reply lacks an output that was asked for",
                quote(model_->name));
  }
  for (std::size_t i = 0; i < destinations_.size(); ++i) {
    if (const Status status = deliver(i, reply.outputs[i]); !status) {
      return std::unexpected(about("output", reply.outputs[i].name, status.error()));
    }
  }
  return {};
}

Status Extensions::deliver(std::size_t position, NamedValue& output) const {
  auto& [tensor, lod] = output.value;
  if (const std::uint64_t classes = outputs[position].classes; classes > 0) {
    const auto port = std::ranges::find(model_->outputs, output.name, &Port::name);
    std::span<const std::string> labels;
    if (port != model_->outputs.end()) labels = port->labels;
    WEIR_LET(tensor, classify(tensor, classes, model_->batched || !lod.empty(), labels));
  }
  const auto& destination = destinations_[position];
  return destination ? destination->write(tensor) : Status();
}

Error Extensions::about(std::string_view side, std::string_view name, const Error& error) const {
  return error.within(std::format("model {}: {} {}", quote(model_->name), side, quote(name)));
}

}  // namespace weir
