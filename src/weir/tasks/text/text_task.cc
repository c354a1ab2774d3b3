#include "weir/tasks/text/text_task.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/thread_pool.h"
#include "weir/tasks/text/text_processor.h"
#include "weir/tasks/text/tokenizer_files.h"

namespace weir {
namespace {

using SharedProcessor = std::shared_ptr<const TextProcessor>;

// How long one request may keep a thread while others wait for it.
constexpr Duration kTokenizingTurn = std::chrono::milliseconds(2);

// Its id and its type, and then its place in up to four tensors.
constexpr std::size_t kBytesForAToken = 6 * sizeof(std::int64_t);

std::size_t size_in_memory(const std::any& task) {
  std::size_t bytes = 0;
  if (const auto* request = std::any_cast<TokenizeRequest>(&task)) {
    for (const std::string& text : request->texts) bytes += text.capacity();
    return bytes + std::span(request->texts).size_bytes();
  }
  for (const Text& text : std::any_cast<const TextRequest&>(task).texts) {
    bytes += sizeof text;
    if (const auto* plain = std::get_if<std::string>(&text)) bytes += plain->capacity();
    if (const auto* ids = std::get_if<TokenIds>(&text)) bytes += std::span(*ids).size_bytes();
    if (const auto* pair = std::get_if<TextPair>(&text)) {
      bytes += pair->first.capacity() + pair->second.capacity();
    }
  }
  return bytes;
}

// A request holds its place in the model's queue while it is tokenized, so the model alone decides
// whether there is room for it, and ends it if it is shed, cancelled or late.
class TextTask final : public Servable {
 public:
  TextTask(std::unique_ptr<Model> model, Result<SharedProcessor> text, RequestDefaults defaults)
      : Servable(model->view(), defaults), model_(std::move(model)), text_(std::move(text)) {}

  [[nodiscard]] bool crowded() const override { return model_->crowded(); }
  [[nodiscard]] Status ready() const override { return model_->ready(); }
  [[nodiscard]] Result<SharedProcessor> text() const override { return text_; }
  [[nodiscard]] Result<Prober*> prober() override { return model_->prober(); }
  [[nodiscard]] Result<const Timeline*> timeline() const override { return model_->timeline(); }
  [[nodiscard]] Result<Graph> graph() const override { return model_->graph(); }

  [[nodiscard]] Result<Fp32Comparison> compare_with_fp32(
      const EncoderInputs& texts) const override {
    return model_->compare_with_fp32(texts);
  }

  void forget_statistics() override {
    Servable::forget_statistics();
    model_->forget_statistics();
  }

 private:
  // Its completion owns it, so the texts of a request that has ended are freed at once.
  struct Progress {
    std::any task;
    Dispatcher::SharedRequest queued;
    std::optional<Encoding> encoding;
    std::int64_t tokens = 0;
    memory::Charge charge{memory::Use::requests};
    Trace tokenizing;
  };

  [[nodiscard]] Status room_for(const Preview& preview) const override {
    return model_->room_for(preview);
  }
  void describe(ModelReport& report) const override { model_->describe(report); }

  void drain(Time deadline) override {
    model_->drain(deadline);
    tokenizers_.close(deadline);
  }

  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    if (!request.task.has_value()) return model_->start(std::move(request), std::move(done));
    WEIR_LET(const SharedProcessor processor, text_);
    // First, so that a request that is plainly wrong takes no other's place.
    if (const auto* texts = std::any_cast<TextRequest>(&request.task)) {
      WEIR_TRY(processor->check(*texts));
    }
    const auto progress = std::make_shared<Progress>(std::move(request.task));
    WEIR_TRY(progress->charge.grow(size_in_memory(progress->task)));
    if (request.trace) progress->tokenizing = request.trace->child("tokenize", Clock::now());
    auto finish = [this, progress, done = std::move(done)](Result<Reply> reply) mutable {
      if (reply && !reply->task.has_value()) {
        reply = catch_bad_alloc([&] { return decode(*progress, *reply); });
      }
      done(std::move(reply));
    };
    WEIR_LET(progress->queued, model_->reserve(request, std::move(finish)));
    wait_for_turn(progress);
    return progress->queued;
  }

  void wait_for_turn(const std::shared_ptr<Progress>& progress) {
    const auto turn = [this, weak = std::weak_ptr(progress)](const std::stop_token& /*closing*/) {
      const auto held = weak.lock();
      if (!held) return;
      Result<bool> more = catch_bad_alloc([&] { return take_turn(*held); });
      if (!more) return held->queued->abort(std::move(more).error());
      if (*more) wait_for_turn(held);
    };
    Status waiting =
        catch_bad_alloc([&] { return tokenizers_.submit(turn, progress->queued->priority); });
    if (!waiting) progress->queued->abort(std::move(waiting).error());
  }

  // Says whether it needs another.
  Result<bool> take_turn(Progress& progress) {
    const TextProcessor& processor = **text_;
    if (const auto* request = std::any_cast<TokenizeRequest>(&progress.task)) {
      WEIR_LET(auto texts, processor.tokenize(*request));
      model_->finish(*progress.queued,
                     Reply{.task = TokenizeReply{view().name, view().version, std::move(texts)}});
      return false;
    }
    const auto& request = std::any_cast<const TextRequest&>(progress.task);
    if (!progress.encoding) {
      WEIR_LET(progress.encoding, processor.begin(request));
    }
    Encoding& encoding = *progress.encoding;
    const Time end = Clock::now() + kTokenizingTurn;
    while (encoding.sequences.size() < request.texts.size()) {
      if (Clock::now() > end) return true;
      WEIR_TRY(processor.encode_next(request, encoding));
      WEIR_TRY(progress.charge.grow(encoding.sequences.back().ids.size() * kBytesForAToken));
    }
    auto [inputs, output, postprocess, tokens] = processor.finish(request, encoding);
    progress.encoding.reset();
    progress.tokens = tokens;
    progress.tokenizing.reset();
    WEIR_TRY(progress.charge.resize(size_in_memory(progress.task)));
    WEIR_TRY(model_->supply(progress.queued, std::move(inputs), output, std::move(postprocess)));
    return false;
  }

  [[nodiscard]] Result<Reply> decode(const Progress& progress, const Reply& reply) const {
    WEIR_LET(const Decoded decoded,
             (*text_)->decode(std::any_cast<const TextRequest&>(progress.task),
                              reply.outputs.front().value.tensor));
    return Reply{.task = TextReply{view().name, view().version, *text_, decoded.values,
                                   decoded.logits, progress.tokens},
                 .samples = reply.samples};
  }

  const std::unique_ptr<Model> model_;
  const Result<SharedProcessor> text_;
  // Each model has its own, since even one text can take long.
  ThreadPool tokenizers_{"weir-tokenizer", tokenizer_threads(),
                         std::numeric_limits<std::size_t>::max()};
};

}  // namespace

std::size_t tokenizer_threads() {
  return static_cast<std::size_t>(std::clamp(usable_cores() / 2, 1, 16));
}

Result<std::unique_ptr<Servable>> with_text(std::unique_ptr<Model> model,
                                            const TextSettings& settings,
                                            RequestDefaults defaults) {
  if (!expect_tokenizer(settings.folders)) return model;
  auto text = TextProcessor::load(settings, model->facts().contract);
  if (!text && text.error().code != Code::not_found && settings.given()) {
    return std::unexpected(text.error());
  }
  return std::make_unique<TextTask>(std::move(model), std::move(text), defaults);
}

}  // namespace weir
