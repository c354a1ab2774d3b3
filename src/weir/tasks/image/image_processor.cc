#include "weir/tasks/image/image_processor.h"

#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/tasks/image/decode.h"
#include "weir/tasks/text/head.h"

namespace weir {

class ImageProcessor::Work final : public Preparation {
 public:
  Work(const ImageProcessor& model, const TaskRequest& request)
      : model_(&model),
        request_(&request),
        head_({model.shared_from_this(), &model.head_}, model.yield_, request) {}

  Result<bool> advance(memory::Charge& charge) override {
    const std::size_t each = model_->values_in_one();
    if (!values_) {
      WEIR_TRY(charge.grow(request_->images.size() * each * sizeof(float)));
      values_.emplace(DType::fp32, shape());
    }
    WEIR_TRY_IN(std::format("image {}", done_),
                model_->preprocess(request_->images[done_],
                                   values_->elements<float>().subspan(done_ * each, each)));
    return ++done_ < request_->images.size();
  }

  Result<std::variant<Prepared, TaskResult>> finish(memory::Charge& charge) override {
    Tensor tensor = values_ ? std::move(*values_).finish() : Tensor();
    if (const DType dtype = model_->input_.dtype; dtype != DType::fp32) {
      WEIR_TRY(charge.grow(tensor.size() * 2 * sizeof(double)));
      tensor = from_doubles(dtype, tensor.shape(), to_doubles(tensor));
    }
    WEIR_TRY(charge.resize(request_->bytes()));
    return Prepared{.inputs = {{model_->input_.name, {std::move(tensor)}}},
                    .outputs = {model_->output_},
                    .postprocess = [head = head_](std::int64_t, std::span<const Tensor> outputs) {
                      return head.keep(outputs.front());
                    }};
  }

  [[nodiscard]] Result<TaskResult> conclude(std::span<const Tensor> kept) const override {
    WEIR_LET(TaskResult result, head_.conclude(kept, *request_));
    auto* scores = std::get_if<Scores>(&result);
    if (scores != nullptr && model_->activated_) scores->values = scores->logits;
    return result;
  }

 private:
  [[nodiscard]] Shape shape() const {
    const auto height = static_cast<std::int64_t>(model_->size_.height);
    const auto width = static_cast<std::int64_t>(model_->size_.width);
    const std::int64_t count = std::ssize(request_->images);
    return model_->interleaved_ ? Shape{count, height, width, 3} : Shape{count, 3, height, width};
  }

  const ImageProcessor* model_;
  const TaskRequest* request_;
  Head head_;
  std::optional<TensorBuilder> values_;
  std::size_t done_ = 0;
};

Status ImageProcessor::suits(Task task) const {
  if (task == Task::embed_tokens) {
    return yield_ == Yield::token_vectors ? Status() : invalid("it gives no vector for each patch");
  }
  if (task != Task::embed && task != Task::predict) {
    return invalid("an image can only be classified or embedded");
  }
  const bool wants_scores = task == Task::predict;
  if (scores_.value_or(wants_scores) == wants_scores) return {};
  return wants_scores ? invalid("it gives embeddings, not scores")
                      : invalid("it gives scores, not embeddings");
}

Result<std::unique_ptr<Preparation>> ImageProcessor::prepare(const TaskRequest& request) const {
  if (!request.texts.empty()) return invalid("it takes images, and no text");
  WEIR_TRY(suits(request.task));
  if (request.images.empty() || request.images.size() > kMaxImages) {
    return invalid("a request must have 1 to {} images, got {}", kMaxImages, request.images.size());
  }
  if (request.dimensions.value_or(1) < 1) return invalid("\"dimensions\" must be at least 1");
  if (request.prompt_name) return invalid("an image can't take a prompt");
  if (activated_ && request.scoring) {
    return invalid("its graph makes the scores itself, so they can't be made in another way");
  }
  return std::make_unique<Work>(*this, request);
}

Status ImageProcessor::preprocess(std::string_view file, std::span<float> out) const {
  memory::Charge charge(memory::Use::executions);
  WEIR_LET(const Image image, decode_image(file, charge, steps_.whitens_key));
  return steps_.apply(image, interleaved_, out, charge);
}

std::string describe_images(const Result<std::shared_ptr<const ImageProcessor>>& loaded) {
  if (!loaded) return "takes no images: " + loaded.error().message;
  return std::format("{} images at /models/NAME: {}",
                     (*loaded)->usual_task() == Task::embed ? "embeds" : "classifies",
                     (*loaded)->preprocessing().text());
}

void log_images(std::string_view model,
                const Result<std::shared_ptr<const ImageProcessor>>& loaded) {
  if (loaded) {
    log::info("model {} {}", quote(model), describe_images(loaded));
  } else if (loaded.error().code != Code::not_found) {
    log::warning("model {} {}", quote(model), describe_images(loaded));
  }
}

}  // namespace weir
