#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/accessor.h"
#include "weir/tables/spec.h"

// What a place that keeps tables must do. Rules, validation, merging and snapshots are written
// above this, in Table. Every function is thread-safe, and may block unless it says otherwise.
// Errors need not name the table.
namespace weir::tables {

// Tells a retry from a new push. A client's sequence rises with each push.
struct PushId {
  std::string client;
  std::uint64_t sequence = 0;

  bool operator==(const PushId&) const = default;
};

enum class Outcome : std::uint8_t { applied, duplicate };

struct Usage {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

// The rows of one table. Once it has been dropped, calls fail with Code::not_found.
class Rows {
 public:
  // Turns the row of keys[index], empty if there is none, into what it should be, empty for none.
  // It may be called again for an index, with a fresher row, and the last call counts. Calls don't
  // overlap. A failure abandons the change.
  using Edit = std::function<Status(std::size_t index, Row& row)>;
  using Visit = std::function<Status(Key key, std::span<const float> row)>;

  explicit Rows(const Spec& spec) : spec_(spec), accessor_(make_accessor(spec)) {}
  virtual ~Rows() = default;

  [[nodiscard]] const Spec& spec() const { return spec_; }
  [[nodiscard]] const Accessor& accessor() const { return *accessor_; }

  // Sets every element of `values` (dim a key: Accessor::select of a whole row, or zeros) and of
  // `found` (1 or 0). Keys may repeat.
  virtual Status pull(std::span<const Key> keys, std::span<float> values,
                      std::span<std::uint8_t> found) = 0;

  // Edits the rows of distinct keys, each atomically, unless that was done under these ids before.
  // There is more than one id only if atomic(). A large change takes little memory if its keys are
  // in order and it has no id.
  virtual Result<Outcome> change(std::span<const Key> keys, const Edit& edit,
                                 std::span<const PushId> ids) = 0;

  // Fails as giving each of these distinct keys a row would, for want of memory.
  virtual Status check_room(std::span<const Key> /*keys*/) { return {}; }

  // Visits each stored row once, in any order. `visit` must not call this object.
  virtual Status scan(const Visit& visit) = 0;

  virtual Result<std::uint64_t> count() = 0;

  // What this process holds in memory. Never blocks.
  [[nodiscard]] virtual Usage resident() const = 0;

  // Whether a change is all or nothing. Sync mode needs that, and applied().
  [[nodiscard]] virtual bool atomic() const { return false; }
  virtual bool applied(const PushId& /*id*/) { return false; }

 private:
  Spec spec_;
  std::unique_ptr<const Accessor> accessor_;
};

// Names have passed check_name().
class Store {
 public:
  virtual ~Store() = default;

  // Null if there is no such table. It is called for every request, so it should be quick, and
  // must give the same object for as long as the table is the same one.
  virtual Result<std::shared_ptr<Rows>> open(const std::string& name) = 0;

  // Makes an empty table. If the name is taken it gives that table, whatever its spec.
  virtual Result<std::shared_ptr<Rows>> create(const std::string& name, const Spec& spec) = 0;

  virtual Status drop(const std::string& name) = 0;
  virtual Result<std::vector<std::string>> names() = 0;

  // The tables that can only be dropped. names() leaves them out, and opening one fails.
  virtual Result<std::vector<std::string>> damaged() { return {}; }
};

}  // namespace weir::tables
