#include "weir/probe/compare/align.h"

#include "weir/base/testing.h"
#include "weir/base/text.h"
#include "weir/probe/compare/scope.h"

namespace weir::compare {
namespace {

// From names and types.
Execution run_of(std::initializer_list<std::pair<std::string, std::string>> operators) {
  Execution execution;
  for (const auto& [name, type] : operators) {
    execution.nodes.push_back({std::to_string(execution.nodes.size()), name, type});
  }
  return execution;
}

// From types, the one input of each, and its output. All tensors have the same statistics.
Execution graph_of(std::initializer_list<std::array<std::string, 3>> operators) {
  Execution execution;
  for (const auto& [type, from, to] : operators) {
    const std::vector<Slot> slots = {{.index = "0", .name = from},
                                     {.output = true, .index = "0", .name = to}};
    execution.nodes.push_back({std::to_string(execution.nodes.size()), to, type, false, slots});
  }
  return execution;
}

std::string pairs(const Execution& a, const Execution& b) {
  return comma_list(align(Flow(a), Flow(b)),
                    [](const Match& match) { return match.a->id + match.b->id; });
}

TEST(Align, NamesComeFirstAndRepeatsPairInTurn) {
  EXPECT_EQ(pairs(run_of({{"x", "Add"}, {"y", "Add"}, {"x", "Add"}}),
                  run_of({{"y", "Add"}, {"x", "Add"}, {"x", "Add"}})),
            "01, 10, 22");
}

TEST(Align, AnExtraOperatorDoesNotShiftTheRest) {
  EXPECT_EQ(pairs(run_of({{"", "Add"}, {"", "Mul"}, {"", "Neg"}, {"", "Add"}}),
                  run_of({{"", "Mul"}, {"", "Neg"}, {"", "Add"}})),
            "10, 21, 32");
}

TEST(Align, APlaceAloneMakesNoPair) {
  EXPECT_EQ(pairs(run_of({{"a", "Add"}, {"b", "Relu"}}), run_of({{"a", "Add"}, {"c", "Tanh"}})),
            "00");
  EXPECT_EQ(pairs(graph_of({{"Sin", "x", "a"}, {"Neg", "a", "b"}}),
                  graph_of({{"Sin", "x", "a"}, {"Neg", "x", "c"}})),
            "00");
}

TEST(Align, ValuesPairByNameAndThenByWhatTheyAreMadeFrom) {
  EXPECT_EQ(pairs(graph_of({{"Sin", "x", "a"}, {"Cos", "a", "b"}, {"Neg", "b", "c"}}),
                  graph_of({{"Fused", "x", "b"}, {"Neg", "x", "other"}, {"Neg", "b", "renamed"}})),
            "10, 22");
}

// It reads the tensor `from`, and makes one of `size` elements that is named after its id.
Node step(const std::string& id, const char* name, const char* from, std::int64_t size) {
  return {.id = id,
          .name = name,
          .slots = {{.name = from}, {.output = true, .name = id, .shape = {size}}}};
}

TEST(Align, AModulePairsWithItsLastNodeWhateverItsSizeAndAWrapperWithNone) {
  const Execution modules{.nodes = {step("0_0_0", "net.fc", "", 4),
                                    step("0_0_1", "net.pool", "", 2), step("0", "Wrapper", "", 1)}};
  const Execution graph{.nodes = {step("0", "/fc/MatMul", "x", 4), step("1", "/fc/Add", "0", 4),
                                  step("2", "/pool/MaxPool", "1", 3)}};
  const auto names = [](const Match& match) { return match.a->name + " " + match.b->name; };
  EXPECT_EQ(comma_list(align_modules(modules, graph), names),
            "net.fc /fc/Add, net.pool /pool/MaxPool");
}

TEST(Scope, FollowsTheExportersSpelling) {
  EXPECT_EQ(scope_from_name("/encoder/layer.3/query/MatMul"), "encoder.layer.3.query.");
  EXPECT_EQ(scope_from_name("/layer1/layer1.0/conv/conv/Conv"), "layer1.0.conv.conv.");
  EXPECT_EQ(scope_from_name("/Add"), "");
  EXPECT_EQ(without_call_number("block.relu_12."), "block.relu.");
  EXPECT_EQ(without_call_number("layer.3."), "layer.3.");
}

TEST(Scope, WrappersOnBothSidesAreFound) {
  EXPECT_EQ(
      find_prefixes({"", "model.a.fc.", "model.b.fc."}, {"bert.a.fc.", "bert.b.fc.", "head."}),
      (Prefixes{"model.", "bert."}));
  EXPECT_EQ(find_prefixes({"a.fc.", "a.act."}, {"a.fc.", "a.act."}), Prefixes());
}

}  // namespace
}  // namespace weir::compare
