#include "weir/batching/check/walk.h"

#include <algorithm>
#include <stdexcept>

#include "weir/batching/check/flow.h"
#include "weir/batching/check/idioms.h"
#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

constexpr int kMaxWays = 256;
constexpr int kMaxTurns = 3;

// Which branch each condition that only a run could settle takes, in the order that they are met.
using Choices = std::vector<std::pair<std::uint64_t, bool>>;

// Only its shape, which is all that a loop is sure to keep of it.
Traced outline(const Traced& value) {
  return {.dims = value.dims.transform(bare), .fault = value.fault};
}

class Walker {
 public:
  Walker(Pass& pass, Choices& choices) : pass_(&pass), choices_(&choices) {
    const std::vector<Node>& nodes = pass.graph->nodes;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].body || !nodes[i].parent) members_[nodes[i].body].push_back(i);
      if (const auto parent = nodes[i].parent) holders_[*parent];
    }
    for (std::size_t i = 0; i < pass.graph->bodies.size(); ++i) {
      holders_[pass.graph->bodies[i].holder][pass.graph->bodies[i].name] = i;
    }
  }

  void run(std::optional<std::size_t> body) {
    for (const std::size_t position : members_[body]) {
      const Node& node = pass_->graph->nodes[position];
      if (holders_.contains(position)) {
        run_holder(node, holders_[position]);
      } else if (draws_random_numbers(*pass_->graph, node)) {
        spoil(node, {&node, "draws random numbers along"});
      } else if (node.outputs.size() != 1 || !pass_->graph->facts(node.outputs[0]).constant) {
        Step(*pass_, node).apply(rule_for(node));
        follow_idioms(*pass_, node);
      }
    }
  }

 private:
  using Bodies = std::map<std::string, std::size_t>;
  using Values = std::vector<Traced>;

  void spoil(const Node& node, const Fault& fault) {
    for (const std::string& output : node.outputs) pass_->values[output] = {.fault = fault};
  }

  void run_holder(const Node& node, const Bodies& bodies) try {
    require(node.domain.empty() && among(node.op_type, "If Loop Scan"));
    const Values results =
        node.op_type == "If" ? branch(node, bodies) : repeat(node, bodies.at("body"));
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      pass_->values[node.outputs[i]] = results.at(i);
    }
  } catch (const Refusal& refusal) {
    spoil(node, {&node, std::string(refusal.action)});
  } catch (const Fault& fault) {
    spoil(node, fault);
  } catch (const std::out_of_range&) {
    spoil(node, {&node, std::string(kNotKnown)});
  }

  Values call(std::size_t body, const Values& arguments) {
    const Body& called = pass_->graph->bodies[body];
    require(arguments.size() == called.inputs.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      pass_->values[called.inputs[i]] = arguments[i];
    }
    run(body);
    Values results;
    for (const std::string& output : called.outputs) results.push_back(pass_->value(output));
    return results;
  }

  Values branch(const Node& node, const Bodies& bodies) {
    const Traced& condition = pass_->value(node.inputs.at(0));
    require(condition.steady(), "takes one branch for all of");
    const Size truth = condition.content ? condition.content->at(0) : Size::integer(node.inputs[0]);
    bool taken = truth != 0;
    if (!truth.number()) {
      const auto made = std::ranges::find(*choices_, truth.hash(), &Choices::value_type::first);
      taken = made != choices_->end() ? made->second
                                      : choices_->emplace_back(truth.hash(), true).second;
    }
    return call(bodies.at(taken ? "then_branch" : "else_branch"), {});
  }

  // What a Scan's body gets of each tensor that it runs along.
  Values slices(const Node& node, std::size_t first) {
    Values parts;
    const auto axes = node.attributes.find("scan_input_axes");
    for (std::size_t i = first; i < node.inputs.size(); ++i) {
      const Traced& whole = pass_->value(node.inputs[i]);
      if (whole.fault) throw Fault(*whole.fault);
      Dims dims = bare(whole.shape());
      const std::size_t axis =
          axis_in(dims.size(), axes == node.attributes.end() ? 0 : axes->second.at(i - first));
      require(!dims[axis].lane, "loops over");
      dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(axis));
      parts.push_back({std::move(dims)});
    }
    return parts;
  }

  // Loosens `state` to cover `next` as well, and says whether it already did.
  static bool covers(Traced& state, const Traced& next, const std::string& name) {
    if (next.fault) throw Fault(*next.fault);
    if (state.steady() && next.steady() &&
        (!state.dims || !next.dims || state.rank() != next.rank())) {
      return !std::exchange(state.dims, std::nullopt);
    }
    Dims dims = state.shape();
    require(dims.size() == next.rank(), "carries values across");
    bool same = true;
    for (std::size_t i = 0; i < dims.size(); ++i) {
      const Dim& other = next.shape()[i];
      require(dims[i].lane == other.lane && (!other.lane || dims[i].size == other.size),
              "carries values across");
      const Size loose = Size::extent(name + std::to_string(i));
      if (dims[i].size == other.size || dims[i].size == loose) continue;
      dims[i].size = loose;
      same = false;
    }
    state.dims = std::move(dims);
    return same;
  }

  // A loop keeps samples apart if one turn does, and leaves its state laid out as it found it.
  Values repeat(const Node& node, std::size_t body) {
    const bool scans = node.op_type == "Scan";
    require(!scans || node.opset >= 9);
    const std::size_t first = scans ? 0 : 2;
    const std::size_t end =
        node.inputs.size() - static_cast<std::size_t>(node.attribute("num_scan_inputs", 0));
    require(first <= end && end <= node.inputs.size());
    Values arguments(first, Traced{Dims()});
    for (std::size_t i = 0; i < end; ++i) {
      if (i < first && node.inputs[i].empty()) continue;
      const Traced& given = pass_->value(node.inputs[i]);
      require(i >= first || given.steady(), "loops over");
      if (given.fault) throw Fault(*given.fault);
      if (i >= first) arguments.push_back(outline(given));
    }
    arguments.append_range(slices(node, end));
    for (int turn = 0; turn < kMaxTurns; ++turn) {
      Values results = call(body, arguments);
      if (!scans) {
        require(results.at(0).steady(), "stops at one time for all of");
        results.erase(results.begin());
      }
      bool settled = true;
      for (std::size_t i = first; i < end; ++i) {
        settled =
            covers(arguments[i], results.at(i - first), node.outputs.at(i - first)) && settled;
        results[i - first] = arguments[i];
      }
      if (settled) return stacked(node, std::move(results), end - first);
    }
    throw Refusal{kNotKnown};
  }

  // The results from `first` on are gathered over all the turns.
  static Values stacked(const Node& node, Values results, std::size_t first) {
    const auto axes = node.attributes.find("scan_output_axes");
    for (std::size_t i = first; i < results.size(); ++i) {
      results[i] = outline(results[i]);
      std::optional<Dims>& dims = results[i].dims;
      if (!dims) continue;
      const std::size_t axis =
          axis_in(dims->size() + 1, axes == node.attributes.end() ? 0 : axes->second.at(i - first));
      dims->insert(dims->begin() + static_cast<std::ptrdiff_t>(axis),
                   Dim{Size::extent(node.label())});
    }
    return results;
  }

  Pass* pass_;
  Choices* choices_;
  std::map<std::optional<std::size_t>, std::vector<std::size_t>> members_;  // By body.
  std::map<std::size_t, Bodies> holders_;
};

}  // namespace

std::optional<Fault> walk(const Pass& start,
                          const std::function<std::optional<Fault>(Pass&)>& judge) {
  Choices choices;
  bool finished = false;
  for (int way = 0; way < kMaxWays; ++way) {
    Pass pass = start;
    try {
      Walker(pass, choices).run(std::nullopt);
      if (auto fault = judge(pass)) return fault;
      finished = true;
    } catch (const DeadEnd&) {  // NOLINT(bugprone-empty-catch): no request is answered this way.
    }
    while (!choices.empty() && !choices.back().second) choices.pop_back();
    if (choices.empty() && finished) return std::nullopt;
    if (choices.empty()) return Fault{nullptr, "no way through the graph was found for"};
    choices.back().second = false;
  }
  return Fault{nullptr, "the graph has too many branches to follow"};
}

}  // namespace weir::trace
