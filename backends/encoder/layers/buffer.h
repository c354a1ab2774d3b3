#pragma once

#include <cstddef>
#include <memory>

namespace weir::encoder {

// Zeroed pages straight from the system. They take memory only once they are touched, and give it
// back when they are freed. Throws std::bad_alloc.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);

  template <typename T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(pages_.get());
  }
  [[nodiscard]] std::size_t size() const { return pages_ ? pages_.get_deleter().bytes : 0; }

  // Gives back the memory, and keeps the addresses.
  void clear() const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* pages) const;
  };

  std::unique_ptr<void, Unmap> pages_;
};

}  // namespace weir::encoder
