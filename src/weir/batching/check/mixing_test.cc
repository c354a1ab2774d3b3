#include "weir/batching/check/mixing.h"

#include "weir/backend/testing.h"
#include "weir/batching/check/flow.h"
#include "weir/batching/check/size.h"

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

// The input is x, [batch, length, 4], and the output is the last node's.
std::string mixer_in(std::vector<Node> nodes, std::map<std::string, Integers> lists = {}) {
  Graph graph{.nodes = std::move(nodes)};
  for (auto& [name, list] : lists) {
    graph.values[name] = {
        .axes = std::vector<Axis>{{std::ssize(list)}}, .constant = true, .content = list};
  }
  Contract contract = unbatched({{spec("x", {"", "", "4"})}, {{graph.nodes.back().outputs[0]}}});
  contract.inputs[0].kind = contract.outputs[0].kind = Kind::dense;
  contract.inputs[0].lengths = {{1, 0}};
  const auto mixer = follow_batch(graph, contract).mixer;
  return mixer ? mixer->node.value_or(mixer->what) : "";
}

TEST(Mixing, FindsReductionsOverTheBatchOnly) {
  EXPECT_EQ(mixer_in({node("ReduceMax", {"x"}, "m")}), "ReduceMax(m)");
  EXPECT_EQ(mixer_in({node("ReduceMean", {"x"}, "m", {{"axes", {-3}}})}), "ReduceMean(m)");
  EXPECT_EQ(mixer_in({node("ReduceMean", {"x"}, "m", {{"axes", {1, -1}}})}), "");
}

TEST(Mixing, FollowsTheAxisAsItMoves) {
  const Node swap = node("Transpose", {"x"}, "t", {{"perm", {1, 0, 2}}});
  const Node back = node("Transpose", {"s"}, "y", {{"perm", {1, 0, 2}}});
  EXPECT_EQ(mixer_in({swap, node("Softmax", {"t"}, "s", {{"axis", {1}}}), back}), "Softmax(s)");
  EXPECT_EQ(mixer_in({swap, node("Softmax", {"t"}, "s", {{"axis", {0}}}), back}), "");
  EXPECT_EQ(mixer_in({swap}), "output 't' can't be cut along the batch axis");
}

TEST(Mixing, FollowsTheAxisIntoAnotherAndOutAgain) {
  const Node shape = node("Shape", {"x"}, "shape");
  const Node unfold = node("Reshape", {"rows", "shape"}, "y");
  const auto fold = [](const std::string& from) { return node("Reshape", {from, "to"}, "rows"); };
  EXPECT_EQ(mixer_in({shape, fold("x"), unfold}, {{"to", {-1, 2}}}), "");
  // Rows of 8 would hold the end of one sample and the start of the next.
  EXPECT_EQ(mixer_in({shape, fold("x"), unfold}, {{"to", {-1, 8}}}), "Reshape(rows)");
  const Node swap = node("Transpose", {"x"}, "t", {{"perm", {1, 0, 2}}});
  EXPECT_EQ(mixer_in({shape, swap, fold("t"), unfold}, {{"to", {-1, 4}}}), "Reshape(y)");
}

TEST(Mixing, RefusesWhatItDoesNotKnowOnlyWhereSamplesPass) {
  Node foreign = node("Relu", {"x"}, "y");
  foreign.domain = "com.example";
  EXPECT_EQ(mixer_in({foreign}), "Relu(y)");
  EXPECT_EQ(mixer_in({node("Mystery", {"x"}, "unused"), node("Relu", {"x"}, "y")}), "");
  EXPECT_EQ(mixer_in({node("Transpose", {"x"}, "y", {{"perm", {7}}})}), "Transpose(y)");
  EXPECT_NE(mixer_in({node("Add", {"x", "undefined"}, "y")}), "");
}

TEST(Size, KnowsWhatHoldsInEveryRun) {
  const trace::Size batch = trace::Size::count("batch");
  const trace::Size length = trace::Size::extent("length");
  EXPECT_EQ((batch * (length + 1) * 6).over((length * 2) + 2), batch * 3);
  EXPECT_FALSE((batch * 6).over(4));
  EXPECT_TRUE(batch.at_least(1));
  EXPECT_FALSE(length.at_least(1));
  EXPECT_FALSE(trace::Size::integer("k").at_least(-100));
  EXPECT_TRUE(quotient(batch, 2).moves());
  EXPECT_FALSE((batch + length - batch).moves());
}

TEST(Flow, FindsTheSmallestTableThatAnInputIndexes) {
  Graph graph{.nodes = {node("Cast", {"ids"}, "c"), node("Gather", {"big", "c"}, "a"),
                        node("Gather", {"small", "ids"}, "b")}};
  graph.values["big"].axes = spec("big", {"100", "8"}).axes;
  graph.values["small"].axes = spec("small", {"10", "8"}).axes;
  EXPECT_EQ(find_use(graph, {"ids"}).table_rows, 10);
}

TEST(Flow, FindsAVocabularyOnlyWhereEveryIdIndexesTheTable) {
  Graph graph{.nodes = {node("Cast", {"ids"}, "c"), node("Gather", {"big", "c"}, "a"),
                        node("Slice", {"ids"}, "some"), node("Gather", {"small", "some"}, "b")}};
  graph.values["big"].axes = spec("big", {"100", "8"}).axes;
  graph.values["small"].axes = spec("small", {"10", "8"}).axes;
  EXPECT_EQ(find_vocabulary(graph, "ids"), 100);
  graph.nodes[1].parent = 0;
  EXPECT_EQ(find_vocabulary(graph, "ids"), std::nullopt);
}

TEST(Flow, TellsValuesThatSetSizesFromShapesThatDo) {
  const Graph graph{.nodes = {node("Shape", {"x"}, "s"), node("Mul", {"s", "n"}, "m"),
                              node("Expand", {"one", "m"}, "y")}};
  EXPECT_TRUE(find_use(graph, {"n"}).steers);
  EXPECT_FALSE(find_use(graph, {"x"}).steers);
}

}  // namespace
}  // namespace weir::testing
