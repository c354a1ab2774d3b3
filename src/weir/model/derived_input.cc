#include "weir/model/derived_input.h"

#include <utility>
#include <vector>

namespace weir {

Lod flat_lod(ShapeView source) {
  const std::int64_t each = element_count(source.subspan(1));
  Lod lod;
  for (std::int64_t sample = 0; sample <= source[0]; ++sample) lod.push_back(sample * each);
  return lod;
}

Tensor make_derived_input(const DerivedInput& wanted, ShapeView source) {
  using enum DerivedInput::Kind;
  if (const auto form = wanted.lod_form()) {
    return encode_lod(flat_lod(source), *form, wanted.dtype);
  }
  const ShapeView sample = source.subspan(1);
  if (wanted.kind == longest) {
    TensorBuilder only_its_shape(wanted.dtype, {element_count(sample)});
    only_its_shape.fill(0);
    return std::move(only_its_shape).finish();
  }
  std::vector<double> sizes;
  for (std::int64_t i = 0; i < source[0]; ++i) sizes.append_range(sample);
  const Shape shape =
      wanted.kind == shapes ? Shape{source[0], std::ssize(sample)} : Shape{std::ssize(sizes)};
  return from_doubles(wanted.dtype, shape, sizes);
}

}  // namespace weir
