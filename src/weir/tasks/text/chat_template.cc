#include "weir/tasks/text/chat_template.h"

#include "weir/base/json.h"
#include "weir/base/shim/owned.h"

namespace weir {
namespace {

Error of_template(const Error& error) { return error.within("its chat template"); }

}  // namespace

Result<ChatTemplate> ChatTemplate::parse(std::string_view source, const Options& options) {
  ChatTemplate made;
  made.options_ = options;
  WEIR_LET(made.library_,
           own(weir_template_parse(wrap(source), wrap(options.variables)), weir_template_free)
               .transform_error(of_template));
  made.takes_pairs_ = made.try_pairs();
  return made;
}

Result<std::string> ChatTemplate::render(std::string_view prompt, std::string_view first,
                                         std::optional<std::string_view> second) const {
  if (second) WEIR_TRY(takes_pairs_);
  Json messages = Json::array();
  const auto add = [&](const char* role, std::string_view text) {
    Json content = text;
    if (options_.structured) content = Json::array({Json{{"type", "text"}, {"text", text}}});
    messages.push_back({{"role", role}, {"content", std::move(content)}});
  };
  if (!prompt.empty()) add("system", prompt);
  add(second ? "query" : "user", first);
  if (second) add("document", *second);
  return take_string(weir_template_render(library_.get(), wrap(dump(messages))))
      .transform_error(of_template);
}

Status ChatTemplate::try_pairs() const {
  WEIR_LET(const std::string base, render("", "a", "b"));
  WEIR_LET(const std::string other_query, render("", "c", "b"));
  WEIR_LET(const std::string other_document, render("", "a", "c"));
  if (base != other_query && base != other_document) return {};
  return invalid("its chat template leaves out the message of the role '{}'",
                 base == other_query ? "query" : "document");
}

}  // namespace weir
