#include "weir/tasks/request.h"

#include <span>

namespace weir {

std::size_t TaskRequest::bytes() const {
  std::size_t sum = query.capacity();
  for (const std::string& image : images) sum += sizeof(std::string) + image.capacity();
  for (const Text& text : texts) {
    sum += sizeof text;
    if (const auto* plain = std::get_if<std::string>(&text)) sum += plain->capacity();
    if (const auto* ids = std::get_if<TokenIds>(&text)) sum += std::span(*ids).size_bytes();
    if (const auto* pair = std::get_if<TextPair>(&text)) {
      sum += pair->first.capacity() + pair->second.capacity();
    }
  }
  return sum;
}

}  // namespace weir
