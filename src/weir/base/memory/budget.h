#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weir/base/clock.h"
#include "weir/base/error.h"

// One budget for the memory of this process and its runners. All of it is thread-safe, takes no
// lock, and never blocks.
namespace weir::memory {

enum class Use : std::uint8_t { weights, executions, requests, replies, tables, sequences, other };

inline constexpr auto kUseNames = std::to_array<std::string_view>(
    {"weights", "executions", "requests", "replies", "tables", "sequences", "other"});

inline constexpr std::size_t kUnlimited = std::size_t{1} << 62;

// 80% of the cgroup's limit, or else of the machine's memory.
std::size_t default_limit();

// Both start at kUnlimited. The second is for Use::requests alone.
void set_limit(std::size_t bytes);
void set_request_limit(std::size_t bytes);
std::size_t limit();

// Whether weights can give way to other uses, as they do when models load on demand.
void set_weights_evictable(bool evictable);

std::size_t used();
std::size_t used(Use use);

// The most that one more holder could take. Each use must leave some of the budget to the others,
// so that a full queue can still be run, and a small request still be served beside a large one.
std::size_t available(Use use);

// How many times any process has been refused memory that it would have had, if less were in use.
std::uint64_t refusals();

// Fails as taking `bytes` would, and takes nothing. Every refusal gives the numbers. It is
// Code::too_large if waiting can't help, and otherwise Code::unavailable.
Status check_room(Use use, std::size_t bytes);

// For allocators, so these two allocate nothing. `whole` is all that the holder would then have.
bool try_take(Use use, std::size_t bytes, std::size_t whole) noexcept;
void adjust(Use use, std::int64_t bytes) noexcept;

// The latest refusal that try_take() has made in this process, if that was after `time`.
std::optional<Error> refusal_since(Time time);

// Bytes that count against the budget for as long as this lives. For one thread at a time.
class Charge {
 public:
  explicit Charge(Use use) : use_(use) {}
  Charge(Charge&& other) noexcept : use_(other.use_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge&& other) noexcept {
    std::swap(use_, other.use_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge() { set(0); }

  // Call these before the memory is taken. A failure changes nothing.
  Status grow(std::size_t bytes);
  Status resize(std::size_t bytes);

  // For memory that is already there, so it is never refused.
  void set(std::int64_t bytes);

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(bytes_); }

 private:
  Use use_;
  std::int64_t bytes_ = 0;
};

// Such as "512 KB" or "7629.4 MB", where a KB is 1,024 bytes.
std::string size_text(std::size_t bytes);

// Each process counts in an account of its own, so what a dead one held can be struck out whole.
inline constexpr std::size_t kAccounts = 1024;
std::size_t used_by_this_process();
int shared_descriptor();
Status join(int descriptor, std::size_t account);  // Before anything is counted. The server's is 0.
void clear_account(std::size_t account);

}  // namespace weir::memory
