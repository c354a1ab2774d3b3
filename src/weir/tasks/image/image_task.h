#pragma once

#include <memory>

#include "weir/tasks/image/image_processor.h"

namespace weir {

// `model`, taking images as well as tensors. If `images` is a failure, that is why it takes none.
std::unique_ptr<PreparingTask> with_images(std::unique_ptr<Model> model,
                                           Result<std::shared_ptr<const ImageProcessor>> images,
                                           RequestDefaults defaults);

// CLIP's two towers under the name of the first. Each has its own queue. Images and `pixel_values`
// go to the second, and all else is the first's.
std::unique_ptr<Servable> join_towers(std::unique_ptr<PreparingTask> text,
                                      std::unique_ptr<PreparingTask> images,
                                      RequestDefaults defaults);

}  // namespace weir
