#include <array>

#include "targets.h"
#include "weir/tasks/image/decode.h"
#include "weir/tasks/image/preprocessing.h"

namespace weir::fuzz {

// The input is the file alone. Its size picks the filter.
void image(std::string_view input) {
  constexpr std::size_t kSide = 8;
  const std::size_t limit = memory::limit();
  memory::set_limit(memory::used() + (8 << 20));  // So that a header of many pixels ends it.
  memory::Charge charge(memory::Use::executions);
  if (const auto decoded = decode_image(input, charge, true)) {
    require(decoded->size.pixels() > 0);
    const Preprocessing steps{.shortest_edge = 6 + (input.size() % 5),
                              .crop = {{kSide, kSide}},
                              .filter = static_cast<Filter>(input.size() % kFilterNames.size()),
                              .resizer = static_cast<Resizer>(input.size() % 7 % 2)};
    std::array<float, kSide * kSide * Image::kChannels> values{};
    std::ignore = steps.apply(*decoded, false, values, charge);
  }
  memory::set_limit(limit);
}

}  // namespace weir::fuzz
