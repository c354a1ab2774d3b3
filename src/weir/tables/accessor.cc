#include "weir/tables/accessor.h"

#include <algorithm>
#include <cmath>

#include "weir/tables/kernels.h"
#include "weir/tables/weights.h"

namespace weir::tables {
namespace {

using Floats = std::span<float>;
using Gradient = std::span<const float>;

// A rule whose row is the weights followed by some state, which starts at zero.
using Step = void (*)(const Spec& spec, Floats weights, Floats state, Gradient gradient);

void step_sum(const Spec&, Floats weights, Floats, Gradient gradient) {
  add_scaled(weights, 1, gradient);
}

void step_sgd(const Spec& spec, Floats weights, Floats, Gradient gradient) {
  add_scaled(weights, static_cast<float>(-spec.learning_rate), gradient);
}

void step_adagrad(const Spec& spec, Floats weights, Floats state, Gradient gradient) {
  adagrad_step(weights, state, gradient, static_cast<float>(spec.learning_rate),
               static_cast<float>(spec.epsilon));
}

void step_adagrad_by_row(const Spec& spec, Floats weights, Floats state, Gradient gradient) {
  state[0] += mean_square(gradient);
  const double rate = spec.learning_rate / (std::sqrt(double{state[0]}) + spec.epsilon);
  add_scaled(weights, static_cast<float>(-rate), gradient);
}

// The state is the row's count of steps, and its moments.
void step_adam(const Spec& spec, Floats weights, Floats state, Gradient gradient) {
  const double steps = ++state[0];
  adam_step(weights, state.subspan(1), gradient,
            {.gain1 = static_cast<float>(1 - spec.beta1),
             .gain2 = static_cast<float>(1 - spec.beta2),
             .rate = static_cast<float>(spec.learning_rate / (1 - std::pow(spec.beta1, steps))),
             .unbias2 = static_cast<float>(1 / (1 - std::pow(spec.beta2, steps))),
             .epsilon = static_cast<float>(spec.epsilon)});
}

class Optimizer final : public Accessor {
 public:
  Optimizer(const Spec& spec, std::size_t state, Step step)
      : Accessor({spec.dim, spec.dim, spec.dim + state, spec.dim + state}),
        spec_(spec),
        step_(step) {}

  [[nodiscard]] bool admits(Gradient, double) const override { return true; }

  void create(Key key, Row& row) const override {
    row.assign(layout().stored, 0);
    initialize(spec_, key, 0, Floats(row).first(spec_.dim));
  }

  void select(std::span<const float> row, Floats pulled) const override {
    std::ranges::copy(row.first(spec_.dim), pulled.begin());
  }

  void merge(Floats into, Gradient pushed) const override { add_scaled(into, 1, pushed); }
  Status check(Gradient) const override { return {}; }

  void update(Key, Row& row, Gradient pushed) const override {
    const Floats weights = Floats(row).first(spec_.dim);
    step_(spec_, weights, Floats(row).subspan(spec_.dim), pushed);
    keep_in_bounds(spec_, weights);
  }

  void assign(Row& row, std::span<const float> pulled) const override {
    std::ranges::copy(pulled, row.begin());
  }

  [[nodiscard]] bool shrink(Floats) const override { return true; }
  [[nodiscard]] bool save(Floats, SaveMode) const override { return true; }

 private:
  Spec spec_;
  Step step_;
};

}  // namespace

std::unique_ptr<const Accessor> make_accessor(const Spec& spec) {
  const auto optimizer = [&](std::size_t state, Step step) {
    return std::make_unique<Optimizer>(spec, state, step);
  };
  switch (spec.rule) {
    case Rule::sum:
      return optimizer(0, step_sum);
    case Rule::sgd:
      return optimizer(0, step_sgd);
    case Rule::adagrad:
      return spec.accumulator == Accumulator::row ? optimizer(1, step_adagrad_by_row)
                                                  : optimizer(spec.dim, step_adagrad);
    case Rule::adam:
      return optimizer(1 + (2 * spec.dim), step_adam);
    case Rule::ctr:
      break;
  }
  return make_ctr_accessor(spec);
}

}  // namespace weir::tables
