#include "pass.h"

#include <algorithm>
#include <cstring>

namespace weir::encoder {

Pass::Pass(const Frame& frame, const Tokens& tokens, const Workspace& workspace, Team& team,
           const Observer* observer)
    : frame_(frame),
      architecture_(*frame.architecture),
      kernels_(*frame.kernels),
      tokens_(tokens),
      workspace_(workspace),
      team_(team),
      observer_(observer),
      states_(workspace.states()),
      rows_(tokens.size()) {}

void Pass::apply(const Sublayer& sublayer) {
  if (!sublayer.activation) {
    attend(sublayer, false);
    project_out(sublayer);
    return;
  }
  const Rows expanded = workspace_.expanded(sublayer.spec->in.width());
  for_each_block(rows_, [&](std::size_t first, std::size_t count) {
    expand(sublayer, first, count, expanded);
    contract(sublayer, expanded, first, count);
  });
}

void Pass::apply_to_picked_tokens(const Sublayer& attention) {
  attend(attention, true);
  rows_ = 0;
  for (const Tokens::Span& text : tokens_.texts) {
    const Rows mixed = workspace_.projections();
    std::memmove(states_[rows_], states_[text.picked], architecture_.width * sizeof(float));
    std::memmove(mixed[rows_], mixed[text.picked], attention.out.inputs() * sizeof(float));
    ++rows_;
  }
  project_out(attention);
}

void Pass::project_out(const Sublayer& attention) {
  for_each_block(rows_, [&](std::size_t first, std::size_t count) {
    contract(attention, workspace_.projections().from(first), first, count);
  });
}

// Each row goes from the norm to its operand while it is in the nearest cache.
void Pass::expand(const Sublayer& sublayer, std::size_t first, std::size_t count, Rows out) {
  const Rows states = states_.from(first);
  const bool replaces = sublayer.spec->norm_replaces;
  const Rows normalized = replaces ? states : workspace_.spare();
  const bool stored = replaces || sublayer.in.format() == Format::fp32 || observer_ != nullptr;
  const OperandRows operand = workspace_.operand(sublayer.in);
  for_each_row(count, [&](std::size_t row, float* scratch) {
    float* const result = stored ? normalized[row] : scratch;
    sublayer.norm.apply(kernels_, states[row], result);
    sublayer.in.prepare(result, scratch, operand, row);
  });
  show(sublayer.spec->norm.module, normalized);
  sublayer.in.multiply(normalized, operand, count, out, false, team_);
  show(sublayer.spec->in, out);
}

// And here from the activation to its operand. The product adds itself to the states.
void Pass::contract(const Sublayer& sublayer, Rows mixed, std::size_t first, std::size_t count) {
  const Linear& linear = sublayer.out;
  const bool stored = linear.format() == Format::fp32 || observer_ != nullptr;
  const OperandRows operand = workspace_.operand(linear);
  if (sublayer.activation || linear.format() != Format::fp32) {
    for_each_row(count, [&](std::size_t row, float* scratch) {
      float* const result = stored || !sublayer.activation ? mixed[row] : scratch;
      if (sublayer.activation) {
        sublayer.activation->apply(kernels_, mixed[row], linear.inputs(), result);
      }
      linear.prepare(result, scratch, operand, row);
    });
  }
  if (observer_ == nullptr && !sublayer.out_norm) {
    linear.multiply(mixed, operand, count, states_.from(first), true, team_);
    return;
  }
  if (sublayer.activation && observer_ != nullptr) show(sublayer.spec->mix_step(), mixed);
  const Rows change = workspace_.spare();
  linear.multiply(mixed, operand, count, change, false, team_);
  show(sublayer.spec->out, change);
  if (sublayer.out_norm && sublayer.spec->out_norm) {
    normalize(*sublayer.out_norm, change, count);
    show(sublayer.spec->out_norm->module, change);
  }
  for_each_row(count, [&](std::size_t row, float*) {
    kernels_.add(change[row], states_[first + row], architecture_.width, states_[first + row]);
  });
  show(sublayer.spec->residual, states_);
}

void Pass::normalize(const Norm& norm, Rows rows, std::size_t count) {
  for_each_row(count, [&](std::size_t row, float*) { norm.apply(kernels_, rows[row], rows[row]); });
}

void Pass::finish() {
  finish([&](std::size_t token) { return states_[token]; });
  show(architecture_.final_norm.module, states_);
}

std::size_t Pass::pool(Pool how) {
  if (how == Pool::each_token || rows_ < tokens_.size()) return rows_;
  const std::size_t width = architecture_.width;
  float* const pooled = workspace_.scratch(0);
  for (std::size_t row = 0; const Tokens::Span& text : tokens_.texts) {
    const std::size_t last = text.begin + std::max<std::size_t>(text.kept, 1) - 1;
    const auto average = [&](std::size_t begin, float* sums) {
      std::copy_n(states_[last], width, sums);
      for (std::size_t i = begin; i < last; ++i) kernels_.add(sums, states_[i], width, sums);
      for (float& sum : std::span(sums, width)) sum /= static_cast<float>(last + 1 - begin);
    };
    if (how == Pool::mean) {
      average(text.begin, pooled);
    } else {
      std::copy_n(states_[how == Pool::last ? last : text.picked], width, pooled);
    }
    if (how == Pool::first_and_mean) average(text.begin + 1, pooled + width);
    // No later text has a token in that row.
    std::copy_n(pooled, how == Pool::first_and_mean ? 2 * width : width, states_[row++]);
  }
  show(kPoolingStep, states_);
  return tokens_.texts.size();
}

Rows Pass::classify(const Head& head, std::size_t first, std::size_t count) {
  const HeadSpec& spec = architecture_.head.value();  // NOLINT(bugprone-unchecked-optional-access)
  const OperandRows unused = workspace_.operand(head.classifier);
  Rows rows = states_.from(first);
  if (spec.hidden && head.dense && head.activation) {
    head.dense->multiply(rows, unused, count, workspace_.spare(), false, team_);
    rows = workspace_.spare();
    show(spec.hidden->dense, rows);
    for_each_row(count, [&](std::size_t row, float*) {
      head.activation->apply(kernels_, rows[row], architecture_.width, rows[row]);
    });
    show(spec.hidden->activation.step(), rows);
    if (spec.hidden->norm && head.norm) {
      normalize(*head.norm, rows, count);
      show(spec.hidden->norm->module, rows);
    }
  }
  const Rows logits = workspace_.expanded(spec.classifier.width());
  head.classifier.multiply(rows, unused, count, logits, false, team_);
  show(spec.classifier, logits);
  return logits;
}

void Pass::show(const std::string& step, Rows rows) const {
  if (observer_ != nullptr) (*observer_)(step, rows);
}

void Pass::show(const LinearSpec& linear, Rows rows) const {
  for (std::size_t i = 0; i < linear.modules.size(); ++i) {
    show(linear.modules[i], rows.from(0, linear.start_of(i)));
  }
}

}  // namespace weir::encoder
