#include "targets.h"
#include "weir/base/testing.h"

namespace weir::fuzz {

std::filesystem::path scratch_file(const std::filesystem::path& name, std::string_view content) {
  static const testing::ScratchFolder folder;
  std::filesystem::remove_all(folder.path() / "files");
  folder.write("files" / name, content);
  return folder.path() / "files" / name;
}

}  // namespace weir::fuzz
