#include "weir/probe/compare/comparison.h"

#include "weir/base/testing.h"
#include "weir/probe/compare/report.h"

namespace weir::compare {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Comparison, ReadsStatisticsThatAreOutOfOrderComplexOrCutShort) {
  const testing::ScratchFolder dumps;
  const auto rows = [](std::string_view max) {
    return std::format(
        "0_1,0,Last,Last,10,output,0,complex64,nd,2,(3,4),(1,2),(2,3),{0},N/A\n"
        "0_1,0,=L,L,2,output,0,float,nd,2,{0},1,nan,nan,N/A\n"
        "0_1,0,=L/A,A,2_0,output,0,float,nd,2,{0},1,inf,inf,N/A\n"
        "0_1,0,Cut,Cu",
        max);
  };
  dumps.write("a/statistic.csv", rows("5"));
  dumps.write("b/statistic.csv", rows("6"));

  const auto found = testing::must(compare_paths(dumps.path() / "a", dumps.path() / "b", {}));
  EXPECT_EQ(found.rows.size(), 3);
  EXPECT_THAT(found.problems, ElementsAre(HasSubstr("a/statistic.csv:4"), HasSubstr("b/stat")));
  EXPECT_THAT(as_table(found, false), HasSubstr("First divergence: =L/A (A)\n  output 0: max: 5"));
  EXPECT_THAT(as_csv(found), HasSubstr("\r\ndiffers,a,2_0,'=L/A,"));
  EXPECT_THAT(as_json(found), HasSubstr(R"("equal": false)"));
}

}  // namespace
}  // namespace weir::compare
