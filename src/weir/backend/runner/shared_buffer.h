#pragma once

#include <cstddef>
#include <span>

#include "weir/base/descriptor.h"
#include "weir/base/error.h"
#include "weir/base/memory/budget.h"

namespace weir::runner {

// Memory that one process writes and another reads. It has no name, so it ends with them.
class SharedBuffer {
 public:
  static Result<Descriptor> make_file();

  explicit SharedBuffer(Descriptor file) : file_(std::move(file)) {}
  SharedBuffer(const SharedBuffer&) = delete;
  SharedBuffer& operator=(const SharedBuffer&) = delete;
  ~SharedBuffer();

  // For the writer, whose budget pays, and for the reader. Either may move the bytes.
  Status grow_to(std::size_t size);
  Result<std::span<const std::byte>> read(std::size_t size);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  Status map(std::size_t size);

  Descriptor file_;
  std::span<std::byte> bytes_;
  memory::Charge charge_{memory::Use::executions};
};

}  // namespace weir::runner
