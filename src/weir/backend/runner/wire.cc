#include "weir/backend/runner/wire.h"

#include <algorithm>

namespace weir::runner {
namespace {

std::size_t padding_before_tensor(std::size_t at) {
  constexpr std::size_t kAlignment = 64;
  return (kAlignment - (at % kAlignment)) % kAlignment;
}

}  // namespace

void Writer::append(const void* data, std::size_t size) {
  if (status_) status_ = buffer_->grow_to(size_ + size);
  if (status_ && size > 0) std::memcpy(&buffer_->bytes()[size_], data, size);
  size_ += size;
}

void Writer::put(const std::string& text) {
  put(text.size());
  append(text.data(), text.size());
}

void Writer::put(const Tensor& tensor) {
  const Tensor raw = raw_form(tensor);
  put(tensor.dtype());
  put(tensor.shape());
  put(raw.bytes().size());
  size_ += padding_before_tensor(size_);
  append(raw.bytes().data(), raw.bytes().size());
}

Result<std::size_t> Writer::finish() const {
  return status_.transform([this] { return size_; });
}

std::span<const std::byte> Reader::take(std::size_t size) {
  sound_ = sound_ && size <= bytes_.size() - at_;
  if (!sound_) return {};
  at_ += size;
  return bytes_.subspan(at_ - size, size);
}

std::size_t Reader::count() {
  std::size_t number = 0;
  get(number);
  return number;
}

void Reader::get(bool& value) {
  std::uint8_t byte = 0;
  get(byte);
  value = byte != 0;
}

void Reader::get(DType& dtype) {
  std::uint8_t number = 0;
  get(number);
  sound_ = sound_ && number < kDTypeTraits.size();
  if (sound_) dtype = static_cast<DType>(number);
}

void Reader::get(std::string& text) {
  const auto bytes = take(count());
  text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void Reader::get(Tensor& tensor) {
  DType dtype{};
  Shape shape;
  get(dtype);
  get(shape);
  const std::size_t size = count();
  take(padding_before_tensor(at_));
  const auto bytes = take(size);
  const auto elements = checked_element_count(shape);
  sound_ = sound_ && elements;
  if (!sound_) return;
  if (dtype == DType::bytes) {
    const auto strings =
        from_raw(dtype, std::move(shape), {reinterpret_cast<const char*>(bytes.data()), size});
    sound_ = strings.has_value();
    if (strings) tensor = *strings;
    return;
  }
  sound_ = size == packed_size(dtype, *elements);
  if (!sound_) return;
  tensor = Tensor(dtype, std::move(shape), bytes.data(), owner_);
  if (!owner_) tensor = copy_of(tensor);
}

}  // namespace weir::runner
