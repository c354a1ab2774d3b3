#include "weir/repository/hub/environment.h"

#include <map>

#include "weir/base/testing.h"

namespace weir::hub {
namespace {

using testing::error_of;
using ::testing::HasSubstr;
using testing::must;
using Variables = std::map<std::string, std::string>;

Result<Environment> read(Variables variables) {
  variables.emplace("HOME", "/nobody");
  return read_environment([&](const char* name) {
    return variables.contains(name) ? variables[name].c_str() : nullptr;
  });
}

TEST(Environment, TheMostSpecificVariablePlacesTheCache) {
  Variables variables{{"XDG_CACHE_HOME", ""}, {"HF_HOME", ""}, {"HF_HUB_CACHE", ""}};
  EXPECT_EQ(must(read(variables)).cache, "/nobody/.cache/huggingface/hub");
  variables["XDG_CACHE_HOME"] = "/xdg";
  EXPECT_EQ(must(read(variables)).cache, "/xdg/huggingface/hub");
  variables["HF_HOME"] = "~/hf";
  EXPECT_EQ(must(read(variables)).cache, "/nobody/hf/hub");
  variables["HF_HUB_CACHE"] = "here";
  EXPECT_EQ(must(read(variables)).cache, std::filesystem::current_path() / "here");
}

TEST(Environment, TheEndpointIsHttp) {
  EXPECT_EQ(must(read({{"HF_ENDPOINT", ""}})).endpoint, "https://huggingface.co");
  EXPECT_EQ(must(read({{"HF_ENDPOINT", "http://mirror/hf//"}})).endpoint, "http://mirror/hf");
  for (const char* url : {"file:///models", "mirror.example", "https://"}) {
    EXPECT_THAT(error_of(read({{"HF_ENDPOINT", url}})), HasSubstr("HF_ENDPOINT must")) << url;
  }
}

TEST(Environment, OfflineTakesAWordForYes) {
  EXPECT_TRUE(must(read({{"HF_HUB_OFFLINE", "True"}})).offline);
  EXPECT_FALSE(must(read({{"HF_HUB_OFFLINE", "0"}})).offline);
  EXPECT_FALSE(must(read({})).offline);
}

TEST(Environment, GivenCertificatesReplaceTheSystems) {
  EXPECT_EQ(must(read({{"SSL_CERT_FILE", ""}, {"REQUESTS_CA_BUNDLE", "/ca"}})).ca_file, "/ca");
  const Environment by_folder = must(read({{"SSL_CERT_DIR", "/certs"}}));
  EXPECT_EQ(by_folder.ca_folder, "/certs");
  EXPECT_EQ(by_folder.ca_file, "");
}

}  // namespace
}  // namespace weir::hub
