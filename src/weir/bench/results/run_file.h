#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/bench/results/run.h"

// Runs on disk: a folder each, which holds result.json and report.html.
namespace weir::results {

inline constexpr std::string_view kDefaultFolder = "weir-results";

// Version 1 of the format. Figures and points that are not finite are left out.
std::string to_json(const Run& run);
Result<Run> from_json(std::string_view text);

// Makes a new, empty folder under `parent`, named after the run and its start.
Result<std::filesystem::path> make_folder(const std::filesystem::path& parent, const Run& run);

// The file appears whole or not at all.
Status write_whole(const std::filesystem::path& file, std::string_view content);

// Writes both of a run's files; writes one page for several runs.
Status save(const Run& run, const std::filesystem::path& folder);
Status save_page(const std::vector<Run>& runs, const std::filesystem::path& file);

// `path` is a run's folder, or its JSON file of at most 16 MiB.
Result<Run> load(const std::filesystem::path& path);

// The folders of the runs at most four levels under `folder`, itself included, sorted by path.
// Links to folders are not followed.
std::vector<std::filesystem::path> list(const std::filesystem::path& folder);

// The newest runs in the default folder, as the console's route gives them. Blocks.
std::string latest_json();

}  // namespace weir::results
