#include "weir/probe/dump/writer.h"

#include <limits>

#include "weir/base/file.h"
#include "weir/probe/dump/names.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr DiskLimits kRoomy = {1 << 30, 0};

Status add(ExecutionWriter& writer, const Step& step, const Doubles& values, Storage storage) {
  const Tensor array = floats({std::ssize(values)}, values);
  const Operator ran{.path = {step}, .type = "Neg", .outputs = {{"y", array}}};
  return writer.add(ran, std::array{summarize(array)}, storage);
}

TEST(SafeName, LeavesNothingThatAPathOrASpreadsheetWouldActOn) {
  EXPECT_EQ(safe_name("/encoder/layer.3/MatMul"), "encoder.layer.3.MatMul");
  EXPECT_EQ(safe_name("../../etc"), "etc");
  EXPECT_EQ(safe_name("-=cmd|' /C a',\n"), "cmd___.C_a___");
  EXPECT_EQ(safe_name(".."), "unnamed");
  EXPECT_EQ(safe_name(std::string(5000, 'a') + "z"), std::string(99, 'a') + "z");
}

TEST(ExecutionWriter, KeepsEveryRowAndEveryDigit) {
  const ScratchFolder root;
  DumpFolder folder = must(DumpFolder::claim(root.path() / "a,b", kRoomy));
  ExecutionWriter writer(folder, 7);
  const double infinity = std::numeric_limits<double>::infinity();
  must(add(writer, {1, "=low"}, {-infinity, -0x1p-30}, Storage::all));
  must(add(writer, {0, "none"}, {-std::numeric_limits<double>::quiet_NaN()}, Storage::nothing));
  const std::string csv = must(read_file(must(writer.finish("{}")) / "statistic.csv", 1000));
  const std::string tiny = "9.313225746154785e-10";
  EXPECT_EQ(csv.substr(csv.find('\n') + 1),
            std::format("{0},7,low,Neg,1,output,0,float,nd,2,-{1},-{1},-{1},{1},"
                        "1_low/after/outtensor0.bin\n"
                        "{0},7,none,Neg,0,output,0,float,nd,1,N/A,N/A,N/A,N/A,N/A\n",
                        folder.name(), tiny));
}

TEST(ExecutionWriter, AliasesByContentAndNotByName) {
  const ScratchFolder root;
  DumpFolder folder = must(DumpFolder::claim(root.path(), kRoomy));
  ExecutionWriter writer(folder, 0);
  must(add(writer, {0, "a"}, {1, 2}, Storage::once));
  must(add(writer, {1, "a"}, {1, 3}, Storage::once));
  must(add(writer, {2, "b"}, {1, 2}, Storage::once));
  must(add(writer, {3, "c"}, {1, 2}, Storage::headers));
  const fs::path written = must(writer.finish("{}"));
  const auto read = [&](const char* op) {
    return must(read_bin(written / op / "after/outtensor0.bin"));
  };
  EXPECT_EQ(read("1_a").payload, BinFile::Payload::held);
  EXPECT_EQ(read("2_b").alias, "0_outtensor0.bin");
  EXPECT_EQ(read("3_c").payload, BinFile::Payload::dropped);
}

TEST(ExecutionWriter, LeavesNothingOfAnExecutionThatDidNotFit) {
  const ScratchFolder root;
  DumpFolder folder = must(DumpFolder::claim(root.path(), {200'000, 0}));
  {
    ExecutionWriter writer(folder, 0);
    must(add(writer, {0, "a"}, Doubles(30'000), Storage::all));
    EXPECT_THAT(error_of(add(writer, {1, "b"}, Doubles(30'000), Storage::all)), HasSubstr("quota"));
  }
  EXPECT_TRUE(fs::is_empty(folder.data()));
  ExecutionWriter smaller(folder, 1);
  must(add(smaller, {0, "a"}, Doubles(30'000), Storage::all));
  must(smaller.finish("{}"));

  DumpFolder later = must(DumpFolder::claim(root.path(), {200'000, 0}));
  EXPECT_EQ(later.name(), folder.name() + ".1");
  EXPECT_THAT(error_of(later.publish(later.data() / "x", std::string(120'000, 'x'))),
              HasSubstr("quota"));
}

TEST(DumpFolder, GuardsTheFreeDiskAndItsUsersData) {
  const ScratchFolder root;
  DumpFolder greedy = must(DumpFolder::claim(root.path(), {1 << 30, std::int64_t{1} << 60}));
  EXPECT_THAT(error_of(greedy.append(greedy.data() / "x", {"x"})), HasSubstr("MB free"));
  DumpFolder folder = must(DumpFolder::claim(root.path(), kRoomy));
  must(folder.publish(folder.info("model") / "m.json", "{}"));
  for (const auto& entry : fs::recursive_directory_iterator(root.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
}

}  // namespace
}  // namespace weir::testing
