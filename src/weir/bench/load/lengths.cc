#include "weir/bench/load/lengths.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "weir/base/text.h"

namespace weir::loadgen {

Result<Lengths> Lengths::parse(std::string_view text) {
  const auto colon = text.find(':');
  const bool named = colon != std::string_view::npos;
  const std::string kind = named ? lower(trim(text.substr(0, colon))) : "";
  std::vector<double> numbers;
  for (const auto part : std::views::split(text.substr(named ? colon + 1 : 0), ',')) {
    numbers.push_back(parse_number<double>(trim(std::string_view(part))).value_or(NAN));
  }
  const auto is_length = [](double n) { return n >= 1 && n <= kMax && n == std::trunc(n); };

  Lengths lengths;
  if (((!named && numbers.size() == 1) || (kind == "uniform" && numbers.size() == 2)) &&
      std::ranges::all_of(numbers, is_length) && numbers.front() <= numbers.back()) {
    lengths.least_ = std::llround(numbers.front());
    lengths.most_ = std::llround(numbers.back());
    return lengths;
  }
  if (kind == "lognormal" && numbers.size() == 2) numbers.push_back(kMax);
  if (kind == "lognormal" && numbers.size() == 3 && std::isfinite(numbers[0]) &&
      std::isfinite(numbers[1]) && numbers[1] > 0 && is_length(numbers[2])) {
    lengths.lognormal_ = true;
    lengths.mu_ = numbers[0];
    lengths.sigma_ = numbers[1];
    lengths.most_ = std::llround(numbers[2]);
    return lengths;
  }
  return invalid(
      "--length must be N, uniform:LEAST,MOST or lognormal:MU,SIGMA[,MOST], with lengths from 1 to "
      "{}; got {}",
      kMax, quote(text));
}

std::int64_t Lengths::draw(std::mt19937_64& random) const {
  if (!lognormal_) return std::uniform_int_distribution(least_, most_)(random);
  const double length = std::lognormal_distribution(mu_, sigma_)(random);
  return std::llround(std::clamp(length, 1.0, static_cast<double>(most_)));
}

}  // namespace weir::loadgen
