#include "weir/probe/compare/request_view.h"

#include <numeric>

#include "weir/base/testing.h"
#include "weir/tensor/testing.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::must;

// Of a tensor that counts up from 0, in a batch of two rows padded to 3.
Result<Tensor> view(const Shape& shape, std::string_view request,
                    std::string_view rows = "[1, 2]") {
  const testing::ScratchFolder dump;
  dump.write("capture.json", R"({"version": 1, "source": "onnx",
      "batch": {"samples": 2, "lengths": [3]}, "requests": [
      {"id": "long", "rows": [0, 1], "lengths": [[3]]},
      {"id": "short", "lengths": [[2]], "rows": )" +
                                 std::string(rows) + "}]}");
  testing::Doubles values(element_count(shape));
  std::ranges::iota(values, 0);
  return request_view(dump.path() / "0_x/after/outtensor0.bin",
                      from_doubles(DType::fp32, shape, values), request);
}

TEST(RequestView, CutsRowsAndPadding) {
  EXPECT_THAT(testing::values_of(must(view({2, 3}, "short"))), ElementsAre(3, 4));
  EXPECT_THAT(testing::values_of(must(view({3, 2}, "short"))), ElementsAre(1, 3));
  EXPECT_THAT(must(view({8, 3, 3}, "short")).shape(), ElementsAre(4, 2, 2));
  EXPECT_THAT(must(view({2, 0, 3}, "long")).shape(), ElementsAre(1, 0, 3));
}

TEST(RequestView, JoinsThePartsOfARequestThatWasSplit) {
  const std::string_view again = R"([1, 2]}, {"id": "short", "lengths": [[1]], "rows": [0, 1])";
  EXPECT_THAT(testing::values_of(must(view({2, 3}, "short", again))), ElementsAre(3, 4, 0, 1));
}

TEST(RequestView, SaysWhatIsWrong) {
  EXPECT_THAT(error_of(view({2, 2, 5}, "long")), HasSubstr("several axes"));
  EXPECT_THAT(error_of(view({2}, "other")), HasSubstr("it has 'long', 'short'"));
  EXPECT_THAT(error_of(view({5}, "long")), HasSubstr("no axis for the batch's 2 samples"));
  EXPECT_THAT(error_of(view({2}, "short", "[1, 9]")), HasSubstr("outside the batch"));
}

}  // namespace
}  // namespace weir
