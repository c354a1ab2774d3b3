#include "weir/tasks/script/interpreter.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "weir/backend/runner/channel.h"
#include "weir/base/memory/keeper.h"
#include "weir/base/text.h"

namespace weir::script {
namespace {

constexpr Duration kLookPeriod = std::chrono::milliseconds(100);
constexpr Duration kTimeToFinalize = std::chrono::seconds(5);

// Scripts fetch models and call services, so they keep every variable but Weir's own.
std::vector<std::string> script_environment() {
  std::vector<std::string> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("WEIR_")) kept.emplace_back(*entry);
  }
  return kept;
}

// A line each, so that a traceback can be read.
void write_lines(const std::string& model, const LogLine& line) {
  for (const auto part : std::views::split(trim(line.text), '\n')) {
    log::event(line.level,
               std::format("model {}: {}", quote(model), printable(std::string_view(part))), {});
  }
}

}  // namespace

Interpreter::Interpreter(const ScriptSettings& settings, std::unique_ptr<runner::Process> process,
                         Descriptor work, Descriptor notices)
    : settings_(&settings),
      process_(std::move(process)),
      work_(std::move(work)),
      notices_(std::move(notices)) {}

Result<std::unique_ptr<Interpreter>> Interpreter::start(const ScriptSettings& settings,
                                                        std::string first_frame,
                                                        const std::stop_token& stop) {
  WEIR_LET(auto work, runner::socket_pair(SOCK_STREAM));
  WEIR_LET(auto notices, runner::socket_pair(SOCK_STREAM));
  WEIR_LET(auto process, runner::Process::start_program(
                             {settings.python, "-u", settings.runner, settings.name},
                             script_environment(), std::array{work[1].get(), notices[1].get()}));
  work[1] = Descriptor();
  notices[1] = Descriptor();
  auto made = std::make_unique<Interpreter>(settings, std::move(process), std::move(work[0]),
                                            std::move(notices[0]));
  made->send_work(std::move(first_frame));
  for (const Time deadline = Clock::now() + settings.load_timeout; Clock::now() < deadline;) {
    if (stop.stop_requested()) return fail(Code::cancelled, "loading was cancelled");
    WEIR_LET_IN("while it loaded on " + settings.python.string(), auto messages,
                made->wait(nullptr, deadline));
    const auto started = std::ranges::find_if(
        messages, [](const Message& each) { return std::holds_alternative<Started>(each); });
    if (started == messages.end()) continue;
    WEIR_LET(made->config_, std::get<Started>(*started).config);
    WEIR_TRY(made->look_at_process());
    made->loaded_ = true;
    made->early_ = std::move(messages);
    return made;
  }
  return fail(Code::timed_out, "it was not set up within {:g} s (load_timeout_s)",
              to_seconds(settings.load_timeout));
}

Result<std::vector<Message>> Interpreter::wait(const Bell* bell, Time until) {
  if (!early_.empty()) return std::exchange(early_, {});
  const auto writing = [](const Pipe& pipe) {
    return static_cast<short>(pipe.has_unsent() ? POLLOUT : 0);
  };
  std::array<pollfd, 3> watched = {{{work_.socket(), static_cast<short>(POLLIN | writing(work_))},
                                    {notices_.has_unsent() ? notices_.socket() : -1, POLLOUT},
                                    {bell != nullptr ? bell->descriptor() : -1, POLLIN}}};
  const auto left = std::chrono::nanoseconds(
      std::clamp(std::min(until, next_look_) - Clock::now(), Duration(), kLookPeriod));
  const timespec timeout{.tv_nsec = left.count()};
  ppoll(watched.data(), watched.size(), &timeout, nullptr);
  if (bell != nullptr && watched[2].revents != 0) bell->silence();
  work_.flush();
  notices_.flush();

  // Its last words are read before its death is told.
  const bool readable = (watched[0].revents & ~POLLOUT) != 0;
  std::vector<Message> messages;
  if (readable) {
    WEIR_LET(messages, work_.receive());
  }
  for (const Message& message : messages) {
    if (const auto* line = std::get_if<LogLine>(&message)) write_lines(settings_->name, *line);
  }
  if (work_.closed() || (process_->ended() && !readable)) {
    return fail(Code::internal, "its Python process {}", process_->end(false).text());
  }
  if (Clock::now() >= next_look_) WEIR_TRY(look_at_process());
  return messages;
}

// A child that it has forked may keep the socket open after its death.
Status Interpreter::look_at_process() {
  process_->poll();
  const auto bytes =
      static_cast<std::size_t>(memory::anonymous_bytes(std::to_string(process_->id())));
  if (!loaded_) WEIR_TRY(at_load_.resize(bytes));
  const std::size_t growth = bytes - std::min(bytes, at_load_.bytes());
  if (const Status held = growth_.resize(growth); !held) {
    if (held.error().code == Code::too_large) return held;
    growth_.set(static_cast<std::int64_t>(growth));  // Others are to blame, and must wait.
  }
  next_look_ = Clock::now() + kLookPeriod;
  return {};
}

void Interpreter::finalize() {
  shutdown(work_.socket(), SHUT_WR);
  const Time deadline = Clock::now() + kTimeToFinalize;
  while (Clock::now() < deadline && wait(nullptr, deadline)) {
  }
}

}  // namespace weir::script
