#pragma once

#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstring>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "weir/backend/runner/shared_buffer.h"
#include "weir/tensor/tensor.h"

// Values as they pass between two processes of one build, so the format has no version. It takes
// numbers, text, tensors, and any container, optional or plain struct of those.
namespace weir::runner {

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class Writer {
 public:
  explicit Writer(SharedBuffer& buffer) : buffer_(&buffer) {}

  template <typename T>
  void put(const T& value) {
    if constexpr (Scalar<T>) {
      append(&value, sizeof value);
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (requires { value.second; }) {
      put(value.first);
      put(value.second);
    } else if constexpr (std::ranges::sized_range<T>) {
      put(std::size(value));
      for (const auto& item : value) put(item);
    } else {
      boost::pfr::for_each_field(value, [this](const auto& field) { put(field); });
    }
  }
  void put(const std::string& text);
  void put(const Tensor& tensor);

  // The size of all that was put, unless some found no memory.
  [[nodiscard]] Result<std::size_t> finish() const;

 private:
  void append(const void* data, std::size_t size);

  SharedBuffer* buffer_;
  std::size_t size_ = 0;
  Status status_;
};

// It takes any bytes, since a runtime that is about to crash may have written over them.
class Reader {
 public:
  // With an `owner`, tensors of numbers stay where they lie. Without, they are copied.
  Reader(std::span<const std::byte> bytes, Owner owner) : bytes_(bytes), owner_(std::move(owner)) {}

  template <typename T>
  Result<T> read() {
    T value{};
    get(value);
    if (sound_ && at_ == bytes_.size()) return value;
    return fail(Code::internal, "a message between the server and its runner is corrupt");
  }

 private:
  template <typename T>
  void get(T& value) {
    if constexpr (Scalar<T>) {
      if (const auto bytes = take(sizeof value); sound_) {
        std::memcpy(&value, bytes.data(), sizeof value);
      }
    } else if constexpr (requires { value.has_value(); }) {
      bool present = false;
      get(present);
      if (present) get(value.emplace());
    } else if constexpr (requires { value.second; }) {
      get(value.first);
      get(value.second);
    } else if constexpr (requires { typename T::mapped_type; }) {
      value.clear();
      for (std::size_t left = count(); left > 0 && sound_; --left) {
        typename T::key_type key;
        get(key);
        get(value[key]);
      }
    } else if constexpr (std::ranges::range<T>) {
      value.clear();
      for (std::size_t left = count(); left > 0 && sound_; --left) get(value.emplace_back());
    } else {
      boost::pfr::for_each_field(value, [this](auto& field) { get(field); });
    }
  }
  void get(bool& value);
  void get(DType& dtype);
  void get(std::string& text);
  void get(Tensor& tensor);

  std::size_t count();
  std::span<const std::byte> take(std::size_t size);

  std::span<const std::byte> bytes_;
  Owner owner_;
  std::size_t at_ = 0;
  bool sound_ = true;
};

}  // namespace weir::runner
