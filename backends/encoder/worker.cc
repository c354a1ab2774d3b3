#include "worker.h"

#include <algorithm>
#include <cmath>

#include "../support/failure.h"
#include "reporter.h"

namespace weir::encoder {

namespace {

// With fewer tokens than this, a thread would spend more on reading every weight than it saves.
constexpr std::size_t kLeastGroup = 48;

// At most, since the picked token may be masked.
std::size_t tokens_of(const Sample& text) {
  const auto masked = static_cast<std::size_t>(std::ranges::count(text.mask, 0));
  return text.length - std::max<std::size_t>(masked, 1) + 1;
}

// Unlike std::max, it lets no NaN go unseen.
void raise_to(const float* row, std::size_t width, float* highest) {
  for (std::size_t i = 0; i < width; ++i) {
    highest[i] = row[i] > highest[i] || std::isnan(row[i]) ? row[i] : highest[i];
  }
}

}  // namespace

Worker::Worker(Model& model)
    : model_(model),
      last_step_(model.steps.back()),
      usual_tokens_(model.usual_tokens()),
      team_(model.threads),
      whole_(group_for(std::max(usual_tokens_, model.architecture().max_length),
                       kUsualBlock * std::min<std::size_t>(team_.size(), 4))) {
  while (team_.size() > 1 && groups_.size() < std::min(team_.size(), usual_tokens_ / kUsualBlock)) {
    groups_.push_back(group_for(usual_tokens_, kUsualBlock));
  }
}

Worker::Group Worker::group_for(std::size_t tokens, std::size_t block) const {
  Group group{{model_.architecture(), tokens, block, team_.size()}, Tokens(tokens)};
  group.targets.reserve(tokens);
  return group;
}

void Worker::run(const WeirRun& run) {
  WeirResult result{.struct_size = sizeof result};
  backend::Failure failure{};
  try {
    const Batch batch(run, model_.architecture());
    const std::size_t width = last_step_.width;
    OutputPool::Lease output =
        last_step_.per_token && last_step_.length
            ? model_.outputs.take({batch.size(), *last_step_.length, width})
            : model_.outputs.take(
                  {last_step_.per_token ? batch.total_length() : batch.size(), width});
    run_id_ = run.id;
    unassigned_ = output->values.data();
    model_.tap ? replay(batch, *model_.tap) : serve(batch);
    if (cancelled_ == run_id_) backend::fail(WEIR_CANCELLED, "the run was cancelled");
    result.outputs = &output->list;
    result.release = [](void* owner) { OutputPool::Release()(owner); };
    result.owner = output.release();
  } catch (...) {
    failure = backend::current_failure();
    result.code = failure.code;
    result.message = failure.message.c_str();
  }
  run.done(run.context, &result);
}

void Worker::serve(const Batch& batch) {
  std::size_t first = 0;
  std::size_t tokens = 0;
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const std::size_t more = tokens_of(batch.text(row));
    if (tokens > 0 && tokens + more > usual_tokens_) {
      serve_rows(batch, first, row, tokens);
      first = row;
      tokens = 0;
    }
    tokens += more;
  }
  serve_rows(batch, first, batch.size(), tokens);
}

// Threads that have texts of their own neither wait for each other nor share their activations.
void Worker::serve_rows(const Batch& batch, std::size_t first, std::size_t end,
                        std::size_t tokens) {
  const std::size_t count = std::min({groups_.size(), end - first, tokens / kLeastGroup});
  const std::span groups = count > 1 ? std::span(groups_).first(count) : std::span(&whole_, 1);
  for (std::size_t row = first, before = 0; row < end; ++row) {
    const std::size_t own = tokens_of(batch.text(row));
    add(batch.text(row), false, groups[(before + (own / 2)) * groups.size() / tokens]);
    before += own;
  }
  team_.for_each(groups.size(), [&](std::size_t i, std::size_t) {
    Group& group = groups[i];
    run_pass(group, nullptr);
    // A very long text should not leave its memory taken.
    if (group.tokens.size() > 4 * usual_tokens_) group.workspace.clear();
    group.tokens.clear();
    group.targets.clear();
  });
}

// PyTorch works out masked tokens too, and a dump that left them out would differ from its.
void Worker::replay(const Batch& batch, const WeirTap& tap) {
  Group all = group_for(batch.total_length(), batch.total_length());
  for (std::size_t row = 0; row < batch.size(); ++row) add(batch.text(row), true, all);
  Reporter reporter(model_, tap, batch, all.tokens);
  const Observer observer = std::bind_front(&Reporter::see, &reporter);
  run_pass(all, &observer);
}

void Worker::add(const Sample& text, bool with_masked, Group& group) {
  const std::size_t width = last_step_.width;
  group.tokens.add(text, model_.architecture(), with_masked);
  if (!last_step_.per_token) {
    group.targets.push_back(std::exchange(unassigned_, unassigned_ + width));
    return;
  }
  const Rows out{unassigned_, width};
  for (std::size_t token = group.tokens.texts.back().begin; token < group.tokens.size(); ++token) {
    const auto place = static_cast<std::size_t>(group.tokens.places[token]);
    group.targets.push_back(text.keeps(place) ? out[place] : nullptr);
  }
  for (std::size_t place = 0; place < text.length; ++place) {
    if (!text.keeps(place)) std::fill_n(out[place], width, 0.F);
  }
  unassigned_ = out[text.length];
}

void Worker::run_pass(Group& group, const Observer* observer) {
  if (group.tokens.size() == 0 || cancelled_ == run_id_) return;
  const Network& network = *model_.network;
  Pass pass(network.frame, group.tokens, group.workspace, team_, observer);
  const auto& spec = model_.architecture().head;
  const bool picked_only = spec && spec->pool == Pool::picked && observer == nullptr;
  const auto last_attention = std::ranges::find_last_if(
      network.sublayers, [](const Sublayer& each) { return !each.activation; });
  pass.embed();
  for (const Sublayer& sublayer : network.sublayers) {
    if (cancelled_ == run_id_) return;
    picked_only && &sublayer == last_attention.data() ? pass.apply_to_picked_tokens(sublayer)
                                                      : pass.apply(sublayer);
  }
  if (spec && network.frame.head) {
    run_head(pass, *spec, *network.frame.head, group);
    if (spec->highest && observer != nullptr) {
      (*observer)(kPoolingStep, {group.targets.front(), last_step_.width});
    }
  } else {
    pass.finish([&](std::size_t token) { return group.targets[token]; });
    if (observer != nullptr) pass.finish();
  }
}

void Worker::run_head(Pass& pass, const HeadSpec& spec, const Head& head, Group& group) const {
  const std::size_t width = last_step_.width;
  const std::vector<Tokens::Span>& texts = group.tokens.texts;
  std::size_t text = 0;
  const auto keep = [&](std::size_t row, const float* logits) {
    if (!spec.highest) {
      if (float* const out = group.targets[row]) std::copy_n(logits, width, out);
      return;
    }
    while (row >= texts[text].end) ++text;
    if (row == texts[text].begin) std::copy_n(logits, width, group.targets[text]);
    if (row < texts[text].begin + texts[text].kept) raise_to(logits, width, group.targets[text]);
  };
  pass.finish();
  pass.for_each_block(pass.pool(spec.pool), [&](std::size_t first, std::size_t count) {
    const Rows logits = pass.classify(head, first, count);
    for (std::size_t row = 0; row < count; ++row) keep(first + row, logits[row]);
  });
}

}  // namespace weir::encoder
