#include "weir/batching/check/check.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "weir/base/sleep.h"
#include "weir/base/text.h"
#include "weir/batching/check/mixing.h"
#include "weir/batching/check/propose.h"
#include "weir/batching/check/traced.h"

namespace weir {
namespace {

constexpr std::string_view kGiveASample =
    "To try real values, save a valid input with numpy.save and name it in weir.yaml: "
    "inputs: {NAME: {sample: FILE.npy}}";
constexpr std::string_view kGiveMoreTime = "To allow more, set check_timeout_s in weir.yaml";

constexpr std::string_view kGiveAPadding =
    "If another value is neutral (-.inf under a maximum, 1 in a mask that marks padding), give it "
    "in weir.yaml: inputs: {NAME: {padding: VALUE}}";
constexpr std::string_view kGiveTheAxis =
    "The batch axis is a guess; if it is wrong, set batch_axis, or kind: shared, for each input in "
    "weir.yaml";
constexpr std::string_view kGiveYourWord =
    "If its samples are independent, set max_batch in weir.yaml, or max_batch_size in config.pbtxt";

// Where the graph leaves a declared padding to trials: a maximum hides a fault in all but those
// where the faulty position wins.
constexpr int kRoundsOnTrust = 8;
constexpr int kRoundsWithoutGraph = 3;

// How far a proposal got. Of those that end in `solo`, the furthest has the truest reason.
enum class Progress : std::uint8_t { refuted, never_ran, ran, understood, batches };

struct Attempt {
  Progress progress;
  CheckResult result;
};

// Requests a stop after a time, or once `early` is stopped.
class Alarm {
 public:
  Alarm(Duration after, const std::stop_token& early)
      : early_(early, [this] { source_.request_stop(); }),
        thread_([this, after](const std::stop_token& dismissed) {
          sleep_unless_stopped(after, dismissed);
          source_.request_stop();
        }) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> early_;
  std::jthread thread_;
};

Verdict blame(Mode mode, const Mixer& mixer, std::string_view effect) {
  return {mode, std::format("{}, so {}", mixer.what, effect), mixer.node};
}

// Attention's scores grow with the square of its inputs, and with their width.
void keep_above_mask(Contract& contract, std::optional<double> depth) {
  if (!depth) return;
  const double largest = std::min(std::sqrt(*depth) / 10, 1000.0);
  contract.largest_padded = std::min(contract.largest_padded.value_or(largest), largest);
}

class Checker {
 public:
  Checker(const Signature& signature, Result<Graph> graph, Worker& worker, const Hints& hints,
          const std::stop_token& stop)
      : signature_(&signature),
        graph_(std::move(graph)),
        worker_(&worker),
        hints_(&hints),
        alarm_(hints.check_timeout, stop) {
    for (const TensorSpec& input : signature.inputs) {
      InputUse& use = uses_.emplace_back(graph_ ? find_use(*graph_, input) : guess_use(input));
      if (const auto rows = hints.input(input.name).vocabulary) use.table_rows = rows;
    }
  }

  Result<CheckResult> run() {
    std::optional<Attempt> best;
    for (Contract& contract : proposals()) {
      const bool overruled = hints_->mode == Mode::solo || (hints_->mode && graph_);
      WEIR_LET(Attempt attempt, overruled ? obey(std::move(contract)) : judge(std::move(contract)));
      // An untried guess at offsets would only refuse requests that the model takes.
      const bool wild = attempt.result.contract.packed() && attempt.progress < Progress::understood;
      if (wild && hints_->inputs.empty()) attempt.result.contract = unbatched(*signature_);
      if (!best || attempt.progress > best->progress ||
          (attempt.progress == best->progress && !best->result.contract.batchable())) {
        best = std::move(attempt);
      }
      if (best->progress == Progress::batches || too_slow_) break;
    }
    const Mode asked = hints_->mode.value_or(Mode::solo);
    if (asked != Mode::solo && (!best || !best->result.contract.batchable())) {
      return invalid(
          "weir.yaml sets batching to {}, but no input has a batch axis; give one as "
          "inputs: {{NAME: {{batch_axis: 0}}}}",
          to_string(asked));
    }
    if (best) return std::move(best->result);
    const bool ranked = std::ranges::all_of(signature_->inputs, &TensorSpec::ranked);
    return CheckResult{
        {Mode::solo, ranked ? "the inputs have no batch axis"
                            : "an input has no declared shape; give it in weir.yaml: "
                              "inputs: {NAME: {shape: [-1, 8]}}"},
        unbatched(*signature_)};
  }

 private:
  // Those that the graph speaks against come last, and so seldom cost a trial.
  [[nodiscard]] std::vector<Contract> proposals() const {
    std::vector<Contract> all = propose_contracts(*signature_, uses_, *hints_);
    if (all.size() < 2 || hints_->mode) return all;
    std::ranges::stable_partition(all, [&](Contract contract) {
      declare_outputs(contract);
      const auto mixer = contract.packed() ? std::nullopt : read_graph(contract);
      return !mixer || !mixer->node;
    });
    return all;
  }

  // The user chose the mode. Trials only fill in what the signature leaves open.
  Result<Attempt> obey(Contract contract) {
    const Mode mode = hints_->mode.value_or(Mode::solo);
    Trials trials(contract, *worker_, uses_, *hints_, alarm_.token());
    const bool needless = declare_outputs(contract) || (mode == Mode::solo && !contract.packed());
    const bool observed = needless || trials.observe();
    WEIR_TRY(impose_output_hints(contract, *hints_));
    if (mode == Mode::padded && !contract.packed()) contract.paddable = contract.lengths();
    const auto stray = stray_output(contract);
    Progress progress = Progress::batches;
    if (!observed) {
      progress = Progress::never_ran;
    } else if (stray && (mode != Mode::solo || contract.packed())) {
      progress = Progress::ran;
    } else if (contract.packed() && !trials.merging().agrees()) {
      // Only a model's answers tell one spelling of offsets from another.
      progress = Progress::understood;
    }

    Verdict verdict{mode, "set in weir.yaml"};
    std::optional<Mixer> mixer = read_graph(contract);
    for (std::size_t length = 0; length < kMaxLengths && graph_ && !mixer; ++length) {
      if (!contract.paddable[length]) continue;
      const GraphFinding read = follow_padding(*graph_, contract, *hints_, length);
      mixer = read.mixer;
      keep_above_mask(contract, read.mask_depth);
    }
    if (mode != Mode::solo && stray) {
      // Sharing such an output would hand every request what was computed from the others.
      verdict = {
          Mode::solo,
          std::format("{}; to batch it as weir.yaml asks, describe it under outputs", *stray)};
    } else if (mode != Mode::solo && mixer) {
      verdict = blame(mode, *mixer, "answers may change; even so, the mode is set in weir.yaml");
    }
    return Attempt{progress, {std::move(verdict), std::move(contract)}};
  }

  Result<Attempt> judge(Contract contract) {
    declare_outputs(contract);
    // Trials could show nothing, and would use up numbers that a seeded model owes its requests.
    if (const Node* random = graph_ && !contract.packed() ? find_random_node(*graph_) : nullptr) {
      WEIR_TRY(impose_output_hints(contract, *hints_));
      Verdict verdict{Mode::solo,
                      std::format("{} node {} draws random numbers, so no two runs can be compared",
                                  random->op_type, quote(random->label())),
                      random->label()};
      return Attempt{Progress::understood, {std::move(verdict), std::move(contract)}};
    }
    Trials trials(contract, *worker_, uses_, *hints_, alarm_.token());
    const Status observed = trials.observe();
    WEIR_TRY(impose_output_hints(contract, *hints_));
    too_slow_ =
        !observed && (observed.error().code == Code::timed_out || alarm_.token().stop_requested());
    Attempt attempt = weigh(contract, trials, observed);
    Verdict& verdict = attempt.result.verdict;
    if (verdict.mode == Mode::solo && observed && vouched() && batch_axis_is_guessed(contract)) {
      verdict.reason += std::format(". {}", kGiveTheAxis);
    }
    if (!graph_ && vouched()) {
      verdict.reason += std::format(" (from trials alone: {})", graph_.error().message);
    }
    attempt.result.contract = std::move(contract);
    attempt.result.measurements = trials.measurements();
    return attempt;
  }

  // The verdict, and how far the proposal got. The graph must allow a mode, and so must trials.
  Attempt weigh(Contract& contract, Trials& trials, const Status& observed) {
    const auto solo = [](Progress progress, std::string reason) {
      return Attempt{progress, {{Mode::solo, std::move(reason)}}};
    };
    const auto stray = stray_output(contract);
    const auto mixer = read_graph(contract);
    if (mixer && (mixer->node || (observed && !stray))) {
      const Progress ran = stray ? Progress::ran : Progress::understood;
      // Even a model that runs solo must get its offsets in the spelling that it expects.
      const bool spelt = observed && !stray && contract.packed() && trials.merging().agrees();
      return {spelt ? Progress::batches : (observed ? ran : Progress::refuted),
              {blame(Mode::solo, *mixer, "an answer can depend on its neighbours")}};
    }
    if (too_slow_) {
      return solo(Progress::never_ran, std::format("the check has too little time: {}. {}",
                                                   observed.error().message, kGiveMoreTime));
    }
    if (!observed) {
      return solo(Progress::never_ran, std::format("the model rejected the trial inputs ({}). {}",
                                                   observed.error().message, kGiveASample));
    }
    if (stray) return solo(Progress::ran, *stray);
    if (contract.fixed_samples == 1) {
      return {Progress::batches,
              {{Mode::same_shape, "the batch size is fixed at 1, so each sample runs by itself"}}};
    }
    if (const Finding merging = trials.merging(); !merging.agrees()) {
      return solo(Progress::understood, explain(merging, "batching"));
    }
    if (!vouched()) {
      return solo(Progress::batches,
                  std::format("no graph shows that its samples stay apart ({}). {}",
                              graph_.error().message, kGiveYourWord));
    }
    if (hints_->mode == Mode::same_shape) {
      return {Progress::batches, {{Mode::same_shape, "set in weir.yaml, and trials agree"}}};
    }
    return {Progress::batches, {judge_padding(contract, trials)}};
  }

  // Whether anything but trials can speak for batching the model.
  [[nodiscard]] bool vouched() const { return graph_ || hints_->batches || hints_->mode; }

  // Pads as many of the lengths as pass, each alone and then with those before it.
  Verdict judge_padding(Contract& contract, Trials& trials) {
    if (contract.packed() || contract.lengths().none()) {
      return {
          Mode::same_shape,
          std::format("merged and split requests got the answers they get alone; {}",
                      contract.packed() ? "the model takes packed samples, which need no padding"
                                        : "no axis varies, so nothing needs padding")};
    }
    std::optional<Verdict> refusal;
    std::vector<std::int64_t> limits;
    for (std::size_t length = 0; length < contract.lengths().count(); ++length) {
      const auto objection = object_to_padding(contract, trials, length);
      contract.paddable[length] = !objection;
      if (!objection) limits.push_back(contract.padding_limits.value_or(Lengths())[length]);
      if (!refusal) refusal = objection;
    }
    if (contract.paddable.none() && refusal) return *refusal;
    return {
        Mode::padded,
        std::format("merged, split and padded requests got the answers they get alone, at lengths "
                    "up to {}{}{}",
                    comma_list(limits, [](std::int64_t limit) { return std::to_string(limit); }),
                    contract.pads_masked ? "" : "; a sample with padding of its own gets no more",
                    refusal ? "; some axes are left unpadded: " + refusal->reason : "")};
  }

  static Finding try_padding(const Contract& contract, Trials& trials, std::size_t length,
                             int rounds) {
    const LengthSet alone = LengthSet().set(length);
    Finding finding;
    for (int round = 0; round < rounds && finding.agrees(); ++round) {
      finding = trials.padding(alone);
    }
    if (finding.agrees() && contract.paddable.any()) {
      finding = trials.padding(contract.paddable | alone);
    }
    return finding.agrees() ? trials.padding_far(length) : finding;
  }

  std::optional<Verdict> object_to_padding(Contract& contract, Trials& trials, std::size_t length) {
    const GraphFinding read =
        graph_ ? follow_padding(*graph_, contract, *hints_, length) : GraphFinding();
    if (read.mixer) {
      return blame(Mode::same_shape, *read.mixer,
                   std::format("padding could change an answer. {}", kGiveAPadding));
    }

    const int usual_rounds = graph_ ? 1 : kRoundsWithoutGraph;
    const int rounds = read.on_trust ? kRoundsOnTrust : usual_rounds;
    Finding finding = try_padding(contract, trials, length, rounds);
    // Only the positions that a request itself masks may have changed, as DeBERTa's do.
    const bool masked =
        std::ranges::contains(contract.inputs, Meaning::mask, &InputLayout::meaning);
    if (finding.outcome == Finding::Outcome::differs && masked && contract.pads_masked) {
      contract.pads_masked = false;
      finding = try_padding(contract, trials, length, rounds);
      contract.pads_masked = !finding.agrees();
    }
    if (finding.agrees()) {
      keep_above_mask(contract, graph_ ? read.mask_depth : -trace::kMaskedOut);
      contract.pads_masked = contract.pads_masked && trials.padding_masked(length).agrees();
      return std::nullopt;
    }
    if (finding.outcome == Finding::Outcome::unsure) {
      return Verdict{Mode::same_shape, explain(finding, "padding")};
    }
    return Verdict{Mode::same_shape,
                   std::format("{}. {}", explain(finding, "padding"), kGiveAPadding)};
  }

  [[nodiscard]] std::string explain(const Finding& finding, std::string_view change) const {
    if (finding.outcome == Finding::Outcome::differs) {
      return std::format("{} changes answers: {}", change, finding.detail);
    }
    return std::format("{} could not be tried: {}. {}", change, finding.detail,
                       alarm_.token().stop_requested() ? kGiveMoreTime : kGiveASample);
  }

  [[nodiscard]] bool batch_axis_is_guessed(const Contract& contract) const {
    return std::ranges::any_of(contract.inputs, [&](const InputLayout& input) {
      return input.kind == Kind::dense && !hints_->input(input.spec.name).batch_axis &&
             !mentions(input.spec.axes[input.batch_axis].name, {"batch"});
    });
  }

  // What keeps the graph from showing that samples stay apart. Notes the lengths that it can take.
  std::optional<Mixer> read_graph(Contract& contract) const {
    if (!graph_) return std::nullopt;
    GraphFinding finding = follow_batch(*graph_, contract);
    contract.positions = std::move(finding.positions);
    contract.nan_runs_alone = takes_extremes(*graph_);
    return contract.fixed_samples == 1 ? std::nullopt : finding.mixer;
  }

  // Describes an output that comes from the samples, but shows no way to divide it among them.
  [[nodiscard]] std::optional<std::string> stray_output(const Contract& contract) const {
    ValueSet batched;
    for (const InputLayout& input : contract.inputs) {
      if (input.kind != Kind::shared) batched.insert(input.spec.name);
    }
    if (graph_) batched = reach(*graph_, std::move(batched), Through::anything);
    for (const OutputLayout& output : contract.outputs) {
      if (output.kind != Kind::shared || hints_->output(output.spec.name).kind) continue;
      const bool suspect = graph_ ? batched.contains(output.spec.name)
                                  : std::ranges::contains(output.spec.shape(), kVariable);
      if (suspect) {
        return std::format("output {} has no axis that follows the batch", quote(output.spec.name));
      }
    }
    return std::nullopt;
  }

  const Signature* signature_;
  Result<Graph> graph_;
  Worker* worker_;
  const Hints* hints_;
  Alarm alarm_;
  std::vector<InputUse> uses_;
  bool too_slow_ = false;
};

}  // namespace

Result<CheckResult> check_batching(const Engine& engine, Worker& worker, const Hints& hints,
                                   const std::stop_token& stop) {
  WEIR_LET(const Signature signature, apply_hints(engine.signature(), hints));
  WEIR_LET(CheckResult result, Checker(signature, engine.describe(), worker, hints, stop).run());
  for (InputLayout& input : result.contract.inputs) {
    input.vocabulary = hints.input(input.spec.name).vocabulary;
  }
  return result;
}

}  // namespace weir
