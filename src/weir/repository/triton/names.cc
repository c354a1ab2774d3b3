#include "weir/repository/triton/names.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <string_view>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/proto/paddle_config.pb.h"
#include "weir/repository/triton/text_proto.h"

namespace weir::triton {
namespace {

constexpr std::size_t kMaxLabelBytes = 16 << 20;

template <typename Variables>
Result<std::vector<PortAlias>> aliases_of(const Variables& variables, const Place& file,
                                          std::string_view field) {
  std::vector<PortAlias> aliases;
  std::set<std::string> taken;
  for (int i = 0; i < variables.size(); ++i) {
    const auto& variable = variables[i];
    const Place place = file.at(field, i);
    if (variable.name().empty()) return place.invalid("needs a name");
    const std::string& alias =
        variable.alias_name().empty() ? variable.name() : variable.alias_name();
    if (!taken.insert(alias).second) return place.invalid("repeats the alias {}", quote(alias));
    aliases.push_back({variable.name(), alias, variable.is_lod_tensor(), place.where()});
  }
  return aliases;
}

}  // namespace

Result<std::vector<std::string>> read_labels(const std::filesystem::path& file) {
  WEIR_LET(std::string text, read_text(file, kMaxLabelBytes));
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
    return invalid("{} is empty, and must have one label a line", file.string());
  }
  if (text.contains('\0') || text.contains("\uFFFD")) {
    return invalid("{} is not UTF-8 text; save it as that", file.string());
  }
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  if (text.ends_with('\n')) text.pop_back();
  std::vector<std::string> labels;
  for (const auto line : std::views::split(text, '\n')) {
    std::string& label = labels.emplace_back(std::string_view(line));
    if (label.ends_with('\r')) label.pop_back();
  }
  return labels;
}

Result<PortAliases> read_aliases(const std::filesystem::path& file) {
  paddle_config::GeneralModelConfig message;
  WEIR_LET(const Place place, Place::read(file, message));
  PortAliases aliases;
  WEIR_LET(aliases.inputs, aliases_of(message.feed_var(), place, "feed_var"));
  WEIR_LET(aliases.outputs, aliases_of(message.fetch_var(), place, "fetch_var"));
  return aliases;
}

}  // namespace weir::triton
