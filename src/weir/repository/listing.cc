#include "weir/repository/listing.h"

#include <algorithm>
#include <array>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr auto kForeignFiles = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"model.plan", "a TensorRT plan"},
    {"model.py", "a Python model"},
    {"model.pt", "a TorchScript model"},
    {"model.savedmodel", "a TensorFlow model"},
    {"model.graphdef", "a TensorFlow model"},
    {"model.xml", "an OpenVINO model"},
    {"model.dali", "a DALI pipeline"},
});

}  // namespace

Listing::Listing(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator at(folder.empty() ? "." : folder, error), end; !error && at != end;
       at.increment(error)) {
    if (at->path().filename().string().starts_with('.')) continue;
    std::error_code unreadable;
    (at->is_directory(unreadable) ? folders : files).push_back(at->path());
  }
  std::ranges::sort(files);
  std::ranges::sort(folders);
  std::ranges::copy_if(files, std::back_inserter(models),
                       [](auto& file) { return backend_for(file).has_value(); });
}

std::map<std::int64_t, fs::path> Listing::versions() const {
  std::map<std::int64_t, fs::path> numbered;
  for (const fs::path& folder : folders) {
    const auto version = parse_number<std::int64_t>(folder.filename().string());
    if (version && *version >= 0) numbered[*version] = folder;
  }
  return numbered;
}

std::optional<std::string> backend_for(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  if (extension == ".onnx" || extension == ".ort") return "onnxruntime";
  return std::nullopt;
}

std::optional<fs::path> main_file(const fs::path& folder) {
  const Listing listing(folder);
  for (const fs::path& file : listing.models) {
    if (equal_ignoring_case(file.stem().string(), "model")) return file;
  }
  if (listing.models.size() == 1) return listing.models.front();
  if (!listing.models.empty()) return std::nullopt;
  for (const fs::path& inner : {folder / "onnx", folder / "model.onnx"}) {
    if (std::ranges::contains(listing.folders, inner)) return main_file(inner);
  }
  return std::nullopt;
}

std::optional<std::string_view> foreign_kind(const fs::path& file) {
  for (const auto& [name, kind] : kForeignFiles) {
    if (file.filename() == name) return kind;
  }
  return std::nullopt;
}

std::optional<fs::path> foreign_file(const fs::path& folder) {
  for (const auto& [name, kind] : kForeignFiles) {
    if (std::error_code absent; fs::exists(folder / name, absent)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace weir
