#pragma once

#include "weir/proto/paddle.pb.h"
#include "weir/server/paddle.h"

// Paddle Serving's messages, which travel over both HTTP and gRPC.
namespace weir {

namespace paddle = baidu::paddle_serving::predictor::general_model;

Result<PaddleRequest> from_proto(const paddle::Request& message);
Result<paddle::Response> to_proto(const PaddleReply& reply);

}  // namespace weir
