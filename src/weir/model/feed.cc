#include "weir/model/feed.h"

#include <algorithm>
#include <utility>

#include "weir/base/text.h"

namespace weir {
namespace {

Result<Feed> plan_feed(const Contract& contract, const std::string& name, FeedSettings settings) {
  WEIR_LET(const std::size_t input, find_input(contract, name));
  const TensorSpec& spec = contract.inputs[input].spec;
  if (spec.dtype != DType::fp32) {
    return invalid("tables hold FP32, but the model takes {}", to_string(spec.dtype));
  }
  if (spec.axes.size() < 2 || spec.axes.back().size < 1) {
    return invalid(
        "it needs at least two axes, the last as wide as a row, but its shape is {}; weir.yaml's "
        "`shape` can fix the width",
        to_string(spec.shape()));
  }
  if (const auto shadowed = find_input(contract, settings.keys); shadowed && *shadowed != input) {
    const DType dtype = contract.inputs[*shadowed].spec.dtype;
    if (dtype != DType::int64 && dtype != DType::uint64) {
      return invalid("its keys, {}, are an input of the model of type {}, not INT64 or UINT64",
                     quote(settings.keys), to_string(dtype));
    }
  }
  return Feed{std::move(settings), input, spec.axes.back().size, spec.axes.size()};
}

InputLayout keys_layout(InputLayout fed, const Feed& feed) {
  fed.spec.name = feed.keys;
  fed.spec.dtype = DType::int64;
  fed.spec.axes.pop_back();
  if (feed.pool != Pool::none) fed.spec.axes.emplace_back();
  fed.meaning = Meaning::indices;
  return fed;
}

}  // namespace

Result<std::vector<Feed>> plan_feeds(const Contract& contract,
                                     const std::map<std::string, FeedSettings>& settings) {
  std::vector<Feed> feeds;
  for (const auto& [name, wanted] : settings) {
    WEIR_LET_IN(
        std::format("input {} can't be fed from table {}", quote(name), quote(wanted.table)),
        auto feed, plan_feed(contract, name, wanted));
    feeds.push_back(std::move(feed));
  }
  return feeds;
}

std::vector<InputLayout> client_inputs(const Contract& contract, std::span<const Feed> feeds) {
  std::vector<InputLayout> inputs;
  const auto find = [&](const std::string& name) {
    return std::ranges::find(inputs, name, [](const Layout& input) { return input.spec.name; });
  };
  for (std::size_t i = 0; i < contract.inputs.size(); ++i) {
    const auto feed = std::ranges::find(feeds, i, &Feed::input);
    const InputLayout& own = contract.inputs[i];
    if (feed != feeds.end()) {
      if (find(feed->keys) == inputs.end()) inputs.push_back(keys_layout(own, *feed));
    } else if (const auto listed = find(own.spec.name); listed != inputs.end()) {
      *listed = own;  // Keys that the model takes too.
    } else {
      inputs.push_back(own);
    }
  }
  for (InputLayout& input : inputs) {
    if (input.kind != Kind::ragged) continue;
    const auto offsets = find(contract.inputs[input.offsets].spec.name);
    input.offsets = static_cast<std::size_t>(offsets - inputs.begin());
  }
  return inputs;
}

}  // namespace weir
