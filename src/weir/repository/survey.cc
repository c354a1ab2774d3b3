#include "weir/repository/survey.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/proto/model_config.pb.h"
#include "weir/repository/listing.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// Stamps add up, so the order in which files are met does not matter.
Stamp stamp_tree(const fs::path& folder, int depth) {
  const Listing listing(folder);
  Stamp stamp = 0;
  for (const fs::path& file : listing.files) stamp += stamp_file(file);
  if (depth == 0) return stamp;
  for (const fs::path& inner : listing.folders) {
    // Loading a script writes this one.
    if (inner.filename() != "__pycache__") stamp += stamp_tree(inner, depth - 1);
  }
  return stamp;
}

// Outside a version's own folder there may be logs and data, whose changes must not count.
bool accompanies(const fs::path& file, const fs::path& model) {
  const std::string name = lower(file.filename().string());
  const std::string stem = lower(model.stem().string());
  const bool weights = name == stem + ".bin" || name == stem + ".pdiparams" ||
                       name == "__params__" ||
                       (backend_for(model) == kEncoderBackend && name.ends_with(".safetensors"));
  return weights || name.starts_with(lower(model.filename().string())) ||
         name.ends_with(".prototxt") ||
         (name.ends_with(".json") && mentions(name, {"tokenizer", "config", "modules"}));
}

Stamp stamp_version(const Source& source) {
  constexpr int kDepth = 2;
  Stamp stamp = stamp_file(source.file) + source.settings_file.transform(stamp_file).value_or(0);
  for (const fs::path& folder : source.folders) {
    for (const fs::path& file : Listing(folder).files) {
      if (accompanies(file, source.file)) stamp += stamp_file(file);
    }
  }
  return stamp + stamp_tree(source.location / std::to_string(source.id.version), kDepth);
}

Stamp stamp_named_files(const triton::Config& config) {
  Stamp stamp = 0;
  for (const DeclaredPort& output : config.interface.outputs) {
    stamp += output.labels_file.transform(stamp_file).value_or(0);
  }
  for (const SequenceState& state : config.sequences.states) {
    stamp += state.initial_file.transform(stamp_file).value_or(0);
  }
  for (const Warmup& warmup : config.warmups) {
    for (const auto& input : warmup.inputs) stamp += input.file.transform(stamp_file).value_or(0);
  }
  return stamp;
}

std::optional<fs::path> configured_file(const fs::path& folder, const triton::Config& config) {
  if (config.ensemble()) return config.file;
  if (!config.model_file && config.plugin == triton::kPythonBackend) return script_file(folder);
  if (!config.model_file) {
    const bool unnamed = config.message->backend().empty() && config.message->platform().empty();
    return main_file(folder).or_else([&] { return foreign_file(folder); }).or_else([&] {
      return unnamed ? script_file(folder) : std::nullopt;
    });
  }
  const auto named = find_file(std::array{folder, folder / "onnx"}, *config.model_file);
  std::error_code unreadable;
  return named && fs::is_directory(*named, unreadable) ? main_file(*named) : named;
}

// A folder that has no model file yet is no version. With no such folder, the model's own is one.
Result<std::map<std::int64_t, fs::path>> version_files(const fs::path& home,
                                                       const triton::Config& config) {
  std::map<std::int64_t, fs::path> files;
  for (const auto& [version, folder] : Listing(home).versions()) {
    if (const auto file = configured_file(folder, config)) files[version] = *file;
  }
  if (!files.empty()) return files;
  if (const auto file = configured_file(home, config)) return std::map{std::pair(1L, *file)};
  return fail(
      Code::not_found, "no numbered folder in {} holds {}; one with a leading zero does not count",
      home.string(),
      quote(config.model_file
                .value_or(config.plugin == triton::kPythonBackend ? "model.py" : "model.onnx")
                .string()));
}

Result<Survey> survey_configured(const Source& source, const fs::path& config_file) {
  // Stamped before it is read, so that a change in between is seen next time.
  Stamp shared = stamp_file(config_file);
  WEIR_LET(triton::Config config, triton::read_config(config_file));
  if (source.chosen_file) config.model_file = source.chosen_file;
  shared += stamp_named_files(config);
  WEIR_LET(const auto files, version_files(source.location, config));
  WEIR_LET_IN(config_file.string(), const auto chosen,
              triton::choose_versions(
                  config.versions, files | std::views::keys | std::ranges::to<triton::Versions>()));
  for (const std::int64_t named : config.versions.specific) {
    if (chosen.contains(named)) continue;
    config.notes.push_back(std::format("{}: version_policy names version {}, which is not there",
                                       config_file.string(), named));
  }

  Survey found{std::make_shared<const triton::Config>(std::move(config))};
  for (const std::int64_t number : chosen) {
    Source version = source_of({source.id.name, number}, files.at(number), source.location);
    // The config may give the file any name.
    if (version.backend.empty() && !foreign_kind(version.file)) {
      version.backend = found.config->plugin;
    }
    const Stamp own = stamp_version(version);
    found.versions.push_back({std::move(version), shared + own, own});
  }
  return found;
}

}  // namespace

Result<Survey> survey(const Source& source) {
  if (source.config_file) return survey_configured(source, *source.config_file);
  const Stamp stamp = stamp_version(source);
  return Survey{.versions = {{source, stamp, stamp}}};
}

bool is_current(const Survey& survey) {
  return std::ranges::all_of(survey.versions, [](const Survey::Version& version) {
    // A script may well write beside itself as it loads.
    return version.source.backend == triton::kPythonBackend ||
           stamp_version(version.source) == version.own_stamp;
  });
}

Stamp stamp_of(const Result<Survey>& survey) {
  if (!survey) {
    // Only the ends of its paths count: the first look is by the path given, and later ones by the
    // absolute path.
    std::string gist;
    for (const auto word : std::views::split(survey.error().message, ' ')) {
      gist += fs::path(std::string_view(word)).filename();
    }
    return std::hash<std::string>()(gist);
  }
  Stamp stamp = 0;
  for (const Survey::Version& version : survey->versions) {
    stamp = (stamp * 31) + version.stamp + static_cast<Stamp>(version.source.id.version);
  }
  return stamp;
}

}  // namespace weir
