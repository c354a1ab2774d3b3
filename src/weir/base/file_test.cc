#include "weir/base/file.h"

#include <array>

#include "weir/base/testing.h"

namespace weir::testing {
namespace {

using namespace std::string_view_literals;

TEST(ReadText, GivesPlainUtf8HoweverItWasSaved) {
  const ScratchFolder folder;
  for (const std::string_view saved : {
           "aé語😀"sv,
           "\xEF\xBB\xBF"
           "aé語😀"sv,
           "\xFF\xFE\x61\x00\xE9\x00\x9E\x8A\x3D\xD8\x00\xDE"sv,
           "\xFE\xFF\x00\x61\x00\xE9\x8A\x9E\xD8\x3D\xDE\x00"sv,
       }) {
    folder.write("text", saved);
    EXPECT_EQ(must(read_text(folder.path() / "text", 100)), "aé語😀");
  }
}

TEST(FindFile, TakesTheFirstFolderAndAnyLetterCase) {
  const ScratchFolder folder;
  folder.write("near/Config.JSON", "");
  folder.write("far/config.json", "");
  folder.write("far/other.json", "");
  const std::array folders = {folder.path() / "near", folder.path() / "far"};
  EXPECT_EQ(find_file(folders, "config.json"), folders[0] / "Config.JSON");
  EXPECT_EQ(find_file(folders, "other.json"), folders[1] / "other.json");
  EXPECT_EQ(find_file(folders, "none/config.json"), std::nullopt);
}

}  // namespace
}  // namespace weir::testing
