#include <ranges>

#include "targets.h"
#include "weir/batching/execute/execute.h"
#include "weir/batching/execute/jobs.h"
#include "weir/batching/execute/testing.h"

namespace weir::fuzz {
namespace {

// A model that gives back its input, which is padded or, if it has offsets for it, packed.
Contract echo_contract(const Tensor& sent, bool packed) {
  TensorSpec values{"x", sent.dtype(), std::vector<Axis>(sent.rank() + (packed ? 0 : 1))};
  Contract contract = unbatched({{values}, {values}});
  if (packed) {
    contract.inputs.push_back({{testing::spec("offsets", {"n"}, DType::int64), Kind::offsets}});
    contract.inputs[0].kind = contract.outputs[0].kind = Kind::ragged;
    contract.inputs[0].offsets = contract.outputs[0].offsets = 1;
    contract.outputs[0].cut_by_input = true;
    return contract;
  }
  testing::make_dense(contract.inputs[0], 0, {{1, 0}});
  testing::make_dense(contract.outputs[0], 0, {{1, 0}});
  contract.outputs[0].sequence = true;
  contract.paddable = 1;
  return contract;
}

void round_trip(const Value& sent, bool packed) {
  const Contract contract = echo_contract(sent.tensor, packed);
  const auto samples = admit(contract, Mode::padded, {{"x", sent}});
  const Policy policy{.paddable = contract.paddable, .footprint = contract.footprint()};
  if (!samples || !make_jobs(contract, policy, *samples)) return;
  const Slice whole = all_of(*samples);
  // The scheduler would have cut such a batch.
  const std::int64_t width = element_count(ShapeView(sent.tensor.shape()).subspan(1));
  if (geometry_of(contract, {&whole, 1}).elements() > (1 << 20) / std::max(width, 1L)) return;
  testing::FakeWorker echo([](std::span<const Tensor> inputs, const std::stop_token&) {
    return std::vector{inputs[0]};
  });
  const auto execution = execute(contract, echo, {&whole, 1}, {});
  require(execution.has_value());
  const auto reply = join(contract, *samples, execution->answers.front(), 0);
  require(reply && reply->lod == sent.lod && reply->tensor.shape() == sent.tensor.shape());
  require(std::ranges::equal(raw_form(reply->tensor).bytes(), raw_form(sent.tensor).bytes()));
}

}  // namespace

// The first line is such as "FP32 3,2 0,1,3": the datatype, the shape and the offsets.
void tensor(std::string_view input) {
  const auto [line, raw] = split_at(input, "\n");
  const auto [name, numbers] = split_at(line, " ");
  const auto [sizes, offsets] = split_at(numbers, " ");
  Shape shape;
  for (const auto size : std::views::split(sizes, ',')) {
    shape.push_back(parse_number<std::int64_t>(std::string_view(size)).value_or(1));
  }
  const auto parsed = from_raw(parse_dtype(name).value_or(DType::uint8), shape, raw);
  if (!parsed) return;
  require(raw_size(*parsed) == raw.size());
  for (const LodForm form : {LodForm::offsets, LodForm::starts, LodForm::ends, LodForm::counts}) {
    const auto lod = decode_lod(*parsed, form, Shape{6});
    require(!lod || validate_lod(*lod, Shape{6}).has_value());
  }
  const auto lod = parse_lod(offsets);
  if (!lod || shape.empty()) return;
  require(parse_lod(format_lod(*lod)).value_or(Lod()) == *lod);
  for (const bool packed : {true, false}) round_trip({*parsed, *lod}, packed);
}

}  // namespace weir::fuzz
