#include "weir/tensor/files/npy.h"

#include <algorithm>
#include <array>

#include "weir/base/text.h"
#include "weir/tensor/npy.h"

namespace weir {
namespace {

struct NpyType {
  std::string_view code;
  Element element;
};

constexpr auto kTypes = std::to_array<NpyType>({
    {"b1", Element::boolean},
    {"i1", Element::int8},
    {"i2", Element::int16},
    {"i4", Element::int32},
    {"i8", Element::int64},
    {"u1", Element::uint8},
    {"u2", Element::uint16},
    {"u4", Element::uint32},
    {"u8", Element::uint64},
    {"f1", Element::float8_e5m2},  // From ml_dtypes.
    {"f2", Element::float16},
    {"f4", Element::float32},
    {"f8", Element::float64},
    {"c8", Element::complex64},
    {"c16", Element::complex128},
});

Result<Element> element_of(std::string_view descr) {
  // NumPy's own opaque type is "|V2". With a byte order it is ml_dtypes' one type of that size.
  if (descr == "<V2") return Element::bfloat16;
  const auto type = std::ranges::find(kTypes, descr.substr(1), &NpyType::code);
  if (type != kTypes.end()) return type->element;
  return fail(Code::unsupported, "dtype {} {}; save the array as float32 or in safetensors",
              quote(descr),
              descr[1] == 'V' ? "does not say what type the elements are" : "is not supported");
}

}  // namespace

Result<Array> from_npy(const Contents& file) {
  WEIR_LET(const NpyContent content, parse_npy_content(file.bytes));
  WEIR_LET(const Element element, element_of(content.descr));
  return checked_array(element, content.shape,
                       {content.data, content.reordered ? content.reordered : file.owner});
}

Result<std::string> to_npy(const Array& array) {
  if (array.element == Element::string) {
    return fail(Code::unsupported, "strings can't be written as .npy");
  }
  const Array wide = widen(array);
  std::string sizes;
  for (const std::int64_t size : wide.shape) sizes += std::format("{},", size);
  std::string header =
      std::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                  std::ranges::find(kTypes, wide.element, &NpyType::element)->code, sizes);

  // Spaces and a newline bring the elements to a multiple of 64 bytes.
  constexpr std::size_t kHeaderAt = kNpyMagic.size() + 4;
  header.append(63 - ((kHeaderAt + header.size()) % 64), ' ').push_back('\n');
  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  file.append(header).append(as_text(wide.bytes));
  return file;
}

}  // namespace weir
