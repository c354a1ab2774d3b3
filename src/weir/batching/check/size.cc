#include "weir/batching/check/size.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace weir::trace {
namespace {

// A symbol is a hash, with these in its low bits.
constexpr std::uint64_t kMoves = 1;
constexpr std::uint64_t kPositive = 2;
constexpr std::uint64_t kSigned = 4;

// A larger product becomes one symbol, so that no graph can make sizes grow without end.
constexpr std::size_t kMaxTerms = 64;
constexpr std::size_t kMaxDegree = 16;

std::uint64_t stirred(std::uint64_t hash, std::uint64_t more) {
  hash = (hash ^ more) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29U);
}

std::uint64_t hash_of(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

Size::Size(std::int64_t number) { add({{}, number}); }

Size Size::symbol(std::uint64_t hash, std::uint64_t traits) {
  Size made;
  made.add({{(hash << 3U) | traits}, 1});
  return made;
}

Size Size::count(std::string_view name) { return symbol(hash_of(name), kMoves | kPositive); }
Size Size::rows(std::string_view name) { return symbol(hash_of(name), kMoves); }
Size Size::extent(std::string_view name) { return symbol(hash_of(name), 0); }
Size Size::integer(std::string_view name) { return symbol(hash_of(name), kSigned); }

Size Size::result_of(std::string_view operation, std::initializer_list<Size> operands) {
  std::uint64_t hash = hash_of(operation);
  for (const Size& operand : operands) hash = stirred(hash, operand.hash());
  return symbol(hash, std::ranges::any_of(operands, &Size::moves) ? kMoves : 0);
}

std::optional<std::int64_t> Size::number() const {
  if (terms_.empty()) return 0;
  return terms_.back().symbols.empty() ? std::optional(terms_.back().factor) : std::nullopt;
}

bool Size::moves() const {
  return std::ranges::any_of(terms_, [](const Term& term) {
    return std::ranges::any_of(term.symbols, [](auto each) { return (each & kMoves) != 0; });
  });
}

bool Size::at_least(const Size& other) const {
  if (number() && other.number()) return number() >= other.number();
  double least = 0;
  for (const Size excess = *this - other; const auto& [symbols, factor] : excess.terms_) {
    const auto having = [&](std::uint64_t trait) {
      return std::ranges::count_if(symbols, [&](auto each) { return (each & trait) != 0; });
    };
    if (!symbols.empty() && (factor < 0 || having(kSigned) > 0)) return false;
    if (having(kPositive) == std::ssize(symbols)) least += static_cast<double>(factor);
  }
  return least >= 0;
}

std::uint64_t Size::hash() const {
  std::uint64_t hash = 1;
  for (const auto& [symbols, factor] : terms_) {
    hash =
        std::ranges::fold_left(symbols, stirred(hash, static_cast<std::uint64_t>(factor)), stirred);
  }
  return hash;
}

std::optional<Size> Size::over(const Size& divisor) const {
  if (divisor.terms_.empty() || divisor.terms_.back().factor < 0) return std::nullopt;
  const Term& lead = divisor.terms_.back();
  Size result;
  Size rest = *this;
  for (std::size_t turn = 0; !rest.terms_.empty(); ++turn) {
    const Term& top = rest.terms_.back();
    if (turn == kMaxTerms || top.factor % lead.factor != 0 ||
        !std::ranges::includes(top.symbols, lead.symbols)) {
      return std::nullopt;
    }
    Size part;
    part.terms_.push_back({{}, top.factor / lead.factor});
    std::ranges::set_difference(top.symbols, lead.symbols,
                                std::back_inserter(part.terms_[0].symbols));
    result = result + part;
    rest = rest - (part * divisor);
  }
  return result;
}

void Size::add(Term term) {
  const auto before = [](const Term& a, const Term& b) {
    return a.symbols.size() != b.symbols.size() ? a.symbols.size() < b.symbols.size()
                                                : a.symbols < b.symbols;
  };
  auto at = std::ranges::lower_bound(terms_, term, before);
  if (at == terms_.end() || at->symbols != term.symbols) {
    at = terms_.insert(at, {std::move(term.symbols), 0});
  }
  // Wraps, as the runtime does.
  __builtin_add_overflow(at->factor, term.factor, &at->factor);
  if (at->factor == 0) terms_.erase(at);
}

Size operator+(const Size& a, const Size& b) {
  Size sum = a;
  for (const Size::Term& term : b.terms_) sum.add(term);
  return sum;
}

Size operator*(const Size& a, const Size& b) {
  Size product;
  for (const Size::Term& left : a.terms_) {
    for (const Size::Term& right : b.terms_) {
      Size::Term term{};
      std::ranges::merge(left.symbols, right.symbols, std::back_inserter(term.symbols));
      if (term.symbols.size() > kMaxDegree || product.terms_.size() > kMaxTerms) {
        return Size::symbol(stirred(a.hash(), b.hash()),
                            kSigned | (a.moves() || b.moves() ? kMoves : 0));
      }
      __builtin_mul_overflow(left.factor, right.factor, &term.factor);
      product.add(std::move(term));
    }
  }
  return product;
}

Size quotient(const Size& dividend, const Size& divisor) {
  const auto above = dividend.number();
  const auto below = divisor.number();
  if (above && below && *below > 0) return *above / *below;
  return dividend.over(divisor).value_or(Size::result_of("quotient", {dividend, divisor}));
}

}  // namespace weir::trace
