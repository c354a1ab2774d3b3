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

void Pass::embed() {
  const auto add = [&](const std::optional<Table>& table, std::int32_t row, float* scratch,
                       float* sum) {
    if (!table) return;
    table->look_up(static_cast<std::size_t>(row), scratch);
    kernels_.add(sum, scratch, architecture_.width, sum);
  };
  for_each_row(tokens_.size(), [&](std::size_t token, float* scratch) {
    frame_.words.look_up(static_cast<std::size_t>(tokens_.ids[token]), states_[token]);
    add(frame_.token_types, tokens_.types[token], scratch, states_[token]);
    add(frame_.positions, tokens_.positions[token], scratch, states_[token]);
  });
  if (observer_ == nullptr) return;

  const auto show_rows = [&](const TableSpec& spec, const Table& table, const auto& rows) {
    for (std::size_t token = 0; token < tokens_.size(); ++token) {
      table.look_up(static_cast<std::size_t>(rows[token]), workspace_.spare()[token]);
    }
    show(spec.module, workspace_.spare());
  };
  const EmbeddingSpec& spec = architecture_.embeddings;
  show_rows(spec.words, frame_.words, tokens_.ids);
  if (spec.token_types && frame_.token_types) {
    show_rows(*spec.token_types, *frame_.token_types, tokens_.types);
  }
  if (spec.positions && frame_.positions) {
    show_rows(*spec.positions, *frame_.positions, tokens_.positions);
  }
  if (!spec.sum.empty()) show(spec.sum, states_);
}

void Pass::apply(const Sublayer& sublayer) {
  if (!sublayer.activation) {
    attend(sublayer);
    project_out(sublayer);
    return;
  }
  const Rows expanded = workspace_.expanded(sublayer.spec->in.width());
  for_each_block(rows_, [&](std::size_t first, std::size_t count) {
    expand(sublayer, first, count, expanded);
    contract(sublayer, expanded, first, count);
  });
}

void Pass::apply_to_first_tokens(const Sublayer& attention) {
  attend(attention);
  rows_ = 0;
  for (const Tokens::Span& text : tokens_.texts) {
    for (const Rows rows : {states_, workspace_.projections()}) {
      std::memmove(rows[rows_], rows[text.first], architecture_.width * sizeof(float));
    }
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
  if (observer_ == nullptr) {
    linear.multiply(mixed, operand, count, states_.from(first), true, team_);
    return;
  }
  if (sublayer.activation) show(sublayer.spec->mix_step(), mixed);
  const Rows change = workspace_.spare();
  linear.multiply(mixed, operand, count, change, false, team_);
  show(sublayer.spec->out, change);
  for_each_row(count, [&](std::size_t row, float*) {
    kernels_.add(change[row], states_[row], architecture_.width, states_[row]);
  });
  show(sublayer.spec->residual, states_);
}

void Pass::attend(const Sublayer& sublayer) {
  const auto& attention = std::get<AttentionSpec>(sublayer.spec->mix);
  for_each_block(rows_, [&](std::size_t first, std::size_t count) {
    expand(sublayer, first, count, workspace_.projections().from(first));
  });
  if (attention.rotary_base) {
    const std::size_t depth = architecture_.width / attention.heads;
    const float* const angles = frame_.angles.at(*attention.rotary_base).data();
    for_each_row(tokens_.size(), [&](std::size_t token, float*) {
      const auto place = static_cast<std::size_t>(tokens_.places[token]);
      for (std::size_t head = 0; head < 2 * attention.heads; ++head) {  // Queries, then keys.
        kernels_.rotate(workspace_.projections()[token] + (head * depth), depth / 2,
                        angles + (place * depth));
      }
    });
  }

  // The work is numbered by text, then head, then block of queries, so that neighbours share keys.
  const auto blocks_of = [&](const Tokens::Span& text) {
    return (text.end - text.begin + kernels_.panel - 1) / kernels_.panel;
  };
  std::size_t total = 0;
  for (const Tokens::Span& text : tokens_.texts) total += attention.heads * blocks_of(text);
  team_.for_each_range(total, [&](std::size_t begin, std::size_t end, std::size_t thread) {
    std::size_t start = 0;
    for (const Tokens::Span& text : tokens_.texts) {
      const std::size_t blocks = blocks_of(text);
      const std::size_t next = start + (attention.heads * blocks);
      for (std::size_t i = std::max(begin, start); i < std::min(end, next); ++i) {
        attend_to(attention, text, (i - start) / blocks, (i - start) % blocks * kernels_.panel,
                  workspace_.scratch(thread));
      }
      start = next;
    }
  });
  show(attention.name, workspace_.projections());
}

void Pass::attend_to(const AttentionSpec& attention, const Tokens::Span& text, std::size_t head,
                     std::size_t first, float* scratch) const {
  const std::size_t width = architecture_.width;
  const std::size_t depth = width / attention.heads;
  const Rows rows = workspace_.projections().from(text.begin, head * depth);
  const auto places = std::span(tokens_.places).subspan(text.begin, text.end - text.begin);
  const std::vector<float>& bias = frame_.relative_bias;
  kernels_.attend(
      {.queries = rows.from(first),
       .keys = rows.from(0, width),
       .values = rows.from(0, 2 * width),
       .depth = depth,
       .query_places = places.subspan(first, std::min(kernels_.panel, places.size() - first)),
       .key_places = places.first(text.kept),
       .window = attention.window ? static_cast<std::int32_t>(*attention.window) : -1,
       .bias = bias.empty() ? nullptr : &bias[(head * bias.size() / attention.heads) + kBiasReach],
       .scratch = scratch});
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
    const std::size_t kept = std::max<std::size_t>(text.kept, 1);
    const std::size_t one = how == Pool::first ? text.first : text.begin + kept - 1;
    std::copy_n(states_[one], width, pooled);
    if (how == Pool::mean) {
      for (std::size_t i = text.begin; i < one; ++i) {
        kernels_.add(pooled, states_[i], width, pooled);
      }
      for (float& sum : std::span(pooled, width)) sum /= static_cast<float>(kept);
    }
    std::copy_n(pooled, width, states_[row++]);  // No later text has a token in that row.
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
      for_each_row(count, [&](std::size_t row, float*) {
        head.norm->apply(kernels_, rows[row], rows[row]);
      });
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
    show(linear.modules[i], rows.from(0, i * linear.outputs));
  }
}

}  // namespace weir::encoder
