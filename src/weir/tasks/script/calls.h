#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/tasks/script/pipe.h"

namespace weir::script {

// The calls that one Python process has made to other models. Those that are left are cancelled
// with it. For one thread, whose bell rings when there is an answer.
class Calls {
 public:
  Calls(const ScriptSettings& settings, std::shared_ptr<const Bell> bell);
  ~Calls();
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;

  void start(Call call);
  void cancel(std::uint64_t number);
  std::vector<std::string> take_answers();

 private:
  struct Answer {
    std::uint64_t call;
    bool last;
    Result<Reply> reply;
  };
  struct Mailbox {
    std::shared_ptr<const Bell> bell;
    std::mutex mutex;
    std::vector<Answer> answers;

    void post(Answer answer);
  };

  const ScriptSettings* settings_;
  std::shared_ptr<Mailbox> mailbox_;
  std::map<std::uint64_t, std::stop_source> open_;
};

}  // namespace weir::script
