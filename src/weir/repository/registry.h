#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weir/model/servable.h"
#include "weir/repository/alias.h"
#include "weir/repository/index.h"
#include "weir/repository/survey.h"

namespace weir {

struct Served {
  ServableHandle handle;
  Stamp stamp = 0;
  std::shared_ptr<const triton::Config> config;  // Null if it has none. Only for writing back.
  SharedView view;                               // The handle's, but with all the versions served.
};

// What serves under each name, or why nothing does. It never blocks for long. Thread-safe.
class Registry {
 public:
  // Has requests told that the model is loading, unless it serves.
  void expect(const std::string& name);

  // Replaces all versions of a model at once. `versions` rise, and get their views here.
  void put(const std::string& name, std::vector<Served> versions);

  // Records why a load failed, and leaves what serves.
  void complain(const std::string& name, Error error);

  void take_down(const std::string& name, Error why);

  // Has requests told that the model exists but has not been loaded, until it is.
  void set_aside(const std::string& name);

  // Takes a model down, as if it had only been set aside.
  void evict(const std::string& name);

  // The model that a name or an alias stands for, if it is known.
  [[nodiscard]] std::optional<std::string> model_called(std::string_view name) const;

  // Fails if the name is a model's. A model that takes the name later answers in its place.
  Status add_alias(const std::string& name, const std::string& model);

  // Of models, whether or not they serve, and of aliases.
  [[nodiscard]] bool knows(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;

  // As find(), but for a client, who may use an alias.
  [[nodiscard]] Result<Served> resolve(std::string_view name,
                                       std::optional<std::int64_t> version) const;

  // The newest version, unless one is named.
  [[nodiscard]] Result<Served> find(std::string_view name,
                                    std::optional<std::int64_t> version = {}) const;
  [[nodiscard]] std::vector<Served> versions(std::string_view name) const;
  [[nodiscard]] std::vector<Served> all() const;
  [[nodiscard]] std::vector<Served> newest() const;
  [[nodiscard]] std::vector<IndexEntry> index() const;

  // Whether it is being loaded, or has been set aside.
  [[nodiscard]] bool awaits_load(std::string_view name) const;

  void count(const std::string& name, std::uint64_t LoadCounts::* event);
  [[nodiscard]] std::map<std::string, LoadCounts> counts() const;

 private:
  struct Slot {
    std::vector<Served> versions;
    std::optional<Error> trouble;  // With neither, it is loading.
  };

  // These need the lock.
  [[nodiscard]] bool has_model(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> sorted_names() const;
  [[nodiscard]] Result<Served> find_model(std::string_view name,
                                          std::optional<std::int64_t> version) const;

  mutable std::shared_mutex mutex_;
  std::map<std::string, Slot, std::less<>> slots_;
  std::set<std::string, std::less<>> aside_;
  std::map<std::string, VersionedName, std::less<>> aliases_;
  std::map<std::string, LoadCounts> counts_;
};

}  // namespace weir
