#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/base/text.h"
#include "weir/bench/load/tensors.h"
#include "weir/bench/load/transport.h"

namespace weir::loadgen {

// The client's side of the Open Inference Protocol, for one model. For one thread.
class Codec {
 public:
  virtual ~Codec() = default;

  [[nodiscard]] virtual Message metadata_request() const = 0;
  virtual Result<std::vector<InputSpec>> read_metadata(const Body& reply) = 0;

  [[nodiscard]] virtual Result<Message> infer_request(const Tensors& inputs) const = 0;
  virtual Result<Tensors> read_outputs(const Body& reply) = 0;
};

std::unique_ptr<Codec> make_http_codec(const Target& target);
std::unique_ptr<Codec> make_grpc_codec(const Target& target);

// A POST of `json` as it is: to the target's model or, if it has none, to its address.
Message post_json(const Target& target, std::string json);

// What an HTTP status other than 200 means, with the server's own words.
Error read_refusal(unsigned status, std::string_view body);

inline Result<DType> read_datatype(std::string_view name) {
  if (const auto dtype = parse_dtype(name)) return *dtype;
  return fail(Code::unsupported, "the protocol has no datatype {}", quote(name));
}

}  // namespace weir::loadgen
