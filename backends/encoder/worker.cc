#include "worker.h"

#include <algorithm>

#include "../support/failure.h"
#include "reporter.h"

namespace weir::encoder {

Worker::Worker(Model& model)
    : model_(model),
      last_step_(model.steps.back()),
      usual_tokens_(static_cast<std::size_t>(model.signature.packed_tokens)),
      team_(model.threads),
      workspace_(model.architecture(), std::max(usual_tokens_, model.architecture().max_length),
                 kUsualBlock * std::min<std::size_t>(team_.size(), 4), team_.size()),
      tokens_(workspace_.capacity()) {
  targets_.reserve(workspace_.capacity());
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
    tokens_.clear();
    targets_.clear();
    model_.tap ? replay(batch, *model_.tap) : serve(batch);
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
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const Text text = batch.text(row);
    const auto needed = 1 + static_cast<std::size_t>(std::ranges::count(text.mask.subspan(1), 1));
    if (tokens_.size() + needed > usual_tokens_) run_pass(workspace_, nullptr);
    add(text, false);
  }
  run_pass(workspace_, nullptr);
}

// PyTorch works out masked tokens too, and a dump that left them out would differ from its.
void Worker::replay(const Batch& batch, const WeirTap& tap) {
  for (std::size_t row = 0; row < batch.size(); ++row) add(batch.text(row), true);
  const Workspace whole(model_.architecture(), tokens_.size(), tokens_.size(), team_.size());
  Reporter reporter(model_, tap, batch, tokens_);
  const Observer observer = std::bind_front(&Reporter::see, &reporter);
  run_pass(whole, &observer);
}

void Worker::add(const Text& text, bool with_masked) {
  const std::size_t width = last_step_.width;
  tokens_.add(text, model_.architecture(), with_masked);
  if (!last_step_.per_token) {
    targets_.push_back(std::exchange(unassigned_, unassigned_ + width));
    return;
  }
  const Rows out{unassigned_, width};
  for (std::size_t token = tokens_.texts.back().begin; token < tokens_.size(); ++token) {
    const auto place = static_cast<std::size_t>(tokens_.places[token]);
    targets_.push_back(text.keeps(place) ? out[place] : nullptr);
  }
  for (std::size_t place = 0; place < text.ids.size(); ++place) {
    if (!text.keeps(place)) std::fill_n(out[place], width, 0.F);
  }
  unassigned_ = out[text.ids.size()];
}

void Worker::run_pass(const Workspace& workspace, const Observer* observer) {
  if (tokens_.size() == 0) return;
  const Network& network = *model_.network;
  Pass pass(network.frame, tokens_, workspace, team_, observer);
  pass.embed();
  for (const Sublayer& sublayer : network.sublayers) {
    if (cancelled_ == run_id_) backend::fail(WEIR_CANCELLED, "the run was cancelled");
    pass.apply(sublayer);
  }
  const auto& spec = model_.architecture().head;
  if (spec && network.frame.head) {
    pass.finish();
    pass.for_each_block(pass.pool(spec->pool), [&](std::size_t first, std::size_t count) {
      const Rows logits = pass.classify(*network.frame.head, first, count);
      for (std::size_t row = 0; row < count; ++row) {
        if (float* const out = targets_[first + row])
          std::copy_n(logits[row], last_step_.width, out);
      }
    });
  } else {
    pass.finish([&](std::size_t token) { return targets_[token]; });
    if (observer != nullptr) pass.finish();
  }
  // A very long text should not leave its memory taken.
  if (tokens_.size() > 4 * usual_tokens_) workspace.clear();
  tokens_.clear();
  targets_.clear();
}

}  // namespace weir::encoder
