#include "buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace weir::encoder {

Buffer::Buffer(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* const pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  pages_ = {pages, Unmap{bytes}};
  madvise(pages, bytes, MADV_HUGEPAGE);  // A refusal costs only speed.
}

void Buffer::clear() const { madvise(pages_.get(), size(), MADV_DONTNEED); }

void Buffer::Unmap::operator()(void* pages) const { munmap(pages, bytes); }

}  // namespace weir::encoder
