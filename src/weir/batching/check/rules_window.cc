// Operators that slide along an image or a sequence.

#include <array>
#include <numeric>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

// Spatial axis `i` of the result. Past a sample's end a convolution sees zeros.
Dim slide(Step& step, const Dim& dim, std::size_t i, const Size& kernel, bool zeros) {
  const auto entry = [&](std::string_view key, std::size_t at, std::int64_t otherwise) {
    const auto list = step.list(key);
    return list ? list->at(at) : otherwise;
  };
  const std::int64_t stride = entry("strides", i, 1);
  const Size reach = (kernel - 1) * entry("dilations", i, 1);
  const bool same = step.node.text("auto_pad", "").starts_with("SAME");
  const Size after = same ? reach : entry("pads", step.data(0).rank() - 2 + i, 0);
  const Size added = same ? reach : after + entry("pads", i, 0);
  if (stride == 1 && added == reach) {
    require(!dim.lane || reach == 0 || dim.whole(), kWorksAcross);
    if (reach != 0) step.cross(dim, after == 0 || (zeros && dim.filler == 0.0));
    return dim.bare();
  }
  require(!dim.lane, kWorksAcross);
  if (stride != 1 && step.node.attribute("ceil_mode", 0) != 0) return step.unrelated(i + 2);
  return {quotient(dim.size + added - reach - 1, stride) + 1};
}

Dims slide_all(Step& step, const Sizes& kernel, bool zeros) {
  const Dims& from = step.data(0).shape();
  require(from.size() == kernel.size() + 2 && step.node.attribute("channels_last", 0) == 0);
  Dims dims = {from[0].bare(), from[1].bare()};
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    dims.push_back(slide(step, from[i + 2], i, kernel[i], zeros));
  }
  return dims;
}

void convolve(Step& step) {
  const Traced& weights = step.data(step.node.op_type == "QLinearConv" ? 3 : 1);
  require(weights.steady() && weights.rank() > 2, kWorksAcross);
  Sizes kernel;
  for (const Dim& dim : std::span(weights.shape()).subspan(2)) kernel.push_back(dim.size);
  Dims dims = slide_all(step, kernel, step.node.op_type == "Conv");
  require(!dims[1].lane, kWorksAcross);
  dims[1] = weights.shape()[0].bare();
  step.give(std::move(dims));
}

// MaxPool's second output counts from the start of the batch, and is not given.
void pool(Step& step) {
  const Integers kernel = step.list("kernel_shape").value_or(Integers());
  step.give(slide_all(step, {kernel.begin(), kernel.end()}, false));
}

void resize(Step& step) {
  Dims dims = bare(step.data(0).shape());
  Integers every(dims.size());
  std::ranges::iota(every, 0);
  const Integers axes = step.list("axes").value_or(every);
  const std::size_t scaled_by = step.node.op_type == "Upsample" || step.node.opset < 11 ? 1 : 2;
  const Sizes sizes = step.has(3) ? step.sizes(3) : Sizes();
  const std::vector<double> scales =
      sizes.empty() ? step.data(scaled_by).reals : std::vector<double>();
  require(!sizes.empty() || step.data(scaled_by).steady());
  const bool plain = step.node.text("keep_aspect_ratio_policy", "stretch") == "stretch" &&
                     !step.node.text("coordinate_transformation_mode", "").starts_with("tf_");
  // Interpolation weighs the next position by 0 even along an axis that it keeps, so a NaN spreads.
  if (step.node.text("mode", "nearest") != "nearest") {
    require_clear(std::span(dims).subspan(dims.size() < 4 ? 0 : 1));
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(dims.size(), axes[i]);
    const bool kept =
        sizes.empty() ? i < scales.size() && scales[i] == 1 : sizes.at(i) == dims[axis].size;
    if (plain && kept) continue;
    require(!dims[axis].lane && (sizes.empty() || !sizes[i].moves()), kWorksAcross);
    dims[axis] = plain && !sizes.empty() ? step.spread(sizes[i]).bare() : step.unrelated(axis);
  }
  step.give(std::move(dims));
}

// Run forwards, a network has not met the padding by the last real step, but its final state has.
void recur(Step& step) {
  const Dims& from = step.data(0).shape();
  if (from.size() != 3) throw DeadEnd();
  const std::size_t layout = step.node.attribute("layout", 0) != 0 ? 1 : 0;
  Dim samples = from[1 - layout].bare();
  for (const std::size_t input : {4UZ, 5UZ, 6UZ}) {
    if (!step.has(input)) continue;
    Dims given = step.data(input).shape();
    if (given.size() != (input == 4 ? 1 : 3)) throw DeadEnd();
    Dim& own = given[input == 4 ? 0 : 1 - layout];
    require(!samples.lane || own.size == samples.size, "takes one state for all of");
    samples = meet(samples, std::exchange(own, Dim{1})).bare();
    require_clear(given);
  }
  require(!from[2].lane, kWorksAcross);
  const std::string_view direction = step.node.text("direction", "forward");
  const bool stops = step.has(4) && step.data(4).role == Role::length;
  Dim time = from[layout].bare();
  require(!time.lane || (step.pass.padding && time.whole() && (stops || direction == "forward")),
          kWorksAcross);
  if (stops) time.filler = 0;
  const Dim ways{direction == "bidirectional" ? 2 : 1};
  const auto width = step.list("hidden_size");
  const Dim hidden = width ? Dim{width->at(0)} : step.unrelated(3);
  step.give(layout == 0 ? Dims{time, ways, samples, hidden} : Dims{samples, time, ways, hidden});
  if (time.lane && !stops) return;
  const Dims last = layout == 0 ? Dims{ways, samples, hidden} : Dims{samples, ways, hidden};
  step.give(last, 1);
  step.give(last, 2);
}

}  // namespace

std::span<const RuleFor> window_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"Conv ConvInteger QLinearConv", convolve},
      {"FusedConv", convolve, kMicrosoft},
      {"AveragePool LpPool MaxPool", pool},
      {"QLinearAveragePool", pool, kMicrosoft},
      {"Resize Upsample", resize},
      {"GRU LSTM RNN", recur},
  });
  return kRules;
}

}  // namespace weir::trace
