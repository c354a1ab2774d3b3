#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "weir/tables/spec.h"

namespace weir::tables {

// A row as stored: its values, and the state of its rule. Empty stands for no row.
using Row = std::vector<float>;

enum class SaveMode : std::uint8_t { all, base, delta };

// How many floats a row takes.
struct Layout {
  std::size_t pulled;
  std::size_t pushed;
  std::size_t stored;
  std::size_t brief;  // A stored row may have this many instead, until it has earned the rest.
};

// All that differs between rules. It holds no rows, and is thread-safe.
class Accessor {
 public:
  explicit Accessor(Layout layout) : layout_(layout) {}
  virtual ~Accessor() = default;

  [[nodiscard]] const Layout& layout() const { return layout_; }

  // Whether a missing key gets a row. `pushed` is empty for a pull, and `draw` uniform in [0, 1).
  [[nodiscard]] virtual bool admits(std::span<const float> pushed, double draw) const = 0;
  virtual void create(Key key, Row& row) const = 0;

  virtual void select(std::span<const float> row, std::span<float> pulled) const = 0;
  virtual void merge(std::span<float> into, std::span<const float> pushed) const = 0;
  virtual Status check(std::span<const float> pushed) const = 0;
  virtual void update(Key key, Row& row, std::span<const float> pushed) const = 0;

  // Sets what select() gives, and keeps the rule's state.
  virtual void assign(Row& row, std::span<const float> pulled) const = 0;

  // Each may alter the row. They say whether it stays in the table, and whether it is written.
  [[nodiscard]] virtual bool shrink(std::span<float> row) const = 0;
  [[nodiscard]] virtual bool save(std::span<float> row, SaveMode mode) const = 0;

 private:
  Layout layout_;
};

std::unique_ptr<const Accessor> make_accessor(const Spec& spec);

// For click models, whose keys are mostly too rare to be worth a vector. A push is
// [show, click, gradient...]. A row has one weight until its score earns it the other dim - 1.
std::unique_ptr<const Accessor> make_ctr_accessor(const Spec& spec);

}  // namespace weir::tables
