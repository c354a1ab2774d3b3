#pragma once

#include <cstdint>
#include <expected>
#include <format>
#include <new>
#include <string>
#include <string_view>
#include <utility>

namespace weir {

// What a caller can do about a failure. Each transport maps these to its own statuses once.
enum class Code : std::uint8_t {
  invalid,          // The input breaks a rule; sending it again will fail again.
  not_found,        // No such model, version or file.
  unsupported,      // Well formed, but not something Weir does.
  unavailable,      // Overloaded, loading or stopping; worth retrying.
  timed_out,        // The caller's own deadline passed.
  cancelled,        // The caller went away.
  internal,         // The model or its runtime failed.
  unauthenticated,  // The key is missing or wrong.
  forbidden,        // The caller may not do this.
  too_large,        // The request is past a limit of size.
  exhausted,        // The disk or the memory that this needs is full.
};

struct Error {
  Code code;
  std::string message;

  // The same error, its message led by `context`.
  [[nodiscard]] Error within(std::string_view context) const;
};

template <typename T>
using Result = std::expected<T, Error>;
using Status = Result<void>;

// Formats out of line, which keeps the many error paths small.
std::unexpected<Error> vfail(Code code, std::string_view format, std::format_args args);

template <typename... Args>
std::unexpected<Error> fail(Code code, std::format_string<const Args&...> format,
                            const Args&... args) {
  return vfail(code, format.get(), std::make_format_args(args...));
}

template <typename... Args>
std::unexpected<Error> invalid(std::format_string<const Args&...> format, const Args&... args) {
  return fail(Code::invalid, format, args...);
}

// Its message is short enough to need no memory.
inline Error out_of_memory() { return {Code::unavailable, "out of memory"}; }

// What `work()` gives, a Result or an Error, or else out_of_memory() if it can't allocate.
template <typename Work>
auto catch_bad_alloc(Work work) -> decltype(work()) try {
  return work();
} catch (const std::bad_alloc&) {
  if constexpr (std::is_same_v<decltype(work()), Error>) {
    return out_of_memory();
  } else {
    return std::unexpected(out_of_memory());
  }
}

}  // namespace weir

// Returns the error of a Result, if it holds one.
#define WEIR_TRY(expression)                                 \
  do {                                                       \
    if (auto weir_tried = (expression); !weir_tried) {       \
      return std::unexpected(std::move(weir_tried).error()); \
    }                                                        \
  } while (false)

// `WEIR_LET(auto x, f())` declares or assigns x from f's value, or returns f's error.
#define WEIR_LET(target, expression) WEIR_LET_AS(WEIR_JOIN(weir_let_, __LINE__), target, expression)

// The same two, with the error led by `context`, which is worked out only if there is one.
#define WEIR_TRY_IN(context, expression) WEIR_TRY(WEIR_WITHIN(context, expression))
#define WEIR_LET_IN(context, target, expression) WEIR_LET(target, WEIR_WITHIN(context, expression))
#define WEIR_WITHIN(context, expression) \
  (expression).transform_error([&](const Error& weir_error) { return weir_error.within(context); })

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define WEIR_LET_AS(result, target, expression)                   \
  auto result = (expression);                                     \
  if (!result) return std::unexpected(std::move(result).error()); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define WEIR_JOIN(a, b) WEIR_JOIN_EXPANDED(a, b)
#define WEIR_JOIN_EXPANDED(a, b) a##b
