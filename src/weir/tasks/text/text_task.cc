#include "weir/tasks/text/text_task.h"

#include <utility>

#include "weir/tasks/text/text_processor.h"

namespace weir {
namespace {

using SharedProcessor = std::shared_ptr<const TextProcessor>;

class TextTask final : public PreparingTask {
 public:
  TextTask(std::unique_ptr<Model> model, Result<SharedProcessor> text, RequestDefaults defaults)
      : PreparingTask(std::move(model), defaults, {"weir-tokenizer", "tokenize"}),
        text_(std::move(text)) {}

  [[nodiscard]] Result<SharedProcessor> text() const override { return text_; }

 private:
  [[nodiscard]] Result<std::unique_ptr<Preparation>> prepare(
      const TaskRequest& request) const override {
    return text_.and_then([&](const SharedProcessor& text) { return text->prepare(request); });
  }

  const Result<SharedProcessor> text_;
};

}  // namespace

Result<std::unique_ptr<PreparingTask>> with_text(std::unique_ptr<Model> model,
                                                 const TextSettings& settings,
                                                 RequestDefaults defaults) {
  auto text = TextProcessor::load(settings, model->facts().contract);
  if (!text && text.error().code != Code::not_found && settings.given()) {
    return std::unexpected(text.error());
  }
  return std::make_unique<TextTask>(std::move(model), std::move(text), defaults);
}

}  // namespace weir
