#include "weir/compare/request_view.h"

#include <algorithm>
#include <vector>

#include "weir/base/text.h"
#include "weir/compare/capture.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

Result<compare::Capture> capture_above(const fs::path& file) {
  std::error_code error;
  for (fs::path at = fs::weakly_canonical(file, error); at.has_relative_path();) {
    at = at.parent_path();
    if (fs::exists(at / compare::kCaptureFile, error)) return compare::read_capture(at);
  }
  return fail(Code::not_found, "{} has no {} above it to say whose rows it holds", file.string(),
              compare::kCaptureFile);
}

// Keeps [begin, end) of one axis.
Array slice(const Array& array, std::size_t axis, std::int64_t begin, std::int64_t end) {
  const ShapeView shape = array.shape;
  const std::size_t step = packed_size(array.element, element_count(shape.subspan(axis + 1)));
  const auto bytes = [&](std::int64_t steps) { return static_cast<std::size_t>(steps) * step; };
  std::vector<std::byte> kept;
  for (std::size_t at = 0; at < array.bytes.size(); at += bytes(shape[axis])) {
    kept.append_range(array.bytes.subspan(at + bytes(begin), bytes(end - begin)));
  }
  Array result = owning_array(array.element, array.shape, std::move(kept));
  result.shape[axis] = end - begin;
  return result;
}

std::optional<std::size_t> batch_axis(const Shape& shape, std::int64_t samples) {
  auto axis = std::ranges::find(shape, samples);
  if (axis == shape.end()) {
    axis = std::ranges::find_if(shape, [&](std::int64_t size) { return size % samples == 0; });
  }
  if (axis == shape.end()) return std::nullopt;
  return axis - shape.begin();
}

// Axes of one size take the padded lengths of that size in turn, as height and then width, and the
// last serves for any more, as in attention's length by length.
Array trim(Array array, std::size_t rows_axis, const Shape& padded, const Shape& real) {
  std::size_t next = 0;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    std::optional<std::size_t> length;
    for (std::size_t i = 0; i < padded.size() && (!length || *length < next); ++i) {
      if (padded[i] == array.shape[axis]) length = i;
    }
    if (axis == rows_axis || !length) continue;
    array = slice(array, axis, 0, real[*length]);
    next = *length + 1;
  }
  return array;
}

}  // namespace

Result<Array> request_view(const fs::path& bin_file, const Array& array, std::string_view request) {
  WEIR_LET(const compare::Capture capture, capture_above(bin_file));
  const auto rows = std::ranges::find(capture.requests, request, &compare::RequestRows::id);
  if (rows == capture.requests.end()) {
    const auto ids = comma_list(capture.requests, [](const auto& each) { return quote(each.id); });
    return fail(Code::not_found, "this execution has no request {}; it has {}", quote(request),
                ids.empty() ? "none" : ids);
  }
  if (array.element == Element::string || packed_size(array.element, 8) % 8 != 0) {
    return fail(Code::unsupported, "a tensor of {} can't be cut by request",
                to_string(array.element));
  }
  const auto axis = batch_axis(array.shape, capture.samples);
  if (!axis) {
    return invalid("{} has no axis for the batch's {} samples: its shape is {}", bin_file.string(),
                   capture.samples, to_string(array.shape));
  }
  const std::int64_t each = array.shape[*axis] / capture.samples;
  return trim(slice(array, *axis, rows->begin * each, rows->end * each), *axis, capture.lengths,
              rows->lengths);
}

}  // namespace weir
