#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string>
#include <tuple>

#include "weir/batching/execute/admit.h"

// Tensors cross as the protocol's binary form has them, so that Python converts arrays in one way
// for a model in process and for a remote one.
namespace weir::python {

namespace nb = nanobind;

using RawBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Name, datatype, shape, elements and offsets.
using Packed = std::tuple<std::string, std::string, Shape, RawBytes, Lod>;

// Both share the elements of numbers where they can.
Result<NamedValue> unpack(const Packed& packed);
nb::object pack(const NamedValue& named);

// A view of a DLPack tensor of BF16, for which NumPy has no type, as 16-bit integers. Else None.
nb::object bfloat16_bits(nb::handle tensor);

}  // namespace weir::python
