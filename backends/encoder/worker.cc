#include "worker.h"

#include <algorithm>

#include "../support/failure.h"
#include "reporter.h"

namespace weir::encoder {

namespace {

// With fewer tokens than this, a thread would spend more on reading every weight than it saves.
constexpr std::size_t kLeastGroup = 48;

std::size_t tokens_of(const Text& text) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.mask.subspan(1), 1));
}

}  // namespace

Worker::Worker(Model& model)
    : model_(model),
      last_step_(model.steps.back()),
      usual_tokens_(static_cast<std::size_t>(model.signature.packed_tokens)),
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
    OutputPool::Lease output = model_.outputs.take(
        last_step_.per_token ? batch.total_length() : batch.size(), last_step_.width);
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

void Worker::add(const Text& text, bool with_masked, Group& group) {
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
  for (std::size_t place = 0; place < text.ids.size(); ++place) {
    if (!text.keeps(place)) std::fill_n(out[place], width, 0.F);
  }
  unassigned_ = out[text.ids.size()];
}

void Worker::run_pass(Group& group, const Observer* observer) {
  if (group.tokens.size() == 0 || cancelled_ == run_id_) return;
  const Network& network = *model_.network;
  Pass pass(network.frame, group.tokens, group.workspace, team_, observer);
  const auto& spec = model_.architecture().head;
  const bool first_only = spec && spec->pool == Pool::first && observer == nullptr;
  const auto last_attention = std::ranges::find_last_if(
      network.sublayers, [](const Sublayer& each) { return !each.activation; });
  pass.embed();
  for (const Sublayer& sublayer : network.sublayers) {
    if (cancelled_ == run_id_) return;
    first_only && &sublayer == last_attention.data() ? pass.apply_to_first_tokens(sublayer)
                                                     : pass.apply(sublayer);
  }
  if (spec && network.frame.head) {
    pass.finish();
    pass.for_each_block(pass.pool(spec->pool), [&](std::size_t first, std::size_t count) {
      const Rows logits = pass.classify(*network.frame.head, first, count);
      for (std::size_t row = 0; row < count; ++row) {
        if (float* const out = group.targets[first + row]) {
          std::copy_n(logits[row], last_step_.width, out);
        }
      }
    });
  } else {
    pass.finish([&](std::size_t token) { return group.targets[token]; });
    if (observer != nullptr) pass.finish();
  }
}

}  // namespace weir::encoder
