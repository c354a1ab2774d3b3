#include "weir/tasks/text/text_task.h"

#include <algorithm>
#include <new>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/text.h"

namespace weir {
namespace {

using ModelPtr = std::shared_ptr<Model>;

// One request, from its texts to its reply.
class TextJob : public std::enable_shared_from_this<TextJob> {
 public:
  TextJob(ModelPtr model, TextRequest request, TextCompletion done)
      : model_(std::move(model)), request_(std::move(request)), done_(std::move(done)) {}

  [[nodiscard]] RequestHandle handle() const { return RequestHandle(stop_); }

  void start(const std::stop_token& closing) {
    if (const Status status = submit(closing); !status) finish(std::unexpected(status.error()));
  }

 private:
  [[nodiscard]] const std::shared_ptr<const TextProcessor>& text() const {
    return *model_->facts().text;
  }

  Result<Encoded> encode(const std::stop_token& closing) try {
    const std::stop_callback give_up(closing, [this] { stop_.request_stop(); });
    return text()->encode(request_, stop_.get_token());
  } catch (const std::bad_alloc&) {
    return fail(Code::unavailable, "out of memory for the tokens");
  }

  Status submit(const std::stop_token& closing) {
    auto encoded = encode(closing);
    if (!encoded) return std::unexpected(model_->named(encoded.error()));
    tokens_ = encoded->tokens;
    Request request{.inputs = std::move(encoded->inputs),
                    .outputs = {encoded->output},
                    .probe = request_.probe,
                    .postprocess = std::move(encoded->postprocess)};
    WEIR_LET(const RequestId id,
             model_->submit(std::move(request), [self = shared_from_this()](Result<Reply> reply) {
               self->finish(reply.and_then(std::bind_front(&TextJob::decode, self.get())));
             }));
    withdraw_.emplace(stop_.get_token(),
                      std::bind_front(&RequestHandle::cancel, RequestHandle(model_, id)));
    return {};
  }

  [[nodiscard]] Result<TextReply> decode(const Reply& reply) const {
    auto decoded = text()->decode(request_, reply.outputs.front().value.tensor);
    if (!decoded) return std::unexpected(model_->named(decoded.error()));
    const ModelId& id = model_->facts().id;
    return TextReply{id.name, id.version, text(), decoded->values, decoded->logits, tokens_};
  }

  void finish(Result<TextReply> reply) { std::exchange(done_, nullptr)(std::move(reply)); }

  ModelPtr model_;
  TextRequest request_;
  TextCompletion done_;
  std::int64_t tokens_ = 0;
  std::stop_source stop_;
  std::optional<std::stop_callback<std::move_only_function<void()>>> withdraw_;
};

}  // namespace

Status takes_text(const Model& model, std::optional<Task> task) {
  const auto& text = model.facts().text;
  if (!text) {
    return invalid("model {} takes no text: {}", quote(model.facts().id.name),
                   text.error().message);
  }
  if (!task) return {};
  return (*text)->suits(*task).transform_error(std::bind_front(&Model::named, &model));
}

Result<ModelPtr> only_text_model(std::span<const ModelPtr> models, std::optional<Task> task) {
  std::vector<ModelPtr> able;
  std::ranges::copy_if(models, std::back_inserter(able),
                       [&](const ModelPtr& model) { return takes_text(*model, task).has_value(); });
  if (able.size() == 1) return able.front();
  if (able.size() > 1) {
    return invalid("\"model\" must be one of: {}", comma_list(able, [](const ModelPtr& model) {
                     return quote(model->facts().id.name);
                   }));
  }
  if (models.empty()) return fail(Code::not_found, "no model is being served");
  // The reason of one that has a tokenizer is the likelier to help.
  const auto nearest = std::ranges::max_element(
      models, {}, [](const ModelPtr& model) { return model->facts().text.has_value(); });
  return std::unexpected(takes_text(**nearest, task).error());
}

std::size_t TextDesk::thread_count() {
  return static_cast<std::size_t>(std::clamp(usable_cores() / 2, 1, 16));
}

Result<RequestHandle> TextDesk::run(const ModelPtr& model, TextRequest request,
                                    TextCompletion done) {
  const auto job = std::make_shared<TextJob>(model, std::move(request), std::move(done));
  WEIR_TRY(pool_.submit(std::bind_front(&TextJob::start, job))
               .transform_error(std::bind_front(&Model::named, model)));
  return job->handle();
}

Result<RequestHandle> TextDesk::tokenize(const ModelPtr& model, TokenizeRequest request,
                                         TokenizeCompletion done) {
  const std::stop_source stop;
  const auto named = std::bind_front(&Model::named, model);
  auto task = [=, request = std::move(request),
               done = std::move(done)](const std::stop_token& closing) mutable {
    const auto reply = [&id = model->facts().id](auto texts) {
      return TokenizeReply{id.name, id.version, std::move(texts)};
    };
    done(stop.stop_requested() || closing.stop_requested()
             ? fail(Code::cancelled, "the request was cancelled")
             : (*model->facts().text)->tokenize(request).transform(reply).transform_error(named));
  };
  WEIR_TRY(pool_.submit(std::move(task)).transform_error(named));
  return RequestHandle(stop);
}

}  // namespace weir
