#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/model/request.h"
#include "weir/server/extensions.h"
#include "weir/server/http/message.h"

namespace weir::http {

// What a request asks of its reply's form.
struct ReplyFormat {
  std::string id;
  bool binary = false;               // When no outputs are named.
  std::vector<bool> binary_outputs;  // Else for each of them.
};

struct InferRequest {
  Request request;
  ReplyFormat format;
  Extensions extensions;
};

// The size of the JSON at the front of the body. 0 means that the body is one bare input.
Result<std::size_t> json_size(const HttpRequest& message);

// Decodes an Open Inference Protocol request. The body must have kBodySlack spare capacity.
Result<InferRequest> decode_infer(const std::string& body, std::size_t json_size);

// Reads a body as the only input of a model, working its shape out from its size.
Result<InferRequest> decode_bare(const std::string& body, std::span<const Port> inputs,
                                 std::optional<std::size_t> batch_axis);

}  // namespace weir::http
