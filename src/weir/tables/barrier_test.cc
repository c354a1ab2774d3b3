#include "weir/tables/barrier.h"

#include <future>

#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

using tables::Outcome;
using ::testing::HasSubstr;

class SyncMode : public ::testing::Test {
 protected:
  std::future<Result<Outcome>> arrive(std::size_t rank, std::size_t trainers, float value,
                                      Duration timeout = std::chrono::minutes(5)) {
    std::promise<Result<Outcome>> promise;
    auto future = promise.get_future();
    tables_.push_in_step(
        table_, {{7}, {value}, tables::PushId{std::to_string(rank), 1}, rank, trainers, timeout},
        [promise = std::move(promise)](Result<Outcome> result) mutable {
          promise.set_value(std::move(result));
        });
    return future;
  }

  tables::Tables tables_;
  std::shared_ptr<tables::Table> table_ = make_table(tables_, R"({"dim": 1})");
};

TEST_F(SyncMode, AppliesTheMeanOnceDespiteRetries) {
  auto first = arrive(0, 2, 2);
  auto retried = arrive(0, 2, 2);
  EXPECT_EQ(values_of(*table_, {7}), Floats{0});
  EXPECT_THAT(error_of(arrive(1, 3, 0).get()), HasSubstr("has 2 trainers"));
  EXPECT_EQ(must(arrive(1, 2, 6).get()), Outcome::applied);
  must(first.get());
  must(retried.get());
  EXPECT_EQ(must(arrive(0, 2, 2).get()), Outcome::duplicate);
  EXPECT_EQ(values_of(*table_, {7}), Floats{4});
}

TEST_F(SyncMode, TimesOutNamingWhoIsMissing) {
  auto patient = arrive(0, 4, 1);
  const auto hasty = arrive(2, 4, 1, std::chrono::milliseconds(1)).get();
  EXPECT_EQ(hasty.error().code, Code::timed_out);
  EXPECT_THAT(error_of(patient.get()), HasSubstr("missing: rank 1, rank 3"));
  must(arrive(0, 1, 5).get());
  EXPECT_EQ(values_of(*table_, {7}), Floats{5});
}

TEST_F(SyncMode, ClosingFailsThoseWhoWait) {
  auto waiting = arrive(0, 2, 1);
  tables_.close();
  EXPECT_EQ(waiting.get().error().code, Code::unavailable);
}

}  // namespace
}  // namespace weir::testing
