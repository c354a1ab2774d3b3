#include "weir/tensor/files/blocked.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <vector>

#include "weir/base/text.h"

namespace weir {
namespace {

enum class Blocking : std::uint8_t { other, nc1hwc0, ndc1hwc0, fractal_z, fractal_nz };

struct Format {
  std::int64_t code;
  std::string_view name;
  Blocking blocking = Blocking::other;
};

constexpr auto kFormats = std::to_array<Format>({
    {0, "nchw"},
    {1, "nhwc"},
    {2, "nd"},
    {3, "nc1hwc0", Blocking::nc1hwc0},
    {4, "fractal_z", Blocking::fractal_z},
    {12, "nc1hwc0_c04", Blocking::nc1hwc0},
    {16, "hwcn"},
    {27, "ndhwc"},
    {29, "fractal_nz", Blocking::fractal_nz},
    {30, "ncdhw"},
    {32, "ndc1hwc0", Blocking::ndc1hwc0},
    {33, "fractal_z_3d"},
    {35, "nc"},
    {47, "ncl"},
    {50, "fractal_nz_c0_16", Blocking::fractal_nz},
    {51, "fractal_nz_c0_32", Blocking::fractal_nz},
});

constexpr std::int64_t kFractalRows = 16;

// Each of these formats stores the logical axes in some order, one of them counted in blocks, and
// then the place within the block. A fractal one also pads the last in the order to whole fractals.
struct Arrangement {
  std::vector<std::size_t> order;
  std::size_t blocked_axis;
  bool fractal = false;
};

Result<Arrangement> arrangement_of(std::int64_t code, std::size_t rank) {
  const auto format = std::ranges::find(kFormats, code, &Format::code);
  switch (format == kFormats.end() ? Blocking::other : format->blocking) {
    case Blocking::nc1hwc0:
      return Arrangement{{0, 1, 2, 3}, 1};
    case Blocking::ndc1hwc0:
      return Arrangement{{0, 2, 1, 3, 4}, 1};
    case Blocking::fractal_z:
      return Arrangement{{1, 2, 3, 0}, 1, true};
    case Blocking::fractal_nz: {
      std::vector<std::size_t> order(std::max<std::size_t>(rank, 2));
      std::ranges::iota(order, 0);
      std::swap(order[order.size() - 2], order.back());
      return Arrangement{order, order.size() - 1, true};
    }
    case Blocking::other:
      break;
  }
  return invalid("format {} is not nc1hwc0, ndc1hwc0, fractal_nz or fractal_z", format_name(code));
}

std::int64_t blocks(std::int64_t size, std::int64_t block) { return (size + block - 1) / block; }

Shape stored_shape(const Arrangement& arrangement, Shape logical, std::int64_t block) {
  logical[arrangement.blocked_axis] = blocks(logical[arrangement.blocked_axis], block);
  Shape shape;
  for (const std::size_t axis : arrangement.order) shape.push_back(logical[axis]);
  if (arrangement.fractal) {
    shape.back() = blocks(shape.back(), kFractalRows);
    shape.push_back(kFractalRows);
  }
  shape.push_back(block);
  return shape;
}

// Whether `coarse` is `fine` with some neighbouring axes merged. Writers differ in which.
bool merges(ShapeView coarse, ShapeView fine) {
  for (const std::int64_t size : coarse) {
    std::int64_t merged = 1;
    for (; merged < size && !fine.empty(); fine = fine.subspan(1)) merged *= fine.front();
    if (merged != size) return false;
  }
  return element_count(fine) == 1;
}

Tensor gather(const Tensor& stored, const Arrangement& arrangement, ShapeView full_shape,
              const Shape& logical) {
  Shape strides(logical.size());
  for (std::size_t i = 0; i < strides.size(); ++i) {
    strides[arrangement.order[i]] = element_count(full_shape.subspan(i + 1));
  }
  const std::int64_t block = full_shape.back();
  if (arrangement.fractal) strides[arrangement.order.back()] = block;

  const std::size_t size = packed_size(stored.dtype(), 1);
  const std::int64_t count = element_count(logical);
  std::vector<std::byte> bytes(count * size);
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t source = 0;
    std::int64_t rest = i;
    for (std::size_t axis = logical.size(); axis-- > 0; rest /= logical[axis]) {
      const std::int64_t at = rest % logical[axis];
      source += axis == arrangement.blocked_axis ? (at / block * strides[axis]) + (at % block)
                                                 : at * strides[axis];
    }
    std::ranges::copy(stored.bytes().subspan(source * size, size), &bytes[i * size]);
  }
  return from_bytes(stored.dtype(), logical, std::move(bytes));
}

}  // namespace

std::string format_name(std::int64_t format) {
  const auto known = std::ranges::find(kFormats, format, &Format::code);
  return known == kFormats.end() ? std::to_string(format) : std::string(known->name);
}

Result<std::int64_t> parse_format(std::string_view name) {
  const auto known = std::ranges::find(kFormats, lower(name), &Format::name);
  if (known != kFormats.end()) return known->code;
  return invalid("format {} is not one of {}", quote(name),
                 comma_list(kFormats, [](const Format& format) { return format.name; }));
}

Result<Tensor> unblock(const Tensor& stored, std::int64_t format, const Shape& logical) {
  WEIR_TRY(checked_element_count(logical));
  WEIR_LET(const Arrangement arrangement, arrangement_of(format, logical.size()));
  if (logical.size() != arrangement.order.size()) {
    return invalid("{} needs a logical shape of {} axes, got {}", format_name(format),
                   arrangement.order.size(), to_string(logical));
  }
  if (stored.dtype() == DType::bytes || stored.shape().size() < 3 || stored.bytes().empty()) {
    return invalid("{} of shape {} is not made of blocks", numpy_name(stored.dtype()),
                   to_string(stored.shape()));
  }
  const Shape full_shape = stored_shape(arrangement, logical, stored.shape().back());
  if (!checked_element_count(full_shape) || !merges(stored.shape(), full_shape)) {
    return invalid("{} in {} is stored as {}, but this array is {}", to_string(logical),
                   format_name(format), to_string(full_shape), to_string(stored.shape()));
  }
  const bool packed = element_bits(stored.dtype()) < 8;
  return gather(packed ? widen(stored) : stored, arrangement, full_shape, logical);
}

}  // namespace weir
