#include "weir/python/tensors.h"

#include <nanobind/stl/vector.h>

#include <vector>

#include "weir/base/text.h"
#include "weir/python/mailbox.h"

namespace weir::python {
namespace {

template <typename T>
nb::capsule keeping(T object) {
  return {new T(std::move(object)), [](void* kept) noexcept { delete static_cast<T*>(kept); }};
}

}  // namespace

Result<NamedValue> unpack(const Packed& packed) {
  const auto& [name, datatype, shape, bytes, lod] = packed;
  const auto dtype = parse_dtype(datatype);
  if (!dtype) return invalid("there is no datatype {}", quote(datatype));
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  // Strings need indexing, and a bool any byte but 0 or 1 mending.
  const bool shareable = (is_integer(*dtype) || is_floating(*dtype)) && count > 0 &&
                         bytes.size() == static_cast<std::size_t>(count) * element_size(*dtype) &&
                         reinterpret_cast<std::uintptr_t>(bytes.data()) % element_size(*dtype) == 0;
  if (shareable) return NamedValue{name, {Tensor(*dtype, shape, bytes.data(), hold(bytes)), lod}};
  WEIR_LET(Tensor copy,
           from_raw(*dtype, shape, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
  return NamedValue{name, {std::move(copy), lod}};
}

nb::object pack(const NamedValue& named) {
  const auto& [tensor, lod] = named.value;
  const Tensor raw = raw_form(tensor);
  // The request was marked as borrowed, so nobody else will read these again.
  const nb::ndarray<nb::numpy, std::uint8_t> bytes(const_cast<std::byte*>(raw.bytes().data()),
                                                   {raw.bytes().size()}, keeping(raw));
  return nb::make_tuple(to_str(named.name), to_str(to_string(tensor.dtype())), tensor.shape(),
                        bytes, lod);
}

nb::object bfloat16_bits(nb::handle tensor) {
  nb::ndarray<nb::ro, nb::device::cpu> array;
  if (!nb::try_cast(tensor, array, false) ||
      array.dtype().code != std::to_underlying(nb::dlpack::dtype_code::Bfloat)) {
    return nb::none();
  }
  const std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return nb::cast(nb::ndarray<nb::numpy, const std::uint16_t>(
      static_cast<const std::uint16_t*>(array.data()), shape.size(), shape.data(), keeping(array),
      array.stride_ptr()));
}

}  // namespace weir::python
