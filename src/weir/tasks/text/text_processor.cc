#include "weir/tasks/text/text_processor.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/tasks/text/head.h"
#include "weir/tasks/text/tokenizer_files.h"
#include "weir/tasks/text/vectors.h"

namespace weir {
namespace {

using Yield = Wiring::Yield;

Status check_count(std::size_t texts) {
  if (texts >= 1 && texts <= kMaxBlocks) return {};
  return invalid("a request must have 1 to {} texts, got {}", kMaxBlocks, texts);
}

Error of_text(std::size_t index, const Error& error) {
  return error.within(std::format("text {}", index));
}

std::vector<std::string> assumptions(const TextConfig& text_config, const Wiring& wiring,
                                     Pooling pooling) {
  std::vector<std::string> all;
  if (wiring.guessed) all.push_back(std::format("the output {}", quote(wiring.output.name)));
  if (wiring.yield == Yield::token_vectors && text_config.pooling.empty()) {
    all.push_back(std::format("{} pooling", to_string(pooling)));
  }
  if (text_config.length_assumed) {
    all.push_back(std::format("a maximum length of {}", text_config.max_length));
  }
  if (!text_config.described && text_config.chat) all.emplace_back("the tokenizer's chat template");
  if (!text_config.described && !wiring.scores) {
    if (text_config.prompts.empty()) all.emplace_back("no prompt");
    if (text_config.normalize && !text_config.normalize_set) all.emplace_back("normalizing");
  }
  return all;
}

Tensor scores_of(const Tensor& logits, bool multi_label) {
  TensorBuilder scores(DType::fp32, logits.shape());
  const auto all = scores.elements<float>();
  std::ranges::copy(logits.elements<float>(), all.begin());
  const auto labels = static_cast<std::size_t>(logits.shape().back());
  const auto apply = labels == 1 || multi_label ? apply_sigmoid : apply_softmax;
  for (std::size_t at = 0; at < all.size(); at += labels) apply(all.subspan(at, labels));
  return std::move(scores).finish();
}

}  // namespace

TextProcessor::TextProcessor(Tokenizer tokenizer, TextConfig text_config, Result<Wiring> wiring)
    : tokenizer_(std::move(tokenizer)),
      config_(std::move(text_config)),
      wiring_(std::move(wiring)) {
  const Pooling usual = config_.causal ? Pooling::last_token : Pooling::mean;
  if (wiring_) assumed_ = assumptions(config_, *wiring_, usual);
  if (config_.pooling.empty()) config_.pooling = {usual};
}

Result<std::shared_ptr<const TextProcessor>> TextProcessor::load(const TextSettings& settings,
                                                                 const Contract& contract) {
  WEIR_TRY(expect_tokenizer(settings.folders));
  WEIR_LET(TextConfig text_config, read_text_config(settings));
  WEIR_LET(const TokenizerDefinition definition, read_tokenizer(text_config));
  WEIR_LET_IN(
      definition.file.string(), auto tokenizer,
      Tokenizer::parse(definition.json, text_config.lowercase, text_config.tokenizer_config));
  if (const std::size_t special = tokenizer.special_count(true);
      std::cmp_less_equal(text_config.max_length, special)) {
    return invalid("a maximum length of {} leaves no room beside {} special tokens",
                   text_config.max_length, special);
  }
  auto wiring = wire(contract, text_config);
  return std::shared_ptr<const TextProcessor>(
      new TextProcessor(std::move(tokenizer), std::move(text_config), std::move(wiring)));
}

Status TextProcessor::suits(Task task) const {
  if (!wiring_) return invalid("it can only tokenize: {}", wiring_.error().message);
  const bool classifies = wiring_->scores;
  if (classifies && task == Task::embed) return invalid("it gives scores, not embeddings");
  if (!classifies && task != Task::embed) return invalid("it gives embeddings, not scores");
  if (task == Task::rerank && config_.labels.size() > 1) {
    return invalid("it gives {} scores for a text, and reranking takes one", config_.labels.size());
  }
  return {};
}

// Those of the prompt and the special ones before it, as sentence-transformers counts them.
Result<std::size_t> TextProcessor::unpooled_tokens(const std::string& prompt) const {
  if (config_.pool_prompt || prompt.empty() || config_.chat) return 0;
  if (wiring_->yield != Yield::token_vectors) {
    return invalid("\"include_prompt\" is false, but the graph pools the prompt into {}{}",
                   quote(wiring_->output.name),
                   config_.runnable ? "" : ", and " + config_.runnable.error().message);
  }
  WEIR_LET(const auto tokens, tokenizer_.tokens(prompt, true));
  if (tokens.empty()) return 0;
  const Token& last = tokens.back();
  const bool special = (last.special && !config_.names_every_special) ||
                       std::ranges::contains(config_.special_tokens, trim(last.text));
  return tokens.size() - (special ? 1 : 0);
}

// Some clients tokenize for OpenAI's models, whichever they ask. Only the special tokens around a
// text show that its ids are this model's.
Status TextProcessor::check_ids(const TokenIds& ids, const TextRequest& request) const {
  if (request.prompt_name) return invalid("token ids can't take a prompt");
  if (!request.doubt_ids || ids.empty()) return {};
  WEIR_LET(const auto usual, tokenizer_.tokens("a", true));
  const bool opens = !usual.empty() && usual.front().special;
  const bool closes = !usual.empty() && usual.back().special;
  if ((opens || closes) && (!opens || ids.front() == usual.front().id) &&
      (!closes || ids.back() == usual.back().id)) {
    return {};
  }
  return invalid(
      "no special tokens show these token ids to be the model's own and not OpenAI's. Send text "
      "(in LangChain, check_embedding_ctx_length=False), or send the ids to /embed");
}

Sequencer TextProcessor::sequencer_for(const TextRequest& request,
                                       const std::string& prompt) const {
  return {tokenizer_,
          {.prompt = prompt,
           .max_length = static_cast<std::size_t>(config_.max_length),
           .truncate = request.truncate.value_or(config_.truncate),
           .cut_from = request.cut_from.value_or(config_.cut_from.value_or(tokenizer_.cut_from())),
           .chat = config_.chat ? &*config_.chat : nullptr}};
}

Status TextProcessor::check(const TextRequest& request) const {
  WEIR_TRY(suits(request.task));
  WEIR_TRY(check_count(request.texts.size()));
  if (request.dimensions.value_or(1) < 1) return invalid("\"dimensions\" must be at least 1");
  WEIR_TRY(config_.prompt(request.prompt_name));
  for (const auto [index, text] : std::views::enumerate(request.texts)) {
    const auto* plain = std::get_if<std::string>(&text);
    if (plain != nullptr && plain->empty() && request.task != Task::rerank) {
      return invalid("text {}: it is empty", index);
    }
  }
  return {};
}

Result<Encoding> TextProcessor::begin(const TextRequest& request) const {
  WEIR_LET(const std::string prompt, config_.prompt(request.prompt_name));
  WEIR_LET(const std::size_t unpooled, unpooled_tokens(prompt));
  Sequencer sequencer = sequencer_for(request, prompt);
  if (request.task == Task::rerank) WEIR_TRY_IN("the query", sequencer.pair_with(request.query));
  return Encoding{std::move(sequencer), unpooled};
}

Status TextProcessor::encode_next(const TextRequest& request, Encoding& encoding) const {
  const Text& text = request.texts[encoding.sequences.size()];
  const auto* ids = std::get_if<TokenIds>(&text);
  auto sequence = (ids != nullptr ? check_ids(*ids, request) : Status()).and_then([&] {
    return std::visit(encoding.sequencer, text);
  });
  if (sequence && ids == nullptr && sequence->ids.size() <= encoding.unpooled) {
    sequence = invalid("the prompt's {} tokens leave none of it to pool", encoding.unpooled);
  }
  if (!sequence) return std::unexpected(of_text(encoding.sequences.size(), sequence.error()));
  if (!config_.type_ids) std::ranges::fill(sequence->type_ids, 0);
  encoding.sequences.push_back(*std::move(sequence));
  return {};
}

Encoded TextProcessor::finish(const TextRequest& request, const Encoding& encoding) const {
  std::vector<std::size_t> skipped;
  std::int64_t tokens = 0;
  for (const auto [text, sequence] : std::views::zip(request.texts, encoding.sequences)) {
    skipped.push_back(std::holds_alternative<TokenIds>(text) ? 0 : encoding.unpooled);
    tokens += std::ssize(sequence.ids);
  }
  return {wiring_->feed(encoding.sequences, config_.first_position), wiring_->output.name,
          Head(shared_from_this(), request, std::move(skipped)), tokens};
}

Result<Decoded> TextProcessor::decode(const TextRequest& request, const Tensor& pooled) const {
  const auto count = std::ssize(request.texts);
  const auto width = static_cast<std::int64_t>(pooled.size()) / count;
  if (width == 0 || pooled.dtype() != DType::fp32) {
    return fail(Code::internal, "its output of shape {} holds no vector for each text{}",
                to_string(pooled.shape()), config_.modules.empty() ? "" : " that its modules take");
  }
  if (request.dimensions > width) {
    return invalid("\"dimensions\" is {}, but its embeddings have only {}",
                   request.dimensions.value_or(0), width);
  }
  if (request.task == Task::rerank && width > 1) {
    return invalid("it gives {} scores for a text, and reranking takes one", width);
  }
  const auto values = pooled.elements<float>();
  const auto odd = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (odd != values.end()) {
    return fail(Code::internal, "it gave {} for text {}", *odd, (odd - values.begin()) / width);
  }
  const Tensor rows = pooled.reshaped({count, width});
  const bool as_is = request.task == Task::embed || request.raw_scores;
  return Decoded{as_is ? rows : scores_of(rows, config_.multi_label), rows};
}

Result<std::vector<std::vector<Token>>> TextProcessor::tokenize(
    const TokenizeRequest& request) const {
  WEIR_TRY(check_count(request.texts.size()));
  WEIR_LET(const std::string prompt, config_.prompt(request.prompt_name));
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

Result<Sequence> TextProcessor::sequence_of(const Text& text) const {
  WEIR_LET(const std::string prompt, config_.prompt(std::nullopt));
  WEIR_LET(Sequence sequence, std::visit(sequencer_for({.truncate = true}, prompt), text));
  if (!config_.type_ids) std::ranges::fill(sequence.type_ids, 0);
  return sequence;
}

}  // namespace weir
