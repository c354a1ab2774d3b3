#include "weir/cli/check_precision.h"

#include <algorithm>
#include <numeric>
#include <print>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/model/precision_samples.h"

namespace weir::cli {
namespace {

// A line is one text, or for a classifier a pair with a tab between.
Result<std::vector<Text>> read_lines(const std::filesystem::path& file, bool pairs) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  WEIR_LET(std::string content, read_text(file, kMaxBytes));
  std::ranges::replace(content, '\r', '\n');
  std::vector<Text> texts;
  for (const auto each : std::views::split(content, '\n')) {
    const std::string line(trim(std::string_view(each)));
    const std::size_t tab = pairs ? line.find('\t') : std::string::npos;
    if (tab != std::string::npos) {
      texts.emplace_back(TextPair{line.substr(0, tab), line.substr(tab + 1)});
    } else if (!line.empty()) {
      texts.emplace_back(line);
    }
  }
  if (texts.empty()) return invalid("{} holds no text", file.string());
  return texts;
}

}  // namespace

Result<std::optional<PrecisionCheck>> check_precision(
    const Model& model, const std::optional<std::filesystem::path>& texts) {
  const ModelFacts& facts = model.facts();
  if (!facts.precision || facts.precision->precision == Precision::fp32) {
    if (texts) return invalid("--texts needs --precision half or int8, to compare with fp32");
    return std::nullopt;
  }
  WEIR_LET(const auto text, facts.text);
  WEIR_LET(const auto lines,
           texts ? read_lines(*texts, text->recipe().classifies) : unseen_texts(*text));
  const auto tokens = tokenize_all(*text, lines);
  if (!tokens) return std::unexpected(tokens.error().within(texts.value_or("").string()));
  WEIR_LET(const Fp32Comparison found, model.compare_with_fp32(*tokens));
  const std::vector<double>& cosines = found.cosines;
  return PrecisionCheck{.loaded = *facts.precision,
                        .texts = cosines.size(),
                        .mean_cosine = std::reduce(cosines.begin(), cosines.end()) /
                                       static_cast<double>(cosines.size()),
                        .least_cosine = std::ranges::min(cosines),
                        .speed_up = found.fp32_seconds / found.seconds};
}

void print(const PrecisionCheck& check) {
  const PrecisionReport& loaded = check.loaded;
  std::println("  precision {} ({})", to_string(loaded.precision), loaded.arithmetic);
  std::println("    cosine to fp32 on {} texts: mean {:.6f}, least {:.6f}", check.texts,
               check.mean_cosine, check.least_cosine);
  std::println("    speed-up over fp32 on one thread: {:.2f}x", check.speed_up);
  std::println("    layers kept in a higher precision:{}", loaded.raised.empty() ? " none" : "");
  for (const auto& [layer, precision] : loaded.raised) {
    std::println("      {} ({})", layer, to_string(precision));
  }
}

void add_figures(const PrecisionCheck& check, Json& precision) {
  precision["mean_cosine"] = check.mean_cosine;
  precision["least_cosine"] = check.least_cosine;
  precision["texts"] = check.texts;
  precision["speed_up"] = check.speed_up;
}

}  // namespace weir::cli
