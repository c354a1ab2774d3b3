#include "weir/model/demotion.h"

#include <zlib.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tables/new_file.h"

namespace weir {
namespace {

constexpr int kDemotionVersion = 1;
constexpr std::size_t kMaxDemotionBytes = 1 << 20;

}  // namespace

DemotionRecord::DemotionRecord(const std::filesystem::path& data_dir, const std::string& model,
                               std::vector<std::filesystem::path> files)
    : folder_(data_dir / "demotions" / percent_encode(model)), files_(std::move(files)) {}

std::filesystem::path DemotionRecord::path() const {
  uLong checksum = 0;
  std::vector<char> block(1 << 20);
  for (const std::filesystem::path& name : files_) {
    std::ifstream file(name, std::ios::binary);
    while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
      checksum = crc32(checksum, reinterpret_cast<const Bytef*>(block.data()),
                       static_cast<uInt>(file.gcount()));
    }
  }
  return folder_ / std::format("{:08x}.json", checksum);
}

std::optional<Verdict> DemotionRecord::read() const {
  std::error_code absent;
  if (files_.empty() || !std::filesystem::exists(folder_, absent)) return std::nullopt;
  const std::filesystem::path file = path();
  if (!std::filesystem::exists(file, absent)) return std::nullopt;
  auto record =
      nlohmann::json::parse(read_text(file, kMaxDemotionBytes).value_or(""), nullptr, false);
  const bool whole = record.is_object() && record["version"] == kDemotionVersion &&
                     record["batching"].is_string() && record["reason"].is_string();
  const auto mode = whole ? parse_mode(record["batching"].get<std::string>()) : std::nullopt;
  return Verdict{mode.value_or(Mode::solo), std::format("{} (kept in {})",
                                                        mode ? record["reason"].get<std::string>()
                                                             : "a demotion that can't be read",
                                                        file.string())};
}

Status DemotionRecord::write(const Verdict& verdict) const {
  if (files_.empty()) return {};
  const nlohmann::json record = {{"version", kDemotionVersion},
                                 {"batching", to_string(verdict.mode)},
                                 {"reason", verdict.reason}};
  const std::string text =
      record.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  WEIR_TRY(tables::make_private_folder(folder_));
  WEIR_LET(auto file, tables::NewFile::start(path(), tables::IfPresent::replace));
  WEIR_TRY(file.write(std::as_bytes(std::span(text))));
  return file.publish();
}

}  // namespace weir
