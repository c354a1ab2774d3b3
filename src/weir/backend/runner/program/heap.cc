#include "weir/backend/runner/program/heap.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include "weir/base/memory/runtime_memory.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc's names.
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* old, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* data);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weir::runner {
namespace {

bool g_counting_heap = false;  // Set while there is one thread.

std::int64_t heap_size(void* data) { return static_cast<std::int64_t>(malloc_usable_size(data)); }

// `old` is what the allocation replaces if it succeeds.
template <typename Allocate>
void* counted(std::size_t size, void* old, Allocate allocate) {
  if (!g_counting_heap) return allocate();
  const std::int64_t before = heap_size(old);
  const std::size_t growth = size - std::min(size, static_cast<std::size_t>(before));
  if (!memory::take_heap(growth)) {
    errno = ENOMEM;
    return nullptr;
  }
  void* const data = allocate();
  const std::int64_t after = data == nullptr && size > 0 ? before : heap_size(data);
  memory::count_heap(after - before - static_cast<std::int64_t>(growth));
  return data;
}

}  // namespace

void count_heap_from_now() { g_counting_heap = true; }

}  // namespace weir::runner

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
#pragma GCC visibility push(default)
extern "C" {

using weir::runner::counted;

void* malloc(std::size_t size) noexcept {
  return counted(size, nullptr, [&] { return __libc_malloc(size); });
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  return counted(count * size, nullptr, [&] { return __libc_calloc(count, size); });
}

void* realloc(void* old, std::size_t size) noexcept {
  return counted(size, old, [&] { return __libc_realloc(old, size); });
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return counted(size, nullptr, [&] { return __libc_memalign(alignment, size); });
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return memalign(alignment, size);
}

void* valloc(std::size_t size) noexcept { return memalign(getpagesize(), size); }

int posix_memalign(void** place, std::size_t alignment, std::size_t size) noexcept {
  void* const data = memalign(alignment, size);
  if (data == nullptr) return errno;
  *place = data;
  return 0;
}

void free(void* data) noexcept {
  if (weir::runner::g_counting_heap) weir::memory::count_heap(-weir::runner::heap_size(data));
  __libc_free(data);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
