#include "weir/text/text_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "weir/base/file.h"
#include "weir/text/heads.h"
#include "weir/text/sequencer.h"

namespace weir {
namespace {

using Yield = Wiring::Yield;

constexpr std::size_t kMaxTokenizerBytes = 256 << 20;

Status check_count(std::size_t texts) {
  if (texts >= 1 && texts <= kMaxPieces) return {};
  return invalid("a request must have 1 to {} texts, got {}", kMaxPieces, texts);
}

Error of_text(std::size_t index, const Error& error) {
  return error.within(std::format("text {}", index));
}

Tensor as_fp32(const Tensor& tensor) {
  if (tensor.dtype() == DType::fp32) return tensor;
  return from_doubles(DType::fp32, tensor.shape(), to_doubles(tensor));
}

// What is left to do with the output for each text of one request.
struct Head {
  std::shared_ptr<const TextModel> model;
  std::vector<std::size_t> unpooled;  // For each text, how many tokens are its prompt's.
  std::size_t dimensions;
  bool normalized;
  bool raw_scores;

  Tensor operator()(std::int64_t text, const Tensor& output) const {
    if (output.size() == 0 || output.rank() == 0) return output;
    const Yield yield = model->wiring()->yield;
    const Tensor floats = as_fp32(output);
    std::vector<float> values = yield == Yield::token_vectors
                                    ? pooled(floats, unpooled[static_cast<std::size_t>(text)])
                                    : std::vector(std::from_range, floats.elements<float>());
    if (yield != Yield::logits) {
      values.resize(std::min(values.size(), dimensions));
      if (normalized) normalize(values);
    } else if (!raw_scores) {
      const bool apart = values.size() == 1 || model->recipe().multi_label;
      apart ? apply_sigmoid(values) : apply_softmax(values);
    }
    Shape shape(output.rank(), 1);
    shape.back() = std::ssize(values);
    TensorBuilder condensed(DType::fp32, std::move(shape));
    std::ranges::copy(values, condensed.elements<float>().begin());
    return std::move(condensed).finish();
  }

  // Empty if a width that the graph did not declare does not fit the modules.
  [[nodiscard]] std::vector<float> pooled(const Tensor& tokens, std::size_t skipped) const {
    const Recipe& recipe = model->recipe();
    const auto width = static_cast<std::size_t>(tokens.shape().back());
    skipped = std::min(skipped, (tokens.size() / width) - 1);
    std::vector<float> all;
    for (const Pooling each : recipe.pooling) {
      all.append_range(pool(each, tokens.elements<float>(), width, skipped));
    }
    if (!check_widths(recipe.modules, all.size())) return {};
    for (const Module& module : recipe.modules) module.run(all);
    return all;
  }
};

}  // namespace

TextModel::TextModel(Tokenizer tokenizer, Recipe recipe, Result<Wiring> wiring)
    : tokenizer_(std::move(tokenizer)), recipe_(std::move(recipe)), wiring_(std::move(wiring)) {
  if (recipe_.pooling.empty()) recipe_.pooling = {Pooling::mean};
}

Result<std::shared_ptr<const TextModel>> TextModel::load(const TextSettings& settings,
                                                         const Contract& contract) {
  const auto file = find_file(settings.folders, "tokenizer.json");
  if (!file) return fail(Code::not_found, "it has no tokenizer.json");
  WEIR_LET(Recipe recipe, read_recipe(settings));
  WEIR_LET(const std::string json, read_text(*file, kMaxTokenizerBytes));
  auto tokenizer = Tokenizer::parse(json, recipe.lowercase);
  if (!tokenizer) return std::unexpected(tokenizer.error().within(file->string()));
  if (const std::size_t special = tokenizer->special_count(true);
      std::cmp_less_equal(recipe.max_length, special)) {
    return invalid("a maximum length of {} leaves no room beside {} special tokens",
                   recipe.max_length, special);
  }
  auto wiring = wire(contract, recipe);
  return std::shared_ptr<const TextModel>(
      new TextModel(*std::move(tokenizer), std::move(recipe), std::move(wiring)));
}

Status TextModel::suits(Task task) const {
  if (!wiring_) return invalid("it can only tokenize: {}", wiring_.error().message);
  const bool classifies = wiring_->yield == Yield::logits;
  if (classifies && task == Task::embed) return invalid("it gives scores, not embeddings");
  if (!classifies && task != Task::embed) return invalid("it gives embeddings, not scores");
  if (task == Task::rerank && recipe_.labels.size() > 1) {
    return invalid("it gives {} scores for a text, and reranking takes one", recipe_.labels.size());
  }
  return {};
}

// Those of the prompt and the special ones before it, as sentence-transformers counts them.
Result<std::size_t> TextModel::unpooled_tokens(const std::string& prompt) const {
  if (recipe_.pool_prompt || prompt.empty()) return 0;
  WEIR_LET(const auto tokens, tokenizer_.tokens(prompt, true));
  return tokens.size() - (!tokens.empty() && tokens.back().special ? 1 : 0);
}

Result<Encoded> TextModel::encode(const TextRequest& request, const std::stop_token& stop) const {
  WEIR_TRY(suits(request.task));
  WEIR_TRY(check_count(request.texts.size()));
  if (request.dimensions.value_or(1) < 1) return invalid("\"dimensions\" must be at least 1");
  WEIR_LET(const std::string prompt, recipe_.prompt(request.prompt_name));
  WEIR_LET(const std::size_t unpooled, unpooled_tokens(prompt));
  Sequencer sequencer(tokenizer_, {prompt, static_cast<std::size_t>(recipe_.max_length),
                                   request.truncate.value_or(recipe_.truncate), request.cut_from});
  if (request.task == Task::rerank) {
    const Status paired = sequencer.pair_with(request.query);
    if (!paired) return std::unexpected(paired.error().within("the query"));
  }

  Head head{.model = shared_from_this(),
            .dimensions = static_cast<std::size_t>(request.dimensions.value_or(INT64_MAX)),
            .normalized = request.normalize.value_or(recipe_.normalize),
            .raw_scores = request.raw_scores};
  std::vector<Sequence> sequences;
  std::int64_t tokens = 0;
  for (const Text& text : request.texts) {
    if (stop.stop_requested()) return fail(Code::cancelled, "the request was cancelled");
    const bool as_ids = std::holds_alternative<TokenIds>(text);
    auto sequence = as_ids && request.prompt_name ? invalid("token ids can't take a prompt")
                                                  : std::visit(sequencer, text);
    if (!sequence) return std::unexpected(of_text(sequences.size(), sequence.error()));
    tokens += std::ssize(sequences.emplace_back(*std::move(sequence)).ids);
    head.unpooled.push_back(as_ids ? 0 : unpooled);
  }
  return Encoded{wiring_->feed(sequences, recipe_.first_position), wiring_->output.name,
                 std::move(head), tokens};
}

Result<Tensor> TextModel::decode(const TextRequest& request, const Tensor& condensed) {
  const auto count = std::ssize(request.texts);
  const auto width = static_cast<std::int64_t>(condensed.size()) / count;
  if (width == 0 || condensed.dtype() != DType::fp32) {
    return fail(Code::internal, "its output of shape {} holds no vector for each text",
                to_string(condensed.shape()));
  }
  if (request.dimensions > width) {
    return invalid("\"dimensions\" is {}, but its embeddings have only {}",
                   request.dimensions.value_or(0), width);
  }
  if (request.task == Task::rerank && width > 1) {
    return invalid("it gives {} scores for a text, and reranking takes one", width);
  }
  const auto values = condensed.elements<float>();
  const auto odd = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (odd != values.end()) {
    return fail(Code::internal, "it gave {} for text {}", *odd, (odd - values.begin()) / width);
  }
  return condensed.reshaped({count, width});
}

Result<std::vector<std::vector<Token>>> TextModel::tokenize(const TokenizeRequest& request) const {
  WEIR_TRY(check_count(request.texts.size()));
  WEIR_LET(const std::string prompt, recipe_.prompt(request.prompt_name));
  std::size_t bytes = 0;
  for (const std::string& text : request.texts) bytes += prompt.size() + text.size();
  if (bytes > kMaxTokenizeBytes) {
    return invalid("the texts have {} bytes in all; the limit is {}", bytes, kMaxTokenizeBytes);
  }
  std::vector<std::vector<Token>> all;
  for (const std::string& text : request.texts) {
    auto tokens = text.empty() ? invalid("it is empty")
                               : tokenizer_.tokens(prompt + text, request.add_special_tokens);
    if (!tokens) return std::unexpected(of_text(all.size(), tokens.error()));
    all.push_back(*std::move(tokens));
  }
  return all;
}

Result<Sequence> TextModel::sequence_of(const Text& text) const {
  WEIR_LET(const std::string prompt, recipe_.prompt(std::nullopt));
  const auto length = static_cast<std::size_t>(recipe_.max_length);
  return std::visit(Sequencer(tokenizer_, {prompt, length, true, Side::right}), text);
}

}  // namespace weir
