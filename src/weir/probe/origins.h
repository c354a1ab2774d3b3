#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "weir/backend/operator.h"
#include "weir/probe/capture.h"

namespace weir {

// Follows NaNs, or infinities, through one execution by the names of its tensors, to tell where the
// one in an output began.
class Origins {
 public:
  enum class Of : std::uint8_t { nan, infinity };

  explicit Origins(Of of) : of_(of) {}

  // Says whether `ran` is an origin: it gave one out, and took none from an earlier operator.
  bool see(const Operator& ran, std::span<const Summary> outputs,
           const std::function<Summary(const Operand&)>& summary_of);

  [[nodiscard]] const std::optional<Sighting>& first() const { return first_; }
  [[nodiscard]] std::optional<Sighting> behind(std::span<const std::string> outputs) const;

 private:
  struct Origin {
    std::int64_t order;
    Sighting sighting;
  };
  using SharedOrigin = std::shared_ptr<const Origin>;

  // A tensor that holds one.
  struct Holder {
    SharedOrigin origin;
    std::size_t depth;
    bool read = false;
  };

  static void keep_earlier(SharedOrigin& known, const SharedOrigin& other);
  [[nodiscard]] std::optional<std::int64_t> place_in(const Summary& summary) const;
  [[nodiscard]] bool has_one_at(const Operand& input, const Operand& output,
                                std::int64_t index) const;
  SharedOrigin take_from_body(const Operator& ran);
  [[nodiscard]] SharedOrigin carried_round(const Operator& ran) const;

  Of of_;
  std::int64_t count_ = 0;
  std::optional<Sighting> first_;
  std::map<std::pair<bool, std::string>, Holder> holders_;  // By `kernel` and name.
  std::size_t deepest_ = 0;
};

}  // namespace weir
