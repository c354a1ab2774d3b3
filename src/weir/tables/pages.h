#pragma once

#include <cstddef>
#include <utility>

#include "weir/base/error.h"

namespace weir::tables {

// Zeroed memory straight from the kernel. It grows without being copied, takes no room until it is
// touched, and uses huge pages where it can, since lookups at random are bound by the TLB.
class Pages {
 public:
  Pages() = default;
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pages();

  // Keeps the contents that fit, but may move them. `bytes` is above 0.
  Status resize(std::size_t bytes);

  // Gives back the pages that lie wholly past `bytes`, which read as zeros from then on.
  void release_after(std::size_t bytes) const;

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data_);
  }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weir::tables
