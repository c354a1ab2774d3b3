// However requests are cut, mixed, padded and filled, each must get back its own answer.

#include <algorithm>
#include <deque>

#include "weir/batching/execute/execute.h"
#include "weir/batching/execute/testing.h"
#include "weir/tensor/splice.h"

namespace weir::testing {
namespace {

Result<Tensors> echo(std::span<const Tensor> inputs, const std::stop_token& /*stop*/) {
  return Tensors(inputs.begin(), inputs.end());
}

// Runs the requests in batches of random slices, and returns each one's joined outputs.
std::vector<std::vector<Value>> serve_at_random(const Contract& contract, Function model,
                                                const std::deque<Samples>& requests, Dice& dice) {
  FakeWorker worker(std::move(model));
  std::vector<Answer> answers(requests.size());
  std::vector<std::int64_t> taken(requests.size());
  while (!std::ranges::equal(taken, requests, {}, {}, &Samples::count)) {
    std::vector<Slice> batch;
    std::vector<std::size_t> owners;
    std::int64_t room = contract.fixed_samples.value_or(dice.between(1, 6));
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const std::int64_t share = dice.between(0, std::min(room, requests[i].count - taken[i]));
      if (share == 0) continue;
      batch.push_back({&requests[i], taken[i], taken[i] + share});
      owners.push_back(i);
      taken[i] += share;
      room -= share;
    }
    if (batch.empty()) continue;
    const Execution execution = must(execute(contract, worker, batch, {}));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      answers[owners[i]].append_range(execution.answers[i]);
    }
  }
  std::vector<std::vector<Value>> replies(requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    for (std::size_t output = 0; output < contract.outputs.size(); ++output) {
      replies[i].push_back(must(join(contract, requests[i], answers[i], output)));
    }
  }
  return replies;
}

Lod random_lod(Dice& dice) {
  Lod lod = {0};
  for (auto samples = dice.between(1, 5); samples > 0; --samples) {
    lod.push_back(lod.back() + dice.between(0, 4));
  }
  return lod;
}

void expect_same(const Value& actual, const Value& expected) {
  EXPECT_EQ(actual.tensor.shape(), expected.tensor.shape());
  EXPECT_EQ(raw(actual.tensor), raw(expected.tensor));
  EXPECT_EQ(actual.lod, expected.lod);
}

TEST(RoundTrip, DenseAndRaggedRequestsToAPaddedModel) {
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const DType dtype = dice.toss() ? DType::bytes : DType::int16;
    const std::size_t batch_axis = dice.toss() ? 0 : 1;
    const TensorSpec tensor = spec("x", {"a", "b", "2"}, dtype);
    Contract contract = unbatched({{tensor}, {tensor}});
    make_dense(contract.inputs[0], batch_axis, {{1 - batch_axis, 0}});
    make_dense(contract.outputs[0], batch_axis, {{1 - batch_axis, 0}});
    contract.outputs[0].sequence = true;
    if (dice.toss()) contract.fixed_samples = 4;

    std::deque<Samples> requests;
    for (int i = 0; i < 4; ++i) {
      const Lod lod = random_lod(dice);
      const Value value =
          dice.toss() ? Value{dice.tensor(dtype, {lod.back(), 2}), lod}
                      : Value{dice.tensor(dtype, {dice.between(1, 5), dice.between(1, 5), 2})};
      requests.push_back(must(admit(contract, Mode::padded, {{"x", value}})));
    }
    const auto replies = serve_at_random(contract, echo, requests, dice);
    for (std::size_t i = 0; i < requests.size(); ++i) {
      expect_same(replies[i][0], requests[i].inputs[0]);
    }
  }
}

// From packed values: the values themselves, then only the even ones with their own offsets.
Function keep_evens(LodForm taken, LodForm given) {
  return [=](std::span<const Tensor> inputs, const std::stop_token&) {
    const Lod lod = must(decode_lod(inputs[1], taken, inputs[0].shape()));
    Doubles evens;
    Lod kept = {0};
    for (std::size_t i = 0; i + 1 < lod.size(); ++i) {
      for (const double value : to_doubles(narrow(inputs[0], 0, lod[i], lod[i + 1]))) {
        if (static_cast<int>(value) % 2 == 0) evens.push_back(value);
      }
      kept.push_back(std::ssize(evens));
    }
    return Tensors{inputs[0], encode_lod(kept, given, DType::int64),
                   floats({std::ssize(evens)}, evens)};
  };
}

TEST(RoundTrip, PackedModelsInEverySpellingOfOffsets) {
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    Contract contract = packed_contract(
        {spec("same", {"total"}), spec("cuts", {"n"}, DType::int64), spec("evens", {"m"})});
    contract.inputs[1].form = static_cast<LodForm>(dice.between(0, 3));
    contract.outputs[1].form = static_cast<LodForm>(dice.between(0, 3));
    contract.outputs[0].kind = contract.outputs[2].kind = Kind::ragged;
    contract.outputs[0].offsets = contract.outputs[2].offsets = 1;
    contract.outputs[0].cut_by_input = true;
    contract.outputs[1].kind = Kind::offsets;
    const Function model = keep_evens(contract.inputs[1].form, contract.outputs[1].form);

    std::deque<Samples> requests;
    for (int i = 0; i < 4; ++i) {
      const Lod lod = random_lod(dice);
      requests.push_back(must(admit(contract, Mode::same_shape,
                                    {{"values", {dice.tensor(DType::fp32, {lod.back()}), lod}}})));
    }
    const auto replies = serve_at_random(contract, model, requests, dice);
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const std::vector<Value>& sent = requests[i].inputs;
      const Tensors alone = must(model(Tensors{sent[0].tensor, sent[1].tensor}, {}));
      expect_same(replies[i][0], sent[0]);
      expect_same(replies[i][1], {alone[1]});
      expect_same(
          replies[i][2],
          {alone[2], must(decode_lod(alone[1], contract.outputs[1].form, alone[2].shape()))});
    }
  }
}

TEST(Scatter, RefusesOutputsThatDoNotDivideAmongTheBatch) {
  const Contract contract = rows_contract();
  const Samples request = must(admit(contract, Mode::padded, {{"x", {floats({1, 1}, {1})}}}));
  FakeWorker worker([](auto, const auto&) { return Tensors{floats({3}, {1, 2, 3})}; });
  EXPECT_EQ(error_of(execute(contract, worker, std::vector{all_of(request), all_of(request)}, {})),
            "output 'y': shape [3] does not divide among 2 samples");
}

}  // namespace
}  // namespace weir::testing
