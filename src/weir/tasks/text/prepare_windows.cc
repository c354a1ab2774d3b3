#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/tasks/text/head.h"
#include "weir/tasks/text/preparations.h"
#include "weir/tasks/text/windows.h"

namespace weir {
namespace {

constexpr std::size_t kMostWindows = 4096;  // In a request.
constexpr std::int64_t kMostAnswers = 1000;
constexpr std::size_t kBytesForAPiece = 160;  // In the tokenizers library.

// These two are transformers', for answers.
constexpr std::size_t kAnswerWindow = 384;
constexpr std::size_t kUsualStride = 128;

// As [tokens, labels]. An export gives an answer's starts and its ends apart.
Tensor logits_of_window(std::int64_t /*window*/, std::span<const Tensor> outputs) {
  if (outputs.size() == 1) return float_rows(outputs.front());
  std::vector<double> both;
  for (const auto [start, end] : std::views::zip(to_doubles(outputs[0]), to_doubles(outputs[1]))) {
    both.append_range(std::array{start, end});
  }
  return from_doubles(DType::fp32, {std::ssize(both) / 2, 2}, both);
}

class WindowPreparation final : public Preparation {
 public:
  WindowPreparation(const TextProcessor& model, const TaskRequest& request)
      : model_(&model),
        request_(&request),
        class_id_(model.tokenizer().id_of(model.config().class_token)),
        length_(model.max_length_for(request)) {
    if (answers() && !request.max_length) length_ = std::min(length_, kAnswerWindow);
  }

  Result<bool> advance(memory::Charge& charge) override {
    const std::size_t index = texts_.size();
    WEIR_TRY(add(request_->texts[index], charge).transform_error(std::bind_front(of_text, index)));
    return texts_.size() < request_->texts.size();
  }

  Result<std::variant<Prepared, TaskResult>> finish(memory::Charge& charge) override {
    Prepared prepared = model_->feed(sequences_);
    prepared.postprocess = logits_of_window;
    sequences_ = std::vector<Sequence>();
    WEIR_TRY(charge.resize(charge.bytes() -
                           (static_cast<std::size_t>(prepared.tokens) * kBytesForAToken)));
    return prepared;
  }

  [[nodiscard]] Result<TaskResult> conclude(std::span<const Tensor> kept) const override {
    ListOfEach<Entity> entities;
    ListOfEach<FoundAnswer> found;
    for (std::size_t i = 0; i < texts_.size(); ++i) {
      const WindowedText& text = texts_[i];
      const auto logits = kept.first(text.windows.size());
      kept = kept.subspan(logits.size());
      for (const auto [window, each] : std::views::zip(text.windows, logits)) {
        WEIR_TRY(check_logits(window, each));
        WEIR_TRY(require_finite(each, *request_, i));
      }
      if (answers()) {
        found.push_back(find_answers(text, logits, request_->answering));
      } else {
        WEIR_LET(entities.emplace_back(), find_entities(*model_, text, logits, request_->tagging));
      }
    }
    return answers() ? TaskResult(std::move(found)) : TaskResult(std::move(entities));
  }

 private:
  [[nodiscard]] bool answers() const { return request_->task == Task::answer; }

  [[nodiscard]] Status check_logits(const Window& window, const Tensor& logits) const {
    std::size_t least = window.offset + window.end - window.begin;
    if (!window.class_tokens.empty()) least = std::max(least, window.class_tokens.back() + 1);
    const Shape& shape = logits.shape();
    if (shape.size() == 2 && std::cmp_greater_equal(shape[0], least) &&
        (!answers() || shape[1] == 2)) {
      return {};
    }
    return fail(Code::internal, "its output of shape {} lacks some tokens' logits",
                to_string(shape));
  }

  Status add(const Text& given, memory::Charge& charge) {
    const Tokenizer& tokenizer = model_->tokenizer();
    const auto* pair = std::get_if<TextPair>(&given);
    const auto* plain = std::get_if<std::string>(&given);
    if (answers() ? pair == nullptr : plain == nullptr) {
      return invalid("it must be {}", answers() ? "a question and its context" : "one string");
    }
    std::optional<Pieces> question;
    if (answers()) {
      if (pair->first.empty()) return invalid("its question is empty");
      if (pair->second.empty()) return invalid("its context is empty");
      WEIR_LET(question, tokenizer.split(pair->first, length_, Side::right));
    }
    WindowedText text{.text = answers() ? pair->second : *plain};
    WEIR_LET(text.pieces, tokenizer.split_whole(text.text));
    WEIR_TRY(charge.grow(text.pieces.size() * kBytesForAPiece));
    WEIR_TRY(cut(text, question, charge));
    texts_.push_back(std::move(text));
    return {};
  }

  Status cut(WindowedText& text, const std::optional<Pieces>& question, memory::Charge& charge) {
    const Tokenizer& tokenizer = model_->tokenizer();
    const std::size_t taken =
        tokenizer.special_count(answers()) + (question ? question->size() : 0);
    if (taken >= length_) {
      return invalid("its question leaves no room for a context in a window of {} tokens", length_);
    }
    const std::size_t room = length_ - taken;
    const std::size_t count = text.pieces.size();
    WEIR_LET(const std::size_t step, step_for(room, count));
    for (std::size_t begin = 0, end = 0; begin == 0 || end < count; begin += step) {
      if (sequences_.size() == kMostWindows) {
        return invalid("a request may have {} windows of text in all", kMostWindows);
      }
      end = std::min(begin + room, count);
      WEIR_TRY(charge.grow((taken + end - begin) * kBytesForAToken));
      const Pieces part = text.pieces.slice(begin, end);
      WEIR_LET(Sequence sequence,
               tokenizer.finish(question.value_or(part), question ? &part : nullptr, length_,
                                Side::right));
      if (sequence.ids.empty()) return invalid("it has no tokens");
      Window& window = text.windows.emplace_back(begin, end, sequence.text_end - (end - begin));
      for (std::size_t i = 0; i < sequence.ids.size(); ++i) {
        if (sequence.ids[i] == class_id_) window.class_tokens.push_back(i);
      }
      sequences_.push_back(std::move(sequence));
      if (request_->truncate.value_or(false) && !request_->stride) break;
    }
    return {};
  }

  // How far each window lies past the one before.
  [[nodiscard]] Result<std::size_t> step_for(std::size_t room, std::size_t count) const {
    const std::size_t usual = std::min(length_ / 2, kUsualStride);
    if (!request_->stride) return room - (usual < room ? usual : room / 2);
    const auto stride = static_cast<std::size_t>(*request_->stride);
    if (stride < room || count <= room) return room - std::min(stride, room - 1);
    return invalid("the stride must be less than the {} tokens of it that a window holds", room);
  }

  const TextProcessor* model_;
  const TaskRequest* request_;
  std::optional<std::int64_t> class_id_;
  std::size_t length_;
  std::vector<WindowedText> texts_;
  std::vector<Sequence> sequences_;
};

}  // namespace

CharacterOffsets::CharacterOffsets(std::string_view text) : before_{0} {
  before_.reserve(text.size() + 1);
  for (const char byte : text) {
    before_.push_back(before_.back() + (continues_character(byte) ? 0 : 1));
  }
}

Result<std::unique_ptr<Preparation>> prepare_windows(const TextProcessor& model,
                                                     const TaskRequest& request) {
  const AnswerOptions& options = request.answering;
  if (request.prompt_name) return invalid("entities and answers take no prompt");
  if (request.cut_from == Side::left) {
    return invalid("entities and answers are cut only on the right");
  }
  if (request.stride.value_or(0) < 0) return invalid("the stride can't be negative");
  if (options.top_k < 1 || options.top_k > kMostAnswers) {
    return invalid("\"top_k\" must be from 1 to {}", kMostAnswers);
  }
  if (options.max_tokens < 1) return invalid("\"max_answer_len\" must be at least 1");
  return std::make_unique<WindowPreparation>(model, request);
}

}  // namespace weir
