#include "weir/repository/discover.h"

#include <algorithm>

#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> backend_for(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  if (extension == ".onnx" || extension == ".ort") return "onnxruntime";
  return std::nullopt;
}

// What a folder holds, in order. Hidden entries are the litter of editors and archivers.
struct Listing {
  std::vector<fs::path> files;
  std::vector<fs::path> models;
  std::vector<fs::path> folders;

  explicit Listing(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
      if (at->path().filename().string().starts_with('.')) continue;
      std::error_code unreadable;
      (at->is_directory(unreadable) ? folders : files).push_back(at->path());
    }
    std::ranges::sort(files);
    std::ranges::sort(folders);
    std::ranges::copy_if(files, std::back_inserter(models),
                         [](auto& file) { return backend_for(file).has_value(); });
  }
};

// STEM.weir.yaml or weir.yaml, beside the file or else in the model's own folder.
std::optional<fs::path> find_settings(const fs::path& file, const fs::path& home) {
  for (const fs::path& folder : {file.parent_path(), home}) {
    const Listing listing(folder.empty() ? "." : folder);
    for (const std::string& stem : {file.stem().string() + ".weir", std::string("weir")}) {
      for (const fs::path& candidate : listing.files) {
        const std::string name = candidate.filename().string();
        if (equal_ignoring_case(name, stem + ".yaml") || equal_ignoring_case(name, stem + ".yml")) {
          return candidate;
        }
      }
    }
  }
  return std::nullopt;
}

Source lone_source(const fs::path& file) {
  return source_of({file.stem().string()}, file, file.parent_path());
}

// Through the absolute path, so that "." and "name/" have a name too.
std::string name_of(const fs::path& folder) {
  std::error_code error;
  return (fs::absolute(folder.empty() ? "." : folder, error) / "")
      .lexically_normal()
      .parent_path()
      .filename()
      .string();
}

std::optional<fs::path> main_file(const fs::path& folder) {
  const Listing listing(folder);
  for (const fs::path& file : listing.models) {
    if (equal_ignoring_case(file.stem().string(), "model")) return file;
  }
  if (listing.models.size() == 1) return listing.models.front();
  const fs::path inner = folder / "onnx";
  return listing.models.empty() && std::ranges::contains(listing.folders, inner) ? main_file(inner)
                                                                                 : std::nullopt;
}

std::optional<Source> model_in(const fs::path& folder) {
  const std::string name = name_of(folder);
  std::optional<Source> newest;
  for (const fs::path& inner : Listing(folder).folders) {
    const auto version = parse_number<std::int64_t>(inner.filename().string());
    if (!version || *version < 0 || (newest && *version <= newest->id.version)) continue;
    if (const auto file = main_file(inner)) newest = source_of({name, *version}, *file, folder);
  }
  if (newest) return newest;
  return main_file(folder).transform(
      [&](const fs::path& file) { return source_of({name}, file, folder); });
}

Result<std::vector<Source>> chosen_model(const fs::path& folder, const std::string& model_file) {
  const auto file = find_file(std::array{folder, folder / "onnx"}, model_file);
  if (file && backend_for(*file)) return std::vector{source_of({name_of(folder)}, *file, folder)};
  return fail(Code::not_found, "there is no model file {} in {}", quote(model_file),
              folder.string());
}

std::unexpected<Error> no_model_in(const fs::path& folder) {
  std::string advice;
  if (const Listing inner(folder / "onnx"); !inner.models.empty()) {
    const auto name = [](const fs::path& file) { return quote(file.filename().string()); };
    advice = "; choose one of onnx/ with --model-file: " + comma_list(inner.models, name);
  } else if (find_file({&folder, 1}, "config.json")) {
    advice =
        "; export one with `pip install 'optimum-onnx[onnxruntime]'` and `optimum-cli export "
        "onnx --task TASK --model THIS_FOLDER NEW_FOLDER`, where TASK is feature-extraction or "
        "text-classification, and copy the JSON files across";
  }
  return fail(Code::not_found, "there is no .onnx model in {}{}", folder.string(), advice);
}

}  // namespace

Source source_of(ModelId id, const fs::path& file, const fs::path& home) {
  Source source{std::move(id),
                file,
                backend_for(file).value_or(""),
                find_settings(file, home),
                {file.parent_path()}};
  // Hub models keep their tokenizer above onnx/, even when the file is named by itself.
  if (name_of(file.parent_path()) == "onnx") source.folders.push_back(file.parent_path() / "..");
  source.folders.push_back(home);
  return source;
}

Result<std::vector<Source>> discover(const fs::path& path,
                                     const std::optional<std::string>& model_file) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) return fail(Code::not_found, "can't open {}: {}", path.string(), error.message());
  if (!fs::is_directory(status)) {
    if (backend_for(path)) return std::vector{lone_source(path)};
    return fail(Code::unsupported,
                "{} is not a model that Weir can serve: its name must end in .onnx or .ort",
                path.string());
  }

  if (model_file) return chosen_model(path, *model_file);
  const Listing listing(path);
  std::vector<Source> sources;
  for (const fs::path& folder : listing.folders) {
    const std::string name = folder.filename().string();
    if (name == "onnx" || parse_number<std::int64_t>(name)) continue;
    if (auto source = model_in(folder)) sources.push_back(*std::move(source));
  }
  if (auto single = sources.empty() ? model_in(path) : std::nullopt) {
    return std::vector{*std::move(single)};
  }
  for (const fs::path& file : listing.models) sources.push_back(lone_source(file));
  if (sources.empty()) return no_model_in(path);
  std::ranges::sort(sources, {}, [](const Source& source) { return source.id.name; });
  return sources;
}

}  // namespace weir
