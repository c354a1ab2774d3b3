#include "weir/repository/hub/reference.h"

#include <algorithm>
#include <ranges>

#include "weir/base/text.h"

namespace weir::hub {
namespace {

bool made_of(std::string_view text, std::string_view alphabet) {
  return text.find_first_not_of(alphabet) == std::string_view::npos;
}

// The hub's rule. "--" is out because it joins the owner to the name in the cache.
bool is_name(std::string_view text) {
  constexpr std::size_t kLongest = 96;
  return !text.empty() && text.size() <= kLongest && text.front() != '.' && !text.contains("--") &&
         made_of(lower(text), "abcdefghijklmnopqrstuvwxyz0123456789-_.");
}

bool is_repository(std::string_view text) {
  const std::size_t slash = text.find('/');
  return slash != std::string_view::npos && is_name(text.substr(0, slash)) &&
         is_name(text.substr(slash + 1));
}

}  // namespace

Result<Reference> parse_reference(std::string_view text) {
  if (text.starts_with(kScheme)) {
    const std::string_view rest = text.substr(kScheme.size());
    const std::size_t at = rest.find('@');
    Reference reference{std::string(rest.substr(0, at)),
                        std::string(at == std::string_view::npos ? "main" : rest.substr(at + 1))};
    if (is_repository(reference.repository) && stays_inside(reference.revision)) return reference;
  }
  return invalid("{} is not of the form hf:OWNER/NAME[@REVISION], as in hf:Xenova/all-MiniLM-L6-v2",
                 quote(text));
}

bool is_sha1(std::string_view text) {
  return text.size() == 40 && made_of(text, "0123456789abcdef");
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && made_of(text, "0123456789abcdef");
}

bool stays_inside(std::string_view path) {
  return !path.empty() && std::ranges::all_of(std::views::split(path, '/'), [](auto part) {
    const std::string_view step(part);
    return !step.empty() && step != "." && step != ".." && !step.contains('\0');
  });
}

}  // namespace weir::hub
