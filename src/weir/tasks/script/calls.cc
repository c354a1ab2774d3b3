#include "weir/tasks/script/calls.h"

#include <ranges>

namespace weir::script {

Calls::Calls(const ScriptSettings& settings, std::shared_ptr<const Bell> bell)
    : settings_(&settings), mailbox_(std::make_shared<Mailbox>(std::move(bell))) {}

Calls::~Calls() {
  for (std::stop_source& stop : open_ | std::views::values) stop.request_stop();
}

void Calls::Mailbox::post(Answer answer) {
  const std::scoped_lock lock(mutex);
  answers.push_back(std::move(answer));
  bell->ring();
}

void Calls::start(Call call) {
  call.call.caller = settings_->name;
  call.call.stop = open_[call.number].get_token();
  if (call.streams) {
    call.call.request.on_part = [mailbox = mailbox_, number = call.number](Result<Reply> part) {
      mailbox->post({number, false, std::move(part)});
      return Status();
    };
  }
  settings_->call(std::move(call.call),
                  [mailbox = mailbox_, number = call.number](Result<Reply> reply) {
                    mailbox->post({number, true, std::move(reply)});
                  });
}

void Calls::cancel(std::uint64_t number) {
  if (const auto found = open_.find(number); found != open_.end()) found->second.request_stop();
}

std::vector<std::string> Calls::take_answers() {
  if (open_.empty()) return {};
  std::unique_lock lock(mailbox_->mutex);
  const std::vector<Answer> answers = std::exchange(mailbox_->answers, {});
  lock.unlock();
  std::vector<std::string> frames;
  for (const auto& [call, last, reply] : answers) {
    if (!open_.contains(call)) continue;
    frames.push_back(answer_frame(call, last, reply));
    if (last) open_.erase(call);
  }
  return frames;
}

}  // namespace weir::script
