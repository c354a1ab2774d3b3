// Images in a request.

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <cctype>

#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/server/http/target.h"
#include "weir/server/http/task_fields.h"
#include "weir/tasks/image/decode.h"

namespace weir::http {
namespace {

// In either alphabet, and perhaps broken into lines.
std::optional<std::string> from_base64(std::string_view given) {
  namespace base64 = boost::beast::detail::base64;
  std::string text(given);
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.erase(text.find_last_not_of('=') + 1);
  std::string bytes(base64::decoded_size(text.size()) + 3, '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  if (read != text.size()) return std::nullopt;
  bytes.resize(written);
  return bytes;
}

bool is_data_url(std::string_view text) { return equal_ignoring_case(text.substr(0, 5), "data:"); }

// What a data: URL holds, if that is base64. Any other text stays as it is.
std::string_view without_data_url(std::string_view text) {
  constexpr std::string_view kMark = ";base64,";
  const std::size_t mark =
      is_data_url(text) ? text.substr(0, 200).find(kMark) : std::string_view::npos;
  return mark == std::string_view::npos ? text : text.substr(mark + kMark.size());
}

// Jina wraps each input in an object, and TEI each one to classify in an array.
simdjson::dom::element unwrapped(simdjson::dom::element value) {
  simdjson::dom::element inner;
  const bool lone = value.is_array() && value.get_array().size() == 1;
  return (lone ? value.at(0) : value.at_key("image")).get(inner) == simdjson::SUCCESS ? inner
                                                                                      : value;
}

bool looks_like_an_image(simdjson::dom::element value) {
  constexpr std::size_t kEnoughForASignature = 24;
  std::string_view text;
  if (unwrapped(value).get(text) != simdjson::SUCCESS) return false;
  if (value.is_object() || equal_ignoring_case(text.substr(0, 11), "data:image/")) return true;
  return image_format(
             from_base64(without_data_url(text).substr(0, kEnoughForASignature)).value_or(""))
      .has_value();
}

// A body that is a file has no room for them. Gives JSON, with room to spare for its parser.
std::string options_in_url(std::string_view target) {
  Json options = Json::object();
  const auto copy = [&](Json& object, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      const auto text = query_value(target, key);
      if (text) object[key] = parse_json(lower(*text), 1).value_or(*text);
    }
  };
  copy(options, {"dimensions", "encoding_format", "normalize", "probe", "raw_scores", "top_n"});
  copy(options["parameters"], {"function_to_apply", "priority", "timeout", "top_k"});
  std::string json = dump(options);
  json.reserve(json.size() + kBodySlack);
  return json;
}

}  // namespace

bool has_image_body(const Incoming& incoming) {
  const HttpRequest& request = incoming.request;
  const bool json = trim(std::string_view(request.body).substr(0, 64)).starts_with('{');
  return !json && (image_format(request.body) || lower(request.content_type).starts_with("image/"));
}

Result<Fields> parse_body(const Incoming& incoming, BodyParser& parser) {
  if (has_image_body(incoming)) return parser.parse(options_in_url(incoming.request.target));
  auto fields = parser.parse(incoming.request.body);
  if (!fields && !trim(incoming.request.body).starts_with('{') && incoming.expects_images()) {
    return invalid(
        "the body is neither JSON nor an image file; send a file as it is, as curl's --data-binary "
        "does");
  }
  return fields;
}

// To a model that takes no images, such a string is text like any other.
bool holds_images(const Incoming& incoming, const Fields& body, std::string_view key) {
  // As infinity has it.
  if (const auto modality = body.optional<std::string_view>("modality").value_or(std::nullopt)) {
    return equal_ignoring_case(*modality, "image");
  }
  const auto value = body.find(key);
  if (!value) return false;
  bool found = looks_like_an_image(*value);
  if (simdjson::dom::array items; value->get(items) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : items) found = found || looks_like_an_image(item);
  }
  return found && incoming.expects_images();
}

Result<std::string> read_image(simdjson::dom::element value) {
  std::string_view text;
  if (unwrapped(value).get(text) != simdjson::SUCCESS) {
    return invalid("it must be a string, got {}", describe(value));
  }
  if (!is_data_url(text) && text.substr(0, 16).contains("://")) {
    return invalid("Weir fetches no URL; send the file itself, as base64");
  }
  auto bytes = from_base64(without_data_url(text));
  if (!bytes) return invalid("it is not base64, and a request can't mix images with texts");
  return *std::move(bytes);
}

Result<std::vector<std::string>> read_images(const Fields& body, std::string_view key) {
  WEIR_LET(const auto value, body.required<simdjson::dom::element>(key));
  std::vector<std::string> images;
  const auto add = [&](simdjson::dom::element item) -> Status {
    if (images.size() == kMaxTexts) return invalid("\"{}\" has too many images", key);
    WEIR_LET_IN(std::format("image {}", images.size()), std::string file, read_image(item));
    if (!images.empty() && !file.empty() && !image_format(file)) {
      return invalid("image {} is of no known format; a request can't mix images with texts",
                     images.size());
    }
    images.push_back(std::move(file));
    return {};
  };
  if (simdjson::dom::array items; value.get(items) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : items) WEIR_TRY(add(item));
  } else {
    WEIR_TRY(add(value));
  }
  if (images.empty()) return invalid("\"{}\" is empty", key);
  return images;
}

}  // namespace weir::http
