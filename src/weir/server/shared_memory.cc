#include "weir/server/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <span>
#include <system_error>
#include <utility>

#include "weir/base/descriptor.h"
#include "weir/base/text.h"

namespace weir {

// An open POSIX shared-memory object.
class SharedObject {
 public:
  static Result<std::shared_ptr<const SharedObject>> open(const std::string& key) {
    const std::string_view name = std::string_view(key).substr(key.starts_with('/') ? 1 : 0);
    if (name.empty() || name.contains('/') || name.contains('\0')) {
      return invalid("the key must be a name like '/input', with no other slash, got {}",
                     quote(key));
    }
    // This follows no symbolic link.
    const int file = shm_open(key.c_str(), O_RDWR | O_NONBLOCK, 0);
    if (file < 0) return invalid("can't open the key {}: {}", quote(key), system_reason());
    return std::make_shared<const SharedObject>(file);
  }

  explicit SharedObject(int file) : file_(file) {}
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject() { close(file_); }

  [[nodiscard]] std::uint64_t size() const {
    struct stat status{};
    const bool regular = fstat(file_, &status) == 0 && S_ISREG(status.st_mode);
    return regular ? static_cast<std::uint64_t>(status.st_size) : 0;
  }

  [[nodiscard]] Status read(std::uint64_t offset, std::span<std::byte> out) const {
    return transfer(pread, offset, out);
  }

  [[nodiscard]] Status write(std::uint64_t offset, std::span<const std::byte> bytes) const {
    if (offset + bytes.size() > size()) return shrunk();  // Writing would make it grow again.
    return transfer(pwrite, offset, bytes);
  }

 private:
  static std::unexpected<Error> shrunk() {
    return invalid("the shared memory has shrunk since its region was registered");
  }

  template <typename Span>
  Status transfer(auto call, std::uint64_t offset, Span bytes) const {
    while (!bytes.empty()) {
      const ssize_t done = call(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (done == 0) return shrunk();
      if (done < 0 && errno == EINTR) continue;
      if (done < 0) {
        return fail(Code::exhausted, "can't use the shared memory: {}", system_reason());
      }
      bytes = bytes.subspan(static_cast<std::size_t>(done));
      offset += static_cast<std::uint64_t>(done);
    }
    return {};
  }

  const int file_;
};

namespace {

bool lies_within(std::uint64_t offset, std::uint64_t bytes, std::uint64_t size) {
  return offset <= size && bytes <= size - offset;
}

Error no_region(Code code, std::string_view name) {
  return {code, "no region of shared memory is registered as " + quote(name)};
}

}  // namespace

Result<Tensor> Window::read(DType dtype, Shape shape) const {
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  TensorBuilder builder(DType::uint8, {static_cast<std::int64_t>(bytes_)});
  WEIR_TRY(object_->read(offset_, builder.bytes()));
  const Tensor raw = std::move(builder).finish();
  // Numbers need no second copy, since any bytes are valid as those.
  if ((is_integer(dtype) || is_floating(dtype)) &&
      static_cast<std::size_t>(count) * element_size(dtype) == bytes_) {
    return Tensor(dtype, std::move(shape), raw.bytes().data(), raw.owner());
  }
  return from_raw(dtype, std::move(shape), std::string_view(raw.elements<char>()));
}

Status Window::write(const Tensor& tensor) const {
  const Tensor raw = raw_form(tensor);
  if (raw.bytes().size() <= bytes_) return object_->write(offset_, raw.bytes());
  return invalid("{} of shape {} needs {} bytes, but shared_memory_byte_size is {}",
                 to_string(tensor.dtype()), to_string(tensor.shape()), raw.bytes().size(), bytes_);
}

Status SharedMemory::add(const Region& region) {
  if (region.name.empty() || region.name.size() > kMaxNameBytes) {
    return invalid("a region's name must have 1 to {} bytes, got {}", kMaxNameBytes,
                   region.name.size());
  }
  const std::string what = "region " + quote(region.name);
  WEIR_LET_IN(what, auto object, SharedObject::open(region.key));
  if (const std::uint64_t size = object->size();
      region.bytes == 0 || !lies_within(region.offset, region.bytes, size)) {
    return invalid("{}: it must be some part of the {} bytes of {}, got byte_size {} at offset {}",
                   what, size, quote(region.key), region.bytes, region.offset);
  }
  const std::scoped_lock lock(mutex_);
  if (entries_.contains(region.name)) return invalid("{}: it is already registered", what);
  if (entries_.size() >= kMaxRegions) {
    return fail(Code::too_large, "{}: the limit of {} regions has been reached", what, kMaxRegions);
  }
  entries_.emplace(region.name, Entry{region, std::move(object)});
  return {};
}

void SharedMemory::remove(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return name.empty() || entry.first == name; });
}

Result<std::vector<Region>> SharedMemory::list(std::string_view name) const {
  std::vector<Region> regions;
  const std::scoped_lock lock(mutex_);
  for (const auto& [registered, entry] : entries_) {
    if (name.empty() || registered == name) regions.push_back(entry.region);
  }
  if (regions.empty() && !name.empty()) return std::unexpected(no_region(Code::not_found, name));
  return regions;
}

Result<Window> SharedMemory::find(const Place& place) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(place.region);
  if (found == entries_.end()) return std::unexpected(no_region(Code::invalid, place.region));
  const auto& [region, object] = found->second;
  if (!lies_within(place.offset, place.bytes, region.bytes)) {
    return invalid("{} bytes at offset {} don't lie within the {} bytes of region {}", place.bytes,
                   place.offset, region.bytes, quote(region.name));
  }
  return Window(object, region.offset + place.offset, place.bytes);
}

}  // namespace weir
