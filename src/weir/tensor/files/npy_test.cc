#include "weir/tensor/files/npy.h"

#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

std::string npy(std::string_view descr, std::string_view fortran, std::string_view shape,
                const std::string& data) {
  const auto header =
      std::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", descr, fortran, shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

Result<Tensor> parse_npy(std::string_view file) { return from_npy({file}).and_then(as_input); }

TEST(Npy, ReadsEitherByteOrder) {
  EXPECT_EQ(to_doubles(must(parse_npy(npy("<i2", "False", "(2,)", "\x01\x00\x00\x01"s)))),
            (Doubles{1, 256}));
  EXPECT_EQ(to_doubles(must(parse_npy(npy(">i2", "False", "(2,)", "\x01\x00\x00\x01"s)))),
            (Doubles{256, 1}));
}

TEST(Npy, ReadsColumnMajor) {
  const Tensor tensor = must(parse_npy(npy("|u1", "True", "(2, 3)", "\1\4\2\5\3\6")));
  EXPECT_EQ(tensor.shape(), (Shape{2, 3}));
  EXPECT_EQ(to_doubles(tensor), (Doubles{1, 2, 3, 4, 5, 6}));
}

TEST(Npy, ReadsAScalar) {
  EXPECT_EQ(must(parse_npy(npy("|b1", "False", "()", "\1"))).shape(), Shape());
}

TEST(Npy, RefusesPicklesAndEveryTruncation) {
  EXPECT_THAT(error_of(parse_npy(npy("|O", "False", "(1,)", ""))), HasSubstr("'|O'"));
  const std::string file = npy("<f4", "False", "(1,)", "abcd");
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(parse_npy(file.substr(0, size))) << size;
  }
}

TEST(Npy, ReadsStringsAsUtf8) {
  const auto words = [](const std::string& file) {
    const Tensor tensor = must(parse_npy(file));
    std::string all;
    for (const Bytes& word : tensor.elements<Bytes>()) all += std::string(word.view()) + "|";
    return all;
  };
  EXPECT_EQ(words(npy("<U2", "False", "(2,)", "\xE9\0\0\0\xAC\x20\0\0\x0A\xF3\x01\0\0\0\0\0"s)),
            "é€|🌊|");
  EXPECT_EQ(words(npy(">U1", "False", "(1,)", "\0\0\0w"s)), "w|");
  EXPECT_EQ(words(npy("|S3", "False", "(2,)", "x\0y\0\0\0"s)), "x\0y||"s);
  EXPECT_THAT(error_of(parse_npy(npy("<U1", "False", "()", "\0\0\x11\0"s))), HasSubstr("U+110000"));
}

}  // namespace
}  // namespace weir::testing
