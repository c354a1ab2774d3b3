#include "weir/tasks/image/image_task.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

using SharedImages = std::shared_ptr<const ImageProcessor>;

class ImageTask final : public PreparingTask {
 public:
  ImageTask(std::unique_ptr<Model> model, Result<SharedImages> images, RequestDefaults defaults)
      : PreparingTask(std::move(model), defaults, {"weir-images", "decode"}),
        images_(std::move(images)) {}

  [[nodiscard]] Result<SharedImages> images() const override { return images_; }

 private:
  [[nodiscard]] Result<std::unique_ptr<Preparation>> prepare(
      const TaskRequest& request) const override {
    return images_.and_then([&](const SharedImages& images) { return images->prepare(request); });
  }

  const Result<SharedImages> images_;
};

class Towers final : public Servable {
 public:
  Towers(std::unique_ptr<PreparingTask> text, std::unique_ptr<PreparingTask> images,
         RequestDefaults defaults)
      : Servable(text->view(), defaults), text_(std::move(text)), images_(std::move(images)) {}

  // A body that is not yet decoded may be for either.
  [[nodiscard]] bool crowded() const override { return text_->crowded() && images_->crowded(); }
  [[nodiscard]] Status ready() const override {
    return text_->ready().and_then([&] { return images_->ready(); });
  }
  [[nodiscard]] Result<std::shared_ptr<const TextProcessor>> text() const override {
    return text_->text();
  }
  [[nodiscard]] Result<SharedImages> images() const override { return images_->images(); }
  [[nodiscard]] Result<Prober*> prober() override { return text_->prober(); }
  [[nodiscard]] Result<const Timeline*> timeline() const override { return text_->timeline(); }
  [[nodiscard]] Result<Graph> graph() const override { return text_->graph(); }
  [[nodiscard]] Result<Fp32Comparison> compare_with_fp32(
      const EncoderInputs& inputs) const override {
    return (inputs.pixels.empty() ? text_ : images_)->compare_with_fp32(inputs);
  }

  void forget_statistics() override {
    Servable::forget_statistics();
    text_->forget_statistics();
    images_->forget_statistics();
  }

 private:
  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    const auto* task = std::any_cast<TaskRequest>(&request.task);
    const bool for_images =
        task != nullptr ? !task->images.empty()
                        : std::ranges::contains(request.inputs, "pixel_values", &NamedValue::name);
    return (for_images ? images_ : text_)->start(std::move(request), std::move(done));
  }

  [[nodiscard]] Status room_for(const Preview& preview) const override {
    return text_->room_for(preview).or_else(
        [&](const Error&) { return images_->room_for(preview); });
  }

  void drain(Time deadline) override {
    text_->drain(deadline);
    images_->drain(deadline);
  }

  void describe(ModelReport& report) const override {
    images_->describe(report);
    const std::size_t more = report.batching ? report.batching->facts.weight_bytes : 0;
    text_->describe(report);
    if (report.batching) report.batching->facts.weight_bytes += more;
  }

  const std::unique_ptr<PreparingTask> text_;
  const std::unique_ptr<PreparingTask> images_;
};

}  // namespace

std::unique_ptr<PreparingTask> with_images(std::unique_ptr<Model> model,
                                           Result<SharedImages> images, RequestDefaults defaults) {
  return std::make_unique<ImageTask>(std::move(model), std::move(images), defaults);
}

std::unique_ptr<Servable> join_towers(std::unique_ptr<PreparingTask> text,
                                      std::unique_ptr<PreparingTask> images,
                                      RequestDefaults defaults) {
  return std::make_unique<Towers>(std::move(text), std::move(images), defaults);
}

}  // namespace weir
