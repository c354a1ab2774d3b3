#include "weir/repository/warm_up.h"

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tensor/splice.h"

namespace weir {
namespace {

constexpr std::int64_t kMaxWarmupBytes = 256 << 20;

// Random integers stay 0 or 1, which are valid as indices and as masks.
Result<Tensor> warmup_sample(const Warmup::Input& input, Shape shape) {
  if (input.file) {
    WEIR_LET(const std::string raw, read_file(*input.file, kMaxWarmupBytes));
    return from_raw(input.dtype, std::move(shape), raw);
  }
  TensorBuilder sample(input.dtype, std::move(shape));
  sample.fill(0);
  if (input.random && input.dtype != DType::bytes) {
    std::minstd_rand seeded;  // NOLINT(bugprone-random-generator-seed): every load does the same.
    std::uniform_real_distribution<double> draw(0, is_floating(input.dtype) ? 1 : 2);
    visit_numeric(input.dtype, [&]<typename T> {
      std::ranges::generate(sample.elements<T>(), [&] { return static_cast<T>(draw(seeded)); });
    });
  }
  return std::move(sample).finish();
}

Result<Tensor> warmup_input(const Warmup& warmup, const Warmup::Input& input) {
  Shape shape = input.sample;
  if (warmup.batch) shape.insert(shape.begin(), *warmup.batch);
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  const auto most = kMaxWarmupBytes / static_cast<std::int64_t>(element_size(input.dtype));
  if (count > most || warmup.batch > kMaxBlocks) {
    return invalid("the shape {} is past the limit of {} bytes or {} samples", to_string(shape),
                   kMaxWarmupBytes, kMaxBlocks);
  }
  if (warmup.batch) shape.front() = 1;
  WEIR_LET(Tensor sample, warmup_sample(input, std::move(shape)));
  if (!warmup.batch) return sample;
  return concatenate(std::vector(static_cast<std::size_t>(*warmup.batch), sample), 0);
}

Status run_warmup(Servable& servable, const Warmup& warmup, const std::stop_token& stop) {
  std::vector<NamedValue> inputs;
  for (const Warmup::Input& input : warmup.inputs) {
    WEIR_LET_IN("input " + quote(input.name), auto tensor, warmup_input(warmup, input));
    inputs.push_back({input.name, {std::move(tensor)}});
  }
  for (std::int64_t i = 0; i < warmup.count; ++i) {
    if (stop.stop_requested()) return fail(Code::cancelled, "loading was cancelled");
    // A first run is slow by nature, so the config's own timeout is no fault of the model's.
    const Result<Reply> outcome =
        servable.call({.inputs = inputs, .on_part = [](auto&&) { return Status(); }}, stop);
    if (!outcome && outcome.error().code != Code::timed_out) {
      return std::unexpected(outcome.error());
    }
  }
  return {};
}

}  // namespace

Status warm_up(Servable& servable, std::span<const Warmup> warmups, const std::stop_token& stop) {
  for (const Warmup& warmup : warmups) {
    WEIR_TRY_IN(warmup.where + ": model_warmup", run_warmup(servable, warmup, stop));
  }
  return {};
}

}  // namespace weir
