#include "weir/check/mixing.h"

#include "weir/backend/testing.h"
#include "weir/check/flow.h"

namespace weir::testing {
namespace {

Node node(const std::string& op_type, std::vector<std::string> inputs, const std::string& output,
          decltype(Node::attributes) attributes = {}) {
  return {.op_type = op_type,
          .inputs = std::move(inputs),
          .outputs = {output},
          .attributes = std::move(attributes),
          .opset = 17};
}

// The input is x, of rank 3 with the batch first. No other shapes are known.
std::string mixer_in(std::vector<Node> nodes) {
  Graph graph{.nodes = std::move(nodes)};
  graph.values["x"].axes = spec("x", {"", "", "4"}).axes;
  return comma_list(find_mixers(graph, {{"x", 0}}), [](const Mixer& mixer) { return mixer.node; });
}

TEST(Mixing, FindsReductionsOverTheBatchOnly) {
  EXPECT_EQ(mixer_in({node("ReduceMax", {"x"}, "m")}), "ReduceMax(m)");
  EXPECT_EQ(mixer_in({node("ReduceMean", {"x"}, "m", {{"axes", {-3}}})}), "ReduceMean(m)");
  EXPECT_EQ(mixer_in({node("ReduceMean", {"x"}, "m", {{"axes", {1, -1}}})}), "");
  EXPECT_EQ(mixer_in({node("ReduceSum", {"x", "axes_from_a_request"}, "m")}), "ReduceSum(m)");
}

TEST(Mixing, FollowsTheAxisAsItMoves) {
  const Node swap = node("Transpose", {"x"}, "t", {{"perm", {1, 0, 2}}});
  EXPECT_EQ(mixer_in({swap, node("Softmax", {"t"}, "s", {{"axis", {1}}})}), "Softmax(s)");
  EXPECT_EQ(mixer_in({swap, node("Softmax", {"t"}, "s", {{"axis", {0}}})}), "");
  EXPECT_EQ(mixer_in({node("Unsqueeze", {"x"}, "u", {{"axes", {0}}}), node("Relu", {"u"}, "r"),
                      node("ArgMax", {"r"}, "a", {{"axis", {1}}})}),
            "ArgMax(a)");
  EXPECT_EQ(mixer_in({node("Reshape", {"x", "flat"}, "f"),
                      node("TopK", {"f", "k"}, "t", {{"axis", {0}}})}),
            "TopK(t)");
}

TEST(Mixing, IgnoresWhatHoldsNothingOfTheSamples) {
  EXPECT_EQ(mixer_in({node("DynamicQuantizeLinear", {"x"}, "q")}), "DynamicQuantizeLinear(q)");
  EXPECT_EQ(mixer_in({node("DynamicQuantizeLinear", {"weights"}, "q")}), "");
  EXPECT_EQ(mixer_in({node("Shape", {"x"}, "s"), node("ReduceProd", {"s"}, "p")}), "");
}

TEST(Mixing, LooksInsideBranches) {
  Node inner = node("ReduceMin", {"x"}, "m");
  inner.parent = 0;
  EXPECT_EQ(mixer_in({node("If", {"flag"}, "y"), inner}), "ReduceMin(m)");
}

TEST(Flow, FindsTheSmallestTableThatAnInputIndexes) {
  Graph graph{.nodes = {node("Cast", {"ids"}, "c"), node("Gather", {"big", "c"}, "a"),
                        node("Gather", {"small", "ids"}, "b")}};
  graph.values["big"].axes = spec("big", {"100", "8"}).axes;
  graph.values["small"].axes = spec("small", {"10", "8"}).axes;
  EXPECT_EQ(find_use(graph, "ids").table_rows, 10);
}

TEST(Flow, TellsValuesThatSetSizesFromShapesThatDo) {
  const Graph graph{.nodes = {node("Shape", {"x"}, "s"), node("Mul", {"s", "n"}, "m"),
                              node("Expand", {"one", "m"}, "y")}};
  EXPECT_TRUE(find_use(graph, "n").steers);
  EXPECT_FALSE(find_use(graph, "x").steers);
}

}  // namespace
}  // namespace weir::testing
