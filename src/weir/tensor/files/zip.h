#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/files/contents.h"

namespace weir {

// How much larger than their archive its members may be, all together.
inline constexpr std::uint64_t kMaxInflatedBytes = std::uint64_t{8} << 30U;

struct ZipMember {
  std::string name;
  Contents contents;
};

// The members whose names end in `suffix`, with their checksums verified.
Result<std::vector<ZipMember>> unzip(std::string_view bytes, std::string_view suffix);

}  // namespace weir
