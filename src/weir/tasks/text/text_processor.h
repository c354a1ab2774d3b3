#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weir/tasks/preparing_task.h"
#include "weir/tasks/text/sequencer.h"
#include "weir/tasks/text/text_config.h"
#include "weir/tasks/text/tokenizer.h"
#include "weir/tasks/text/wiring.h"

namespace weir {

// A token's id and its type, and then its place in up to four tensors.
inline constexpr std::size_t kBytesForAToken = 6 * sizeof(std::int64_t);

// All that lies between text and a model's tensors. It runs no model. Immutable.
class TextProcessor : public std::enable_shared_from_this<TextProcessor> {
 public:
  // Fails with Code::not_found if there is no tokenizer.
  static Result<std::shared_ptr<const TextProcessor>> load(const TextSettings& settings,
                                                           const Contract& contract);

  [[nodiscard]] const TextConfig& config() const { return config_; }
  [[nodiscard]] const Tokenizer& tokenizer() const { return tokenizer_; }
  [[nodiscard]] const Result<Wiring>& wiring() const { return wiring_; }

  // What Weir chose for itself, since neither the model's files nor the user said.
  [[nodiscard]] const std::vector<std::string>& assumed() const { return assumed_; }

  // Fails, saying why, unless the model is of the kind for `task`.
  [[nodiscard]] Status suits(Task task) const;
  [[nodiscard]] Task usual_task() const;  // Task::tokenize if it has no other.

  // As PreparingTask::prepare().
  [[nodiscard]] Result<std::unique_ptr<Preparation>> prepare(const TaskRequest& request) const;

  [[nodiscard]] std::size_t max_length_for(const TaskRequest& request) const;
  [[nodiscard]] Sequencer sequencer_for(const TaskRequest& request,
                                        const std::string& prompt) const;

  // With the default prompt, and cut to length. The model need not suit any task.
  [[nodiscard]] Result<Sequence> sequence_of(const Text& text) const;

  // The tensors for some sequences, with no `postprocess` yet. The model must be wired.
  [[nodiscard]] Prepared feed(std::span<Sequence> sequences) const;

 private:
  TextProcessor(Tokenizer tokenizer, TextConfig text_config, Result<Wiring> wiring);

  [[nodiscard]] Status check(const TaskRequest& request) const;

  Tokenizer tokenizer_;
  TextConfig config_;
  Result<Wiring> wiring_;
  std::vector<std::string> assumed_;
};

// The same error, led by which text it is of.
Error of_text(std::size_t index, const Error& error);

}  // namespace weir
