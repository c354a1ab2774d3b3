#include "weights.h"

#include <algorithm>
#include <cmath>

namespace weir::encoder {
namespace {

// Of 32: half for each direction, of which half are exact and the rest grow in width.
std::size_t bucket_of(std::int32_t distance) {
  const std::int32_t far = std::abs(distance);
  // Two buckets to each doubling, so one to each doubling of the square.
  const int bucket =
      far < 8 ? far : std::min(std::bit_width(static_cast<unsigned>(far * far)) + 1, 15);
  return static_cast<std::size_t>(bucket) + (distance > 0 ? 16 : 0);
}

std::vector<float> bias_by_distance(const TableSpec& spec, const Checkpoint& checkpoint) {
  const std::vector<float> buckets = checkpoint.read(spec.module + ".weight");
  const std::size_t heads = buckets.size() / spec.rows;
  std::vector<float> bias;
  for (std::size_t head = 0; head < heads; ++head) {
    for (std::int32_t distance = -kBiasReach; distance <= kBiasReach; ++distance) {
      bias.push_back(buckets[(bucket_of(distance) * heads) + head]);
    }
  }
  return bias;
}

// As Kernels::rotate takes them. Each step is rounded to FP32 where PyTorch rounds it, since at
// position 8,000 that shows.
std::vector<float> rotary_angles(RotarySpec rotary, std::size_t depth, std::size_t positions) {
  std::vector<float> angles(positions * depth);
  for (std::size_t i = 0; i < depth / 2; ++i) {
    const float exponent = static_cast<float>(2 * i) / static_cast<float>(depth);
    const float frequency =
        1 / static_cast<float>(std::pow(rotary.base, static_cast<double>(exponent))) /
        static_cast<float>(rotary.divisor);
    for (std::size_t position = 0; position < positions; ++position) {
      const float angle = static_cast<float>(position) * frequency;
      angles[(position * depth) + i] = std::cos(angle);
      angles[(position * depth) + (depth / 2) + i] = std::sin(angle);
    }
  }
  return angles;
}

std::variant<Words, Patches> load_embeddings(const Architecture& described,
                                             const Loading& loading) {
  if (const PatchesSpec* patches = described.patches()) {
    return Patches(*patches, described.width, loading);
  }
  return Words(described.words(), described.width, loading.checkpoint);
}

}  // namespace

Convolution::Convolution(const ConvolutionSpec& described, const Loading& loading)
    : spec(&described),
      norm(described.norm, loading.checkpoint),
      input_norm(described.input_norm, loading.checkpoint),
      taps(described.taps, Format::fp32, {}, loading),
      activation(described.activation, loading.checkpoint, false) {}

Sublayer::Sublayer(const SublayerSpec& described, Format format, const InputSizes& sizes,
                   const Loading& loading)
    : spec(&described),
      norm(described.norm, loading.checkpoint),
      in(described.in, format, sizes.in, loading),
      out(described.out, format, sizes.out, loading),
      out_norm(Norm::of(described.out_norm, loading.checkpoint)) {
  if (described.before) before.emplace(*described.before, loading);
  if (const auto* function = std::get_if<ActivationSpec>(&described.mix)) {
    activation.emplace(*function, loading.checkpoint, format == loading.kernels.int8);
    return;
  }
  const auto& attention = std::get<AttentionSpec>(described.mix);
  query_norm = Norm::of(attention.query_norm, loading.checkpoint);
  key_norm = Norm::of(attention.key_norm, loading.checkpoint);
  if (attention.distances) {
    distances.emplace(*attention.distances, attention.heads, attention.depth, loading);
  }
}

Head::Head(const HeadSpec& described, const Loading& loading)
    : classifier(described.classifier, Format::fp32, {}, loading) {
  if (!described.hidden) return;
  dense.emplace(described.hidden->dense, Format::fp32, std::span<const float>(), loading);
  activation.emplace(described.hidden->activation, loading.checkpoint, false);
  norm = Norm::of(described.hidden->norm, loading.checkpoint);
}

Frame::Frame(const Architecture& described, const Loading& loading)
    : architecture(&described),
      kernels(&loading.kernels),
      embeddings(load_embeddings(described, loading)),
      final_norm(described.final_norm, loading.checkpoint) {
  if (described.relative_bias) {
    relative_bias = bias_by_distance(*described.relative_bias, loading.checkpoint);
  }
  for (const SublayerSpec& sublayer : described.sublayers) {
    const auto* attention = std::get_if<AttentionSpec>(&sublayer.mix);
    if (attention == nullptr || !attention->rotary) continue;
    const RotarySpec rotary = *attention->rotary;
    if (angles.contains(rotary)) continue;
    angles[rotary] = rotary_angles(rotary, attention->depth, described.max_length);
  }
  if (described.head) head.emplace(*described.head, loading);
}

}  // namespace weir::encoder
