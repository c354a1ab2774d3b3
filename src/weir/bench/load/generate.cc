#include "weir/bench/load/generate.h"

#include <algorithm>
#include <array>
#include <random>
#include <ranges>

#include "weir/base/text.h"
#include "weir/bench/load/lengths.h"

namespace weir::loadgen {
namespace {

constexpr std::int64_t kAnyLength = -1;
constexpr std::size_t kWordBytes = 6;

Status replace_shape(std::string_view given, std::vector<InputSpec>& inputs) {
  const auto sign = given.rfind('=');
  const auto input = std::ranges::find(inputs, given.substr(0, sign), &InputSpec::name);
  if (sign == std::string_view::npos || input == inputs.end()) {
    return invalid("--shape takes NAME=SIZES, where NAME is one of {}; got {}",
                   comma_list(inputs, [](const auto& each) { return quote(each.name); }),
                   quote(given));
  }
  input->shape.clear();
  for (const auto part : std::views::split(given.substr(sign + 1), ',')) {
    const auto size = parse_number<std::int64_t>(trim(std::string_view(part)));
    if (!size || *size < kAnyLength) {
      return invalid("--shape takes sizes such as 1,3,-1; got {}", quote(given));
    }
    input->shape.push_back(*size);
  }
  return {};
}

Tensor make_sentences(Shape shape, std::int64_t words, std::mt19937_64& random) {
  constexpr std::array<std::string_view, 8> kWords = {"the",  "river", "runs", "over",
                                                      "cold", "stone", "and",  "falls"};
  std::vector<std::string> sentences(static_cast<std::size_t>(element_count(shape)));
  for (std::string& sentence : sentences) {
    for (std::int64_t i = 0; i < words; ++i) {
      sentence.append(i > 0 ? " " : "").append(kWords[random() % kWords.size()]);
    }
  }
  return from_strings(std::move(shape),
                      std::vector<std::string_view>(sentences.begin(), sentences.end()));
}

Tensor make_numbers(const InputSpec& input, Shape shape, std::int64_t length, std::int64_t ids,
                    std::mt19937_64& random) {
  std::vector<double> values(static_cast<std::size_t>(element_count(shape)));
  if (input.dtype == DType::boolean || mentions(input.name, {"mask"})) {
    std::ranges::fill(values, 1);
  } else if (is_floating(input.dtype)) {
    std::ranges::generate(values, [&] { return std::uniform_real_distribution()(random); });
  } else if (mentions(input.name, {"position"}) && !shape.empty()) {
    std::int64_t index = 0;
    std::ranges::generate(values, [&] { return static_cast<double>(index++ % shape.back()); });
  } else if (mentions(input.name, {"length", "_len", "lens"})) {
    std::ranges::fill(values, static_cast<double>(length));
  } else if (!mentions(input.name, {"type", "segment"})) {
    std::uniform_int_distribution<std::int64_t> id(0, ids - 1);
    std::ranges::generate(values, [&] { return static_cast<double>(id(random)); });
  }
  return from_doubles(input.dtype, std::move(shape), values);
}

// Takes the tensor's size out of `room` before it is made.
Status reserve_room(DType dtype, const Shape& shape, std::int64_t length, std::size_t& room) {
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  std::size_t each = element_size(dtype);
  if (dtype == DType::bytes) each += kWordBytes * static_cast<std::size_t>(length);
  if (static_cast<std::size_t>(count) > room / each) {
    return fail(Code::too_large, "with shape {}, the requests would pass {} MiB; lower --samples",
                to_string(shape), kMaxSampleBytes >> 20);
  }
  room -= static_cast<std::size_t>(count) * each;
  return {};
}

}  // namespace

Result<std::vector<Tensors>> generate(std::span<const InputSpec> inputs,
                                      const InputOptions& input_options) {
  WEIR_LET(const Lengths lengths, Lengths::parse(input_options.lengths));
  std::vector<InputSpec> shaped(inputs.begin(), inputs.end());
  for (InputSpec& input : shaped) {
    if (!input.shape.empty() && input.shape[0] == kAnyLength) input.shape[0] = input_options.rows;
  }
  for (const std::string& given : input_options.shapes) WEIR_TRY(replace_shape(given, shaped));

  std::mt19937_64 random(input_options.seed);
  std::size_t room = kMaxSampleBytes;
  std::vector<Tensors> requests(input_options.count);
  for (Tensors& request : requests) {
    const std::int64_t length = lengths.draw(random);
    for (const InputSpec& input : shaped) {
      Shape shape = input.shape;
      std::ranges::replace(shape, kAnyLength, length);
      WEIR_TRY_IN("input " + quote(input.name), reserve_room(input.dtype, shape, length, room));
      request.emplace_back(input.name, input.dtype == DType::bytes
                                           ? make_sentences(std::move(shape), length, random)
                                           : make_numbers(input, std::move(shape), length,
                                                          input_options.ids, random));
    }
  }
  return requests;
}

}  // namespace weir::loadgen
