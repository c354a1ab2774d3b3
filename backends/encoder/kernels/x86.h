#pragma once

namespace weir::encoder {

// What this process may use of the instructions that Highway does not tell apart.
struct X86Extensions {
  bool avx_vnni;
  bool avx512_vnni;
  bool avx512_bf16;
  bool bf16_is_slow;  // Than 16-bit integers, when it is multiplied in vectors.
  bool amx;
};

X86Extensions find_x86_extensions();

}  // namespace weir::encoder
