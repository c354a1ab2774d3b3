#include "weir/batching/check/hints.h"

#include <algorithm>
#include <ranges>

#include "weir/base/text.h"

namespace weir {
namespace {

template <typename Map>
Status check_names(const Map& hinted, std::span<const TensorSpec> specs,
                   std::span<const TensorSpec> also_offsets, std::string_view side,
                   std::string_view origin) {
  const auto has = [](auto tensors, const std::string& name) {
    return std::ranges::contains(tensors, name, &TensorSpec::name);
  };
  for (const auto& [name, hint] : hinted) {
    if (!has(specs, name)) {
      return invalid("{0} names the {1} {2}, but the model's {1}s are: {3}", origin, side,
                     quote(name),
                     comma_list(specs, [](const TensorSpec& spec) { return quote(spec.name); }));
    }
    if (hint.offsets && !has(specs, *hint.offsets) && !has(also_offsets, *hint.offsets)) {
      return invalid("{} takes the offsets of {} from {}, which the model lacks", origin,
                     quote(name), quote(*hint.offsets));
    }
  }
  return {};
}

void narrow_to(TensorSpec& spec, ShapeView shape) {
  if (spec.ranked && spec.axes.size() != shape.size()) return;
  spec.ranked = true;
  spec.axes.resize(shape.size());
  for (auto [axis, size] : std::views::zip(spec.axes, shape)) {
    if (axis.variable() && size != kVariable) axis = {.size = size};
  }
}

Status apply_input_hints(TensorSpec& spec, const InputHints& hint) {
  const auto contradiction = [&](std::string_view given, std::string_view declared) {
    return invalid("weir.yaml gives input {} {}, but the model declares {}", quote(spec.name),
                   given, declared);
  };
  if (hint.datatype && hint.datatype != spec.dtype) {
    return contradiction(to_string(*hint.datatype), to_string(spec.dtype));
  }
  if (hint.shape) {
    const Shape declared = spec.shape();
    const auto allows = [](std::int64_t size, std::int64_t given) {
      return size == kVariable || size == given;
    };
    if (spec.ranked && !std::ranges::equal(declared, *hint.shape, allows)) {
      return contradiction("the shape " + to_string(*hint.shape), to_string(declared));
    }
    narrow_to(spec, *hint.shape);
  }
  if (hint.sample && spec.ranked &&
      (hint.sample->rank() != spec.axes.size() || hint.sample->size() == 0)) {
    return contradiction("a sample of shape " + to_string(hint.sample->shape()),
                         to_string(spec.shape()));
  }
  if (hint.sample && (hint.sample->dtype() == DType::bytes) != (spec.dtype == DType::bytes)) {
    return contradiction(std::format("a sample of {}", to_string(hint.sample->dtype())),
                         to_string(spec.dtype));
  }
  if (hint.vocabulary && !is_integer(spec.dtype)) {
    return contradiction("a vocabulary", to_string(spec.dtype));
  }
  if (hint.batch_axis && *hint.batch_axis >= spec.axes.size()) {
    return contradiction(std::format("batch_axis {}", *hint.batch_axis), to_string(spec.shape()));
  }
  return {};
}

}  // namespace

Hints with_defaults(Hints hints, const Signature& signature) {
  const bool varies = std::ranges::any_of(signature.inputs, [&](const TensorSpec& input) {
    return signature.defaults.contains(input.name) &&
           std::ranges::contains(input.shape(), kVariable);
  });
  for (const TensorSpec& input : signature.inputs) {
    const auto fallback = signature.defaults.find(input.name);
    if (!varies && fallback == signature.defaults.end()) continue;
    InputHints& hint = hints.inputs[input.name];
    if (!hint.kind && !hint.batch_axis && !hint.offsets && !hint.form) hint.kind = Kind::shared;
    if (!hint.sample && fallback != signature.defaults.end()) hint.sample = fallback->second;
  }
  return hints;
}

Result<Signature> apply_hints(Signature signature, const Hints& hints) {
  WEIR_TRY(check_names(hints.inputs, signature.inputs, {}, "input", hints.origin));
  WEIR_TRY(check_names(hints.outputs, signature.outputs, signature.inputs, "output", hints.origin));
  for (TensorSpec& input : signature.inputs) {
    WEIR_TRY(apply_input_hints(input, hints.input(input.name)));
    if (const auto only = hints.only_shapes.find(input.name); only != hints.only_shapes.end()) {
      narrow_to(input, only->second);
    }
  }
  return signature;
}

}  // namespace weir
