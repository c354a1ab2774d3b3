#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"

struct WeirTemplate;

namespace weir {

// A tokenizer's Jinja template, given messages as sentence-transformers makes them. Thread-safe.
class ChatTemplate {
 public:
  struct Options {
    std::string variables = "{}";  // A JSON object.
    bool structured = false;       // A message's content is a list of parts, and not a string.
    bool restore_suffix = true;    // A cut text still ends as the template does.
  };

  static Result<ChatTemplate> parse(std::string_view source, const Options& options);

  [[nodiscard]] bool restores_suffix() const { return options_.restore_suffix; }

  // The prompt is the system's message, and one text the user's. A pair is a query and a document,
  // and fails if the template would drop either.
  [[nodiscard]] Result<std::string> render(std::string_view prompt, std::string_view first,
                                           std::optional<std::string_view> second) const;

 private:
  [[nodiscard]] Status try_pairs() const;

  std::shared_ptr<WeirTemplate> library_;
  Options options_;
  Status takes_pairs_;
};

}  // namespace weir
