#include "weir/cli/check_precision.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <print>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tasks/image/decode.h"
#include "weir/tasks/image/drawn_images.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/precision_samples.h"

namespace weir::cli {
namespace {

struct Lines {
  std::vector<Text> texts;
  std::vector<std::size_t> numbers;  // Of each text's line. Empty for Weir's own texts.
  std::string file;

  [[nodiscard]] std::string place(std::size_t index) const {
    return numbers.empty() ? "a text of Weir's own"
                           : std::format("{}, line {}", file, numbers[index]);
  }
};

// A line is one text, or for a classifier a pair with a tab between.
Result<Lines> read_lines(const std::filesystem::path& file, bool pairs) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  WEIR_LET(std::string content, read_text(file, kMaxBytes));
  if (!content.contains('\n')) std::ranges::replace(content, '\r', '\n');
  Lines lines{.file = file.string()};
  std::size_t number = 0;
  for (const auto each : std::views::split(content, '\n')) {
    ++number;
    const std::string line(trim(std::string_view(each)));
    if (line.empty()) continue;
    lines.numbers.push_back(number);
    const std::size_t tab = pairs ? line.find('\t') : std::string::npos;
    if (tab != std::string::npos) {
      lines.texts.emplace_back(TextPair{line.substr(0, tab), line.substr(tab + 1)});
    } else {
      lines.texts.emplace_back(line);
    }
  }
  if (lines.texts.empty()) return invalid("{} holds no text", lines.file);
  return lines;
}

struct Measured {
  EncoderInputs inputs;
  std::function<std::string(std::size_t)> place;
};

Result<Measured> texts_to_measure(const Servable& model,
                                  const std::optional<std::filesystem::path>& file) {
  WEIR_LET(const auto text, model.text());
  WEIR_LET(Lines lines, file ? read_lines(*file, text->config().classifies || takes_pairs(*text))
                             : Lines{.texts = unseen_texts(*text)});
  EncoderInputs tokens;
  for (std::size_t i = 0; i < lines.texts.size(); ++i) {
    WEIR_TRY_IN(lines.place(i), add_tokens(*text, lines.texts[i], tokens));
  }
  return Measured{std::move(tokens), std::bind_front(&Lines::place, std::move(lines))};
}

Result<Measured> images_to_measure(const Servable& model,
                                   const std::vector<std::filesystem::path>& files) {
  WEIR_LET(const auto images, model.images());
  Measured measured{.place = [files](std::size_t i) {
    return files.empty() ? "an image of Weir's own" : files[i].string();
  }};
  if (files.empty()) {
    // Others than those that it was loaded with.
    WEIR_LET(measured.inputs, drawn_images(images->preprocessing(), 100, 4));
  }
  std::vector<float> values(images->values_in_one());
  for (const std::filesystem::path& file : files) {
    WEIR_LET(const std::string bytes, read_file(file, kMaxImageFileBytes));
    WEIR_TRY_IN(file.string(), images->preprocess(bytes, values));
    measured.inputs.add_image(values);
  }
  return measured;
}

}  // namespace

Result<std::optional<PrecisionCheck>> check_precision(const Servable& model,
                                                      const PrecisionInputs& given) {
  const auto batching = model.report().batching;
  if (!batching) return std::nullopt;
  const ModelFacts& facts = batching->facts;
  const bool images = !given.images.empty() || (!given.texts && !model.text() && model.images());
  const char* const kind = images ? "images" : "texts";
  if (!facts.precision || facts.precision->precision == Precision::fp32) {
    if (!given.texts && given.images.empty()) return std::nullopt;
    return invalid("--{} needs --precision half or int8, to compare with fp32", kind);
  }
  WEIR_LET(const Measured measured,
           images ? images_to_measure(model, given.images) : texts_to_measure(model, given.texts));
  WEIR_LET(const Fp32Comparison found, model.compare_with_fp32(measured.inputs));
  const std::vector<double>& cosines = found.cosines;
  const auto odd = std::ranges::find_if(cosines, [](double cosine) { return std::isnan(cosine); });
  if (odd != cosines.end()) {
    return invalid("{}: the model gives NaN or an infinity; `weir probe` finds where it begins",
                   measured.place(static_cast<std::size_t>(odd - cosines.begin())));
  }
  return PrecisionCheck{.loaded = *facts.precision,
                        .kind = kind,
                        .count = cosines.size(),
                        .mean_cosine = std::reduce(cosines.begin(), cosines.end()) /
                                       static_cast<double>(cosines.size()),
                        .least_cosine = std::ranges::min(cosines),
                        .speed_up = found.fp32_seconds / found.seconds};
}

void print(const PrecisionCheck& check) {
  const PrecisionReport& loaded = check.loaded;
  std::println("  precision {} ({})", to_string(loaded.precision), loaded.arithmetic);
  std::println("    cosine to fp32 on {} {}: mean {:.6f}, least {:.6f}", check.count, check.kind,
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
  precision[check.kind] = check.count;
  precision["speed_up"] = check.speed_up;
}

}  // namespace weir::cli
