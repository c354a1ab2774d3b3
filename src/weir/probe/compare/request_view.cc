#include "weir/probe/compare/request_view.h"

#include <algorithm>
#include <vector>

#include "weir/probe/compare/capture.h"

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

using Range = std::pair<std::int64_t, std::int64_t>;

// Keeps these half-open ranges of one axis.
Tensor slice(const Tensor& array, std::size_t axis, const std::vector<Range>& ranges) {
  const ShapeView shape = array.shape();
  const std::size_t step = packed_size(array.dtype(), element_count(shape.subspan(axis + 1)));
  const auto bytes = [&](std::int64_t steps) { return static_cast<std::size_t>(steps) * step; };
  std::vector<std::byte> kept;
  for (std::size_t at = 0; at < array.bytes().size(); at += bytes(shape[axis])) {
    for (const auto& [begin, end] : ranges) {
      kept.append_range(array.bytes().subspan(at + bytes(begin), bytes(end - begin)));
    }
  }
  Shape cut = array.shape();
  cut[axis] = 0;
  for (const auto& [begin, end] : ranges) cut[axis] += end - begin;
  return from_bytes(array.dtype(), std::move(cut), std::move(kept));
}

// A wrong guess would show one request the data of another, so a doubt is a refusal.
Result<std::size_t> batch_axis(const Shape& shape, const compare::Capture& batch) {
  const auto multiple = [&](std::int64_t size) { return size % batch.samples == 0; };
  const auto exact = std::ranges::count(shape, batch.samples);
  const auto axis =
      exact > 0 ? std::ranges::find(shape, batch.samples) : std::ranges::find_if(shape, multiple);
  if (axis == shape.end()) {
    return invalid("it has no axis for the batch's {} samples: its shape is {}", batch.samples,
                   to_string(shape));
  }
  const bool may_be_a_length = std::ranges::contains(batch.lengths, *axis);
  const bool rival = exact > 1 || (may_be_a_length && std::ranges::count_if(shape, multiple) > 1);
  if (batch.samples > 1 && rival) {
    return invalid(
        "several axes of its shape {} could be the batch's {} samples; see the request alone with "
        "`weir probe MODEL --replay CAPTURE --request ID`",
        to_string(shape), batch.samples);
  }
  return axis - shape.begin();
}

// Axes of one size take the padded lengths of that size in turn, as height and then width, and the
// last serves for any more, as in attention's length by length.
Tensor without_padding(Tensor array, std::size_t rows_axis, const Shape& padded,
                       const Shape& real) {
  std::size_t next = 0;
  for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
    std::optional<std::size_t> length;
    for (std::size_t i = 0; i < padded.size() && (!length || *length < next); ++i) {
      if (padded[i] == array.shape()[axis]) length = i;
    }
    if (axis == rows_axis || !length) continue;
    array = slice(array, axis, {{0, real[*length]}});
    next = *length + 1;
  }
  return array;
}

}  // namespace

Result<Tensor> request_view(const fs::path& bin_file, const Tensor& array,
                            std::string_view request) {
  WEIR_LET(const compare::Capture capture, capture_above(bin_file));
  WEIR_LET(const auto parts, capture.parts_of(request));
  if (array.dtype() == DType::bytes || packed_size(array.dtype(), 8) % 8 != 0) {
    return fail(Code::unsupported, "a tensor of {} can't be cut by request",
                numpy_name(array.dtype()));
  }
  WEIR_LET_IN(bin_file.string(), const auto axis, batch_axis(array.shape(), capture));
  const std::int64_t each = array.shape()[axis] / capture.samples;
  std::vector<Range> ranges;
  Shape longest(capture.lengths.size());
  for (const std::size_t part : parts) {
    const compare::RequestRows& rows = capture.requests[part];
    ranges.emplace_back(rows.begin * each, rows.end * each);
    std::ranges::transform(longest, rows.lengths, longest.begin(), std::ranges::max);
  }
  return without_padding(slice(array, axis, ranges), axis, capture.lengths, longest);
}

}  // namespace weir
