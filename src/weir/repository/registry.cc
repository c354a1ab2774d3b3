#include "weir/repository/registry.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include "weir/base/text.h"

namespace weir {

void Registry::expect(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  slots_[name].trouble.reset();
}

void Registry::put(const std::string& name, std::vector<Served> versions) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(versions.size());
  for (const Served& served : versions) numbers.push_back(served.handle->view().version);
  for (Served& served : versions) {
    const auto view = std::make_shared<ModelView>(served.handle->view());
    view->versions = numbers;
    served.view = view;
  }
  Slot replaced{std::move(versions)};
  const std::scoped_lock lock(mutex_);
  std::swap(slots_[name], replaced);
}

void Registry::complain(const std::string& name, Error error) {
  const std::scoped_lock lock(mutex_);
  slots_[name].trouble = std::move(error);
}

void Registry::take_down(const std::string& name, Error why) {
  Slot replaced{.trouble = std::move(why)};
  const std::scoped_lock lock(mutex_);
  std::swap(slots_[name], replaced);
}

void Registry::set_aside(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  aside_.insert(name);
}

void Registry::evict(const std::string& name) {
  std::unique_lock lock(mutex_);
  aside_.insert(name);
  const auto freed_unlocked = slots_.extract(name);
  lock.unlock();
}

std::optional<std::string> Registry::model_called(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  if (has_model(name)) return std::string(name);
  const auto alias = aliases_.find(name);
  if (alias == aliases_.end() || !has_model(alias->second.name)) return std::nullopt;
  return alias->second.name;
}

bool Registry::awaits_load(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto slot = slots_.find(name);
  if (slot == slots_.end()) return aside_.contains(name);
  return slot->second.versions.empty() && !slot->second.trouble;
}

void Registry::count(const std::string& name, std::uint64_t LoadCounts::* event) {
  const std::scoped_lock lock(mutex_);
  ++(counts_[name].*event);
}

std::map<std::string, LoadCounts> Registry::counts() const {
  const std::shared_lock lock(mutex_);
  return counts_;
}

Status Registry::add_alias(const std::string& name, const std::string& model) {
  const std::scoped_lock lock(mutex_);
  if (has_model(name)) return invalid("the alias {} is the name of a model", quote(name));
  aliases_[name] = has_model(model) ? VersionedName{model} : split_version(model);
  return {};
}

bool Registry::has_model(std::string_view name) const {
  return slots_.contains(name) || aside_.contains(name);
}

bool Registry::knows(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  return has_model(name) || aliases_.contains(name);
}

std::vector<std::string> Registry::sorted_names() const {
  auto all = aside_;
  all.insert_range(slots_ | std::views::keys);
  all.insert_range(aliases_ | std::views::keys);
  return {all.begin(), all.end()};
}

std::vector<std::string> Registry::names() const {
  const std::shared_lock lock(mutex_);
  return sorted_names();
}

Result<Served> Registry::find(std::string_view name, std::optional<std::int64_t> version) const {
  const std::shared_lock lock(mutex_);
  return find_model(name, version);
}

Result<Served> Registry::resolve(std::string_view name, std::optional<std::int64_t> version) const {
  const std::shared_lock lock(mutex_);
  const auto alias = aliases_.find(name);
  if (alias == aliases_.end() || has_model(name)) return find_model(name, version);
  const auto& [model, fixed] = alias->second;
  if (version && fixed && version != fixed) {
    return fail(Code::not_found, "{} is version {} of model {}, not {}", quote(name), *fixed,
                quote(model), *version);
  }
  return find_model(model, fixed ? fixed : version);
}

Result<Served> Registry::find_model(std::string_view name,
                                    std::optional<std::int64_t> version) const {
  const auto found = slots_.find(name);
  if (found == slots_.end() && aside_.contains(name)) {
    return fail(Code::unavailable, "model {} has not been loaded", quote(name));
  }
  if (found == slots_.end()) {
    constexpr int kListed = 20;
    const std::vector<std::string> all = sorted_names();
    return fail(Code::not_found, "there is no model {}; the models {}: {}", quote(name),
                std::ssize(all) > kListed ? "include" : "are",
                comma_list(all | std::views::take(kListed), quote));
  }
  const auto& [versions, trouble] = found->second;
  if (versions.empty() && trouble) return std::unexpected(*trouble);
  if (versions.empty()) return fail(Code::unavailable, "model {} is still loading", quote(name));
  if (!version) return versions.back();
  const auto number = [](const Served& served) { return served.view->version; };
  const auto named = std::ranges::find(versions, *version, number);
  if (named != versions.end()) return *named;
  return fail(
      Code::not_found, "model {} is served at version{} {}, not {}", quote(name),
      versions.size() == 1 ? "" : "s",
      comma_list(versions, [&](const Served& each) { return std::to_string(number(each)); }),
      *version);
}

std::vector<Served> Registry::versions(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = slots_.find(name);
  return found == slots_.end() ? std::vector<Served>() : found->second.versions;
}

std::vector<Served> Registry::all() const {
  const std::shared_lock lock(mutex_);
  std::vector<Served> served;
  for (const Slot& slot : slots_ | std::views::values) served.append_range(slot.versions);
  return served;
}

std::vector<Served> Registry::newest() const {
  std::vector<Served> served = all();
  std::erase_if(served,
                [](auto& each) { return each.view->version != each.view->versions.back(); });
  return served;
}

std::vector<IndexEntry> Registry::index() const {
  using enum IndexEntry::State;
  const std::shared_lock lock(mutex_);
  std::vector<IndexEntry> entries;
  for (const auto& [name, slot] : slots_) {
    const std::string reason = slot.trouble ? slot.trouble->message : "";
    for (const Served& served : slot.versions) {
      const Status runs = served.handle->ready();
      entries.push_back({name, served.view->version, runs ? ready : unavailable,
                         runs ? reason : runs.error().message});
    }
    if (slot.versions.empty()) {
      entries.push_back({name, std::nullopt, slot.trouble ? unavailable : loading, reason});
    }
  }
  return entries;
}

}  // namespace weir
