#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <utility>

#include "weir/base/error.h"

// Weir's threads never take the GIL: a worker would wait behind Python code, and die if it came
// during the interpreter's exit. They leave what needs the GIL here, for a thread of Python's.
namespace weir::python {

namespace nb = nanobind;

// A descriptor that turns readable when there is mail. A forked child must ask again.
int open_mailbox();

// With the GIL. A (callback, value, error) for each call that has finished.
nb::list take_mail();

// From any thread. `letter` is run and destroyed in take_mail(), and may add to its list.
void post(std::move_only_function<void(nb::list&)> letter);

// Shares something of Python's with threads that don't hold the GIL.
template <typename T>
std::shared_ptr<T> hold(T object) {
  return {new T(std::move(object)),
          [](T* held) { post([last = std::unique_ptr<T>(held)](nb::list&) {}); }};
}

// Never fails, though names from files and messages about them need not be UTF-8.
nb::object to_str(std::string_view text);

template <typename Range, typename Convert>
nb::list list_of(const Range& items, Convert convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

// (the name of its code, its message)
nb::object to_python(const Error& error);

// A completion for any thread, which has `callback` called with `convert` of the value or with the
// error.
template <typename T, typename Convert>
auto reply_to(nb::object callback, Convert convert) {
  return [held = hold(std::move(callback)), convert](Result<T> result) {
    post([held, convert, result = std::move(result)](nb::list& mail) {
      mail.append(result ? nb::make_tuple(*held, convert(*result), nb::none())
                         : nb::make_tuple(*held, nb::none(), to_python(result.error())));
    });
  };
}

}  // namespace weir::python
