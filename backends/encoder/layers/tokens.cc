#include "tokens.h"

#include <utility>

#include "../errors.h"

namespace weir::encoder {
namespace {

void check_range(const char* input, std::span<const std::int64_t> values, std::size_t count) {
  for (const std::int64_t value : values) {
    if (value >= 0 && std::cmp_less(value, count)) continue;
    reject("input '{}': its values must be from 0 to {}, got {}", input, count - 1, value);
  }
}

}  // namespace

void check_text(const Text& text, const Architecture& architecture) {
  if (text.ids.empty() || text.ids.size() > architecture.max_length) {
    reject("a sequence must have 1 to {} tokens, got {}", architecture.max_length, text.ids.size());
  }
  check_range("input_ids", text.ids, architecture.embeddings.words.rows);
  check_range("attention_mask", text.mask, 2);
  if (const auto& types = architecture.embeddings.token_types) {
    check_range("token_type_ids", text.types, types->rows);
  }
}

Tokens::Tokens(std::size_t capacity) {
  texts.reserve(capacity);
  for (auto* list : {&ids, &types, &places, &positions}) list->reserve(capacity);
}

void Tokens::clear() {
  texts.clear();
  for (auto* list : {&ids, &types, &places, &positions}) list->clear();
}

void Tokens::add(const Text& text, const Architecture& architecture, bool all) {
  const std::optional<std::int64_t> padding = architecture.embeddings.padding_id;
  Span span{.begin = size()};
  for (const bool kept : {true, false}) {
    std::int64_t counted = 0;
    for (std::size_t place = 0; place < text.ids.size(); ++place) {
      const bool counts = text.ids[place] != padding;
      counted += counts ? 1 : 0;
      if (text.keeps(place) != kept || (!kept && !all && place > 0)) continue;
      if (place == 0) span.first = size();
      ids.push_back(static_cast<std::int32_t>(text.ids[place]));
      types.push_back(text.types.empty() ? 0 : static_cast<std::int32_t>(text.types[place]));
      places.push_back(static_cast<std::int32_t>(place));
      positions.push_back(padding ? static_cast<std::int32_t>(*padding + (counts ? counted : 0))
                                  : places.back());
    }
    if (kept) span.kept = size() - span.begin;
  }
  span.end = size();
  texts.push_back(span);
}

}  // namespace weir::encoder
