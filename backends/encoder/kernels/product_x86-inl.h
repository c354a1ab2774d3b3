// Products by x86's dot-product instructions. They are spelt out because Highway has no AMX, and no
// target for the CPUs that have VNNI but not all of Ice Lake's other additions: Cascade Lake, and
// those without AVX-512. Highway includes it once for each instruction set.
#if defined(WEIR_ENCODER_PRODUCT_X86_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENCODER_PRODUCT_X86_INL_H
#undef WEIR_ENCODER_PRODUCT_X86_INL_H
#else
#define WEIR_ENCODER_PRODUCT_X86_INL_H
#endif

#include "product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weir::encoder::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

#undef WEIR_DOT
#if HWY_TARGET == HWY_AVX2
#define WEIR_DOT(name) asm("%{vex%} " name " %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw))
#else
#define WEIR_DOT(name) asm(name " %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw))
#endif

struct VnniInt16Step {
  static HWY_INLINE void add(IntVec& sum, IntVec a, IntVec b) { WEIR_DOT("vpdpwssd"); }
};

struct VnniInt8Step {
  static HWY_INLINE void add(IntVec& sum, IntVec a, IntVec b) { WEIR_DOT("vpdpbusd"); }
};

inline void multiply_with_vnni(const Product& product) {
  const Format format = product.weights.format;
  if (format == Format::fp32) multiply_by<Tile<Fp32Step>>(product);
  if (format == Format::int16) multiply_by<Tile<VnniInt16Step>>(product);
  if (format == Format::int8) multiply_by<Tile<VnniInt8Step>>(product);
}

#endif
#if HWY_TARGET == HWY_AVX3

struct Bf16Step {
  static HWY_INLINE void add(IntVec& sum, IntVec a, IntVec b) { WEIR_DOT("vdpbf16ps"); }
};

inline void multiply_with_bf16(const Product& product) {
  product.weights.format == Format::bf16 ? multiply_by<Tile<Bf16Step>>(product)
                                         : multiply_with_vnni(product);
}

// AMX has eight tile registers of 16 rows by 16 words. Here 0 to 3 hold sums, 4 and 5 the operand,
// and 6 and 7 the weights, whose panels need no other layout.
namespace amx {

inline constexpr std::size_t kSide = 16;

struct alignas(64) Configuration {
  std::uint8_t palette = 1;
  std::array<std::uint8_t, 15> reserved{};
  std::array<std::uint16_t, 16> row_bytes = {64, 64, 64, 64, 64, 64, 64, 64};
  std::array<std::uint8_t, 16> rows = {16, 16, 16, 16, 16, 16, 16, 16};
};

template <int Register>
HWY_INLINE void load(const void* from, std::size_t stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2"
               :
               : "r"(from), "r"(stride), "n"(Register)
               : "memory");
}

template <int Register>
HWY_INLINE void store_and_clear(std::int32_t* to) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1); tilezero %%tmm%c2"
               :
               : "r"(to), "r"(kPanel * 4), "n"(Register)
               : "memory");
}

template <Format Terms, int Sum, int Left, int Right>
HWY_INLINE void add() {
  if constexpr (Terms == Format::bf16) {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sum), "n"(Left), "n"(Right));
  } else {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sum), "n"(Left), "n"(Right));
  }
}

template <Format Terms>
void sum(const Strip& strip, std::size_t rows, std::int32_t* sums) {
  const bool tall = rows > kSide;
  const char* ahead = strip.ahead;
  for (std::size_t column = 0; column < kPanel; column += 2 * kSide) {
    for (std::size_t word = 0; word < strip.words; word += kSide) {
      for (const char* end = ahead + (strip.ahead_step * kSide / 2); ahead < end; ahead += 64) {
        __builtin_prefetch(ahead, 0, 2);
      }
      const std::int32_t* const weights = strip.panel + (word * kPanel) + column;
      load<4>(strip.rows + (word * 4), strip.stride);
      load<6>(weights, kPanel * 4);
      add<Terms, 0, 4, 6>();
      load<7>(weights + kSide, kPanel * 4);
      add<Terms, 1, 4, 7>();
      if (!tall) continue;
      load<5>(strip.rows + (kSide * strip.stride) + (word * 4), strip.stride);
      add<Terms, 2, 5, 6>();
      add<Terms, 3, 5, 7>();
    }
    store_and_clear<0>(sums + column);
    store_and_clear<1>(sums + column + kSide);
    if (!tall) continue;
    store_and_clear<2>(sums + (kSide * kPanel) + column);
    store_and_clear<3>(sums + (kSide * kPanel) + column + kSide);
  }
}

}  // namespace amx

inline void multiply_with_amx(const Product& product) {
  const Format format = product.weights.format;
  if (format != Format::bf16 && format != Format::int8) return multiply_with_vnni(product);
  static constexpr amx::Configuration kConfiguration;
  asm volatile("ldtilecfg %0" : : "m"(kConfiguration));  // It also clears the registers.
  for_each_tile<2 * amx::kSide>(
      product, format == Format::bf16 ? amx::sum<Format::bf16> : amx::sum<Format::int8>);
  asm volatile("tilerelease");
}

#endif

}  // namespace weir::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
