#include "weir/probe/capture.h"

#include <format>

#include "weir/base/json.h"
#include "weir/base/text.h"

namespace weir {
namespace {

constexpr int kFormatVersion = 1;

Json sighting_json(const Sighting& seen) {
  return {{"node", seen.node},
          {"op_type", seen.op_type},
          {"id", seen.id},
          {"tensor", seen.tensor},
          {"index", seen.index},
          {"iteration", or_null(seen.iteration)},
          {"inherited", seen.inherited},
          {"kernel", seen.kernel}};
}

Json request_json(const Capture::Rows& request) {
  const auto part = [](const RequestPart& own) {
    return Json{{"request", own.request}, {"first", own.first}, {"of", own.of}};
  };
  return {{"id", request.id},
          {"rows", {request.begin, request.end}},
          {"lengths", request.lengths},
          {"folder", or_null(request.folder)},
          {"part", or_null(request.part.transform(part))}};
}

Json twin_json(const TwinVerdict& twin) {
  return {{"view", twin.view},
          {"identical", !twin.difference},
          {"agrees", twin.agrees},
          {"difference", or_null(twin.difference)}};
}

}  // namespace

std::string to_json(const Capture& capture) {
  const auto batch = [](const Capture::Batch& sizes) {
    return Json{{"samples", sizes.samples}, {"lengths", sizes.lengths}};
  };
  const auto failure = [](const RunFailure& ended) {
    return Json{{"message", ended.message}, {"node", or_null(ended.node)}};
  };
  Json json = {{"version", kFormatVersion},
               {"model", capture.model},
               {"model_version", or_null(capture.model_version)},
               {"file", or_null(capture.file)},
               {"source", capture.source},
               {"execution", capture.execution},
               {"cause", capture.cause},
               {"operators", capture.operators},
               {"first_nan", or_null(capture.first_nan.transform(sighting_json))},
               {"first_inf", or_null(capture.first_inf.transform(sighting_json))},
               {"reply_nan", or_null(capture.reply_nan.transform(sighting_json))},
               {"reply_inf", or_null(capture.reply_inf.transform(sighting_json))},
               {"failure", or_null(capture.failure.transform(failure))},
               {"twins", array_of(capture.twins, twin_json)},
               {"outputs", capture.outputs},
               {"batch", or_null(capture.batch.transform(batch))},
               {"requests", array_of(capture.requests, request_json)}};
  if (!capture.folder.empty()) json["folder"] = capture.folder.string();
  return dump(json, 2);
}

std::string describe(const Sighting& seen) {
  return std::format("{} {} {} (id {}{}), in tensor {} at index {}{}", seen.op_type,
                     seen.kernel ? "kernel" : "node", quote(seen.node), seen.id,
                     seen.iteration ? std::format(", iteration {}", *seen.iteration) : "",
                     quote(seen.tensor), seen.index,
                     seen.inherited ? "; an input or a weight already had one" : "");
}

}  // namespace weir
