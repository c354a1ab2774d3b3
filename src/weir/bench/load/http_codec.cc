#include <simdjson.h>

#include <format>
#include <utility>

#include "weir/base/text.h"
#include "weir/bench/load/codec.h"
#include "weir/server/http/json_tensor.h"
#include "weir/server/http/json_text.h"

namespace weir::loadgen {
namespace {

using simdjson::dom::element;

std::string model_path(const Target& target) {
  std::string path = target.address.path;
  if (path.ends_with('/')) path.pop_back();
  path += "/v2/models/" + percent_encode(target.model.value_or(""));
  return target.version ? path + "/versions/" + percent_encode(*target.version) : path;
}

// `headers` each end in CRLF.
std::string request_head(const Target& target, std::string_view method, std::string_view path,
                         std::string headers) {
  if (target.api_key) headers += std::format("Authorization: Bearer {}\r\n", *target.api_key);
  return std::format("{} {} HTTP/1.1\r\nHost: {}\r\n{}\r\n", method, path.empty() ? "/" : path,
                     target.address.authority(), headers);
}

Message post(const Target& target, std::string body, std::string_view headers) {
  const std::string path = target.model ? model_path(target) + "/infer" : target.address.path;
  return {request_head(target, "POST", path,
                       std::format("{}Content-Length: {}\r\n", headers, body.size())),
          std::move(body)};
}

// These throw simdjson's error where the JSON is not the protocol's.
Result<InputSpec> read_spec(element tensor) {
  WEIR_LET(const DType dtype, read_datatype(tensor["datatype"].get_string().value()));
  InputSpec spec{std::string(tensor["name"].get_string().value()), dtype, {}};
  for (const element size : tensor["shape"]) spec.shape.push_back(size.get_int64().value());
  return spec;
}

Result<NamedTensor> read_output(element output, std::string_view& binary) {
  WEIR_LET(InputSpec spec, read_spec(output));
  NamedTensor named{std::move(spec.name), {}};
  if (std::uint64_t size = 0;
      output["parameters"]["binary_data_size"].get(size) == simdjson::SUCCESS) {
    const std::string_view raw = binary.substr(0, size);
    binary.remove_prefix(raw.size());
    WEIR_LET(named.tensor, from_raw(spec.dtype, std::move(spec.shape), raw));
  } else {
    WEIR_LET(named.tensor, http::read_data(spec.dtype, std::move(spec.shape), output["data"]));
  }
  return named;
}

class HttpCodec final : public Codec {
 public:
  explicit HttpCodec(Target target) : target_(std::move(target)) {}

  [[nodiscard]] Message metadata_request() const override {
    return {request_head(target_, "GET", model_path(target_), ""), ""};
  }

  Result<std::vector<InputSpec>> read_metadata(const Body& reply) override {
    return read_list<InputSpec>(reply.bytes, "inputs", read_spec);
  }

  [[nodiscard]] Result<Message> infer_request(const Tensors& inputs) const override {
    std::string json = R"({"inputs":[)";
    std::string binary;
    for (const auto& [name, tensor] : inputs) {
      json += json.ends_with('[') ? R"({"name":)" : R"(,{"name":)";
      http::append_json_string(name, json);
      json += std::format(R"(,"datatype":"{}","shape":{},)", to_string(tensor.dtype()),
                          to_string(tensor.shape()));
      if (target_.json) {
        json += R"("data":)";
        WEIR_TRY(http::append_data(tensor, json));
      } else {
        json += std::format(R"("parameters":{{"binary_data_size":{}}})", raw_size(tensor));
        append_raw(tensor, binary);
      }
      json += '}';
    }
    if (target_.json) return post_json(target_, json + "]}");
    json += R"(],"parameters":{"binary_data_output":true}})";
    return post(target_, json + binary,
                std::format("Content-Type: application/octet-stream\r\n"
                            "Inference-Header-Content-Length: {}\r\n",
                            json.size()));
  }

  Result<Tensors> read_outputs(const Body& reply) override {
    const std::string_view bytes = reply.bytes;
    const std::string_view json = bytes.substr(0, reply.json_size.value_or(bytes.size()));
    std::string_view binary = bytes.substr(json.size());
    return read_list<NamedTensor>(json, "outputs",
                                  [&](element output) { return read_output(output, binary); });
  }

 private:
  template <typename Item, typename Read>
  Result<std::vector<Item>> read_list(std::string_view json, std::string_view key, Read read) {
    try {
      auto document = parser_.parse(json.data(), json.size());
      if (document.error() != simdjson::SUCCESS) document = parser_.parse(quote_non_finite(json));
      std::vector<Item> items;
      for (const element each : document[key]) {
        WEIR_LET(Item item, read(each));
        items.push_back(std::move(item));
      }
      return items;
    } catch (const simdjson::simdjson_error&) {
      return invalid("the reply has no \"{}\" as the protocol gives them: {}", key, quote(json));
    }
  }

  Target target_;
  simdjson::dom::parser parser_;
};

}  // namespace

std::unique_ptr<Codec> make_http_codec(const Target& target) {
  return std::make_unique<HttpCodec>(target);
}

Message post_json(const Target& target, std::string json) {
  return post(target, std::move(json), "Content-Type: application/json\r\n");
}

Error read_refusal(unsigned status, std::string_view body) {
  constexpr std::size_t kShownBytes = 400;
  simdjson::dom::parser parser;
  if (std::string_view words;
      parser.parse(body.data(), body.size())["error"].get(words) == simdjson::SUCCESS) {
    body = words;
  }
  return {status < 500 ? Code::invalid : Code::internal,
          std::format("HTTP {}: {}", status, printable(trim(body.substr(0, kShownBytes))))};
}

}  // namespace weir::loadgen
