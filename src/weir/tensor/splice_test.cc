#include "weir/tensor/splice.h"

#include <algorithm>

#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using ::testing::HasSubstr;

TEST(Merge, PadsEachPartAtItsEnd) {
  const std::vector parts = {floats({1, 2}, {5, 1}), floats({1, 3}, {1, 2, 3})};
  EXPECT_EQ(to_doubles(merge(parts, 0, {2, 3}, -1)), (Doubles{5, 1, -1, 1, 2, 3}));
}

TEST(Merge, InterleavesAlongAnInnerAxis) {
  const std::vector parts = {floats({2, 1}, {1, 2}), floats({1, 2}, {3, 4})};
  EXPECT_EQ(to_doubles(merge(parts, 1, {2, 3}, 0)), (Doubles{1, 3, 4, 2, 0, 0}));
}

TEST(Cut, SharesMemoryWhenTheBlockIsContiguous) {
  const Tensor batch = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor trimmed = cut(batch, 0, 1, {1, 2});
  EXPECT_EQ(to_doubles(trimmed), (Doubles{4, 5}));
  EXPECT_EQ(trimmed.elements<float>().data(), &batch.elements<float>()[3]);
}

TEST(Concatenate, RefusesPartsThatDifferElsewhere) {
  const std::vector parts = {floats({1, 1}, {1}), floats({1, 2}, {1, 2})};
  EXPECT_THAT(error_of(concatenate(parts, 0)), HasSubstr("[1, 1] and [1, 2]"));
}

TEST(Splice, CutUndoesMergeForAnyTypeRankAndAxis) {
  for (int seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto dtype = static_cast<DType>(dice.between(0, std::to_underlying(DType::bytes)));
    Shape whole(static_cast<std::size_t>(dice.between(1, 4)));
    const auto axis = static_cast<std::size_t>(dice.between(0, std::ssize(whole) - 1));
    std::vector<Tensor> parts(static_cast<std::size_t>(dice.between(1, 4)));
    std::vector<std::pair<Shape, std::string>> originals;
    for (Tensor& part : parts) {
      Shape shape = whole;
      for (std::size_t i = 0; i < shape.size(); ++i) {
        shape[i] = dice.between(0, 4);
        whole[i] = i == axis ? whole[i] + shape[i] : std::max(whole[i], shape[i]);
      }
      part = dice.tensor(dtype, shape);
      originals.emplace_back(shape, raw(part));
    }
    const Tensor merged = merge(parts, axis, whole, 0);
    parts.clear();  // The merged strings must outlive their sources.
    std::int64_t position = 0;
    for (const auto& [shape, bytes] : originals) {
      ASSERT_EQ(raw(cut(merged, axis, position, shape)), bytes);
      position += shape[axis];
    }
  }
}

TEST(Raw, RoundTripsEveryType) {
  Dice dice(1);
  for (int i = 0; i <= std::to_underlying(DType::bytes); ++i) {
    const Tensor tensor = dice.tensor(static_cast<DType>(i), {2, 3});
    EXPECT_EQ(raw(tensor).size(), raw_size(tensor));
    EXPECT_EQ(raw(must(from_raw(tensor.dtype(), {2, 3}, raw(tensor)))), raw(tensor));
  }
}

TEST(Raw, ChecksSizesBeforeAllocating) {
  EXPECT_THAT(error_of(from_raw(DType::fp32, {1 << 30, 512}, "abcd")), HasSubstr("got 4"));
  EXPECT_THAT(error_of(from_raw(DType::fp32, {1LL << 32, 1LL << 32}, "")), HasSubstr("too large"));
  EXPECT_THAT(error_of(from_raw(DType::fp32, {1LL << 32, 0}, "")), HasSubstr("too large"));
  EXPECT_THAT(error_of(from_raw(DType::fp32, {-1}, "")), HasSubstr("negative"));
  EXPECT_THAT(error_of(from_raw(DType::bytes, {1 << 30}, "\xff\xff\xff\xffx")),
              HasSubstr("past the end"));
  EXPECT_THAT(error_of(from_raw(DType::bytes, {1}, "ab")), HasSubstr("past the end"));
}

}  // namespace
}  // namespace weir::testing
