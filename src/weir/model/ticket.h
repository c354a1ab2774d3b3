#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

#include "weir/model/model.h"

namespace weir {

// Lets a caller withdraw a request. It may outlive the request and the model.
class RequestHandle {
 public:
  RequestHandle(const std::shared_ptr<Model>& model, RequestId request)
      : cancel_([weak = std::weak_ptr(model), request] {
          if (const auto alive = weak.lock()) alive->cancel(request);
        }) {}

  // For a request that has yet to reach its model, or goes to several.
  explicit RequestHandle(std::stop_source stop)
      : cancel_([stop = std::move(stop)] { std::stop_source(stop).request_stop(); }) {}

  void cancel() const { cancel_(); }

 private:
  std::move_only_function<void() const> cancel_;
};

}  // namespace weir
