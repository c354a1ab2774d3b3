#include "embeddings.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace weir::encoder {
namespace {

struct Tap {
  std::size_t index;
  float weight;
};

// PyTorch's bicubic interpolation along one axis, without aligned corners.
std::array<Tap, 4> cubic_taps(std::size_t at, std::size_t size, std::size_t old_size) {
  constexpr float kA = -0.75F;
  const float scale = static_cast<float>(old_size) / static_cast<float>(size);
  const float centre = (scale * (static_cast<float>(at) + 0.5F)) - 0.5F;
  std::array<Tap, 4> taps{};
  for (float place = std::floor(centre) - 1; Tap& tap : taps) {
    const float x = std::abs(place - centre);
    tap.index =
        static_cast<std::size_t>(std::clamp(place++, 0.F, static_cast<float>(old_size - 1)));
    tap.weight =
        x <= 1 ? ((((kA + 2) * x) - (kA + 3)) * x * x) + 1 : kA * (((((x - 5) * x) + 8) * x) - 4);
  }
  return taps;
}

std::vector<float> positions_for(const PatchesSpec& spec, std::size_t width,
                                 const Checkpoint& checkpoint) {
  std::vector<float> learned = checkpoint.read(spec.positions.name);
  const auto side = static_cast<std::size_t>(std::lround(std::sqrt((learned.size() / width) - 1)));
  const std::size_t down = spec.height / spec.patch;
  const std::size_t across = spec.width / spec.patch;
  if (down == side && across == side) return learned;
  std::vector<float> made(learned.begin(), learned.begin() + static_cast<std::ptrdiff_t>(width));
  made.resize((1 + spec.count()) * width);
  for (std::size_t patch = 0; patch < spec.count(); ++patch) {
    float* const out = &made[(1 + patch) * width];
    for (const Tap y : cubic_taps(patch / across, down, side)) {
      for (const Tap x : cubic_taps(patch % across, across, side)) {
        const float* const row = &learned[(1 + (y.index * side) + x.index) * width];
        for (std::size_t i = 0; i < width; ++i) out[i] += y.weight * x.weight * row[i];
      }
    }
  }
  return made;
}

}  // namespace

Table::Table(const TableSpec& spec, std::size_t width, const Checkpoint& checkpoint)
    : dtype_(checkpoint.dtype(spec.module + ".weight")),
      scale_(spec.scale),
      width_(width),
      row_bytes_(width * element_bits(dtype_) / 8),
      rows_(spec.rows * row_bytes_) {
  checkpoint.read_bytes(spec.module + ".weight", 0, {rows_.data(), rows_.size()});
}

void Table::look_up(std::size_t row, float* out) const {
  widen(dtype_, rows_.data() + (row * row_bytes_), {out, width_});
  if (scale_ == 1) return;
  for (float& value : std::span(out, width_)) value *= scale_;
}

Words::Words(const WordsSpec& described, std::size_t width, const Checkpoint& checkpoint)
    : words(described.words, width, checkpoint) {
  if (described.token_types) token_types.emplace(*described.token_types, width, checkpoint);
  if (described.positions) positions.emplace(*described.positions, width, checkpoint);
}

Patches::Patches(const PatchesSpec& described, std::size_t width, const Loading& loading)
    : spec(&described),
      projection(described.projection, Format::fp32, {}, loading),
      positions(positions_for(described, width, loading.checkpoint)),
      norm(Norm::of(described.norm, loading.checkpoint)) {
  loading.kernels.add(loading.checkpoint.read(described.class_token.name).data(), positions.data(),
                      width, positions.data());
}

void Patches::copy_patch(const float* image, std::size_t patch, float* out) const {
  const std::size_t side = spec->patch;
  const std::size_t across = spec->width / side;
  const float* const corner = image + (((patch / across * spec->width) + (patch % across)) * side);
  for (std::size_t colour = 0; colour < kColours; ++colour) {
    for (std::size_t y = 0; y < side; ++y) {
      out = std::copy_n(corner + (((colour * spec->height) + y) * spec->width), side, out);
    }
  }
}

}  // namespace weir::encoder
