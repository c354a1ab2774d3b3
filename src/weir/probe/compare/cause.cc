#include "weir/probe/compare/cause.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <vector>

#include "weir/probe/compare/relative_error.h"

namespace weir::compare {
namespace {

constexpr double kLargestHalf = 65504;
constexpr double kLeastNormalHalf = 0x1p-14;

// The place of the largest of some magnitudes.
struct Peak {
  double size = 0;
  double value = 0;
  std::int64_t index = 0;

  void add(std::int64_t at, double magnitude, double shown) {
    if (magnitude > size) *this = {magnitude, shown, at};
  }
};

Cause::Channel channel_at(const Shape& shape, std::int64_t index, bool convolution, bool weight) {
  const std::size_t first = weight ? 0 : 1;
  const std::size_t axis = convolution && shape.size() > 2 ? first : shape.size() - 1;
  return {axis, index / element_count(ShapeView(shape).subspan(axis + 1)) % shape[axis]};
}

std::optional<Cause> find_overflow(const Evidence& tensor, LayerKind layer) {
  Peak beyond;
  std::optional<std::pair<std::int64_t, double>> infinite;
  for_each_pair(tensor.a, tensor.b, [&](std::int64_t index, double a, double b) {
    if (!std::isfinite(a) || both_masked(a, b)) return;
    if (layer.half && std::abs(b) <= std::abs(a) / 1.01) beyond.add(index, std::abs(a), a);
    if (layer.half && std::isinf(b)) beyond.add(index, std::abs(a), a);
    if (!infinite && std::isinf(b)) infinite = {index, a};
  });
  if (beyond.size > kLargestHalf) {
    return Cause{.kind = Cause::Kind::overflow,
                 .text = std::format("overflow: {} reaches {:.4g}, and float16 ends at 65504",
                                     tensor.label, beyond.value),
                 .index = beyond.index,
                 .trouble_from = kLargestHalf / 4};  // Other inputs may go further.
  }
  if (!infinite) return std::nullopt;
  return Cause{.kind = Cause::Kind::overflow,
               .text = std::format("overflow: {} is infinite in B, where A has {:.4g}",
                                   tensor.label, infinite->second),
               .index = infinite->first};
}

std::optional<Cause> find_nan(const Evidence& tensor, LayerKind /*layer*/) {
  std::optional<Cause> found;
  for_each_pair(tensor.a, tensor.b, [&](std::int64_t index, double a, double b) {
    if (found || std::isnan(a) == std::isnan(b)) return;
    found = {
        .kind = Cause::Kind::nan,
        .text = std::format("{} has a NaN in {} alone", tensor.label, std::isnan(a) ? 'A' : 'B'),
        .index = index};
  });
  return found;
}

std::optional<Cause> find_mask(const Evidence& tensor, LayerKind layer) {
  Peak mask;
  if (!layer.quantized) return std::nullopt;
  for_each_value(tensor.a, [&](std::int64_t index, double a) {
    if (both_masked(a, a)) mask.add(index, -a, a);
  });
  if (mask.size == 0) return std::nullopt;
  return Cause{
      .kind = Cause::Kind::mask,
      .text = std::format("{} holds a mask of {:.3g}, which takes up the range of its codes",
                          tensor.label, mask.value),
      .index = mask.index,
      .trouble_from = mask.size / 2};
}

// Most of the error is where B stands at an end of its range, and A goes on.
std::optional<Cause> find_clipping(const Evidence& tensor, LayerKind layer) {
  if (!layer.quantized && !layer.half) return std::nullopt;
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for_each_value(tensor.b, [&](std::int64_t, double b) {
    low = std::min(low, b);
    high = std::max(high, b);
  });
  double all = 0;
  double clipped = 0;
  Peak beyond;
  for_each_pair(tensor.a, tensor.b, [&](std::int64_t index, double a, double b) {
    all += (a - b) * (a - b);
    if ((b != low || a >= low) && (b != high || a <= high)) return;
    clipped += (a - b) * (a - b);
    beyond.add(index, std::abs(a - b), a);
  });
  if (low >= high || clipped <= all / 2 || beyond.size < (high - low) / 50) return std::nullopt;
  return Cause{
      .kind = Cause::Kind::clipped,
      .text = std::format("clipped range: {} reaches {:.4g}, and B holds only {:.4g} to {:.4g}",
                          tensor.label, beyond.value, low, high),
      .index = beyond.index};
}

std::optional<Cause> find_underflow(const Evidence& tensor, LayerKind layer) {
  if (!layer.half) return std::nullopt;
  double all = 0;
  double small = 0;
  Peak worst;
  for_each_pair(tensor.a, tensor.b, [&](std::int64_t index, double a, double b) {
    all += (a - b) * (a - b);
    if (std::abs(a) >= kLeastNormalHalf || std::abs(b) >= kLeastNormalHalf) return;
    small += (a - b) * (a - b);
    worst.add(index, std::abs(a - b), a);
  });
  if (small <= all / 2) return std::nullopt;
  return Cause{.kind = Cause::Kind::underflow,
               .text = std::format("underflow: {} has values such as {:.3g}, and float16 loses "
                                   "digits below 6.1e-05",
                                   tensor.label, worst.value),
               .index = worst.index,
               .trouble_from = 0,
               .trouble_to = kLeastNormalHalf};
}

// The channel that stands out most in any of the tensors. One scale must serve it and all the rest.
std::optional<Cause> find_outlier(std::span<const Evidence> tensors, LayerKind layer,
                                  bool only_damaged = true) {
  constexpr double kOutlier = 8;
  constexpr double kGross = 40;  // Such a channel spoils each tensor that it passes through.
  std::optional<Cause> found;
  double greatest = kOutlier;
  for (const Evidence& tensor : tensors) {
    const Shape& shape = tensor.a.shape();
    if ((only_damaged && !tensor.damaged) || shape.size() < (tensor.weight ? 2 : 1) ||
        tensor.a.size() == 0) {
      continue;
    }
    const std::size_t axis = channel_at(shape, 0, layer.convolution, tensor.weight).axis;
    const std::int64_t inner = element_count(ShapeView(shape).subspan(axis + 1));
    std::vector<Peak> peaks(static_cast<std::size_t>(shape[axis]));
    for_each_value(tensor.a, [&](std::int64_t index, double a) {
      peaks[static_cast<std::size_t>(index / inner % shape[axis])].add(index, std::abs(a), a);
    });
    std::erase_if(peaks, [](const Peak& peak) { return peak.size == 0; });
    if (peaks.size() < 3) continue;
    std::ranges::sort(peaks, {}, &Peak::size);
    const double typical = peaks[(peaks.size() - 1) / 2].size;
    const double ratio = peaks.back().size / typical;
    if (ratio <= greatest) continue;
    greatest = ratio;
    const auto channel = channel_at(shape, peaks.back().index, layer.convolution, tensor.weight);
    found = {
        .kind = Cause::Kind::outlier,
        .text = std::format("outlier channel: channel {} of {} reaches {:.4g}, or {:.0f} times "
                            "the median channel",
                            channel.index, tensor.label, peaks.back().value, ratio),
        .row = tensor.row,
        .index = peaks.back().index};
    const double peak = peaks.back().size;
    if (ratio > kGross && !tensor.weight) {
      found->trouble_from = std::max(peak / 12, typical * kGross / 2);
    }
  }
  return found;
}

std::optional<Cause> find_changed_weight(std::span<const Evidence> tensors, LayerKind layer) {
  for (const Evidence& tensor : tensors) {
    if (!tensor.weight || !tensor.differs) continue;
    Peak worst;
    double largest = 0;
    for_each_pair(tensor.a, tensor.b, [&](std::int64_t index, double a, double b) {
      worst.add(index, std::abs(a - b), a);
      largest = std::max(largest, std::abs(a));
    });
    // Rounding, even to four bits, moves no value so far.
    if (layer.quantized && (!tensor.damaged || worst.size < largest / 8)) continue;
    return Cause{.kind = Cause::Kind::weight,
                 .text = std::format("{} differs, by up to {:.4g}", tensor.label, worst.size),
                 .row = tensor.row,
                 .index = worst.index};
  }
  return std::nullopt;
}

std::optional<Cause> likeliest(std::span<const Evidence> tensors, LayerKind layer) {
  for (const auto find : {find_overflow, find_nan, find_mask, find_clipping, find_underflow}) {
    for (const Evidence& tensor : tensors) {
      auto found = tensor.damaged ? find(tensor, layer) : std::nullopt;
      if (!found) continue;
      found->row = tensor.row;
      return found;
    }
  }
  auto changed = find_changed_weight(tensors, layer);
  if (changed || !layer.quantized || tensors.empty()) return changed;
  // The output shows a weight's outlier too, and is what the layers after it get.
  auto in_output = find_outlier(tensors.first(1), layer);
  auto before = find_outlier(tensors.subspan(1), layer);
  const bool in_weight = before && std::ranges::find(tensors, before->row, &Evidence::row)->weight;
  if (before && !(in_weight && in_output)) return before;
  return in_output ? in_output : find_outlier(tensors, layer, false);
}

}  // namespace

std::optional<Cause> find_cause(std::span<const Evidence> tensors, LayerKind layer) {
  std::optional<Cause> cause = likeliest(tensors, layer);
  if (!cause) return cause;
  const Evidence& shown = *std::ranges::find(tensors, cause->row, &Evidence::row);
  if (shown.a.rank() > 0 && shown.a.size() > 0) {
    cause->channel = channel_at(shown.a.shape(), cause->index, layer.convolution, shown.weight);
  }
  return cause;
}

}  // namespace weir::compare
