#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "weir/model/model.h"
#include "weir/model/ticket.h"
#include "weir/model/view.h"

namespace weir {

inline constexpr std::string_view kEnsemblePlatform = "ensemble";

// One version of a model or an ensemble, as clients use it. It serves for as long as it is held,
// and each of its requests holds it. Thread-safe.
class Servable {
 public:
  virtual ~Servable() = default;

  // Never blocks. `done` is called exactly once if this succeeds, and never if it fails.
  virtual Result<RequestHandle> submit(Request request, Completion done) = 0;

  [[nodiscard]] virtual ModelReport report() const = 0;

  // Null for an ensemble.
  [[nodiscard]] virtual std::shared_ptr<Model> model() const { return nullptr; }

  // Whether it is that model, or has it for a step at any depth.
  [[nodiscard]] virtual bool uses(std::string_view model) const { return view_.name == model; }

  // Its `versions` has only this one.
  [[nodiscard]] const ModelView& view() const { return view_; }

 protected:
  explicit Servable(ModelView view) : view_(std::move(view)) {}

 private:
  const ModelView view_;
};

using ServableHandle = std::shared_ptr<Servable>;

}  // namespace weir
