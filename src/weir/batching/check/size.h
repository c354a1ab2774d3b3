#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace weir::trace {

// An integer that may be known only when the model runs, as a polynomial in symbols. Two that
// compare equal are equal in every run.
class Size {
 public:
  Size(std::int64_t number = 0);  // NOLINT(google-explicit-constructor)

  // Symbols. One name gives one symbol.
  static Size count(std::string_view name);    // At least 1, and changed by batching or padding.
  static Size rows(std::string_view name);     // The same, but perhaps 0.
  static Size extent(std::string_view name);   // At least 0.
  static Size integer(std::string_view name);  // Of either sign.

  // The result, never negative, of an operation that a polynomial can't express.
  static Size result_of(std::string_view operation, std::initializer_list<Size> operands);

  [[nodiscard]] std::optional<std::int64_t> number() const;
  [[nodiscard]] bool moves() const;                      // Whether it depends on a count.
  [[nodiscard]] bool at_least(const Size& other) const;  // In every run.
  [[nodiscard]] std::uint64_t hash() const;

  // The quotient, where the division is always exact.
  [[nodiscard]] std::optional<Size> over(const Size& divisor) const;

  friend Size operator+(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b) { return a + (b * -1); }
  bool operator==(const Size&) const = default;

 private:
  struct Term {
    std::vector<std::uint64_t> symbols;  // Sorted.
    std::int64_t factor;

    bool operator==(const Term&) const = default;
  };

  static Size symbol(std::uint64_t hash, std::uint64_t traits);
  void add(Term term);

  std::vector<Term> terms_;  // By rising degree, and none with a factor of 0.
};

// Rounded down. For operands that are not negative.
Size quotient(const Size& dividend, const Size& divisor);

}  // namespace weir::trace
