#include <algorithm>
#include <ranges>
#include <set>

#include "weir/bench/load/address.h"
#include "weir/bench/load/generate.h"
#include "weir/bench/load/lengths.h"
#include "weir/bench/load/tuning.h"
#include "weir/tensor/testing.h"

namespace weir::loadgen {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Lt;
using testing::must;

TEST(Address, TakesEachSchemeAndNamesWhatIsWrong) {
  EXPECT_EQ(must(parse_address("localhost:8000/")).url(), "http://localhost:8000");
  EXPECT_EQ(must(parse_address("HTTPS://[::1]/v1/x")).url(), "https://[::1]:443/v1/x");
  EXPECT_EQ(must(parse_address("grpcs://[::1]:8001")).host, "::1");
  EXPECT_THAT(error_of(parse_address("ftp://localhost")), HasSubstr("must begin with"));
  EXPECT_THAT(error_of(parse_address("localhost:65536")), HasSubstr("port"));
  EXPECT_THAT(error_of(parse_address(":80")), HasSubstr("no host"));
  EXPECT_THAT(error_of(parse_address("localhost/a\r\nb")), HasSubstr("percent-encoded"));
}

TEST(Lengths, FollowTheirDistribution) {
  const auto draws = [](std::string_view text) {
    std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed)
    std::vector<std::int64_t> drawn(2001);
    const Lengths lengths = must(Lengths::parse(text));
    std::ranges::generate(drawn, [&] { return lengths.draw(random); });
    std::ranges::sort(drawn);
    return drawn;
  };
  EXPECT_THAT(draws("7"), Each(7));
  EXPECT_THAT(draws("Uniform: 2, 4") | std::ranges::to<std::set>(), ElementsAre(2, 3, 4));
  EXPECT_THAT(draws("lognormal:3.4,0.9,256")[1000], AllOf(Ge(28), Lt(33)));
  EXPECT_EQ(draws("lognormal:3.4,0.9,256").back(), 256);
  for (const auto* text : {"", "0", "1.5", "2,3", "uniform:4,2", "lognormal:1,nan", "normal:1,2"}) {
    EXPECT_THAT(error_of(Lengths::parse(text)), HasSubstr("--length must be")) << text;
  }
}

TEST(Generate, FillsEachInputByItsMeaning) {
  const std::vector<InputSpec> inputs = {{"input_ids", DType::int64, {-1, -1}},
                                         {"attention_mask", DType::int64, {-1, -1}},
                                         {"token_type_ids", DType::int32, {-1, -1}},
                                         {"position_ids", DType::int64, {-1, -1}},
                                         {"lengths", DType::int64, {-1}},
                                         {"text", DType::bytes, {1}}};
  const Tensors request = must(generate(inputs, {.rows = 2, .lengths = "3", .ids = 5})).back();
  EXPECT_EQ(request[0].tensor.shape(), (Shape{2, 3}));
  EXPECT_THAT(to_doubles(request[0].tensor), Each(AllOf(Ge(0), Lt(5))));
  EXPECT_THAT(to_doubles(request[1].tensor), Each(1));
  EXPECT_THAT(to_doubles(request[2].tensor), Each(0));
  EXPECT_THAT(to_doubles(request[3].tensor), ElementsAre(0, 1, 2, 0, 1, 2));
  EXPECT_THAT(to_doubles(request[4].tensor), ElementsAre(3, 3));
  EXPECT_EQ(std::ranges::count(request[5].tensor.elements<Bytes>()[0].view(), ' '), 2);
}

TEST(Generate, FollowsTheSeedAndShapesWithinItsLimit) {
  const std::vector<InputSpec> inputs = {{"x", DType::fp32, {-1, -1}}};
  const auto first = [&](const InputOptions& input_options) {
    return must(generate(inputs, input_options)).front();
  };
  EXPECT_FALSE(find_mismatch(first({}), first({}), 0));
  EXPECT_TRUE(find_mismatch(first({}), first({.seed = 1}), 0));
  EXPECT_EQ(first({.shapes = {"x=-1,3"}})[0].tensor.shape(), (Shape{16, 3}));
  EXPECT_THAT(error_of(generate(inputs, {.shapes = {"y=1"}})), HasSubstr("one of 'x'"));
  EXPECT_THAT(error_of(generate(inputs, {.shapes = {"x=99999,99999"}})), HasSubstr("1024 MiB"));
}

TEST(Tuning, SharesOutTheCores) {
  const auto tried = [](const Grid& grid) {
    return combinations(grid, 6) | std::views::transform(describe) | std::ranges::to<std::vector>();
  };
  EXPECT_THAT(tried({.max_batch = {8}}),
              ElementsAre("as it is", "workers 1, threads 6, max_batch 8",
                          "workers 2, threads 3, max_batch 8", "workers 4, threads 1, max_batch 8",
                          "workers 6, threads 1, max_batch 8"));
  EXPECT_THAT(tried({.threads = {2}, .max_batch = {4}, .max_elements = {9}}),
              ElementsAre("as it is", "workers 3, threads 2, max_batch 4, max_elements 9"));
}

TEST(Tuning, KeepsTheRestOfTheFile) {
  const auto tuned = [](const char* yaml) { return must(with_tuning(yaml, {{"max_batch", 8}})); };
  EXPECT_EQ(tuned(""), "max_batch: 8\n");
  EXPECT_EQ(tuned("# Mine\r\nMax-Batch: 2\r\nprompts:\r\n  max_batch: 'a'\r\n"),
            "# Mine\r\nprompts:\r\n  max_batch: 'a'\r\nmax_batch: 8\r\n");
  EXPECT_EQ(tuned("---\naudit: false  # Why"), "---\naudit: false  # Why\nmax_batch: 8\n");
  for (const char* yaml :
       {"{max_batch: 2, audit: false}", "  audit: false\n", "audit: false\n...\n",
        "audit: false\nmax_batch:\n  2\n", "'max_batch': 2\naudit: false\n"}) {
    EXPECT_EQ(tuned(yaml), "audit: false\nmax_batch: 8\n") << yaml;
  }
}

}  // namespace
}  // namespace weir::loadgen
