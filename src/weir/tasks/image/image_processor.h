#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/tasks/image/image_config.h"
#include "weir/tasks/preparing_task.h"
#include "weir/tasks/text/head_config.h"

namespace weir {

// All that lies between an image file and a model's tensors. It runs no model. Immutable.
class ImageProcessor : public std::enable_shared_from_this<ImageProcessor> {
 public:
  static constexpr std::size_t kMaxImages = 1024;  // In one request.

  // Fails, saying why, unless the model takes one image and gives scores or an embedding.
  static Result<std::shared_ptr<const ImageProcessor>> load(const ImageConfig& config,
                                                            HeadConfig head, const Model& model);

  [[nodiscard]] const Preprocessing& preprocessing() const { return steps_; }
  [[nodiscard]] const HeadConfig& head() const { return head_; }

  [[nodiscard]] Status suits(Task task) const;
  [[nodiscard]] Task usual_task() const {
    return scores_.value_or(true) ? Task::predict : Task::embed;
  }

  // As PreparingTask::prepare().
  [[nodiscard]] Result<std::unique_ptr<Preparation>> prepare(const TaskRequest& request) const;

  // The model's input for one file. Blocks.
  [[nodiscard]] std::size_t values_in_one() const { return size_.pixels() * Image::kChannels; }
  Status preprocess(std::string_view file, std::span<float> out) const;

 private:
  class Work;

  ImageProcessor(Preprocessing steps, HeadConfig head) : steps_(steps), head_(std::move(head)) {}

  Status wire_input(const ImageConfig& config, const Contract& contract);
  Status wire_output(const ImageConfig& config, const Contract& contract);

  Preprocessing steps_;
  HeadConfig head_;
  Size size_;
  TensorSpec input_;
  bool interleaved_ = false;  // Its channels come last.
  std::string output_;
  Yield yield_ = Yield::result;
  std::optional<bool> scores_;  // Whether the output is scores, if anything says.
  bool activated_ = false;      // The graph has applied a softmax or a sigmoid to it.
};

// For the log and `weir check`.
std::string describe_images(const Result<std::shared_ptr<const ImageProcessor>>& loaded);
void log_images(std::string_view model,
                const Result<std::shared_ptr<const ImageProcessor>>& loaded);

}  // namespace weir
