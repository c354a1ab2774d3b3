// The limit of one core: its multiplying instruction alone, on registers, over and over.
//
//   multiply_add FORMAT INSTRUCTIONS    as the encoder engine names them, such as: int8 avx2
//
// Prints billions of multiply-adds a second.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string_view>

#if defined(__x86_64__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace {

constexpr int kRounds = 200'000;

struct Loop {
  std::string_view format;
  std::string_view instructions;  // What the name must start with.
  int multiply_adds;              // In a round.
  void (*run)();
};

#if defined(__x86_64__)

// Twelve sums, so that none waits for its last result.
#define VECTORS(instruction, kind)                                                           \
  [] {                                                                                       \
    for (int round = 0; round < kRounds; ++round) {                                          \
      asm volatile(".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction " %%" kind "14, %%" kind \
                   "15, %%" kind "\\i\n.endr" ::                                             \
                       :);                                                                   \
    }                                                                                        \
    asm volatile("vzeroall");                                                                \
  }

#define TILES(instruction)                                                                 \
  [] {                                                                                     \
    configure_tiles();                                                                     \
    for (int round = 0; round < kRounds; ++round) {                                        \
      asm volatile(".irp i,0,1,2,3\n" instruction " %%tmm6, %%tmm4, %%tmm\\i\n.endr" :::); \
    }                                                                                      \
  }

void configure_tiles() {
  syscall(SYS_arch_prctl, 0x1023, 18);  // Asks for the tile registers.
  alignas(64) std::array<std::uint8_t, 64> configuration = {1};
  for (std::size_t tile = 0; tile < 8; ++tile) {
    configuration.at(16 + (2 * tile)) = 64;
    configuration.at(48 + tile) = 16;
  }
  asm volatile("ldtilecfg %0" : : "m"(configuration));
}

// The first that fits is taken.
constexpr auto kLoops = std::to_array<Loop>({
    {"fp32", "avx2", 12 * 8, VECTORS("vfmadd231ps", "ymm")},
    {"fp32", "a", 12 * 16, VECTORS("vfmadd231ps", "zmm")},
    {"bf16", "amx", 4 * 16 * 16 * 32, TILES("tdpbf16ps")},
    {"bf16", "avx512", 12 * 32, VECTORS("vdpbf16ps", "zmm")},
    {"int16", "avx2-vnni", 12 * 16, VECTORS("%{vex%} vpdpwssd", "ymm")},
    {"int16", "avx2", 12 * 16, VECTORS("vpmaddwd", "ymm")},
    {"int16", "avx512-", 12 * 32, VECTORS("vpdpwssd", "zmm")},
    {"int16", "avx512", 12 * 32, VECTORS("vpmaddwd", "zmm")},
    {"int8", "amx", 4 * 16 * 16 * 64, TILES("tdpbusd")},
    {"int8", "avx2-vnni", 12 * 32, VECTORS("%{vex%} vpdpbusd", "ymm")},
    {"int8", "avx2", 12 * 32, VECTORS("vpmaddubsw", "ymm")},
    {"int8", "avx512-", 12 * 64, VECTORS("vpdpbusd", "zmm")},
    {"int8", "avx512", 12 * 64, VECTORS("vpmaddubsw", "zmm")},
});

#else
constexpr std::array<Loop, 0> kLoops;
#endif

}  // namespace

int main(int argc, char** argv) {
  const auto loop = std::ranges::find_if(kLoops, [&](const Loop& each) {
    return argc == 3 && each.format == argv[1] &&
           std::string_view(argv[2]).starts_with(each.instructions);
  });
  if (loop == kLoops.end()) {
    std::fputs("multiply_add: expected a FORMAT and INSTRUCTIONS that it knows\n", stderr);
    return 1;
  }
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  double done = 0;
  for (; elapsed.count() < 0.3; elapsed = std::chrono::steady_clock::now() - start) {
    loop->run();
    done += static_cast<double>(loop->multiply_adds) * kRounds;
  }
  std::printf("%.1f\n", done / elapsed.count() / 1e9);
  return 0;
}
