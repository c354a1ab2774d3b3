#include "weir/repository/hub/reference.h"

#include "weir/base/testing.h"

namespace weir::hub {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::must;

TEST(Reference, IsOfMainUnlessItSaysOtherwise) {
  const Reference reference = must(parse_reference("hf:BAAI/bge-small_en-v1.5"));
  EXPECT_EQ(reference.repository, "BAAI/bge-small_en-v1.5");
  EXPECT_EQ(reference.revision, "main");
  EXPECT_EQ(must(parse_reference("hf:a/b@refs/pr/1")).revision, "refs/pr/1");
  EXPECT_EQ(must(parse_reference("hf:a/b@v@2")).revision, "v@2");
}

TEST(Reference, SaysWhatFormItTakes) {
  for (const char* text : {"", "a/b", "hf:", "hf:a", "hf:a/", "hf:/b", "hf://a/b", "hf:a/b/c",
                           "hf:../b", "hf:a/..", "hf:a--b/c", "hf:a/b c", "hf:a/b?x", "hf:a/é",
                           "hf:a/b@", "hf:a/b@..", "hf:a/b@/x", "hf:a/b@x/../../y"}) {
    EXPECT_THAT(error_of(parse_reference(text)), HasSubstr("hf:OWNER/NAME[@REVISION]")) << text;
  }
}

TEST(Reference, APathStaysInsideOnlyIfEveryStepGoesDown) {
  for (const char* path : {"a", ".gitattributes", "onnx/a..b.onnx", "a b/é"}) {
    EXPECT_TRUE(stays_inside(path)) << path;
  }
  for (const char* path : {"", "/", "/a", "a/", "a//b", ".", "./a", "..", "a/../b"}) {
    EXPECT_FALSE(stays_inside(path)) << path;
  }
  EXPECT_FALSE(stays_inside(std::string_view("..\0a", 4)));
}

}  // namespace
}  // namespace weir::hub
