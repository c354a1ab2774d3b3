#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/batching/check/check.h"

namespace weir {

// Where a model's demotion is kept: DATA_DIR/demotions/NAME/CHECKSUM.json. The checksum is of the
// content of the model's files, so a copy of them stays demoted, and a mended model does not. A
// file that is absent counts as empty. A model with no files has no record.
class DemotionRecord {
 public:
  DemotionRecord(const std::filesystem::path& data_dir, const std::string& model,
                 std::vector<std::filesystem::path> files);

  // Both block. A record that can't be understood demotes to `solo`.
  [[nodiscard]] std::optional<Verdict> read() const;
  [[nodiscard]] Status write(const Verdict& verdict) const;

 private:
  [[nodiscard]] std::filesystem::path path() const;

  std::filesystem::path folder_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace weir
