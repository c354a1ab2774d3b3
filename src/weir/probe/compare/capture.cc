#include "weir/probe/compare/capture.h"

#include <algorithm>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/base/text.h"

namespace weir::compare {
namespace {

constexpr std::size_t kLargestFile = std::size_t{256} << 20U;

Result<RequestRows> parse_request(const Json& json, const Capture& batch) {
  RequestRows request{json.at("id"), json.at("rows").at(0), json.at("rows").at(1),
                      Shape(batch.lengths.size())};
  bool within = 0 <= request.begin && request.begin <= request.end && request.end <= batch.samples;
  for (const Json& row : json.at("lengths")) {
    for (std::size_t i = 0; i < batch.lengths.size(); ++i) {
      request.lengths[i] = std::max<std::int64_t>(request.lengths[i], row.at(i));
      within = within && request.lengths[i] <= batch.lengths[i];
    }
  }
  if (const Json part = json.value("part", Json()); !part.is_null()) {
    request.number = part.at("request").get<std::uint64_t>();
    request.first = part.at("first");
    request.samples = part.at("of").get<std::int64_t>();
  }
  if (!within) return invalid("request {} lies outside the batch", quote(request.id));
  return request;
}

Result<Capture> parse(const std::string& text) try {
  const Json json = Json::parse(text);
  if (json.at("version") != 1) return fail(Code::unsupported, "only version 1 is known");
  Capture capture{.pytorch = json.at("source") == "pytorch"};
  capture.outputs = json.value("outputs", capture.outputs);
  if (const Json failure = json.value("failure", Json()); !failure.is_null()) {
    Failure& ended = capture.failure.emplace(failure.at("message"));
    if (!failure.at("node").is_null()) ended.node = failure.at("node").get<std::string>();
  }
  const Json& batch = json.at("batch");
  if (batch.is_null() || batch.at("samples") < 1) return capture;
  batch.at("samples").get_to(capture.samples);
  batch.at("lengths").get_to(capture.lengths);
  for (const Json& request : json.at("requests")) {
    WEIR_LET(capture.requests.emplace_back(), parse_request(request, capture));
  }
  return capture;
} catch (const Json::exception& failure) {
  return invalid("{}", failure.what());
}

}  // namespace

Result<Capture> read_capture(const std::filesystem::path& execution) {
  const auto file = execution / kCaptureFile;
  WEIR_LET(const std::string text, read_file(file, kLargestFile));
  return WEIR_WITHIN(file.string(), parse(text));
}

}  // namespace weir::compare
