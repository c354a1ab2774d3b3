#include "weir/repository/hub/listing.h"

#include <nlohmann/json.hpp>

#include "weir/base/testing.h"

namespace weir::hub {
namespace {

using Json = nlohmann::json;
using testing::error_of;
using ::testing::HasSubstr;
using testing::must;

std::string sha1() { return std::string(40, 'a'); }
std::string sha256() { return std::string(64, 'b'); }

// A tree of one large file, but for `changes`.
Result<Listing> tree_with(const Json& changes) {
  Json entry{{"type", "file"}, {"path", "m.onnx"}, {"size", 7}, {"oid", sha1()}};
  entry["lfs"]["oid"] = sha256();
  entry.merge_patch(changes);
  return parse_tree(Json::array({entry}).dump());
}

TEST(Listing, NamesAFileByTheHashOfItsContent) {
  EXPECT_EQ(must(tree_with(Json::object())).at(0).hash(), sha256());
  EXPECT_EQ(must(tree_with({{"lfs", nullptr}})).at(0).hash(), sha1());
  EXPECT_TRUE(must(tree_with({{"type", "directory"}})).empty());
}

TEST(Listing, RefusesWhatCouldLeadOutOfTheCache) {
  EXPECT_THAT(error_of(tree_with({{"path", "../m.onnx"}})), HasSubstr("unsafe path"));
  for (const Json& changes : {Json{{"oid", "../x"}}, Json{{"lfs", {{"oid", "../x"}}}},
                              Json{{"size", -1}}, Json{{"size", "7"}}, Json{{"size", nullptr}}}) {
    EXPECT_THAT(error_of(tree_with(changes)), HasSubstr("valid size and hash")) << changes;
  }
  EXPECT_FALSE(parse_commit(R"({"sha": "../x"})"));
}

TEST(Listing, SurvivesRepliesOfAnotherKind) {
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  for (const std::string& reply : std::vector<std::string>{"", "<html>", "7", "{}", deep}) {
    EXPECT_FALSE(parse_commit(reply));
    EXPECT_TRUE(parse_tree(reply).value_or(Listing()).empty());
    EXPECT_FALSE(parse_stored(reply));
  }
}

// The sample is of version 1, which every later release must still read.
TEST(Listing, ReadsAndWritesTheFormatOfHuggingfaceHub) {
  Json sample = Json::parse(R"({"format_version": 1, "files": {
    "config.json": {"size": 650, "blob_id": "72147e4ff4426ebedbfa2146c4a0999def51a313"},
    "onnx/model.onnx": {
      "size": 90387606, "blob_id": "e0fdb34b85735f843316aa3604c431583a53b13b", "lfs_size": 90387606,
      "lfs_sha256": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
      "xet_hash": "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}}})");
  EXPECT_EQ(Json::parse(format_stored(parse_stored(sample.dump()).value_or(Listing()))), sample);
  sample["format_version"] = 2;
  EXPECT_FALSE(parse_stored(sample.dump()));
}

TEST(Listing, TrustsAStoredOneNoMoreThanTheHub) {
  EXPECT_FALSE(parse_stored(format_stored({{"../m.onnx", 7, sha1()}})));
}

}  // namespace
}  // namespace weir::hub
