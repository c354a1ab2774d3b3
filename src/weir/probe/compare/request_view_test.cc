#include "weir/probe/compare/request_view.h"

#include <numeric>

#include "weir/base/json.h"
#include "weir/base/testing.h"
#include "weir/tensor/testing.h"

namespace weir::compare {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::must;
using testing::values_of;

// Of a tensor that counts up from 0, in a batch of two rows padded to 3.
Result<Tensor> view(const Shape& shape, const std::vector<std::string>& axes,
                    std::string_view request, std::string_view rows = "[1, 2]") {
  const testing::ScratchFolder dump;
  dump.write("capture.json", R"({"version": 1, "source": "onnx",
      "batch": {"samples": 2, "lengths": [3]}, "requests": [
      {"id": "long", "rows": [0, 1], "lengths": [[3]]},
      {"id": "short", "lengths": [[2]], "rows": )" +
                                 std::string(rows) + "}]}");
  Json tensor = {{"name", "y"},       {"dtype", "float32"}, {"shape", shape},
                 {"constant", false}, {"file", "y.bin"},    {"axes", axes}};
  for (const char* key : {"nan", "pos_inf", "neg_inf", "min", "max", "mean", "norm"}) {
    tensor[key] = 0;
  }
  const Json line = {{"id", "0"},
                     {"name", "y"},
                     {"type", "Neg"},
                     {"folder", "0_y"},
                     {"kernel", false},
                     {"inputs", Json::array()},
                     {"outputs", Json::array({tensor})}};
  dump.write("operators.jsonl", line.dump());
  testing::Doubles values(element_count(shape));
  std::ranges::iota(values, 0);
  return request_view(dump.path() / "0_y/y.bin", from_doubles(DType::fp32, shape, values), request);
}

TEST(RequestView, CutsRowsAndPaddingWhereTheDumpSaysTheyAre) {
  EXPECT_THAT(values_of(must(view({2, 3}, {"batch", "length0"}, "short"))), ElementsAre(3, 4));
  EXPECT_THAT(values_of(must(view({3, 2}, {"length0", "batch"}, "short"))), ElementsAre(1, 3));
  EXPECT_THAT(values_of(must(view({2, 3}, {"2", "3"}, "short"))), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(values_of(must(view({4}, {"2*batch"}, "short"))), ElementsAre(1, 3));
  EXPECT_THAT(values_of(must(view({6}, {"batch*length0"}, "short"))), ElementsAre(3, 4));
  EXPECT_THAT(must(view({8, 3, 3}, {"batch*4", "length0", "3"}, "short")).shape(),
              ElementsAre(4, 2, 3));
  EXPECT_THAT(must(view({2, 0, 3}, {"batch", "0", "3?"}, "long")).shape(), ElementsAre(1, 0, 3));
}

TEST(RequestView, JoinsPartsAndZeroesTheirPadding) {
  const std::string_view again = R"([1, 2]}, {"id": "short", "lengths": [[1]], "rows": [0, 1])";
  EXPECT_THAT(values_of(must(view({2, 3}, {"batch", "length0"}, "short", again))),
              ElementsAre(3, 4, 0, 0));
}

TEST(RequestView, SaysWhatIsWrong) {
  using Axes = std::vector<std::string>;
  for (const Axes& axes :
       {Axes{}, Axes{"batch", "3?"}, Axes{"batch", "4"}, Axes{"batch", "length1"}}) {
    EXPECT_THAT(error_of(view({2, 3}, axes, "short")), HasSubstr("--replay"));
  }
  EXPECT_THAT(error_of(view({2}, {"batch"}, "other")), HasSubstr("it has 'long', 'short'"));
  EXPECT_THAT(error_of(view({2}, {"batch"}, "short", "[1, 9]")), HasSubstr("outside the batch"));
}

}  // namespace
}  // namespace weir::compare
