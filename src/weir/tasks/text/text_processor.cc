#include "weir/tasks/text/text_processor.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/tasks/text/preparations.h"
#include "weir/tasks/text/tokenizer_files.h"

namespace weir {
namespace {

Wiring::Gives needed_for(Task task) {
  using Gives = Wiring::Gives;
  if (task == Task::tag) return Gives::tags;
  if (task == Task::answer) return Gives::answers;
  return task == Task::rerank || task == Task::predict ? Gives::scores : Gives::embedding;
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
  if (!text_config.described && wiring.gives == Wiring::Gives::embedding && !text_config.splade) {
    if (text_config.prompts.empty()) all.emplace_back("no prompt");
    if (text_config.normalize && !text_config.normalize_set) all.emplace_back("normalizing");
  }
  return all;
}

}  // namespace

Error of_text(std::size_t index, const Error& error) {
  return error.within(std::format("text {}", index));
}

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
  constexpr std::array kGiven = {"embeddings", "scores", "entities", "answers"};
  if (task == Task::tokenize || task == Task::decode) return {};
  if (!wiring_) return invalid("it can only tokenize: {}", wiring_.error().message);
  if (const Wiring::Gives gives = wiring_->gives; gives != needed_for(task)) {
    return invalid("it gives {}, not {}{}", kGiven.at(std::to_underlying(gives)),
                   kGiven.at(std::to_underlying(needed_for(task))),
                   gives > Wiring::Gives::scores ? "; send its texts to /models/NAME" : "");
  }
  if (const std::size_t labels = config_.labels.names.size();
      task == Task::rerank && labels > 1 && config_.scored_words.empty()) {
    return invalid("it gives {} scores for a text, and reranking takes one", labels);
  }
  if (task == Task::embed_sparse && !config_.splade) {
    return invalid(
        "it gives no sparse vectors; a masked language model does with --pooling splade");
  }
  if (task == Task::embed_tokens && !wiring_->token_output) {
    return invalid("it has no output with a vector for each token");
  }
  return {};
}

Task TextProcessor::usual_task() const {
  for (const Task task :
       {Task::embed_sparse, Task::embed, Task::rerank, Task::predict, Task::tag, Task::answer}) {
    if (suits(task)) return task;
  }
  return Task::tokenize;
}

Status TextProcessor::check(const TaskRequest& request) const {
  WEIR_TRY(suits(request.task));
  if (!request.images.empty()) return invalid("it takes no images");
  if (request.texts.empty() || request.texts.size() > kMaxBlocks) {
    return invalid("a request must have 1 to {} texts, got {}", kMaxBlocks, request.texts.size());
  }
  if (request.dimensions.value_or(1) < 1) return invalid("\"dimensions\" must be at least 1");
  if (request.max_ranked_tokens.value_or(1) < 1) {
    return invalid("a text must keep at least 1 token");
  }
  if (const std::size_t special = tokenizer_.special_count(true);
      request.max_length && std::cmp_less_equal(*request.max_length, special)) {
    return invalid("a maximum length of {} leaves no room beside {} special tokens",
                   *request.max_length, special);
  }
  WEIR_TRY(config_.prompt_for(request));
  for (const auto [index, text] : std::views::enumerate(request.texts)) {
    const auto* plain = std::get_if<std::string>(&text);
    if (plain != nullptr && plain->empty() && request.task != Task::rerank) {
      return invalid("text {}: it is empty", index);
    }
  }
  return {};
}

Result<std::unique_ptr<Preparation>> TextProcessor::prepare(const TaskRequest& request) const {
  WEIR_TRY(check(request));
  if (request.task == Task::tokenize || request.task == Task::decode) {
    return prepare_tokens(*this, request);
  }
  const bool windows = request.task == Task::tag || request.task == Task::answer;
  return windows ? prepare_windows(*this, request) : prepare_sequences(*this, request);
}

std::size_t TextProcessor::max_length_for(const TaskRequest& request) const {
  return static_cast<std::size_t>(
      std::min(config_.max_length, request.max_length.value_or(INT64_MAX)));
}

Sequencer TextProcessor::sequencer_for(const TaskRequest& request,
                                       const std::string& prompt) const {
  return {tokenizer_,
          {.prompt = prompt,
           .max_length = max_length_for(request),
           .truncate = request.truncate.value_or(config_.truncate),
           .cut_from = request.cut_from.value_or(config_.cut_from.value_or(tokenizer_.cut_from())),
           .chat = config_.chat ? &*config_.chat : nullptr,
           .max_ranked_tokens =
               static_cast<std::size_t>(request.max_ranked_tokens.value_or(INT64_MAX))}};
}

Result<Sequence> TextProcessor::sequence_of(const Text& text) const {
  WEIR_LET(const std::string prompt, config_.prompt(std::nullopt));
  WEIR_LET(Sequence sequence, std::visit(sequencer_for({.truncate = true}, prompt), text));
  if (!config_.type_ids) std::ranges::fill(sequence.type_ids, 0);
  return sequence;
}

Prepared TextProcessor::feed(std::span<Sequence> sequences) const {
  Prepared prepared{.outputs = {wiring_->output.name}};
  if (wiring_->end_output) prepared.outputs.push_back(*wiring_->end_output);
  for (Sequence& sequence : sequences) {
    if (!config_.type_ids) std::ranges::fill(sequence.type_ids, 0);
    prepared.tokens += std::ssize(sequence.ids);
  }
  prepared.inputs = wiring_->feed(sequences, config_.first_position);
  return prepared;
}

}  // namespace weir
