// Compiles the kernels for each instruction set, and lists those that this CPU has.

#include "kernels.h"

#include <vector>

#include "x86.h"

// That leaves the baseline, AVX2 and AVX-512. SVE's vectors can't be kept in an array.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kernels.cc"
#include <hwy/foreach_target.h>

// These must follow foreach_target.h.
#include "attention-inl.h"
#include "product_x86-inl.h"
#include "quantize-inl.h"
#include "row-inl.h"

namespace weir::encoder::HWY_NAMESPACE {

static Kernels table(std::string_view name) {
  return {.name = name,
          .panel = kPanel,
          .half = Format::int16,
          .int8 = Format::int8_grouped,
          .multiply = multiply,
          .attend = attend,
          .normalize = normalize,
          .activate = activate,
          .add = add,
          .scale = scale,
          .rotate = rotate,
          .smooth = smooth,
          .convert = convert};
}

}  // namespace weir::encoder::HWY_NAMESPACE

#if HWY_ONCE
namespace weir::encoder {
namespace {

std::vector<Kernels> find_supported() {
  std::vector<Kernels> found;
#if HWY_ARCH_X86_64
  const auto extend = [&](bool has, Kernels base, auto* multiply, Format half) {
    base.multiply = multiply;
    base.half = half;
    base.int8 = Format::int8;
    if (has) found.push_back(base);
  };
  const X86Extensions cpu = find_x86_extensions();
  if ((hwy::SupportedTargets() & HWY_AVX3) != 0) {
    using N_AVX3::table;
    extend(cpu.amx, table("amx"), N_AVX3::multiply_with_amx, Format::bf16);
    extend(cpu.avx512_bf16, table("avx512-bf16"), N_AVX3::multiply_with_bf16, Format::bf16);
    extend(cpu.avx512_vnni, table("avx512-vnni"), N_AVX3::multiply_with_vnni, Format::int16);
    if (cpu.avx512_bf16 && cpu.bf16_is_slow) std::swap(found.back(), found[found.size() - 2]);
    found.push_back(table("avx512"));
  }
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0) {
    extend(cpu.avx_vnni, N_AVX2::table("avx2-vnni"), N_AVX2::multiply_with_vnni, Format::int16);
    found.push_back(N_AVX2::table("avx2"));
  }
#endif
  found.push_back(HWY_STATIC_DISPATCH(table)("baseline"));
  return found;
}

}  // namespace

std::span<const Kernels> supported_kernels() {
  static const std::vector<Kernels> supported = find_supported();
  return supported;
}

}  // namespace weir::encoder
#endif
