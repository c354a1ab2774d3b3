#include "norm.h"

namespace weir::encoder {

Norm::Norm(const NormSpec& spec, const Checkpoint& checkpoint)
    : kind_(spec.kind),
      scale_(checkpoint.read(spec.weight())),
      bias_(spec.bias ? checkpoint.read(spec.module + ".bias") : std::vector<float>(scale_.size())),
      epsilon_(static_cast<float>(spec.epsilon)) {
  if (kind_ != NormSpec::Kind::rms_plus_one) return;
  for (float& each : scale_) each += 1;
}

std::optional<Norm> Norm::of(const std::optional<NormSpec>& spec, const Checkpoint& checkpoint) {
  return spec.transform([&](const NormSpec& given) { return Norm(given, checkpoint); });
}

void Norm::apply(const Kernels& kernels, const float* row, float* out) const {
  if (kind_ == NormSpec::Kind::scale) {
    kernels.scale(row, scale_.data(), scale_.size(), out);
    return;
  }
  kernels.normalize(row, scale_.size(),
                    {scale_.data(), bias_.data(), epsilon_, kind_ == NormSpec::Kind::layer}, out);
}

}  // namespace weir::encoder
