#include "weir/backend/runner/shared_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

namespace weir::runner {
namespace {

std::unexpected<Error> no_shared_memory() {
  return fail(Code::unavailable, "out of memory to share with a runner: {}", system_reason());
}

}  // namespace

Result<Descriptor> SharedBuffer::make_file() {
  Descriptor file(memfd_create("weir-tensors", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // Or a runner could end the server with SIGBUS.
  if (!file || fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) return no_shared_memory();
  return file;
}

SharedBuffer::~SharedBuffer() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Status SharedBuffer::grow_to(std::size_t size) {
  if (size <= bytes_.size()) return {};
  constexpr std::size_t kStep = 4 << 10;
  constexpr std::size_t kMostSpare = 1 << 20;
  size = (size + std::min(bytes_.size(), kMostSpare) + kStep - 1) / kStep * kStep;
  WEIR_TRY(charge_.resize(size));
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) return no_shared_memory();
  return map(size);
}

Result<std::span<const std::byte>> SharedBuffer::read(std::size_t size) {
  if (size > bytes_.size()) {
    struct stat status{};
    if (fstat(file_.get(), &status) != 0 || std::cmp_less(status.st_size, size)) {
      return fail(Code::internal, "a runner's message is longer than its memory");
    }
    WEIR_TRY(map(static_cast<std::size_t>(status.st_size)));
  }
  return bytes_.first(size);
}

Status SharedBuffer::map(std::size_t size) {
  void* const start = bytes_.empty()
                          ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0)
                          : mremap(bytes_.data(), bytes_.size(), size, MREMAP_MAYMOVE);
  if (start == MAP_FAILED) return no_shared_memory();
  bytes_ = {static_cast<std::byte*>(start), size};
  return {};
}

}  // namespace weir::runner
