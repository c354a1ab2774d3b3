#include "weir/tasks/sequence/table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace weir::sequence {
namespace {

struct Counted final : Step {
  void abort(Error /*why*/) override {}
  std::size_t order = 0;
  std::size_t life = 0;  // How many starts its id has had.
};

// Steps are admitted, withdrawn, failed and left idle at random.
class Simulation {
 public:
  explicit Simulation(unsigned seed) : random_(seed) {}

  void turn() {
    now_ += std::chrono::milliseconds(draw(3));
    if (draw(2) == 0) admit();
    if (!waiting_.empty() && draw(10) == 0) {
      EXPECT_TRUE(table_.withdraw(*take(waiting_, draw(waiting_.size())), now_));
    }
    if (!running_.empty() && draw(2) == 0) finish();
    table_.drop_idle(now_);
    start_ready();
  }

  void drain() {
    while (!running_.empty() || table_.report().open > 0) {
      while (!running_.empty()) finish();
      table_.drop_idle(now_ += kIdle);
      start_ready();
    }
    EXPECT_TRUE(waiting_.empty());
    EXPECT_GT(continued_, 0);
  }

 private:
  using Steps = std::vector<std::shared_ptr<Counted>>;
  static constexpr std::size_t kSlots = 3;
  static constexpr Duration kIdle = std::chrono::milliseconds(40);

  std::size_t draw(std::size_t below) { return random_() % below; }

  static std::shared_ptr<Counted> take(Steps& steps, std::size_t at) {
    auto step = steps[at];
    std::erase(steps, step);
    return step;
  }

  void admit() {
    const auto step = std::make_shared<Counted>();
    step->place = {draw(6), draw(4) == 0, draw(6) == 0};
    if (!table_.admit(step, now_)) return;
    step->order = ++admitted_;
    step->life = lives_[step->place.id] += step->place.start ? 1 : 0;
    waiting_.push_back(step);
  }

  void finish() {
    const auto step = take(running_, draw(running_.size()));
    table_.finish(*step, (step->place.start || step->sequence->open) && draw(10) != 0, now_);
  }

  void start_ready() {
    while (const auto step = std::static_pointer_cast<Counted>(table_.next())) {
      const SequenceId& id = step->place.id;
      EXPECT_EQ(std::erase(waiting_, step), 1);
      EXPECT_GT(step->order, std::exchange(latest_[id], step->order));
      for (const auto& other : running_) EXPECT_NE(other->place.id, id);
      running_.push_back(step);
      if (step->place.start || step->sequence->open) check_slot(*step);
    }
  }

  // A slot's state is that of the start that last ran in it.
  void check_slot(const Counted& step) {
    const std::size_t slot = step.sequence->slot.value_or(kSlots);
    ASSERT_LT(slot, kSlots);
    const std::pair owner(step.place.id, step.life);
    if (step.place.start) owners_[slot] = owner;
    continued_ += step.place.start ? 0 : 1;
    EXPECT_EQ(owners_[slot], owner);
  }

  std::mt19937 random_;
  Time now_;
  Table table_{{.max_open = 5, .max_waiting = 12, .max_idle = kIdle, .slots = kSlots}};
  Steps waiting_;
  Steps running_;
  std::size_t admitted_ = 0;
  int continued_ = 0;
  std::map<SequenceId, std::size_t> lives_;
  std::map<SequenceId, std::size_t> latest_;
  std::map<std::size_t, std::pair<SequenceId, std::size_t>> owners_;
};

TEST(SequenceTable, StepsRunOnceInOrderAndOnTheirOwnState) {
  for (unsigned seed = 0; seed < 50 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed);
    for (int i = 0; i < 2000 && !HasFailure(); ++i) simulation.turn();
    simulation.drain();
  }
}

}  // namespace
}  // namespace weir::sequence
