#include "weir/tables/table.h"

#include <atomic>
#include <cmath>
#include <numeric>
#include <thread>

#include "weir/tables/memory_store.h"
#include "weir/tables/receipts.h"
#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

using tables::Outcome;
using tables::PushId;
using ::testing::HasSubstr;

TEST(Spec, ParsesWhatItPrints) {
  for (const char* json :
       {R"({"dim": 3})", R"({"kind": "dense", "dim": 9, "rule": "Adam", "beta1": 0.1, "min": -1})",
        R"({"dim": 2, "rule": "adagrad", "accumulator": "row", "seed": 18446744073709551615})",
        R"({"dim": 2, "rule": "ctr", "g0": 0.3, "init_range": 1e-4, "max": 10})"}) {
    const tables::Spec spec = must(tables::parse_spec(json));
    EXPECT_EQ(must(tables::parse_spec(to_json(spec))), spec);
  }
}

TEST(Spec, NamesWhatIsWrong) {
  const auto why = [](const char* json) { return error_of(tables::parse_spec(json)); };
  EXPECT_THAT(why("{}"), HasSubstr("'dim' must be a whole number from 1 to 65536, got nothing"));
  EXPECT_THAT(why(R"({"dim": -1})"), HasSubstr("got '-1'"));
  EXPECT_THAT(why(R"({"dim": "2"})"), HasSubstr("got the string '2'"));
  EXPECT_THAT(why(R"({"dim": 1, "rule": 3})"), HasSubstr("one of sum, sgd"));
  EXPECT_THAT(why(R"({"dim": 1, "beta1": 0.5})"), HasSubstr("sum has no setting 'beta1'"));
  EXPECT_THAT(why(R"({"dim": 1, "min": 2, "max": 1})"), HasSubstr("'max' must be a number from 2"));
  EXPECT_THAT(why(R"({"dim": 1, "init_range": NaN})"), HasSubstr("'NaN'"));
  EXPECT_THAT(why(R"({"dim": 1, "kind": "dense", "rule": "ctr"})"), HasSubstr("needs a sparse"));
}

TEST(Table, MergesRepeatedKeysAndTreatsNoKeyAsSpecial) {
  tables::Tables tables;
  const auto table = make_table(tables, R"({"dim": 1, "max": 5})");
  // Were they applied in turn, the 9 would be clamped.
  must(table->push(Keys{0, UINT64_MAX, 0}, Floats{9, 2, -6}));
  const auto pulled = must(table->pull(Keys{UINT64_MAX, 1, 0}));
  EXPECT_EQ(pulled.values, (Floats{2, 0, 3}));
  EXPECT_THAT(pulled.found, ::testing::ElementsAre(1, 0, 1));
  EXPECT_EQ(table->counters().misses, 1);
}

TEST(Table, RefusesAPushWhole) {
  tables::Tables tables;
  const auto table = make_table(tables, R"({"dim": 1})");
  must(table->push(Keys{1, 9}, Floats{1, 3e38F}));
  const auto before = stored_rows(*table);
  const PushId id{"a", 1};
  EXPECT_THAT(error_of(table->push(Keys{1, 2}, Floats{1}, id)), HasSubstr("need 2 values, got 1"));
  EXPECT_THAT(error_of(table->push(Keys{1, 2}, Floats{1, NAN}, id)), HasSubstr("key 2 is nan"));
  EXPECT_THAT(error_of(table->push(Keys{1, 2, 9}, Floats{1, 1, 3e38F}, id)),
              HasSubstr("table 't': the push would overflow the row of key 9"));
  EXPECT_EQ(stored_rows(*table), before);
  EXPECT_EQ(must(table->push(Keys{1}, Floats{1}, id)), Outcome::applied);
}

TEST(Table, AppliesARetryOnceInAnyOrder) {
  tables::Tables tables;
  const auto table = make_table(tables, R"({"dim": 1})");
  const auto push = [&](const std::string& client, std::uint64_t sequence) {
    return table->push(Keys{7}, Floats{1}, PushId{client, sequence});
  };
  for (const int sequence : {0, 2, 1}) EXPECT_EQ(must(push("a", sequence)), Outcome::applied);
  for (const int sequence : {0, 1, 2}) EXPECT_EQ(must(push("a", sequence)), Outcome::duplicate);
  must(push("b", 1));
  must(push("a", 100));
  EXPECT_THAT(error_of(push("a", 3)), HasSubstr("too old"));
  EXPECT_EQ(values_of(*table, {7}), Floats{5});
}

TEST(Receipts, ForgetTheLongestIdle) {
  tables::Receipts receipts;
  for (std::size_t i = 0; i <= tables::Receipts::kMaxClients; ++i) {
    const std::array ids = {PushId{std::to_string(i), 1}, PushId{"busy", i}};
    receipts.apply(receipts.plan(ids));
  }
  EXPECT_FALSE(must(receipts.has({"0", 1})));
  EXPECT_TRUE(must(receipts.has({"2000", 1})));
  EXPECT_TRUE(must(receipts.has({"busy", tables::Receipts::kMaxClients - 50})));
}

TEST(Table, StartsARowFromItsSeedAndKeyAlone) {
  tables::Tables tables;
  const char* const spec = R"({"dim": 8, "init_range": 0.5, "seed": 3})";
  const auto pulled = make_table(tables, spec, "a");
  const auto pushed = make_table(tables, spec, "b");
  const auto made = must(pulled->pull(Keys{5, 6, 5}, tables::Missing::create));
  must(pushed->push(Keys{6, 5}, Floats(16)));
  EXPECT_EQ(made.values, values_of(*pushed, {5, 6, 5}));
  EXPECT_NE(values_of(*pulled, {5}), values_of(*pulled, {6}));
  EXPECT_THAT(made.values, ::testing::Each(::testing::FloatNear(0, 0.5F)));
}

TEST(Table, DenseTakesNoKeys) {
  tables::Tables tables;
  const auto table = make_table(tables, R"({"kind": "dense", "dim": 2, "init_range": 1})");
  const Floats start = values_of(*table, {});
  must(table->push({}, Floats{1, 2}));
  EXPECT_EQ(values_of(*table, {}), (Floats{start[0] + 1, start[1] + 2}));
  EXPECT_THAT(error_of(table->pull(Keys{0})), HasSubstr("takes no keys"));
}

TEST(Table, CtrAdmitsInProportionToScore) {
  tables::Tables tables;
  const auto table = make_table(tables, R"({"dim": 1, "rule": "ctr"})");
  Keys keys(2000);
  std::ranges::iota(keys, 0);
  Floats values;
  for (std::size_t i = 0; i < keys.size(); ++i) values.insert(values.end(), {3, 0, 1});
  must(table->push(keys, values, PushId{"a", 1}));
  EXPECT_NEAR(must(table->count()), 600, 80);
}

TEST(Table, KeepsWithinTheMemoryLimit) {
  tables::Tables tables(tables::make_memory_store(std::make_unique<tables::Journal>(), 1000), {});
  const auto a = make_table(tables, R"({"dim": 100})", "a");
  const auto b = make_table(tables, R"({"dim": 100})", "b");
  must(a->push(Keys{1, 2}, Floats(200, 1)));
  EXPECT_THAT(error_of(a->push(Keys{1, 3}, Floats(200, 1))), HasSubstr("the limit is 1000"));
  EXPECT_EQ(b->push(Keys{1}, Floats(100)).error().code, Code::exhausted);
  must(a->push(Keys{1}, Floats(100, 1)));
  EXPECT_EQ(values_of(*a, {1}), Floats(100, 2));
  must(tables.drop("a"));
  must(b->push(Keys{1, 2}, Floats(200)));
  EXPECT_EQ(a->pull(Keys{1}).error().code, Code::not_found);
}

TEST(Table, PullsSeeWholePushesWhileItGrows) {
  constexpr std::size_t kDim = 40;
  tables::Tables tables;
  const auto table = make_table(tables, R"({"dim": 40})");
  std::atomic<int> writing = 2;
  {
    std::vector<std::jthread> threads;
    for (tables::Key writer = 1; writer <= 2; ++writer) {
      threads.emplace_back([&, writer] {
        for (tables::Key i = 0; i < 500; ++i) {
          must(table->push(Keys{0, 1, (writer * 1000) + i}, Floats(3 * kDim, 1)));
          if (i % 3 == 0) must(table->erase(Keys{(writer * 1000) + (i / 2)}));
        }
        --writing;
      });
    }
    for (int reader = 0; reader < 4; ++reader) {
      threads.emplace_back([&] {
        while (writing > 0) {
          const Floats seen = values_of(*table, {0, 1});
          ASSERT_EQ(seen, Floats(2 * kDim, seen[0]));
        }
      });
    }
  }
  EXPECT_EQ(values_of(*table, {0}), Floats(kDim, 1000));
}

}  // namespace
}  // namespace weir::testing
