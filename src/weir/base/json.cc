#include "weir/base/json.h"

#include "weir/base/text.h"

namespace weir {

std::string dump(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Result<Json> parse_json(std::string_view text, int max_depth) try {
  bool too_deep = false;
  Json document = Json::parse(quote_non_finite(text), [&](int depth, Json::parse_event_t, Json&) {
    too_deep = too_deep || depth > max_depth;
    return !too_deep;
  });
  if (too_deep) return invalid("the JSON is nested over {} levels deep", max_depth);
  return document;
} catch (const Json::exception& failure) {
  const std::string_view why = failure.what();
  return invalid("not valid JSON:{}", why.substr(why.find(']') + 1));
}

}  // namespace weir
