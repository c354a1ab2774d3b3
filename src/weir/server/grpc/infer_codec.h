#pragma once

#include <string>
#include <string_view>

#include "weir/model/request.h"
#include "weir/proto/inference.pb.h"
#include "weir/server/extensions.h"
#include "weir/server/service.h"

// The Open Inference Protocol's messages.
namespace weir::rpc {

// `version` is empty for the newest.
Result<ModelName> model_named(const std::string& name, std::string_view version);

struct Decoded {
  Request request;
  Extensions extensions;
};

Result<Decoded> decode(const inference::ModelInferRequest& message);

// Adds the version and the outputs to `message`.
void encode(const Reply& reply, const Extensions& extensions,
            inference::ModelInferResponse& message);

}  // namespace weir::rpc
