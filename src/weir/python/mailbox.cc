#include "weir/python/mailbox.h"

#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <vector>

namespace weir::python {
namespace {

struct Mailbox {
  int bell;
  std::mutex mutex;
  std::vector<std::move_only_function<void(nb::list&)>> letters;
};

// Never destroyed: its letters need the GIL, and after a fork its mutex may be held for ever.
Mailbox* g_mailbox = nullptr;

}  // namespace

int open_mailbox() {
  const int bell = eventfd(0, EFD_CLOEXEC);
  if (bell < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  g_mailbox = new Mailbox{bell};
  return bell;
}

nb::list take_mail() {
  std::unique_lock lock(g_mailbox->mutex);
  auto letters = std::exchange(g_mailbox->letters, {});
  lock.unlock();
  nb::list mail;
  for (auto& letter : letters) letter(mail);
  return mail;
}

void post(std::move_only_function<void(nb::list&)> letter) {
  const std::scoped_lock lock(g_mailbox->mutex);
  g_mailbox->letters.push_back(std::move(letter));
  if (g_mailbox->letters.size() == 1) eventfd_write(g_mailbox->bell, 1);
}

nb::object to_str(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

nb::object to_python(const Error& error) {
  constexpr std::array kCodeNames = {"invalid",   "not_found", "unsupported", "unavailable",
                                     "timed_out", "cancelled", "internal",    "unauthenticated",
                                     "forbidden", "too_large", "exhausted"};
  return nb::make_tuple(kCodeNames.at(std::to_underlying(error.code)), to_str(error.message));
}

}  // namespace weir::python
