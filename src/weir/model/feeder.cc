#include "weir/model/feeder.h"

#include <sys/mman.h>

#include <algorithm>
#include <format>
#include <new>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/batching/execute/jobs.h"

namespace weir {
namespace {

// Zeros that take up no memory, however many requests wait.
Result<Tensor> stand_in(const Shape& shape) {
  static const void* const kZeros =
      mmap(nullptr, kMaxFedBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (kZeros == MAP_FAILED) return fail(Code::unavailable, "out of memory for its rows");
  return Tensor(DType::fp32, shape, kZeros, nullptr);
}

struct DistinctKeys {
  std::vector<tables::Key> keys;
  std::vector<std::size_t> slots;  // For each key that was sent, its place among `keys`.
};

DistinctKeys deduplicate(std::ranges::range auto&& sent) {
  std::vector<std::pair<tables::Key, std::size_t>> sorted;
  for (const tables::Key key : sent) sorted.emplace_back(key, sorted.size());
  std::ranges::sort(sorted);
  DistinctKeys distinct{.slots = std::vector<std::size_t>(sorted.size())};
  for (const auto [key, position] : sorted) {
    if (distinct.keys.empty() || distinct.keys.back() != key) distinct.keys.push_back(key);
    distinct.slots[position] = distinct.keys.size() - 1;
  }
  return distinct;
}

Status check_suits(const tables::Table& table, const Feed& feed) {
  const tables::Spec& spec = table.spec();
  if (spec.kind != tables::Kind::sparse) {
    return invalid("table {} is dense, and keys need a sparse one", quote(table.name()));
  }
  if (std::cmp_equal(spec.dim, feed.width)) return {};
  return invalid("table {} has rows of {} values, but the model takes rows of {}",
                 quote(table.name()), spec.dim, feed.width);
}

// In as many pulls as the limit on one asks for.
Result<tables::Pulled> pull_all(tables::Table& table, std::span<const tables::Key> keys) {
  const std::size_t dim = table.spec().dim;
  tables::Pulled rows{std::vector<float>(keys.size() * dim),
                      std::vector<std::uint8_t>(keys.size())};
  for (std::size_t done = 0; done < keys.size();) {
    const std::size_t count = std::min(keys.size() - done, tables::kMaxPulledValues / dim);
    WEIR_TRY(table.pull_into(keys.subspan(done, count),
                             std::span(rows.values).subspan(done * dim, count * dim),
                             std::span(rows.found).subspan(done, count)));
    done += count;
  }
  return rows;
}

// Admission speaks of the model's inputs, but the client sent keys in place of some.
Error in_terms_of_keys(Error error, const Contract& contract, std::span<const Bags> all) {
  bool ungrouped = false;
  for (const Bags& bags : all) {
    const std::string& name = contract.inputs[bags.feed().input].spec.name;
    const std::string fed = "input " + quote(name);
    const auto at = error.message.find(fed);
    if (at == std::string::npos) continue;
    ungrouped |= bags.lod().empty() && std::ssize(bags.keys()) == bags.shape().front();
    if (name == bags.feed().keys) continue;
    error.message.replace(
        at, fed.size(),
        std::format("input {} (the keys for {})", quote(bags.feed().keys), quote(name)));
  }
  if (ungrouped && error.message.contains(" samples")) {
    error.message += "; each key in a list is a sample, unless lod offsets group them";
  }
  return error;
}

}  // namespace

Feeder::Feeder(const Contract& contract, std::span<const Feed> feeds,
               std::shared_ptr<tables::Tables> tables)
    : contract_(&contract), queue_contract_(contract), feeds_(feeds), tables_(std::move(tables)) {
  for (const Feed& feed : feeds) {
    queue_contract_.inputs[feed.input].stand_in = true;
    if (!std::ranges::contains(lookups_, feed.table, &Lookups::table)) {
      lookups_.push_back({.table = feed.table});
    }
  }
}

Status Feeder::admit(QueuedRequest& request, Mode mode, std::vector<NamedValue> inputs) const {
  WEIR_LET(std::vector<Bags> bags, swap_keys(inputs));
  const auto reword = [&](Error error) {
    return in_terms_of_keys(std::move(error), *contract_, bags);
  };
  WEIR_LET(static_cast<Samples&>(request),
           weir::admit(*contract_, mode, std::move(inputs)).transform_error(reword));
  if (bags.empty()) return {};
  // Requests share a batch if their shared inputs are equal, as all stand-ins are.
  const auto shared = [&](const Bags& fed) {
    return contract_->inputs[fed.feed().input].kind == Kind::shared;
  };
  if (std::ranges::any_of(bags, shared)) {
    request.batch_key = std::format("{}", static_cast<const void*>(&request));
  }
  request.lookups = std::make_shared<PendingLookups>();
  request.lookups->bags = std::move(bags);
  return {};
}

Result<std::vector<Bags>> Feeder::swap_keys(std::vector<NamedValue>& inputs) const {
  const auto name_of = [&](const Feed& feed) -> auto& {
    return contract_->inputs[feed.input].spec.name;
  };
  std::vector<Bags> all;
  std::int64_t bytes = 0;
  for (const Feed& feed : feeds_) {
    const auto own = std::ranges::find(inputs, name_of(feed), &NamedValue::name);
    if (own != inputs.end() && own->value.tensor.dtype() == DType::fp32) continue;
    const auto keys = std::ranges::find(inputs, feed.keys, &NamedValue::name);
    const std::string input = "input " + quote(feed.keys);
    if (keys == inputs.end()) {
      return invalid("{}: it is missing; the model needs INT64 keys for table {}", input,
                     quote(feed.table));
    }
    if (std::ranges::count(inputs, feed.keys, &NamedValue::name) > 1) {
      return invalid("{} is given twice", input);
    }
    WEIR_LET_IN(input, auto bags, Bags::read(feed, keys->value));
    bytes += std::max(element_count(bags.shape()), std::ssize(bags.keys()) * feed.width) *
             std::int64_t{sizeof(float)};
    if (bytes > kMaxFedBytes) {
      return fail(Code::too_large, "{}: the request's rows come to {} bytes; the limit is {}",
                  input, bytes, kMaxFedBytes);
    }
    all.push_back(std::move(bags));
  }
  // Keys stay only where the model takes them too.
  std::erase_if(inputs, [&](const NamedValue& input) {
    const auto read = [&](const Bags& bags) { return bags.feed().keys == input.name; };
    return std::ranges::any_of(all, read) && (std::ranges::contains(feeds_, input.name, name_of) ||
                                              !find_input(*contract_, input.name));
  });
  for (const Bags& bags : all) {
    WEIR_LET(Tensor zeros, stand_in(bags.shape()));
    inputs.push_back({name_of(bags.feed()), {std::move(zeros), bags.lod()}});
  }
  return all;
}

Status Feeder::fill(std::span<const Slice> slices) try {
  std::vector<QueuedRequest*> requests;
  for (const Slice& slice : slices) {
    if (QueuedRequest& request = QueuedRequest::of(slice); request.lookups) {
      requests.push_back(&request);
    }
  }
  // Every worker locks in the same order.
  std::ranges::sort(requests, {}, &QueuedRequest::number);
  requests.erase(std::ranges::unique(requests).begin(), requests.end());
  std::vector<std::unique_lock<std::mutex>> locks;
  std::vector<QueuedRequest*> waiting;
  for (QueuedRequest* request : requests) {
    std::unique_lock lock(request->lookups->mutex);
    if (request->lookups->bags.empty()) continue;
    locks.push_back(std::move(lock));
    waiting.push_back(request);
  }
  for (Lookups& source : lookups_) WEIR_TRY(fill_from(source, waiting));
  for (QueuedRequest* request : waiting) request->lookups->bags.clear();
  return {};
} catch (const std::bad_alloc&) {
  return fail(Code::unavailable, "out of memory for the rows of a batch");
}

Status Feeder::fill_from(Lookups& source, std::span<QueuedRequest* const> requests) {
  std::vector<std::pair<const Bags*, Tensor*>> wanted;
  for (QueuedRequest* request : requests) {
    for (const Bags& bags : request->lookups->bags) {
      if (bags.feed().table != source.table) continue;
      wanted.emplace_back(&bags, &request->inputs[bags.feed().input].tensor);
    }
  }
  if (wanted.empty()) return {};
  WEIR_LET(const auto table, tables_->find(source.table));
  for (const Bags* bags : std::views::keys(wanted)) WEIR_TRY(check_suits(*table, bags->feed()));
  const DistinctKeys distinct =
      deduplicate(std::views::keys(wanted) | std::views::transform(&Bags::keys) | std::views::join);
  WEIR_LET(const tables::Pulled rows, pull_all(*table, distinct.keys));

  std::span slots = distinct.slots;
  for (const auto [bags, input] : wanted) {
    *input = bags->pool(rows.values, slots);
    slots = slots.subspan(bags->keys().size());
  }
  const auto misses =
      std::ranges::count(distinct.slots, 0, [&](auto at) { return rows.found[at]; });
  const std::scoped_lock lock(mutex_);
  source.keys += distinct.slots.size();
  source.distinct += distinct.keys.size();
  source.misses += static_cast<std::uint64_t>(misses);
  return {};
}

bool Feeder::unfit_to_pad(Slice filled) const {
  return filled.request->mode == Mode::padded &&
         !std::ranges::all_of(feeds_, [&](const Feed& feed) {
           return values_allow_padding(*contract_, filled, feed.input);
         });
}

std::vector<Lookups> Feeder::lookups() const {
  const std::scoped_lock lock(mutex_);
  return lookups_;
}

}  // namespace weir
