#include "weir/tasks/image/image_config.h"

#include <algorithm>
#include <cmath>

#include "weir/base/text.h"
#include "weir/tasks/image/processor_classes.h"

namespace weir {
namespace {

using Triple = std::array<double, Image::kChannels>;

// Null if there is none for images. Models of sound have a file of the same name.
Result<ConfigFile> find_processor_config(Folders folders) {
  WEIR_LET(const auto whole, ConfigFile::find(folders, "processor_config.json"));
  if (whole.has("image_processor")) return whole.part("image_processor");
  WEIR_LET(const auto config, ConfigFile::find(folders, "preprocessor_config.json"));
  return config.has("sampling_rate") ? ConfigFile() : config;
}

Result<std::size_t> side_of(const Json& value, const ConfigFile& config, const char* key) {
  if (value.is_number_integer() && value >= 1 && value <= kMaxResizedSide) {
    return value.get<std::size_t>();
  }
  return config.wrong(key);
}

// One number for both sides, a list of the two, or an object that names them.
Result<Size> size_at(const ConfigFile& config, const char* key) {
  Json sides = config.part(key).root;
  if (sides.is_object()) {
    WEIR_TRY(config.part(key).only({"height", "width"}));
    sides = Json::array({sides["height"], sides["width"]});
  }
  if (!sides.is_array()) sides = Json::array({sides, sides});
  if (sides.size() != 2) return config.wrong(key);
  WEIR_LET(const std::size_t height, side_of(sides[0], config, key));
  WEIR_LET(const std::size_t width, side_of(sides[1], config, key));
  return Size{height, width};
}

Status read_triple(const ConfigFile& config, const char* key, Triple& triple) {
  const Json given = config.part(key).root;
  if (given.is_null()) return {};
  const auto is_number = [](const Json& each) { return each.is_number(); };
  if ((given.size() != 1 && given.size() != triple.size()) ||
      !std::ranges::all_of(given, is_number)) {
    return config.wrong(key);
  }
  for (std::size_t i = 0; i < triple.size(); ++i) {
    triple.at(i) = (given.is_array() ? given[i % given.size()] : given).front().get<double>();
  }
  return {};
}

// The side that an image is resized to, so that a crop of `side` is that share of it.
Result<std::size_t> before_crop(std::size_t side, const ConfigFile& config) {
  double share = 0.875;
  WEIR_TRY(config.read("crop_pct", share));
  if (!(share > 0.1 && share < 10)) return config.wrong("crop_pct");
  return std::max(static_cast<std::size_t>(static_cast<double>(side) / share), 1UZ);
}

Result<const ProcessorClass*> class_of(const ConfigFile& config, const ConfigFile& model) {
  std::string name;
  std::string family;
  WEIR_TRY(config.read("feature_extractor_type", name));
  WEIR_TRY(config.read("image_processor_type", name));
  WEIR_TRY(model.read("model_type", family));
  const std::string stem =
      name.substr(0, std::min(name.find("ImageProcessor"), name.find("FeatureExtractor")));
  for (const ProcessorClass& known : kProcessorClasses) {
    if (name.empty() ? known.families.contains(" " + family + " ") : known.name == stem) {
      return &known;
    }
  }
  return invalid(
      "{}: Weir can't follow {}; it knows those of {}, or see `image` in weir.yaml",
      config.file.string(),
      name.empty() ? "an image processor of no named class" : "a " + quote(name),
      comma_list(kProcessorClasses, [](const ProcessorClass& each) { return each.name; }));
}

Status read_resize(const ConfigFile& config, bool convnext, Preprocessing& steps) {
  const ConfigFile size = config.part("size");
  const bool edge = size.has("shortest_edge") ||
                    (size.root.is_number() && !config.expect("default_to_square", true));
  if (!edge) {
    if (convnext) return config.wrong("size");
    WEIR_LET(steps.resize, size_at(config, "size"));
    return {};
  }
  if (size.root.is_object()) WEIR_TRY(size.only({"shortest_edge"}));
  WEIR_LET(const std::size_t side,
           side_of(size.root.is_object() ? size.root["shortest_edge"] : size.root, config, "size"));
  if (!convnext) {
    steps.shortest_edge = side;
  } else if (side >= 384) {
    steps.resize = {side, side};
  } else {
    WEIR_LET(steps.shortest_edge, before_crop(side, config));
    steps.crop = {side, side};
  }
  return {};
}

Result<Preprocessing> read_transformers_steps(const ConfigFile& given, const ConfigFile& model) {
  WEIR_LET(const ProcessorClass* const kind, class_of(given, model));
  // Those from "data_format" on change no value.
  WEIR_TRY(given.only({"size",
                       "default_to_square",
                       "resample",
                       "crop_size",
                       "crop_pct",
                       "rescale_factor",
                       "image_mean",
                       "image_std",
                       "do_resize",
                       "do_center_crop",
                       "do_rescale",
                       "do_normalize",
                       "do_pad",
                       "use_square_size",
                       "do_convert_rgb",
                       "data_format",
                       "device",
                       "disable_grouping",
                       "do_reduce_labels",
                       "reduce_labels",
                       "feature_extractor_type",
                       "image_processor_type",
                       "processor_class",
                       "return_tensors",
                       "_valid_processor_keys"}));
  WEIR_TRY(given.expect("do_pad", false));
  WEIR_TRY(given.expect("use_square_size", false));
  ConfigFile config{given.file, Json::parse(kCommonDefaults)};
  config.root.update(Json::parse(kind->defaults));
  for (const auto& [key, value] : given.root.items()) {
    if (!value.is_null()) config.root[key] = value;
  }
  std::map<std::string, bool> does;
  for (const char* key : {"do_resize", "do_center_crop", "do_rescale", "do_normalize"}) {
    WEIR_TRY(config.read(key, does[key]));
  }
  Preprocessing steps{.resizer = Resizer::torchvision};
  if (does["do_resize"]) WEIR_TRY(read_resize(config, kind->name == "ConvNext", steps));
  if (does["do_center_crop"]) {
    if (steps.crop) return config.wrong("do_center_crop");
    WEIR_LET(steps.crop, size_at(config, "crop_size"));
  }
  const Json filter = config.root["resample"];
  if (!filter.is_number_unsigned() || filter >= kFilterNames.size()) {
    return config.wrong("resample");
  }
  steps.filter = static_cast<Filter>(filter.get<int>());
  WEIR_TRY(config.read("do_convert_rgb", steps.whitens_key));
  WEIR_TRY(config.read("rescale_factor", steps.scale));
  if (!does["do_rescale"]) steps.scale = 1;
  if (does["do_normalize"]) {
    WEIR_TRY(read_triple(config, "image_mean", steps.mean));
    WEIR_TRY(read_triple(config, "image_std", steps.deviation));
  }
  return steps;
}

// timm's transform for evaluation.
Result<Preprocessing> read_timm_steps(const ConfigFile& config) {
  Preprocessing steps{
      .crop_rounds = true, .mean = {0.485, 0.456, 0.406}, .deviation = {0.229, 0.224, 0.225}};
  std::vector<Json> shape = {3, 224, 224};
  std::string filter = "bicubic";
  WEIR_TRY(config.read("input_size", shape));
  WEIR_TRY(config.read("interpolation", filter));
  WEIR_TRY(read_triple(config, "mean", steps.mean));
  WEIR_TRY(read_triple(config, "std", steps.deviation));
  if (shape.size() != 3 || shape[0] != Image::kChannels) return config.wrong("input_size");
  const auto* const named = std::ranges::find(kFilterNames, filter);
  if (named == kFilterNames.end()) return config.wrong("interpolation");
  steps.filter = static_cast<Filter>(named - kFilterNames.begin());
  WEIR_LET(const std::size_t height, side_of(shape[1], config, "input_size"));
  WEIR_LET(const std::size_t width, side_of(shape[2], config, "input_size"));
  WEIR_LET(const std::size_t full_height, before_crop(height, config));
  WEIR_LET(const std::size_t full_width, before_crop(width, config));
  steps.crop = {height, width};
  if (config.has("crop_mode") && config.root["crop_mode"] == "squash") {
    steps.resize = {full_height, full_width};
    return steps;
  }
  WEIR_TRY(config.expect("crop_mode", "center"));
  if (height != width) return config.wrong("input_size");
  steps.shortest_edge = full_height;
  return steps;
}

void override_steps(const ImageSettings& settings, Preprocessing& steps) {
  const auto as_size = [](const std::vector<std::int64_t>& sides) {
    return Size{static_cast<std::size_t>(sides.front()), static_cast<std::size_t>(sides.back())};
  };
  if (settings.resize || settings.shortest_edge) {
    steps.resize = settings.resize.transform(as_size);
    steps.shortest_edge = settings.shortest_edge;
    if (settings.resize) steps.crop.reset();
  }
  if (settings.crop) steps.crop = as_size(*settings.crop);
  steps.filter = settings.filter.value_or(steps.filter);
  steps.scale = settings.scale.value_or(steps.scale);
  steps.channels = settings.channels.value_or(steps.channels);
  if (settings.mean) std::ranges::copy(*settings.mean, steps.mean.begin());
  if (settings.deviation) std::ranges::copy(*settings.deviation, steps.deviation.begin());
}

}  // namespace

bool mentions_images(Folders folders, const std::optional<ImageSettings>& settings) {
  const auto config = read_image_config(folders, settings);
  return config || config.error().code != Code::not_found;
}

Result<ImageConfig> read_image_config(Folders folders,
                                      const std::optional<ImageSettings>& settings) {
  WEIR_LET(const ConfigFile processor, find_processor_config(folders));
  const auto model = ConfigFile::find(folders, "config.json");
  const ConfigFile timm = model.value_or(ConfigFile()).part("pretrained_cfg");
  if (processor.file.empty() && timm.root.is_null() && !settings) {
    return fail(Code::not_found, "nothing says how it takes images");
  }
  WEIR_TRY(model);
  ImageConfig config{.scale_set = settings && settings->scale};
  if (!timm.root.is_null()) {
    WEIR_LET(config.preprocessing, read_timm_steps(timm));
    WEIR_TRY(model->read_length("num_classes", config.classes));
    config.from_files = true;
  } else if (!processor.file.empty()) {
    // The user's settings stand in for a class that Weir does not know.
    config.from_files = !settings || class_of(processor, *model);
    if (config.from_files) {
      WEIR_LET(config.preprocessing, read_transformers_steps(processor, *model));
    }
  }
  if (settings) override_steps(*settings, config.preprocessing);
  if (std::ranges::contains(config.preprocessing.deviation, 0)) {
    return invalid("an image's std can't be 0");
  }
  return config;
}

}  // namespace weir
