#include "weir/repository/hub/external_weights.h"

#include <sstream>

#include "weir/base/testing.h"

namespace weir::hub {
namespace {

// Short fields with low numbers only.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>((number << 3) | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string tensor_in(const std::string& location) {
  return field(13, field(1, "location") + field(2, location)) +
         field(13, field(1, "offset") + field(2, "0"));
}

std::set<std::string> locations_in(const std::string& model) {
  std::istringstream in(model);
  return external_locations(in);
}

TEST(ExternalWeights, AreFoundInInitializersConstantsAndSubgraphs) {
  const std::string body = field(6, field(5, tensor_in("c")));
  const std::string node = field(1, field(5, field(5, tensor_in("b"))) + field(5, body));
  const std::string model = "\x08\x08" + field(7, field(5, tensor_in("a")) + node);
  EXPECT_THAT(locations_in(model), ::testing::ElementsAre("a", "b", "c"));
  for (std::size_t size = 0; size < model.size(); ++size) {
    EXPECT_THAT(locations_in(model.substr(0, size)), ::testing::IsEmpty()) << size;
  }
}

TEST(ExternalWeights, LieBesideTheModelAndNowhereButInTheRepository) {
  const testing::ScratchFolder folder;
  const auto weights_at = [&](const std::string& location) {
    folder.write("m", field(7, field(5, tensor_in(location))));
    return external_weights({"onnx/m.onnx"}, folder.path() / "m", {{"w"}, {"onnx/w"}});
  };
  EXPECT_EQ(testing::must(weights_at("./w")), Listing{{"onnx/w"}});
  for (const char* location : {"other", "/w", "../../w"}) {
    EXPECT_THAT(testing::error_of(weights_at(location)), ::testing::HasSubstr("is not among"));
  }
}

}  // namespace
}  // namespace weir::hub
