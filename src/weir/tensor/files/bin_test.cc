#include "weir/tensor/files/bin.h"

#include "weir/tensor/files/contents.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::string whole(const Tensor& array) { return bin_header(array).append(raw(array)); }

class Bin : public ::testing::Test {
 protected:
  Result<BinFile> read(std::string_view content, const char* file = "x.bin") {
    folder_.write(file, content);
    return resolve_bin(folder_.path() / file);
  }

  const Tensor pair_ = packed(DType::int8, {1, 2}, {5, '\n'});
  ScratchFolder folder_;
};

TEST_F(Bin, WritesWhatMsprobeWrites) {
  EXPECT_EQ(bin_header(pair_),
            "$Version=1.0\n$Object.Count=1\n$Object.Length=2\nformat=2\ndtype=2\ndims=1,2\n"
            "$Object.data=0,2\n$End=1\n");
  EXPECT_EQ(bin_reference(pair_, "0_intensor0.bin"),
            "$Version=1.0\n$Object.Count=0\n$Object.Length=0\nformat=2\ndtype=2\ndims=1,2\n"
            "data=0_intensor0.bin\n$End=1\n");
}

TEST_F(Bin, ReadsWhatItWrites) {
  for (const Tensor& array :
       {pair_, packed(DType::uint8, {}, {7}), packed(DType::uint8, {1}, {7}),
        packed(DType::fp32, {2, 0}, {}), packed(DType::int4, {3}, {0x21, 0x03}),
        from_strings({1}, std::array<std::string_view, 1>{"a"})}) {
    const Tensor back = must(read(whole(array))).array;
    EXPECT_EQ(back.dtype(), array.dtype());
    EXPECT_EQ(back.shape(), array.shape());
    EXPECT_EQ(raw(back), raw(array));
  }
}

TEST_F(Bin, ReadsOlderAndEditedHeaders) {
  EXPECT_EQ(must(read("dtype=4\ndims=\n$End=1\na")).array.shape(), Shape());
  const BinFile bin =
      must(read("\xEF\xBB\xBF"
                "format=29\r\ndtype = 4\r\ndims=1, 2\r\n$End=1\r\n\r\n"));
  EXPECT_EQ(bin.format, 29);
  EXPECT_EQ(values_of(bin.array), (Doubles{'\r', '\n'}));
}

TEST_F(Bin, NamesTheFileAndWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"dims=1\n$End=1\na", "has no dtype"},
      {"dtype=99\ndims=1\n$End=1\na", "dtype 99"},
      {"dtype=4\ndtype=2\ndims=1\n$End=1\na", "'dtype' twice"},
      {"dtype=4\ndims=2x3\n$End=1\na", "'2x3'"},
      {"dtype=4\ndims=-1\n$End=1\na", "negative"},
      {"dtype=4\ndims=4294967296,4294967296\n$End=1\n", "too large"},
      {"dtype=4\ndims=5\n$End=1\na", "needs 5 bytes, got 1"},
      {"dtype=13\ndims=1\n$End=1\nabcd", "runs past the end"},
      {"dtype=4\ndims=1\n$Object.data=9223372036854775807,1\n$End=1\na", "cut short"},
      {whole(pair_) + whole(pair_), "second record"},
      {whole(pair_) + "abc", "3 stray bytes"},
  };
  for (const auto& [content, cause] : cases) {
    EXPECT_THAT(error_of(read(content)), AllOf(HasSubstr("x.bin"), HasSubstr(cause)));
  }
}

TEST_F(Bin, RefusesEveryTruncation) {
  const std::string file = whole(pair_);
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(read(file.substr(0, size))) << size;
  }
}

TEST_F(Bin, FollowsAnAliasWithinItsExecution) {
  constexpr const char* kFrom = "0_1/3/7_Add/before/intensor0.bin";
  folder_.write("0_1/3/1_If/12_Log/after/outtensor0.bin", whole(pair_));
  folder_.write("0_1/3/12_Neg/after/outtensor0.bin", bin_reference(pair_, "outtensor0.bin"));
  const auto follow = [&](std::string_view alias, Shape shape = {2}) {
    return read(bin_reference({DType::int8, std::move(shape), nullptr, nullptr}, alias), kFrom);
  };
  const BinFile bin = must(follow("1_12_outtensor0.bin"));
  EXPECT_EQ(bin.array.shape(), Shape{2});
  EXPECT_EQ(values_of(bin.array), (Doubles{5, 10}));
  EXPECT_EQ(must(read_bin(folder_.path() / kFrom)).payload, BinFile::Payload::aliased);
  EXPECT_EQ(must(follow("12_outtensor0.bin")).payload, BinFile::Payload::dropped);

  EXPECT_THAT(error_of(follow("1_12_outtensor0.bin", {3})), HasSubstr("needs 3 bytes"));
  EXPECT_THAT(error_of(follow("1_1_outtensor0.bin")), HasSubstr("no such tensor"));
  EXPECT_THAT(error_of(follow("7_intensor0.bin")), HasSubstr("another alias"));
  EXPECT_THAT(error_of(follow("7_../../x.bin")), HasSubstr("not a path"));
}

}  // namespace
}  // namespace weir::testing
