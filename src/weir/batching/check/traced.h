#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/backend/graph.h"
#include "weir/batching/check/size.h"

// What is known of a tensor while one axis of the inputs, the batch's or a padded one, is followed
// through a graph. That axis is called the followed axis.
namespace weir::trace {

using Sizes = std::vector<Size>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The most elements of a tensor that are followed one by one.
inline constexpr std::int64_t kMaxContent = 64;

// A score this low counts as masked out. It is the mildest in use, that of the first BERT.
inline constexpr double kMaskedOut = -1e4;

// Where the followed axis lies within an axis of a tensor, which a reshape may have folded it into:
// index i belongs to position i / inner % count.
struct Lane {
  Size count;
  Size inner = 1;

  bool operator==(const Lane&) const = default;
};

struct Dim {
  Size size;
  std::optional<Lane> lane;
  bool even = false;             // The values don't change along it.
  std::optional<double> filler;  // What its padding holds, beside real positions of other axes.
  Size step;                     // In a ramp, how much the values rise along it.

  [[nodiscard]] bool whole() const { return lane && lane->count == size; }  // Nothing is folded in.
  // Whether its padding is far below the real values, or with `sign` -1 far above them.
  [[nodiscard]] bool masked_out(double sign = 1) const {
    return !even && filler && *filler * sign <= kMaskedOut;
  }
  [[nodiscard]] Dim bare() const { return {size, lane}; }  // Without what it says of the values.
};

using Dims = std::vector<Dim>;

// Why a tensor may be changed by batching or padding.
struct Fault {
  const Node* node;    // Null if it is an input's own.
  std::string action;  // Such as "reduces over", to be followed by the name of the axis.
};

// How far a tensor is through a run of operators that is sound only as a whole. See idioms.h.
struct Partial {
  enum class Stage : std::uint8_t { tokens, running_total, bounds, totals, upper, lower };

  Stage stage;
  Dims dims;           // Those that the finished result will have.
  std::string source;  // The value that was sliced, or the token that pads.
};

// What a tensor's values say of a sample's own length, before any padding.
enum class Role : std::uint8_t {
  none,
  mask,      // Along the followed axis they are 0 or 1, and not all 0.
  length,    // They are from 1 to that length.
  position,  // They are from 0 to one less.
};

// With no fault, a sample's part of it is what that sample would get alone.
struct Traced {
  std::optional<Dims> dims;
  std::optional<Fault> fault;
  std::optional<Sizes> content;   // Every element of a small tensor of whole numbers.
  std::vector<double> reals;      // Every element of a small constant.
  std::optional<double> uniform;  // The value of all its elements.
  std::optional<Size> origin;     // Set for a ramp: each value is this, plus its indices' steps.
  std::vector<Traced> columns;    // Its slices along the last axis, where one of them is a ramp.
  std::optional<Partial> partial;
  double least = -kInfinity;
  bool floating = false;  // Its content divides without rounding.
  bool boolean = false;
  Role role = Role::none;
  bool switching = false;  // It is made of masks, booleans and constants alone.
  bool declared = false;   // It comes from an input whose padding the user chose.

  // Whether it has nothing to do with the followed axis.
  [[nodiscard]] bool steady() const;

  // Its elements, moved about or picked from, in a tensor of these dims.
  [[nodiscard]] Traced moved(Dims to) const;

  // Its dims, of which there must be some.
  [[nodiscard]] const Dims& shape() const;
  [[nodiscard]] std::size_t rank() const { return shape().size(); }
};

// Thrown by a rule that can't vouch for its node, and caught for that node.
struct Refusal {
  std::string_view action;
};

// Thrown where the runtime would fail, so that the branches taken give no answer at all.
struct DeadEnd {};

inline constexpr std::string_view kNotKnown = "is not known to keep positions apart along";
inline constexpr std::string_view kWorksAcross = "works across";

void require(bool condition, std::string_view action = kNotKnown);

// Requires that none of `dims` holds the followed axis.
void require_clear(std::span<const Dim> dims, std::string_view action = kWorksAcross);

// Counted from the front.
std::size_t axis_in(std::size_t rank, std::int64_t axis);

Dims bare(Dims dims);
Size product(std::span<const Dim> dims);

// The axis in which `a` and `b` meet, index by index. One of size 1 is broadcast.
Dim meet(const Dim& a, const Dim& b);
Dims broadcast(const Dims& a, const Dims& b);

// The elements of `from`, in their order, under other sizes.
Traced reshaped(const Traced& from, const Sizes& sizes);

// The content of `from` as a view of it in the shape `to` has it, where both are small and known.
// `strides` has an entry for each axis of the view.
std::optional<Sizes> view_of(const Traced& from, const Dims& to, const Integers& strides,
                             std::int64_t offset = 0);

// Row-major, and 0 along an axis of size 1. Preceded by zeros, up to `rank`.
Integers strides_of(const Dims& dims, std::size_t rank);

}  // namespace weir::trace
