#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "weir/repository/discover.h"
#include "weir/repository/triton/config.h"

namespace weir {

// Stands for the names, sizes and times of some files, and changes when they do.
using Stamp = std::size_t;

// What a model's files say should be served, at one moment.
struct Survey {
  struct Version {
    Source source;
    Stamp stamp;      // Of all the files that it is made from.
    Stamp own_stamp;  // Of those that the config does not add.
  };

  std::shared_ptr<const triton::Config> config;  // Null if it has none.
  std::vector<Version> versions;                 // At least one, rising.

  [[nodiscard]] bool ensemble() const { return config && config->ensemble(); }
  [[nodiscard]] bool configured() const { return config && !config->empty; }
};

// Reads the config and lists the folders, but opens no model.
Result<Survey> survey(const Source& source);

// Whether the files of every version are still as they were.
bool is_current(const Survey& survey);

// The same for two surveys that found the same, even if that is a fault.
Stamp stamp_of(const Result<Survey>& survey);

}  // namespace weir
