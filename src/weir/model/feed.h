#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/batching/execute/contract.h"

// Inputs of a model that come from tables, by keys that the client sends in their place.
namespace weir {

// What becomes of the rows of one bag of keys.
enum class Pool : std::uint8_t { none, sum, mean };

inline constexpr std::array<std::string_view, 3> kPoolNames = {"none", "sum", "mean"};

// The most that the fed inputs of one request may come to.
inline constexpr std::int64_t kMaxFedBytes = 256 << 20;

// One input's feed, as weir.yaml gives it.
struct FeedSettings {
  std::string table;
  std::string keys;  // The input that clients send.
  Pool pool = Pool::none;
};

// The same, known to suit a model.
struct Feed : FeedSettings {
  std::size_t input = 0;  // Its position in the contract.
  std::int64_t width = 0;
  std::size_t rank = 0;
};

// What a model has asked of one table.
struct Lookups {
  std::string table;
  std::uint64_t keys = 0;      // As requests sent them.
  std::uint64_t distinct = 0;  // Those left once each batch's repeats were dropped.
  std::uint64_t misses = 0;    // Of `keys`.
};

// `settings` are by the name of the model's input. The tables need not exist yet.
Result<std::vector<Feed>> plan_feeds(const Contract& contract,
                                     const std::map<std::string, FeedSettings>& settings);

// The inputs that a client sends: the model's own, with keys in place of those that are fed.
std::vector<InputLayout> client_inputs(const Contract& contract, std::span<const Feed> feeds);

}  // namespace weir
