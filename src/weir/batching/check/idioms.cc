#include "weir/batching/check/idioms.h"

#include <algorithm>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

using Stage = Partial::Stage;

class Idiom {
 public:
  Idiom(Pass& pass, const Node& node) : pass_(&pass), node_(&node) {}

  // The stage that the node's output has reached, if any.
  [[nodiscard]] std::optional<Partial> advance() const {
    const std::string& op = node_->op_type;
    if (op == "Tokenizer" && node_->domain == kMicrosoft) return tokens();
    if (!node_->domain.empty()) return std::nullopt;
    if (op == "Identity" ||
        (op == "Flatten" && at(0, Stage::tokens) && node_->attribute("axis", 1) == 1)) {
      return input(0).partial;
    }
    const std::int64_t type = op == "Cast" ? node_->attribute("to", 0) : 0;
    if ((type == 6 || type == 7) && at(0, Stage::bounds)) return input(0).partial;
    if (op == "CumSum") return running_total();
    if (op == "Slice") return shifted();
    if (node_->attribute("axis", 0) != 0) return std::nullopt;
    if (op == "Concat") return completed();
    auto total = at(0, Stage::running_total);
    if (op != "Gather" || !total || !at(1, Stage::bounds)) return std::nullopt;
    total->stage = Stage::totals;
    total->dims.at(0) = {pass_->counts.at(0), Lane{pass_->counts.at(0)}};
    return total;
  }

  // The dims of the node's output, if it ends an idiom.
  [[nodiscard]] std::optional<Dims> finish() const {
    if (!node_->domain.empty()) return std::nullopt;
    const auto upper = at(0, Stage::upper);
    const auto lower = at(1, Stage::lower);
    if (node_->op_type == "Sub" && upper && lower && upper->source == lower->source) {
      return upper->dims;
    }
    const auto words = at(0, Stage::tokens);
    const auto pool = node_->texts.find("pool_strings");
    if (node_->op_type != "TfIdfVectorizer" || !words || pool == node_->texts.end() ||
        std::ranges::contains(pool->second, words->source)) {
      return std::nullopt;
    }
    return Dims{words->dims.at(0), {Size::extent(node_->outputs.at(0))}};
  }

 private:
  [[nodiscard]] const Traced& input(std::size_t i) const {
    return pass_->value(i < node_->inputs.size() ? node_->inputs[i] : "");
  }

  [[nodiscard]] std::optional<Partial> at(std::size_t i, Stage stage) const {
    const auto& partial = input(i).partial;
    return partial && partial->stage == stage ? partial : std::nullopt;
  }

  [[nodiscard]] bool absent_or(std::size_t i, double value) const {
    return i >= node_->inputs.size() || node_->inputs[i].empty() || input(i).uniform == value;
  }

  [[nodiscard]] std::optional<Partial> tokens() const {
    const Traced& texts = input(0);
    if (texts.fault || !texts.dims || texts.dims->size() != 1) return std::nullopt;
    return Partial{Stage::tokens, *texts.dims, std::string(node_->text("pad_value", ""))};
  }

  // Of integers only: a total of floats rounds a sample's sum by the samples before it.
  [[nodiscard]] std::optional<Partial> running_total() const {
    const Traced& rows = input(0);
    const auto dtype = pass_->graph->input_facts(*node_, 0).dtype;
    if (!dtype || !is_integer(*dtype)) return std::nullopt;
    if (rows.fault || !rows.dims || rows.dims->empty() || !rows.dims->front().whole() ||
        rows.dims->front().size == pass_->counts.at(0) || input(1).uniform != 0.0 ||
        node_->attribute("reverse", 0) != 0) {
      return std::nullopt;
    }
    return Partial{Stage::running_total, bare(*rows.dims)};
  }

  // With the zero before it, or the total after it. Trials show whether that makes it whole.
  [[nodiscard]] std::optional<Partial> completed() const {
    if (node_->inputs.size() != 2) return std::nullopt;
    if (input(0).uniform == 0.0 && (at(1, Stage::bounds) || at(1, Stage::running_total))) {
      return input(1).partial;
    }
    return input(1).content ? at(0, Stage::bounds) : std::nullopt;
  }

  // All but the first row, or all but the last.
  [[nodiscard]] std::optional<Partial> shifted() const {
    auto whole = at(0, Stage::totals).or_else([&] { return at(0, Stage::bounds); });
    if (!whole || !absent_or(3, 0) || !absent_or(4, 1)) return std::nullopt;
    const bool upper = input(1).uniform == 1.0 && input(2).uniform >= 1e9;
    if (!upper && (input(1).uniform != 0.0 || input(2).uniform != -1.0)) return std::nullopt;
    return Partial{upper ? Stage::upper : Stage::lower, whole->dims, node_->inputs[0]};
  }

  Pass* pass_;
  const Node* node_;
};

}  // namespace

void follow_idioms(Pass& pass, const Node& node) {
  if (pass.padding || node.outputs.size() != 1 || !pass.value(node.outputs[0]).fault) return;
  const Idiom idiom(pass, node);
  if (auto dims = idiom.finish()) {
    pass.values[node.outputs[0]] = {std::move(dims)};
  } else {
    auto partial = idiom.advance();
    pass.values[node.outputs[0]].partial = std::move(partial);
  }
}

}  // namespace weir::trace
