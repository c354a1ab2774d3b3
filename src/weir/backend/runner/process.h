#pragma once

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/base/descriptor.h"
#include "weir/base/error.h"
#include "weir/base/private_folder.h"

namespace weir::runner {

struct Ending {
  int signal = 0;  // Or else it exited, with this status.
  int status = 0;
  bool by_weir = false;

  // As when an operator or the kernel killed it, which no request need have caused.
  [[nodiscard]] bool from_outside() const;
  [[nodiscard]] std::string text() const;  // Such as "died of SIGSEGV".
  bool operator==(const Ending&) const = default;
};

// A runner as the system sees it. Thread-safe.
class Process {
 public:
  // The kernel kills it when the calling thread ends. It gets none of the server's secrets.
  static Result<std::unique_ptr<Process>> start(const std::filesystem::path& program,
                                                const std::string& label, std::size_t account);

  // Any program, found on PATH, which gets `inherited` as its descriptors from 3 on.
  static Result<std::unique_ptr<Process>> start_program(std::vector<std::string> arguments,
                                                        std::vector<std::string> environment,
                                                        std::span<const int> inherited);

  Process(pid_t id, std::size_t account, Descriptor control, std::optional<PrivateFolder> scratch)
      : id_(id), account_(account), control_(std::move(control)), scratch_(std::move(scratch)) {}
  ~Process() { end(true); }

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] std::size_t account() const { return account_; }
  [[nodiscard]] int control() const { return control_.get(); }

  // Whether end() or poll() has found it gone, and given back what it held. It takes no lock.
  [[nodiscard]] bool ended() const { return ended_; }
  void poll();

  // Kills it unless it has died, and waits. The first caller says whether that is Weir's own wish.
  Ending end(bool by_weir);

 private:
  void reap(int options);

  const pid_t id_;
  const std::size_t account_;  // 0 if it keeps none.
  const Descriptor control_;
  std::optional<PrivateFolder> scratch_;
  std::mutex mutex_;
  std::atomic<bool> ended_ = false;
  Ending ending_;
};

}  // namespace weir::runner
