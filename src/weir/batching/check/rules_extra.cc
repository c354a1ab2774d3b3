// The domain "weir": what other runtimes do, and ONNX can't say without knowing the rank.

#include <array>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

Sizes sizes_of(std::span<const Dim> dims) {
  Sizes sizes;
  for (const Dim& dim : dims) sizes.push_back(dim.size);
  return sizes;
}

std::pair<std::size_t, std::size_t> two_axes(Step& step) {
  const Integers axes = step.list("axes").value_or(Integers());
  return {axis_in(step.data(0).rank(), axes.at(0)), axis_in(step.data(0).rank(), axes.at(1))};
}

void swap_axes(Step& step) {
  const auto [a, b] = two_axes(step);
  Dims dims = step.data(0).shape();
  std::swap(dims[a], dims[b]);
  step.give(step.data(0).moved(std::move(dims)));
}

// Gives the shape in which a run of axes is replaced by the second input, or else by their product.
void respliced_shape(Step& step) {
  const std::span<const Dim> dims = step.look(0).shape();
  const Integers axes = step.list("axes").value_or(Integers());
  const std::size_t first = axis_in(dims.size(), axes.at(0));
  const std::size_t end = axis_in(dims.size(), axes.at(1)) + 1;
  require(first < end);
  Sizes sizes = sizes_of(dims.first(first));
  sizes.append_range(step.has(1) ? step.sizes(1)
                                 : Sizes{product(dims.subspan(first, end - first))});
  sizes.append_range(sizes_of(dims.subspan(end)));
  step.give({.dims = Dims{{std::ssize(sizes)}}, .content = sizes});
}

// An axis of any other size stays.
void squeeze_if_one(Step& step) {
  Dims dims = step.data(0).shape();
  const std::size_t axis = step.axis(0);
  require(!dims[axis].lane && dims[axis].size.number(), "drops, when its size is 1,");
  if (dims[axis].size == 1) dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(axis));
  step.give(reshaped(step.data(0), sizes_of(dims)));
}

// The second input has the new sizes of the last axes.
void resample(Step& step) {
  Dims dims = bare(step.data(0).shape());
  const Sizes sizes = step.sizes(1);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    Dim& dim = dims.at(dims.size() - sizes.size() + i);
    require(!dim.lane && !sizes[i].moves(), kWorksAcross);
    dim = step.spread(sizes[i]).bare();
  }
  step.give(std::move(dims));
}

void raise_error(Step&) { throw DeadEnd(); }

}  // namespace

std::span<const RuleFor> extra_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"SwapAxes", swap_axes, kWeir},
      {"ResplicedShape", respliced_shape, kWeir},
      {"SqueezeIfOne", squeeze_if_one, kWeir},
      {"Resample", resample, kWeir},
      {"Raise", raise_error, kWeir},
  });
  return kRules;
}

}  // namespace weir::trace
