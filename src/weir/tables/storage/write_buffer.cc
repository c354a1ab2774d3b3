#include "weir/tables/storage/database_options.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

namespace weir::storage {
namespace {

using EntryOrder = rocksdb::MemTableRep::KeyComparator;

// The keys of a table's rows differ only in their last 8 bytes, so they compare as numbers.
struct BufferedEntry {
  const char* bytes = nullptr;
  std::uint64_t tail = 0;
  std::uint32_t family =
      0;  // The number of the first entry whose key is the same but for its tail.
  std::uint32_t number = 0;
};

class BufferIterator final : public rocksdb::MemTableRep::Iterator {
 public:
  BufferIterator(std::vector<BufferedEntry> entries, const EntryOrder& order)
      : entries_(std::move(entries)), order_(order), at_(entries_.size()) {
    std::ranges::sort(entries_, [&](const BufferedEntry& a, const BufferedEntry& b) {
      if (a.family != b.family) return order(a.bytes, b.bytes) < 0;
      return a.tail != b.tail ? a.tail < b.tail : a.number > b.number;
    });
  }

  [[nodiscard]] bool Valid() const override { return at_ < entries_.size(); }
  [[nodiscard]] const char* key() const override { return entries_[at_].bytes; }

  void Next() override {
    constexpr std::size_t kAhead = 16;
    if (++at_ + kAhead >= entries_.size()) return;
    __builtin_prefetch(entries_[at_ + kAhead].bytes);
    __builtin_prefetch(entries_[at_ + kAhead].bytes + 64);
  }
  void Prev() override { --at_; }  // Before the first, it wraps to a place that is not valid.
  void SeekToFirst() override { at_ = 0; }
  void SeekToLast() override { at_ = entries_.size() - 1; }

  void Seek(const rocksdb::Slice& target, const char*) override {
    at_ = count_while([&](const BufferedEntry& entry) { return order_(entry.bytes, target) < 0; });
  }
  void SeekForPrev(const rocksdb::Slice& target, const char*) override {
    at_ = count_while([&](const BufferedEntry& entry) { return order_(entry.bytes, target) <= 0; });
    Prev();
  }

 private:
  template <typename Test>
  [[nodiscard]] std::size_t count_while(Test test) const {
    return static_cast<std::size_t>(std::ranges::partition_point(entries_, test) -
                                    entries_.begin());
  }

  std::vector<BufferedEntry> entries_;
  const EntryOrder& order_;
  std::size_t at_;
};

class WriteBuffer final : public rocksdb::MemTableRep {
 public:
  WriteBuffer(const EntryOrder& order, rocksdb::Allocator* allocator)
      : MemTableRep(allocator), order_(order) {}

  void Insert(rocksdb::KeyHandle handle) override {
    BufferedEntry entry{.bytes = static_cast<const char*>(handle)};
    std::string_view key = UserKey(entry.bytes).ToStringView();
    const std::scoped_lock lock(mutex_);
    entry.family = entry.number = static_cast<std::uint32_t>(entries_.size());
    if (key.size() >= sizeof entry.tail) {
      std::memcpy(&entry.tail, &key[key.size() - sizeof entry.tail], sizeof entry.tail);
      entry.tail = std::byteswap(entry.tail);
      key.remove_suffix(sizeof entry.tail);
      entry.family = families_.try_emplace(key, entry.number).first->second;
    }
    entries_.push_back(entry);
    bytes_ = entries_.size() * sizeof entry;
  }

  [[nodiscard]] bool Contains(const char* key) const override {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(
        entries_, [&](const BufferedEntry& entry) { return order_(entry.bytes, key) == 0; });
  }

  std::size_t ApproximateMemoryUsage() override { return bytes_; }

  // Given an arena, RocksDB destroys the iterator without freeing it. Its Arena is not public.
  Iterator* GetIterator(rocksdb::Arena* arena) override {
    std::unique_lock lock(mutex_);
    std::vector<BufferedEntry> entries = entries_;
    void* place = arena == nullptr ? nullptr : &iterator_places_.emplace_back();
    lock.unlock();
    if (place == nullptr) return new BufferIterator(std::move(entries), order_);
    return new (place) BufferIterator(std::move(entries), order_);
  }

 private:
  struct alignas(BufferIterator) IteratorPlace {
    std::array<std::byte, sizeof(BufferIterator)> bytes;
  };

  const EntryOrder& order_;
  std::atomic<std::size_t> bytes_ = 0;

  mutable std::mutex mutex_;
  std::vector<BufferedEntry> entries_;
  absl::flat_hash_map<std::string_view, std::uint32_t> families_;
  std::deque<IteratorPlace> iterator_places_;
};

class WriteBufferFactory final : public rocksdb::MemTableRepFactory {
 public:
  [[nodiscard]] const char* Name() const override { return "WeirWriteBuffer"; }

  using MemTableRepFactory::CreateMemTableRep;
  rocksdb::MemTableRep* CreateMemTableRep(const EntryOrder& order, rocksdb::Allocator* allocator,
                                          const rocksdb::SliceTransform*,
                                          rocksdb::Logger*) override {
    return new WriteBuffer(order, allocator);
  }
};

}  // namespace

std::shared_ptr<rocksdb::MemTableRepFactory> write_buffer_factory() {
  return std::make_shared<WriteBufferFactory>();
}

}  // namespace weir::storage
