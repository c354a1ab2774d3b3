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
std::vector<float> rotary_angles(double base, std::size_t depth, std::size_t positions) {
  std::vector<float> angles(positions * depth);
  for (std::size_t i = 0; i < depth / 2; ++i) {
    const float exponent = static_cast<float>(2 * i) / static_cast<float>(depth);
    const float frequency = 1 / static_cast<float>(std::pow(base, static_cast<double>(exponent)));
    for (std::size_t position = 0; position < positions; ++position) {
      const float angle = static_cast<float>(position) * frequency;
      angles[(position * depth) + i] = std::cos(angle);
      angles[(position * depth) + (depth / 2) + i] = std::sin(angle);
    }
  }
  return angles;
}

}  // namespace

Table::Table(const TableSpec& spec, std::size_t width, const Checkpoint& checkpoint)
    : dtype_(checkpoint.dtype(spec.module + ".weight")),
      width_(width),
      row_bytes_(width * element_bits(dtype_) / 8),
      rows_(spec.rows * row_bytes_) {
  checkpoint.read_bytes(spec.module + ".weight", 0, {rows_.data(), rows_.size()});
}

void Table::look_up(std::size_t row, float* out) const {
  widen(dtype_, rows_.data() + (row * row_bytes_), {out, width_});
}

Norm::Norm(const NormSpec& spec, const Checkpoint& checkpoint)
    : scale_(checkpoint.read(spec.module + ".weight")),
      bias_(spec.bias ? checkpoint.read(spec.module + ".bias") : std::vector<float>(scale_.size())),
      epsilon_(static_cast<float>(spec.epsilon)) {}

void Norm::apply(const Kernels& kernels, const float* row, float* out) const {
  kernels.normalize(row, scale_.size(), {scale_.data(), bias_.data(), epsilon_}, out);
}

Sublayer::Sublayer(const SublayerSpec& described, Format format, const InputSizes& sizes,
                   const Loading& loading)
    : spec(&described),
      norm(described.norm, loading.checkpoint),
      in(described.in, format, sizes.in, loading),
      out(described.out, format, sizes.out, loading) {
  if (const auto* function = std::get_if<ActivationSpec>(&described.mix)) {
    activation.emplace(*function, loading.checkpoint, format == loading.kernels.int8);
  }
}

Head::Head(const HeadSpec& described, const Loading& loading)
    : classifier(described.classifier, Format::fp32, {}, loading) {
  if (!described.hidden) return;
  dense.emplace(described.hidden->dense, Format::fp32, std::span<const float>(), loading);
  activation.emplace(described.hidden->activation, loading.checkpoint, false);
  if (described.hidden->norm) norm.emplace(*described.hidden->norm, loading.checkpoint);
}

Frame::Frame(const Architecture& described, const Loading& loading)
    : architecture(&described),
      kernels(&loading.kernels),
      words(described.embeddings.words, described.width, loading.checkpoint),
      final_norm(described.final_norm, loading.checkpoint) {
  const EmbeddingSpec& tables = described.embeddings;
  if (tables.token_types) {
    token_types.emplace(*tables.token_types, described.width, loading.checkpoint);
  }
  if (tables.positions) positions.emplace(*tables.positions, described.width, loading.checkpoint);
  if (described.relative_bias) {
    relative_bias = bias_by_distance(*described.relative_bias, loading.checkpoint);
  }
  for (const SublayerSpec& sublayer : described.sublayers) {
    const auto* attention = std::get_if<AttentionSpec>(&sublayer.mix);
    if (attention == nullptr || !attention->rotary_base) continue;
    const double base = *attention->rotary_base;
    if (angles.contains(base)) continue;
    angles[base] = rotary_angles(base, described.width / attention->heads, described.max_length);
  }
  if (described.head) head.emplace(*described.head, loading);
}

}  // namespace weir::encoder
