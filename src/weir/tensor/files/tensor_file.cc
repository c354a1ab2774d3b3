#include "weir/tensor/files/tensor_file.h"

#include "weir/base/text.h"
#include "weir/tensor/files/bin.h"
#include "weir/tensor/files/contents.h"
#include "weir/tensor/files/npy.h"
#include "weir/tensor/files/safetensors.h"
#include "weir/tensor/files/zip.h"

namespace weir {
namespace {

using Arrays = std::vector<NamedArray>;

enum class Container : std::uint8_t { bin, npy, npz, safetensors, unknown };

Container identify(std::string_view bytes, std::string_view extension) {
  if (bytes.starts_with(kNpyMagic)) return Container::npy;
  // This goes before zip, because the length that leads the file can spell "PK".
  if (bytes.size() > 8 && bytes.substr(4).starts_with(std::string_view("\0\0\0\0{", 5))) {
    return Container::safetensors;
  }
  if (bytes.starts_with("PK")) return Container::npz;
  if (bytes.substr(0, 1024).contains("$End")) return Container::bin;
  if (extension == ".bin") return Container::bin;
  if (extension == ".npy") return Container::npy;
  if (extension == ".npz") return Container::npz;
  if (extension == ".safetensors") return Container::safetensors;
  return Container::unknown;
}

Result<Arrays> from_npz(const Contents& file) {
  constexpr std::string_view kSuffix = ".npy";
  WEIR_LET(const auto members, unzip(file.bytes, kSuffix));
  Arrays arrays;
  for (const auto& [name, contents] : members) {
    WEIR_LET_IN(quote(name), auto array, from_npy(contents));
    arrays.emplace_back(name.substr(0, name.size() - kSuffix.size()), std::move(array));
  }
  return arrays;
}

Result<Arrays> parse(Container container, const Contents& file) {
  if (container == Container::npz) return from_npz(file);
  if (container == Container::safetensors) return from_safetensors(file);
  if (container != Container::npy) {
    return invalid("not an ATB .bin, .npy, .npz or safetensors file");
  }
  WEIR_LET(Tensor array, from_npy(file));
  return Arrays{{"", std::move(array)}};
}

}  // namespace

Result<Arrays> read_tensor_file(const std::filesystem::path& file) {
  WEIR_LET(const Contents contents, map_file(file));
  if (contents.bytes.empty()) return invalid("{}: the file is empty", file.string());
  const Container container = identify(contents.bytes, lower(file.extension().string()));
  if (container == Container::bin) {
    WEIR_LET(BinFile bin, resolve_bin(file));
    if (bin.payload == BinFile::Payload::held) return Arrays{{"", std::move(bin.array)}};
    return invalid(
        "{}: the dump dropped this tensor's values, as filter_level 2 does; it was {} {}",
        file.string(), numpy_name(bin.array.dtype()), to_string(bin.array.shape()));
  }
  WEIR_LET_IN(file.string(), auto arrays, parse(container, contents));
  if (arrays.empty()) return invalid("{}: the file holds no arrays", file.string());
  return arrays;
}

}  // namespace weir
