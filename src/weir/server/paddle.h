#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/server/request_record.h"
#include "weir/server/service.h"

// Paddle Serving's protocol, however it is encoded.
namespace weir {

// How a datatype travels.
struct PaddleType {
  DType dtype;
  std::int32_t elem_type;
  std::string_view field;
};

inline constexpr std::string_view kPaddleRawField = "tensor_content";

Result<PaddleType> paddle_type(std::int64_t elem_type);
Result<PaddleType> paddle_type(DType dtype);

struct PaddleTensor {
  std::string name;
  std::string alias;
  Value value;
};

struct PaddleRequest {
  std::vector<PaddleTensor> feeds;   // Each is found by its name or, failing that, its alias.
  std::vector<std::string> fetches;  // Each is an alias or, failing that, a name. Empty for all.
  std::uint64_t log_id = 0;
};

struct PaddleReply {
  std::string model;
  std::vector<PaddleTensor> outputs;
  std::uint64_t log_id = 0;

  [[nodiscard]] std::size_t bytes() const;
};

using PaddleCompletion = std::move_only_function<void(Result<PaddleReply>)>;

// As Service::infer. Requests name no model, so this takes the only one; or else the only one with
// a serving_server_conf.prototxt; or else the only one that has the inputs fed and the outputs
// fetched, preferring those with that file. It tells `record` which.
Result<RequestHandle> infer_paddle(Service& service, PaddleRequest request, RequestRecord& record,
                                   PaddleCompletion done);

}  // namespace weir
