#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "weir/repository/locate.h"

namespace weir {

// The places where a server's models are, and what they hold now. A name that a client sends is
// only ever looked up among those found here, and never becomes a path. Thread-safe.
class Catalog {
 public:
  using Sources = std::map<std::string, Source, std::less<>>;

  // As locate(), and remembers the place.
  Result<std::vector<Source>> add(const std::string& model, const LocateOptions& options);

  // Reads the folders. Of two models with one name, it gives that of the place added first.
  [[nodiscard]] Sources scan() const;

  // Whether a model has been deleted from a folder of models. One whose whole place is missing has
  // not: a mount may come back.
  [[nodiscard]] bool deleted(const Source& source) const;

 private:
  struct Root {
    std::filesystem::path path;
    std::optional<std::string> model_file;
  };

  [[nodiscard]] std::vector<Root> roots() const;

  mutable std::mutex mutex_;
  std::vector<Root> roots_;
  Sources downloaded_;
};

}  // namespace weir
