#include "weir/tensor/files/contents.h"
#include "weir/base/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace weir {
namespace {

struct Mapping {
  void* data;
  std::size_t size;

  void operator()(const void* /*data*/) const { munmap(data, size); }
};

}  // namespace

Result<Contents> map_file(const std::filesystem::path& file) {
  const auto unreadable = [&](std::string_view cause) {
    return fail(Code::not_found, "can't read {}: {}", file.string(), cause);
  };
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(file, error);
  if (error == std::errc::not_supported) return unreadable("it is not a regular file");
  if (error) return unreadable(error.message());
  if (size == 0) return Contents{};

  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return unreadable(system_reason());
  void* const data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  close(descriptor);
  if (data == MAP_FAILED) return unreadable(std::generic_category().message(cause));
  return Contents{{static_cast<const char*>(data), size}, Owner(data, Mapping{data, size})};
}

void forget_pages(const Owner& owner) {
  if (const auto* mapping = std::get_deleter<Mapping>(owner)) {
    madvise(mapping->data, mapping->size, MADV_DONTNEED);
  }
}

Result<Tensor> checked_tensor(DType dtype, Shape shape, const Contents& payload) {
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  if (dtype == DType::bytes) return from_raw(dtype, std::move(shape), payload.bytes);
  if (payload.bytes.size() != packed_size(dtype, count)) {
    return invalid("{} of shape {} needs {} bytes, got {}", numpy_name(dtype), to_string(shape),
                   packed_size(dtype, count), payload.bytes.size());
  }
  return Tensor{dtype, std::move(shape), payload.bytes.data(), payload.owner};
}

}  // namespace weir
