#include <algorithm>
#include <string_view>
#include <vector>

#include "weir/base/text.h"
#include "weir/repository/triton/fields.h"

namespace weir::triton {
namespace {

// The parameters of Triton's ONNX Runtime backend, all of which only tune it.
bool only_tunes(std::string_view parameter) {
  return mentions(parameter, {"thread", "execution_mode", "mem", "arena", "cudnn", "session.",
                              "do_copy_in_default_stream", "share_session"});
}

class Review {
 public:
  Review(const inference::ModelConfig& message, const Place& file)
      : message_(&message), file_(&file) {
    backend();
    behaviour();
    tensors();
    devices();
    queueing();
    tuning();
  }

  std::vector<std::string> refusals;
  std::vector<std::string> notes;

 private:
  void refuse(bool given, const Place& field, std::string_view why) {
    if (given) refusals.push_back(field.say(why));
  }
  void note(bool given, const Place& field, std::string_view why) {
    if (given) notes.push_back(field.say(std::format("is not followed: {}", why)));
  }

  [[nodiscard]] bool may_be_script() const {
    return message_->backend() == kPythonBackend ||
           (message_->backend().empty() && message_->platform().empty() &&
            !message_->has_ensemble_scheduling());
  }

  void backend() {
    const auto other = [&](const char* field, const std::string& name) {
      refuse(!name.empty() && name != "ensemble" && !plugin_for(name), file_->at(field),
             std::format("{} is not supported: {}", quote(name), kWhatIsServed));
    };
    other("backend", message_->backend());
    if (refusals.empty()) other("platform", message_->platform());
    refuse(message_->runtime().ends_with(".py"), file_->at("runtime"),
           "is not supported: Weir has no backends that are written in Python");
  }

  void behaviour() {
    refuse(message_->sequence_batching().iterative_sequence(),
           file_->at("sequence_batching").at("iterative_sequence"),
           "is not supported: no request is run twice");
    refuse(message_->has_sequence_batching() && message_->has_ensemble_scheduling(),
           file_->at("sequence_batching"), "is not supported in an ensemble: give it to the steps");
    refuse(message_->model_transaction_policy().decoupled() && !may_be_script(),
           file_->at("model_transaction_policy").at("decoupled"),
           "is not supported, except for a Python model");
    refuse(message_->model_operations().op_library_filename_size() > 0,
           file_->at("model_operations"), "is not supported: Weir loads no custom operators");
    refuse(message_->model_repository_agents().agents_size() > 0,
           file_->at("model_repository_agents"),
           "is not supported: Weir reads a model's files as they are");
    const auto& steps = message_->ensemble_scheduling().step();
    for (int i = 0; i < steps.size(); ++i) {
      refuse(!steps[i].model_namespace().empty(),
             file_->at("ensemble_scheduling").at("step", i).at("model_namespace"),
             "is not supported: all models share one namespace");
    }
  }

  void tensors() {
    const auto each = [&](const char* side, const auto& declared) {
      constexpr std::string_view kWhy = "is not supported: it is for TensorRT";
      for (int i = 0; i < declared.size(); ++i) {
        const Place tensor = file_->at(side, i);
        refuse(declared[i].is_shape_tensor(), tensor.at("is_shape_tensor"), kWhy);
        refuse(declared[i].is_non_linear_format_io(), tensor.at("is_non_linear_format_io"), kWhy);
      }
    };
    each("input", message_->input());
    each("output", message_->output());
  }

  void devices() {
    for (int i = 0; i < message_->instance_group_size(); ++i) {
      const auto& group = message_->instance_group(i);
      const Place place = file_->at("instance_group", i);
      note(group.kind() == inference::ModelInstanceGroup::KIND_MODEL, place.at("kind"),
           "--device says where the model runs");
      note(group.has_rate_limiter(), place.at("rate_limiter"), "Weir has no rate limiter");
    }
    note(!message_->cc_model_filenames().empty(), file_->at("cc_model_filenames"),
         "every device runs the same file");
  }

  void queueing() {
    const auto& batching = message_->dynamic_batching();
    const Place place = file_->at("dynamic_batching");
    note(batching.preferred_batch_size_size() > 0, place.at("preferred_batch_size"),
         "batches are sized by their measured cost");
    note(batching.preserve_ordering(), place.at("preserve_ordering"),
         "each reply leaves when it is ready");
    note(!batching.priority_queue_policy().empty(), place.at("priority_queue_policy"),
         "default_queue_policy holds for every priority");
    note(batching.default_queue_policy().timeout_action() == inference::ModelQueuePolicy::DELAY,
         place.at("default_queue_policy").at("timeout_action"),
         "late requests keep their place in the queue");
    note(message_->sequence_batching().direct().max_queue_delay_microseconds() > 0,
         file_->at("sequence_batching").at("direct").at("max_queue_delay_microseconds"),
         "a step does not wait for others");
    note(message_->ensemble_scheduling().max_inflight_requests() > 0,
         file_->at("ensemble_scheduling").at("max_inflight_requests"),
         "each step's own queue sets the limit");
  }

  void tuning() {
    note(message_->has_ensemble_scheduling() && message_->model_warmup_size() > 0,
         file_->at("model_warmup"), "each step is warmed by its own config");
    note(message_->has_optimization(), file_->at("optimization"),
         "the runtime's usual optimisations apply; for TensorRT, see --provider");
    note(message_->response_cache().enable(), file_->at("response_cache"), "Weir has no cache");
    note(!message_->metric_tags().empty(), file_->at("metric_tags"), "metrics have fixed labels");
    note(message_->has_model_metrics(), file_->at("model_metrics"), "metrics have fixed buckets");
    for (const auto& [name, value] : message_->parameters()) {
      note(message_->backend() != kPythonBackend, file_->at("parameters"),
           std::format("{} {}", quote(name),
                       only_tunes(name) ? "tunes the runtime; for threads, see weir.yaml"
                                        : "means nothing to Weir"));
    }
  }

  const inference::ModelConfig* message_;
  const Place* file_;
};

}  // namespace

Status review(const inference::ModelConfig& message, const Place& file, Config& config) {
  constexpr std::size_t kMostListed = 20;
  Review found(message, file);
  found.notes.resize(std::min(found.notes.size(), kMostListed));
  found.refusals.resize(std::min(found.refusals.size(), kMostListed));
  config.notes = std::move(found.notes);
  if (found.refusals.empty()) return {};
  std::string all;
  for (const std::string& refusal : found.refusals) all += (all.empty() ? "" : "; ") + refusal;
  return std::unexpected(Error{Code::unsupported, std::move(all)});
}

}  // namespace weir::triton
