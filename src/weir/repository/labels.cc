#include "weir/repository/labels.h"

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/repository/triton/names.h"
#include "weir/tasks/text/config_file.h"

namespace weir {

Result<std::vector<std::string>> labels_beside(const std::filesystem::path& file) {
  if (file.empty()) return {};
  std::vector folders = {std::filesystem::absolute(file).parent_path()};
  const std::string inner = folders.front().filename();
  if (inner == "onnx" || parse_number<std::int64_t>(inner)) {
    folders.push_back(folders.front().parent_path());
  }
  const auto list = find_file(folders, "labels.txt");
  if (!list) return ConfigFile::find(folders, "config.json").and_then(read_id2label);
  WEIR_LET(std::vector<std::string> labels, triton::read_labels(*list));
  for (std::string& label : labels) label = std::string(trim(label));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

}  // namespace weir
