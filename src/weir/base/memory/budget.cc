#include "weir/base/memory/budget.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <span>

#include "weir/base/cgroup.h"
#include "weir/base/descriptor.h"

namespace weir::memory {
namespace {

// So that a health check is answered however full the budget is.
constexpr std::size_t kAlwaysGranted = 4 << 10;

// A holder of no more than this may take the last of the budget.
constexpr std::size_t kSmallHolder = 256 << 10;

// By use: the part of the budget that it must leave free, and what errors call it.
constexpr auto kLeavesOneIn = std::to_array<std::size_t>({16, 64, 8, 32, 16, 4, 16});
constexpr auto kPurposes =
    std::to_array<std::string_view>({"the model", "running it", "the request", "the reply",
                                     "the table", "the sequence's state", "the server"});

struct alignas(64) Account {
  std::array<std::atomic<std::int64_t>, kUseNames.size()> bytes;
};

struct Ledger {
  std::atomic<std::size_t> limit;
  std::atomic<std::size_t> request_limit;
  std::atomic<bool> weights_evictable;
  std::atomic<std::uint64_t> refusals;
  std::atomic<std::size_t> last_account;
  std::array<Account, kAccounts> accounts;
};

struct Refusal {
  Use use;
  std::size_t wanted;
  std::size_t available;
  bool by_request_limit;
  bool for_good;  // Waiting can't help.
};

int g_ledger_file = -1;
std::size_t g_account = 0;
std::atomic<Time::rep> g_refused_at;
std::atomic<Use> g_refused_use;
std::atomic<std::size_t> g_refused_bytes;
std::atomic<std::size_t> g_refused_available;
std::atomic<bool> g_refused_for_good;

void* map_ledger(void* place, int descriptor) {
  const int flags = (descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) |
                    (place != nullptr ? MAP_FIXED : 0);
  return mmap(place, sizeof(Ledger), PROT_READ | PROT_WRITE, flags, descriptor, 0);
}

// If it can't be shared, this process still counts, and no runner can start.
Ledger* new_ledger(void* place) {
  g_ledger_file = memfd_create("weir-budget", MFD_CLOEXEC);
  if (ftruncate(g_ledger_file, sizeof(Ledger)) != 0) close(std::exchange(g_ledger_file, -1));
  auto* const made = static_cast<Ledger*>(map_ledger(place, g_ledger_file));
  made->limit = made->request_limit = kUnlimited;
  return made;
}

Ledger& ledger() {
  static Ledger* const instance = [] {
    // A forked child of Python's must not count in its parent's account.
    pthread_atfork(nullptr, nullptr, [] {
      close(g_ledger_file);
      g_account = 0;
      new_ledger(&ledger());
    });
    return new_ledger(nullptr);
  }();
  return *instance;
}

std::atomic<std::int64_t>& own_count(Use use) {
  return ledger().accounts[g_account].bytes[std::to_underlying(use)];
}

std::span<const Account> open_accounts() {
  return std::span(ledger().accounts).first(std::min(ledger().last_account + 1, kAccounts));
}

std::size_t total_of(std::span<const Account> accounts) {
  std::int64_t total = 0;
  for (const Account& account : accounts) {
    for (const auto& bytes : account.bytes) total += bytes.load(std::memory_order_relaxed);
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(total, 0));
}

std::size_t less(std::size_t from, std::size_t taken) { return from - std::min(from, taken); }

// What `use` could take if `counted` bytes of what it has now were not there.
std::size_t room_for(Use use, std::size_t counted, bool small) {
  const std::size_t free = less(limit(), less(used(), counted));
  if (small) return free;
  // It need not leave more than it would then hold.
  const std::size_t holds = less(used(use), counted);
  return std::max(less(free, limit() / kLeavesOneIn[std::to_underlying(use)]),
                  less(free, holds) / 2);
}

// The most that `use` could gain by waiting, for a holder that has `own` bytes of it already.
std::size_t gain_by_waiting(Use use, std::size_t own) {
  if (use == Use::weights || use == Use::tables) return kUnlimited;
  const std::size_t passing = used(Use::executions) + used(Use::requests) + used(Use::replies);
  // Work in flight also swells the heap, which counts as Use::other.
  return (2 * less(passing, own)) + (ledger().weights_evictable ? used(Use::weights) : 0);
}

std::optional<Refusal> objection(Use use, std::size_t bytes, std::size_t whole,
                                 std::size_t counted) {
  if (whole <= kAlwaysGranted) return std::nullopt;
  const std::size_t room = room_for(use, counted, whole <= kSmallHolder);
  if (bytes > room) {
    const bool for_good =
        whole > limit() ||
        (whole > kSmallHolder && bytes - room > gain_by_waiting(use, whole - bytes + counted));
    return Refusal{use, whole, room + whole - bytes, false, for_good};
  }
  if (use != Use::requests) return std::nullopt;
  const std::size_t left = less(ledger().request_limit, less(used(use), counted));
  if (bytes <= left) return std::nullopt;
  return Refusal{use, whole, left + whole - bytes, true, whole > ledger().request_limit};
}

void note(const Refusal& refusal) {
  if (!refusal.by_request_limit && !refusal.for_good) ++ledger().refusals;
}

// Counting first means that two who race can't both have the last of it.
std::optional<Refusal> take(Use use, std::size_t bytes, std::size_t whole) {
  const std::size_t counted = bytes > limit() ? 0 : bytes;
  adjust(use, static_cast<std::int64_t>(counted));
  const auto refusal = objection(use, bytes, whole, counted);
  if (!refusal) return std::nullopt;
  adjust(use, -static_cast<std::int64_t>(counted));
  note(*refusal);
  return refusal;
}

std::unexpected<Error> explain(const Refusal& refusal) {
  const std::size_t most = refusal.by_request_limit ? ledger().request_limit.load() : limit();
  return fail(refusal.for_good ? Code::too_large : Code::unavailable,
              "out of memory: {} needs {}, and {} is available of the {} {}",
              kPurposes[std::to_underlying(refusal.use)], size_text(refusal.wanted),
              size_text(refusal.available), size_text(most),
              refusal.by_request_limit ? "limit for requests in flight" : "budget (--max-memory)");
}

}  // namespace

std::size_t default_limit() {
  const auto machine = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(machine, memory_limit("/").value_or(machine)) / 5 * 4;
}

void set_limit(std::size_t bytes) { ledger().limit = std::min(bytes, kUnlimited); }
void set_request_limit(std::size_t bytes) { ledger().request_limit = std::min(bytes, kUnlimited); }
std::size_t limit() { return ledger().limit; }
void set_weights_evictable(bool evictable) { ledger().weights_evictable = evictable; }

std::size_t used() { return total_of(open_accounts()); }

std::size_t used(Use use) {
  std::int64_t total = 0;
  for (const Account& account : open_accounts()) total += account.bytes[std::to_underlying(use)];
  return static_cast<std::size_t>(std::max<std::int64_t>(total, 0));
}

std::size_t available(Use use) { return room_for(use, 0, false); }
std::uint64_t refusals() { return ledger().refusals; }

std::optional<Error> refusal_since(Time time) {
  if (g_refused_at < time.time_since_epoch().count()) return std::nullopt;
  return explain({g_refused_use, g_refused_bytes, g_refused_available, false, g_refused_for_good})
      .error();
}

Status check_room(Use use, std::size_t bytes) {
  const auto refusal = objection(use, bytes, bytes, 0);
  if (!refusal) return {};
  note(*refusal);
  return explain(*refusal);
}

bool try_take(Use use, std::size_t bytes, std::size_t whole) noexcept {
  const auto refusal = take(use, bytes, whole);
  if (!refusal) return true;
  g_refused_use = use;
  g_refused_bytes = refusal->wanted;
  g_refused_available = refusal->available;
  g_refused_for_good = refusal->for_good;
  g_refused_at = Clock::now().time_since_epoch().count();
  return false;
}

void adjust(Use use, std::int64_t bytes) noexcept {
  own_count(use).fetch_add(bytes, std::memory_order_relaxed);
}

Status Charge::grow(std::size_t bytes) {
  bytes = std::min(bytes, 2 * kUnlimited);
  if (const auto refusal = take(use_, bytes, this->bytes() + bytes)) return explain(*refusal);
  bytes_ += static_cast<std::int64_t>(bytes);
  return {};
}

Status Charge::resize(std::size_t bytes) {
  if (bytes > this->bytes()) return grow(bytes - this->bytes());
  set(static_cast<std::int64_t>(bytes));
  return {};
}

void Charge::set(std::int64_t bytes) {
  if (bytes != bytes_) adjust(use_, bytes - std::exchange(bytes_, bytes));
}

std::string size_text(std::size_t bytes) {
  if (bytes < (1 << 20)) return std::format("{} KB", (bytes + 1023) >> 10);
  return std::format("{:.1f} MB", static_cast<double>(bytes) / (1 << 20));
}

std::size_t used_by_this_process() { return total_of({&ledger().accounts[g_account], 1}); }

int shared_descriptor() { return ledger(), g_ledger_file; }

Status join(int descriptor, std::size_t account) {
  if (account >= kAccounts || map_ledger(&ledger(), descriptor) == MAP_FAILED) {
    return fail(Code::internal, "can't share the budget: {}", system_reason());
  }
  close(std::exchange(g_ledger_file, descriptor));
  g_account = account;
  for (std::size_t last = 0;
       last < account && !ledger().last_account.compare_exchange_weak(last, account);) {
  }
  return {};
}

void clear_account(std::size_t account) {
  for (auto& bytes : ledger().accounts.at(account).bytes) bytes = 0;
}

}  // namespace weir::memory
