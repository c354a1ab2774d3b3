#include "weir/tasks/reply.h"

#include <format>

namespace weir {
namespace {

struct ElementCounter {
  static constexpr std::size_t kBytesInOne = 4;  // Of a string, any of which may be escaped.

  std::size_t operator()(const Embeddings& each) const { return each.values.size(); }
  std::size_t operator()(const Scores& each) const { return 3 * each.values.size(); }
  std::size_t operator()(const TokenVectors& each) const { return (*this)(each.texts); }
  std::size_t operator()(const Tensor& tensor) const { return tensor.size(); }
  std::size_t operator()(const SparseValue& /*value*/) const { return 2; }
  std::size_t operator()(const Entity& entity) const { return 5 + (*this)(entity.word); }
  std::size_t operator()(const FoundAnswer& answer) const { return 3 + (*this)(answer.text); }
  std::size_t operator()(const Token& token) const { return 3 + (*this)(token.text); }
  std::size_t operator()(const std::string& text) const { return 1 + (text.size() / kBytesInOne); }

  template <typename T>
  std::size_t operator()(const std::vector<T>& items) const {
    std::size_t sum = 0;
    for (const T& item : items) sum += (*this)(item);
    return sum;
  }
};

}  // namespace

std::string Labels::operator[](std::size_t index) const {
  const bool named = index < names.size() && !names[index].empty();
  return named ? names[index] : std::format("LABEL_{}", index);
}

std::size_t TaskReply::elements() const { return std::visit(ElementCounter(), result); }

}  // namespace weir
