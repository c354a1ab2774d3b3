#include "weir/probe/settings.h"

#include "weir/base/testing.h"
#include "weir/base/text.h"
#include "weir/probe/dump/names.h"

namespace weir::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

ProbeSettings parse(const std::string& keys) {
  return must(parse_probe_settings("{" + keys + "}"));
}

std::vector<int> chosen(const std::string& keys, int executions = 12) {
  const ProbeSettings settings = parse(R"("dump_enable": true)" + keys);
  std::vector<int> numbers;
  for (int i = 0; i < executions; ++i) {
    if (settings.chooses(i)) numbers.push_back(i);
  }
  return numbers;
}

std::string selected(const std::string& keys) {
  const Step loop = {2, "/decoder/repeat", "Loop"};
  const std::vector<Operator> all = {
      {.path = {{0, "/encoder/first", "Relu"}}, .type = "Relu"},
      {.path = {loop, {0, "iteration"}, {1, "inner", "Log"}}, .type = "Log"},
      {.path = {loop}, .type = "Loop"},
      {.path = {{3, "kernels"}, {0, "fused", "Gemm"}}, .type = "Gemm", .kernel = true}};
  std::vector<Operator> kept;
  std::ranges::copy_if(all, std::back_inserter(kept),
                       std::bind_front(&ProbeSettings::selects, parse(keys)));
  return comma_list(kept, [](const Operator& ran) { return id_of(ran.path); });
}

TEST(ProbeSettings, ChooseExecutionsByRangeRateAndDevice) {
  EXPECT_FALSE(parse("").chooses(0));
  EXPECT_THAT(chosen(""), ElementsAre(0));
  EXPECT_THAT(chosen(R"(, "exec_range": "0, 2,7,9")"), ElementsAre(0, 1, 2, 7, 8, 9));
  EXPECT_THAT(chosen(R"(, "exec_range": "5")"), ElementsAre(5));
  EXPECT_THAT(chosen(R"(, "exec_range": "None")"), IsEmpty());
  EXPECT_THAT(chosen(R"(, "sample_rate": 0.01)", 301), ElementsAre(0, 100, 200, 300));
  EXPECT_THAT(chosen(R"(, "sample_rate": 0.5, "exec_range": [3, 8])"), ElementsAre(4, 6, 8));
  EXPECT_THAT(chosen(R"(, "sample_rate": 0)"), IsEmpty());
  EXPECT_THAT(chosen(R"(, "device": "1,2")"), IsEmpty());
  EXPECT_THAT(chosen(R"(, "device": "1,0")"), ElementsAre(0));
}

TEST(ProbeSettings, SelectOperatorsByIdNameOrType) {
  EXPECT_EQ(selected(""), "0, 2, 3_0");
  EXPECT_EQ(selected(R"("save_child": true)"), "0, 2_0_1, 2, 3_0");
  EXPECT_EQ(selected(R"("ids": "2")"), "2");
  EXPECT_EQ(selected(R"("ids": "2", "save_child": "True")"), "2_0_1, 2");
  EXPECT_EQ(selected(R"("ids": "2_0_1", "op_name": "ENCODER")"), "0, 2_0_1");
  EXPECT_EQ(selected(R"("op_name": "loo, gemm", "save_child": true)"), "2_0_1, 2, 3_0");
}

TEST(ProbeSettings, NameTheKeyAndWhatItAllows) {
  for (const auto& [key, value, allowed] : std::vector<std::array<const char*, 3>>{
           {"exec_range", R"("a,b")", "pairs"},
           {"exec_range", R"("1,2,3")", "pairs"},
           {"exec_range", R"("4,2")", "pairs"},
           {"exec_range", R"("")", "pairs"},
           {"task", R"("stats")", "tensor, statistics or all"},
           {"ids", R"("1__2")", "0,2_1"},
           {"filter_level", "1.5", "0, 1 or 2"},
           {"sample_rate", "NaN", "from 0 to 1"},
           {"dump_enable", R"("yes")", "true or false"},
           {"dump_enabled", "true", "the keys are: dump_enable, task"},
       }) {
    EXPECT_THAT(error_of(parse_probe_settings(std::format(R"({{"{}": {}}})", key, value))),
                AllOf(HasSubstr(key), HasSubstr(allowed)));
  }
}

// Settings like these must read the same in every later release.
TEST(ProbeSettings, GiveBackAllOfVersionOne) {
  const std::string keys =
      R"("dump_enable":true,"task":"statistics","exec_range":"0,2,7,9","ids":"0,2_1",)"
      R"("op_name":"a,B","save_child":true,"device":"0,1","filter_level":2,"sample_rate":0.25,)"
      R"("watch":true,"view":"both","save_weights":true,"quota_mb":5,"min_free_mb":0)";
  EXPECT_EQ(to_json(parse(R"("version": 1,)" + keys)), "{" + keys + "}");
}

}  // namespace
}  // namespace weir::testing
