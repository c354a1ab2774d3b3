#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/backend/runner/process.h"
#include "weir/tasks/script/pipe.h"

namespace weir::script {

// A Python process that runs a script. It ends with this, or with the thread that started it. For
// one thread.
class Interpreter {
 public:
  // Blocks until the script has answered `first_frame`. `settings` must outlive it.
  static Result<std::unique_ptr<Interpreter>> start(const ScriptSettings& settings,
                                                    std::string first_frame,
                                                    const std::stop_token& stop);

  Interpreter(const ScriptSettings& settings, std::unique_ptr<runner::Process> process,
              Descriptor work, Descriptor notices);

  [[nodiscard]] const std::string& completed_config() const { return config_; }

  // Python's main thread reads the first of these, and another, which is never busy, the second.
  void send_work(std::string frame) { work_.send(std::move(frame)); }
  void send_notice(std::string frame) { notices_.send(std::move(frame)); }

  // Blocks until there is a message, the bell rings, or `until`. It logs the script's own lines. It
  // fails once the process has ended, or has outgrown the memory budget.
  Result<std::vector<Message>> wait(const Bell* bell, Time until);

  // Has the script's `finalize` called. Blocks.
  void finalize();

 private:
  Status look_at_process();

  const ScriptSettings* settings_;
  std::unique_ptr<runner::Process> process_;
  Pipe work_;
  Pipe notices_;
  std::string config_;
  std::vector<Message> early_;  // They came along with the answer to the first frame.
  Time next_look_;
  bool loaded_ = false;
  memory::Charge at_load_{memory::Use::weights};
  memory::Charge growth_{memory::Use::executions};
};

}  // namespace weir::script
