#include "weir/repository/discover.h"

#include <algorithm>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/repository/listing.h"
#include "weir/repository/triton/config.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// STEM.weir.yaml or weir.yaml, beside the file or else in the model's own folder.
std::optional<fs::path> find_settings(const fs::path& file, const fs::path& home) {
  return Listing(file.parent_path()).settings_for(file).or_else([&] {
    return Listing(home).settings_for(file);
  });
}

Source lone_source(const fs::path& file) {
  Source source = source_of({file.stem().string()}, file, file.parent_path());
  source.location = file;
  return source;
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

std::optional<fs::path> config_in(const fs::path& folder) {
  return find_file({&folder, 1}, "config.pbtxt");
}

template <typename Find>
std::optional<Source> newest_version(const fs::path& folder, Find model_file) {
  for (const auto& [version, inner] : Listing(folder).versions() | std::views::reverse) {
    if (const auto file = model_file(inner)) {
      return source_of({name_of(folder), version}, *file, folder);
    }
  }
  return std::nullopt;
}

std::optional<Source> model_in(const fs::path& folder) {
  const auto unversioned = [&] {
    return main_file(folder).transform(
        [&](const fs::path& file) { return source_of({name_of(folder)}, file, folder); });
  };
  auto source = newest_version(folder, main_file).or_else(unversioned).or_else([&] {
    return newest_version(folder, foreign_file).or_else([&] {
      return newest_version(folder, script_file);
    });
  });
  const auto config = config_in(folder);
  if (config && !source) source = {.id = {name_of(folder)}, .file = *config, .location = folder};
  if (source) source->config_file = config;
  return source;
}

// In such a folder, a checkpoint is a module such as 2_Dense, or a state of the model's training.
bool is_one_models(const fs::path& folder) {
  return model_in(folder) || find_file({&folder, 1}, "modules.json") ||
         !Listing(folder / "onnx").models.empty();
}

Result<std::vector<Source>> chosen_model(const fs::path& folder, const std::string& model_file) {
  const auto chosen_in = [&](const fs::path& place) {
    const auto file = find_file(std::array{place, place / "onnx"}, model_file).or_else([&] {
      return find_file({&place, 1}, model_file + ".index.json");  // Of its shards.
    });
    return file && backend_for(*file) ? file : std::nullopt;
  };
  const auto own = chosen_in(folder);
  auto source =
      own ? source_of({name_of(folder)}, *own, folder) : newest_version(folder, chosen_in);
  if (source) {
    source->config_file = config_in(folder);
    const bool sharded = source->file.filename() == model_file + ".index.json";
    source->chosen_file = sharded ? model_file + ".index.json" : model_file;
    return std::vector{*std::move(source)};
  }
  return fail(Code::not_found, "there is no model file {} in {}", quote(model_file),
              folder.string());
}

std::unexpected<Error> no_model_in(const fs::path& folder) {
  const auto holds = [files = Listing(folder).files](std::string_view backend) {
    return std::ranges::any_of(files, [&](auto& file) { return backend_for(file) == backend; });
  };
  std::string advice;
  if (const Listing inner(folder / "onnx"); !inner.models.empty()) {
    const auto name = [](const fs::path& file) { return quote(file.filename().string()); };
    advice = "; choose one of onnx/ with --model-file: " + comma_list(inner.models, name);
  } else if (holds("torch")) {
    advice = "; to serve a .pt file, name it, and declare its inputs in a weir.yaml beside it";
  } else if (holds("openvino")) {
    advice = "; an .xml file counts only with its .bin beside it";
  } else if (holds(kEncoderBackend)) {
    advice =
        "; a checkpoint counts only as model.safetensors, or the index of its shards, with "
        "config.json beside it";
  } else if (find_file({&folder, 1}, "config.json")) {
    advice =
        "; it has no model.safetensors, which transformers' `save_pretrained` writes. Or export "
        "it with `pip install 'optimum-onnx[onnxruntime]'` and `optimum-cli export "
        "onnx --task TASK --model THIS_FOLDER NEW_FOLDER`, where TASK is feature-extraction or "
        "text-classification, and copy the JSON files across";
  }
  return fail(Code::not_found, "there is no model in {}{}", folder.string(), advice);
}

}  // namespace

Source source_of(ModelId id, const fs::path& file, const fs::path& home) {
  Source source{
      std::move(id),        file, backend_for(file).value_or(""), find_settings(file, home),
      {file.parent_path()}, home};
  if (is_script(file)) source.backend = triton::kPythonBackend;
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
    if (is_script(path)) {
      return fail(Code::unsupported,
                  "{} is a script; give its model's folder, which holds config.pbtxt or 1/model.py",
                  path.string());
    }
    return fail(Code::unsupported,
                "{} is not a model that Weir can serve: its name must end in .onnx, .ort, "
                ".safetensors, .pt, .pt2, .pdmodel or .xml",
                path.string());
  }

  if (model_file) return chosen_model(path, *model_file);
  const Listing listing(path);
  std::vector<Source> sources;
  for (const fs::path& folder : listing.folders) {
    const std::string name = folder.filename().string();
    const bool part_of_a_model = name == "onnx" || parse_number<std::int64_t>(name);
    if (part_of_a_model && !config_in(folder)) continue;
    auto source = model_in(folder);
    if (source && (source->backend != kEncoderBackend || !is_one_models(path))) {
      sources.push_back(*std::move(source));
    }
  }
  // An ONNX model's folder may hold it in other formats too, as a hub model's openvino/ does.
  const auto optional_format = [](const Source& source) {
    return !source.config_file && !source.backend.empty() && source.backend != kOnnxBackend &&
           source.backend != kEncoderBackend;
  };
  if (auto single = std::ranges::all_of(sources, optional_format) ? model_in(path) : std::nullopt) {
    if (sources.empty() || !optional_format(*single)) return std::vector{*std::move(single)};
  }
  for (const fs::path& file : listing.models) sources.push_back(lone_source(file));
  if (sources.empty()) return no_model_in(path);
  std::ranges::sort(sources, {}, [](const Source& source) { return source.id.name; });
  return sources;
}

}  // namespace weir
