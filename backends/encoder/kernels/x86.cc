#include "x86.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace weir::encoder {
namespace {

// Linux saves the tile registers only for a process that has asked.
bool may_use_tiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace

X86Extensions find_x86_extensions() {
  const bool vnni = __builtin_cpu_supports("avx512vnni");
  return {.avx_vnni = __builtin_cpu_supports("avxvnni") != 0,
          .avx512_vnni = vnni,
          .avx512_bf16 = vnni && __builtin_cpu_supports("avx512bf16"),
          .bf16_is_slow = __builtin_cpu_is("intel") != 0,
          .amx = vnni && __builtin_cpu_supports("amx-int8") && __builtin_cpu_supports("amx-bf16") &&
                 may_use_tiles()};
}

}  // namespace weir::encoder
