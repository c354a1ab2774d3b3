#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weir/repository/discover.h"
#include "weir/tasks/preparing_task.h"
#include "weir/tasks/settings.h"

// Whether a model is for text or for images, and what loading it for that takes.
namespace weir {

// What the encoder engine is told besides the file. Both are empty for any other backend.
struct EngineTask {
  std::string task;  // As in WeirLoadOptions.
  std::optional<PrecisionSamples> samples;
};

// CLIP is loaded once for each tower.
bool has_two_towers(const Source& source, const Settings& settings);

Result<EngineTask> engine_task_for(const Source& source, const Settings& settings,
                                   bool image_tower);

// Whether any of its files speaks of text or of images. It loads nothing.
bool may_have_task(const Source& source);

// `model`, taking whichever of the two it can.
Result<std::unique_ptr<PreparingTask>> with_task(std::unique_ptr<Model> model,
                                                 const Settings& settings);

}  // namespace weir
