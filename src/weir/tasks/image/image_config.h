#pragma once

#include <optional>

#include "weir/tasks/image/preprocessing.h"
#include "weir/tasks/text/config_file.h"

namespace weir {

// What a model's files and the user's settings say of its images.
struct ImageConfig {
  Preprocessing preprocessing;
  bool from_files = false;
  bool scale_set = false;               // By the user.
  std::optional<std::int64_t> classes;  // If timm's config says how many.
};

// Whether any of them speaks of images.
bool mentions_images(Folders folders, const std::optional<ImageSettings>& settings);

// From preprocessor_config.json, processor_config.json or timm's config.json, under `settings`. It
// fails with Code::not_found if none speaks of images, and names any key that Weir can't follow.
Result<ImageConfig> read_image_config(Folders folders,
                                      const std::optional<ImageSettings>& settings);

}  // namespace weir
