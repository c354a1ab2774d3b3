#include "weir/repository/leases.h"

#include <atomic>
#include <future>

#include "weir/backend/testing.h"
#include "weir/base/testing.h"
#include "weir/model/model.h"

namespace weir::testing {
namespace {

TEST(Leases, LetARequestFinishOnAModelThatNothingElseHolds) {
  BackgroundLane lane(0.01);
  std::weak_ptr<Servable> owned;
  std::atomic<bool> holding = false;
  std::promise<Result<Reply>> reply;
  {
    Leases leases;
    auto engine = [&](const Parallelism&) -> Result<std::unique_ptr<Engine>> {
      return std::make_unique<FakeEngine>(rows_signature(), [&](auto inputs, const auto& stop) {
        holding.wait(true);
        return row_sums()(inputs, stop);
      });
    };
    ServableHandle served = leases.lend(must(Model::load({"sum"}, engine, {}, lane)));
    owned = served;
    holding = true;
    must(served->submit({.inputs = {{"x", {floats({1, 2}, {3, 4})}}}},
                        [&](Result<Reply> outcome) { reply.set_value(std::move(outcome)); }));
    served.reset();
    EXPECT_FALSE(owned.expired());
    holding = false;
    holding.notify_all();
  }
  EXPECT_TRUE(owned.expired());
  EXPECT_EQ(to_doubles(must(reply.get_future().get()).outputs.at(0).value.tensor), Doubles{7});
}

}  // namespace
}  // namespace weir::testing
