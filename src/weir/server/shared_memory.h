#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir {

// A stretch of a POSIX shared-memory object, under the name that a client registered it by.
struct Region {
  std::string name;
  std::string key;  // As shm_open() takes it.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

// Where a request says that a tensor lies.
struct Place {
  std::string region;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

class SharedObject;

// A Place that was found to lie within its region. It stays usable if that is unregistered.
//
// It copies through system calls. A mapping would kill the server with SIGBUS if the client shrank
// the object, and let it change an input after that had been checked.
class Window {
 public:
  Window(std::shared_ptr<const SharedObject> object, std::uint64_t offset, std::uint64_t bytes)
      : object_(std::move(object)), offset_(offset), bytes_(bytes) {}

  // The tensor whose binary form fills the window.
  [[nodiscard]] Result<Tensor> read(DType dtype, Shape shape) const;

  // Puts the tensor's binary form at the start of the window.
  [[nodiscard]] Status write(const Tensor& tensor) const;

 private:
  std::shared_ptr<const SharedObject> object_;
  std::uint64_t offset_;
  std::uint64_t bytes_;
};

// The regions that clients have registered, by Triton's system shared-memory extension.
// Thread-safe.
class SharedMemory {
 public:
  static constexpr std::size_t kMaxRegions = 512;  // Each keeps a file open.
  static constexpr std::size_t kMaxNameBytes = 255;

  Status add(const Region& region);

  // For these two, an empty name means every region. Removing one that is not there is no error.
  void remove(std::string_view name);
  [[nodiscard]] Result<std::vector<Region>> list(std::string_view name) const;

  [[nodiscard]] Result<Window> find(const Place& place) const;

 private:
  struct Entry {
    Region region;
    std::shared_ptr<const SharedObject> object;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace weir
