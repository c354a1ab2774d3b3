#include "checkpoint.h"

#include <fcntl.h>
#include <hwy/base.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <set>
#include <system_error>

#include "../errors.h"
#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/tensor/files/safetensors.h"

namespace weir::encoder {
namespace {

namespace fs = std::filesystem;

std::set<std::string> shards_in(const fs::path& index) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  const std::string name = index.filename().string();
  const Json root = value_of(parse_json(value_of(read_text(index, kMaxBytes)), 8), name);
  if (!root.contains("weight_map") || !root["weight_map"].is_object()) {
    reject("{} has no \"weight_map\"", name);
  }
  std::set<std::string> shards;
  for (const Json& shard : root["weight_map"]) {
    if (!shard.is_string() || shard.get_ref<const std::string&>().contains('/')) {
      reject("{} names the shard {}, which is not a file beside it", name, quote(dump(shard)));
    }
    shards.insert(shard.get<std::string>());
  }
  return shards;
}

// The first BERT checkpoints came from TensorFlow, with its names for a norm's weights.
std::string modern_name(const std::string& name) {
  const std::string module = name.substr(0, name.rfind('.') + 1);
  if (name.ends_with("LayerNorm.gamma")) return module + "weight";
  return name.ends_with("LayerNorm.beta") ? module + "bias" : name;
}

template <typename Narrow>
void widen_from(const std::byte* stored, std::span<float> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    Narrow value;
    std::memcpy(&value, stored + (i * sizeof value), sizeof value);
    out[i] = hwy::ConvertScalarTo<float>(value);
  }
}

}  // namespace

class Checkpoint::File {
 public:
  explicit File(const fs::path& path)
      : name_(path.filename().string()), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_to_read();
    fstat(descriptor_, &opened_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  void read(std::size_t offset, std::span<std::byte> out) const {
    ssize_t got = 1;
    while (!out.empty() && got > 0) {
      got = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
      if (got < 0) fail_to_read();
      offset += static_cast<std::size_t>(got);
      out = out.subspan(static_cast<std::size_t>(got));
    }
    struct stat now{};
    fstat(descriptor_, &now);
    if (!out.empty() || now.st_size != opened_.st_size ||
        now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec) {
      reject("{} has changed since the model was loaded", name_);
    }
  }

 private:
  [[noreturn]] void fail_to_read() const {
    reject("can't read {}: {}", name_, std::generic_category().message(errno));
  }

  std::string name_;
  int descriptor_;
  struct stat opened_{};
};

Checkpoint::Checkpoint(const fs::path& file) {
  if (lower(file.extension().string()) != ".json") {
    add_file(file);
    return;
  }
  for (const std::string& shard : shards_in(file)) add_file(file.parent_path() / shard);
}

void Checkpoint::add_file(const fs::path& path) {
  const Contents mapped = value_of(map_file(path));  // Only its header is touched.
  const auto file = std::make_shared<File>(path);
  for (const auto& [name, array] : value_of(from_safetensors(mapped), path.filename().string())) {
    const auto offset =
        static_cast<std::size_t>(as_text(array.bytes()).data() - mapped.bytes.data());
    if (!entries_.try_emplace(modern_name(name), file, offset, array.dtype(), array.shape())
             .second) {
      reject("the weight {} is stored twice", quote(name));
    }
  }
}

bool Checkpoint::has_prefix(std::string_view prefix) const {
  const auto next = entries_.lower_bound(prefix);
  return next != entries_.end() && next->first.starts_with(prefix);
}

const Checkpoint::Entry& Checkpoint::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) decline("the weight '{}' is missing", name);
  return found->second;
}

void Checkpoint::require(const std::string& name, const Shape& shape) const {
  const Entry& entry = find(name);
  if (entry.shape != shape) {
    decline("the weight '{}' has the shape {}, and config.json calls for {}", name,
            to_string(entry.shape), to_string(shape));
  }
  if (entry.dtype != DType::fp32 && entry.dtype != DType::fp16 && entry.dtype != DType::bf16) {
    decline("the weight '{}' is {}, not float32, float16 or bfloat16", name,
            numpy_name(entry.dtype));
  }
}

DType Checkpoint::dtype(const std::string& name) const { return find(name).dtype; }

void Checkpoint::read_bytes(const std::string& name, std::size_t offset,
                            std::span<std::byte> out) const {
  const Entry& entry = find(name);
  entry.file->read(entry.offset + offset, out);
}

void Checkpoint::read(const std::string& name, std::size_t first, std::span<float> out) const {
  const DType stored = dtype(name);
  const std::size_t size = element_bits(stored) / 8;
  const auto bytes = std::as_writable_bytes(out).last(out.size() * size);
  read_bytes(name, first * size, bytes);
  if (stored != DType::fp32) widen(stored, bytes.data(), out);
}

std::vector<float> Checkpoint::read(const std::string& name) const {
  std::vector<float> values(static_cast<std::size_t>(element_count(find(name).shape)));
  read(name, 0, values);
  return values;
}

void widen(DType dtype, const std::byte* stored, std::span<float> out) {
  if (dtype == DType::fp32) std::memcpy(out.data(), stored, out.size_bytes());
  if (dtype == DType::fp16) widen_from<hwy::float16_t>(stored, out);
  if (dtype == DType::bf16) widen_from<hwy::bfloat16_t>(stored, out);
}

}  // namespace weir::encoder
