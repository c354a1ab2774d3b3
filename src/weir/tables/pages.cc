#include "weir/tables/pages.h"

#include <sys/mman.h>
#include <unistd.h>

namespace weir::tables {

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, size_);
}

Status Pages::resize(std::size_t bytes) {
  // Linux aligns a mapping for huge pages only if its size is a multiple of one.
  constexpr std::size_t kHugePage = 2U << 20U;
  if (bytes > kHugePage) bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  if (bytes == size_) return {};
  void* const data = data_ == nullptr ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                      : mremap(data_, size_, bytes, MREMAP_MAYMOVE);
  if (data == MAP_FAILED) return fail(Code::exhausted, "out of memory, asking for {} bytes", bytes);
  if (bytes > kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
  data_ = data;
  size_ = bytes;
  return {};
}

void Pages::release_after(std::size_t bytes) const {
  const auto page = static_cast<std::size_t>(getpagesize());
  bytes = (bytes + page - 1) / page * page;
  if (bytes < size_) madvise(as<char>() + bytes, size_ - bytes, MADV_DONTNEED);
}

}  // namespace weir::tables
