#include "weir/bench/load/session.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/bench/load/sample_files.h"
#include "weir/bench/results/run_file.h"

namespace weir::loadgen {
namespace {

double cpu_seconds(clockid_t clock) {
  timespec used{};
  clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / 1e9);
}

Status check_target(const Target& target, const Workload& workload) {
  const auto is_plain = [](char c) { return c >= ' ' && c < '\x7f'; };
  if (target.api_key && !std::ranges::all_of(*target.api_key, is_plain)) {
    return invalid("--api-key must be printable ASCII");
  }
  if (target.address.grpc && (target.json || !workload.bodies.empty())) {
    return invalid("--bodies and --json-tensors are for HTTP, and the URL is of gRPC");
  }
  if (!target.model && workload.bodies.empty()) {
    return invalid("give --model, or --bodies to post to the URL as it is");
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Session>> Session::open(const Target& target, const Workload& workload,
                                               Duration timeout, Observer observer) {
  WEIR_TRY(check_target(target, workload));
  std::unique_ptr<Session> session(new Session(workload, timeout, std::move(observer)));
  session->codec_ = target.address.grpc ? make_grpc_codec(target) : make_http_codec(target);
  WEIR_TRY(session->read_files(target));
  if (const Status met = session->meet(target); !met) {
    const std::string model = target.model ? std::format("model {} at ", quote(*target.model)) : "";
    return std::unexpected(met.error().within(model + target.address.url()));
  }
  if (workload.keep_replies) session->replies_.resize(session->samples());
  return session;
}

Status Session::read_files(const Target& target) {
  WEIR_LET(auto bodies, read_bodies(workload_.bodies));
  for (std::string& body : bodies) messages_.push_back(post_json(target, std::move(body)));
  WEIR_LET(const auto requests, read_tensor_sets(workload_.inputs));
  WEIR_TRY(encode(requests));
  WEIR_LET(answers_, read_tensor_sets(workload_.expected));
  if (!answers_.empty() && answers_.size() != samples()) {
    return invalid(
        "--expect must give a reply for each request of --input or --bodies; got {} for {}",
        answers_.size(), samples());
  }
  return {};
}

Status Session::meet(const Target& target) {
  WEIR_LET(transport_, target.address.grpc ? connect_grpc(target) : connect_http(target));
  if (!target.model) return {};
  metadata_request_ = codec_->metadata_request();
  WEIR_LET(const Body metadata, ask(metadata_request_, 0));
  if (messages_.empty()) {
    WEIR_LET(const auto inputs, codec_->read_metadata(metadata));
    WEIR_LET(const auto requests, generate(inputs, workload_.input_options));
    WEIR_TRY(encode(requests));
  }
  return workload_.check && answers_.empty() ? learn_answers() : Status();
}

Status Session::encode(std::span<const Tensors> requests) {
  for (const Tensors& inputs : requests) {
    WEIR_LET(messages_.emplace_back(), codec_->infer_request(inputs));
  }
  return {};
}

Status Session::learn_answers() {
  const bool generated = workload_.inputs.empty() && workload_.bodies.empty();
  std::size_t bytes = 0;
  for (std::size_t sample = 0; sample < samples(); ++sample) {
    const auto reply = ask(messages_[sample], sample);
    if (!reply) {
      const auto* const advice = generated && reply.error().code != Code::cancelled
                                     ? " (made up; see --shape, --length, --ids and --input)"
                                     : "";
      return std::unexpected(reply.error().within(std::format("request {}{}", sample, advice)));
    }
    bytes += reply->bytes.size();
    if (bytes > kMaxSampleBytes) {
      return fail(Code::too_large, "the answers pass {} MiB; use fewer requests, or --no-check",
                  kMaxSampleBytes >> 20);
    }
    WEIR_LET(answers_.emplace_back(), codec_->read_outputs(*reply));
  }
  return {};
}

Result<Body> Session::ask(const Message& message, std::size_t sample) {
  const Time sent = Clock::now();
  transport_->send(message, {sample, sent});
  for (Time now = sent; now - sent < timeout_; now = Clock::now()) {
    WEIR_TRY(observer_("asking alone", {now - opened_, std::ssize(answers_), 0}));
    if (auto answer = transport_->wait(now + kProgressPeriod)) return std::move(answer->body);
  }
  return fail(Code::timed_out, "no reply for {:g} s", to_seconds(timeout_));
}

std::optional<std::string> Session::check(std::size_t sample, const Body& reply) {
  if (!replies_.empty()) replies_[sample] = reply.bytes;
  if (answers_.empty()) return std::nullopt;
  const auto outputs = codec_->read_outputs(reply);
  if (!outputs) return outputs.error().message;
  return find_mismatch(*outputs, answers_[sample], workload_.tolerance);
}

Result<Trial> Session::run(const Plan& plan, std::string_view stage) {
  const Time start = Clock::now();
  const double thread = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
  const double process = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
  WEIR_LET(
      Trial trial,
      drive(*transport_, messages_, plan,
            {.check = std::bind_front(&Session::check, this),
             .progress = [&](const Progress& progress) { return observer_(stage, progress); }}));
  // It is at its limit when this thread is, or when gRPC's threads fill the cores.
  trial.busy = std::max(cpu_seconds(CLOCK_THREAD_CPUTIME_ID) - thread,
                        (cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - process) / usable_cores()) /
               to_seconds(Clock::now() - start);
  return trial;
}

Status Session::save_replies(const std::filesystem::path& folder) const {
  std::error_code shown_below;
  std::filesystem::create_directories(folder, shown_below);
  for (std::size_t sample = 0; sample < replies_.size(); ++sample) {
    const auto& reply = replies_[sample];
    if (reply) WEIR_TRY(results::write_whole(folder / std::to_string(sample), *reply));
  }
  return {};
}

}  // namespace weir::loadgen
