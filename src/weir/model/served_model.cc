#include "weir/model/served_model.h"

#include <atomic>
#include <functional>
#include <optional>
#include <utility>

#include "weir/model/ports.h"
#include "weir/model/translator.h"

namespace weir {
namespace {

class ServedModel final : public Servable, public std::enable_shared_from_this<ServedModel> {
 public:
  ServedModel(ModelView view, std::shared_ptr<Model> model, std::optional<Translator> translator)
      : Servable(std::move(view)), model_(std::move(model)), translator_(std::move(translator)) {}

  Result<RequestHandle> submit(Request request, Completion done) override {
    auto scatter = translator_ ? translator_->to_model(view(), request) : Translator::Scatter();
    if (!scatter) {
      ++refused_;
      return std::unexpected(model_->named(scatter.error()));
    }
    auto finish = [self = shared_from_this(), scatter = *std::move(scatter),
                   done = std::move(done)](Result<Reply> reply) mutable {
      done(self->translated(scatter, std::move(reply)));
    };
    WEIR_LET(const RequestId id, model_->submit(std::move(request), std::move(finish)));
    return RequestHandle(model_, id);
  }

  [[nodiscard]] ModelReport report() const override {
    ModelReport report = model_->report();
    report.traffic.statistics.failed.count += refused_;
    return report;
  }

  [[nodiscard]] std::shared_ptr<Model> model() const override { return model_; }

 private:
  [[nodiscard]] Result<Reply> translated(const Translator::Scatter& scatter,
                                         Result<Reply> reply) const {
    if (!reply || !translator_) return reply;
    WEIR_TRY(translator_->to_client(scatter, *reply)
                 .transform_error(std::bind_front(&Model::named, model_.get())));
    return reply;
  }

  const std::shared_ptr<Model> model_;
  const std::optional<Translator> translator_;
  std::atomic<std::uint64_t> refused_ = 0;  // Before the model could count them.
};

}  // namespace

Result<ServableHandle> serve_model(std::shared_ptr<Model> model, const triton::Config* config,
                                   const std::filesystem::path& file,
                                   std::span<const std::filesystem::path> folders) {
  std::optional<Translator> translator;
  if (config != nullptr) {
    WEIR_LET(translator, Translator::make(*config, model->facts()));
  }
  WEIR_LET(ModelView view, make_view(model->facts(), config, folders));
  view.file = file;
  return std::make_shared<ServedModel>(std::move(view), std::move(model), std::move(translator));
}

}  // namespace weir
