#include <memory>

#include "weir/base/file.h"
#include "weir/bench/load/sweep.h"
#include "weir/cli/bench_load_console.h"
#include "weir/cli/bench_load_flags.h"
#include "weir/cli/command.h"
#include "weir/cli/model_flags.h"
#include "weir/repository/loader.h"
#include "weir/repository/settings_file.h"

namespace weir::cli {
namespace {

constexpr int kSweepConcurrency = 64;
constexpr std::size_t kMaxSweptSettingsBytes = 1 << 20;

struct SweepFlags {
  std::string model;
  LocateOptions locate;
  loadgen::Grid grid;
  bool apply = false;
  LoadFlags load;
};

Result<loadgen::Sweep> sweep_of(const SweepFlags& flags) {
  loadgen::Sweep sweep{.program = std::filesystem::read_symlink("/proc/self/exe"),
                       .grid = flags.grid,
                       .workload = flags.load.workload,
                       .json = flags.load.json_tensors};
  WEIR_LET(sweep.study, study_of(flags.load));
  if (flags.load.rate || sweep.study.concurrencies.size() > 1) {
    return invalid(
        "a sweep looks for the highest rate, so it takes no --rate and one --concurrency");
  }
  const Loader loader({}, home());
  LocateOptions options = flags.locate;
  options.judge_checkpoint = std::bind_front(&Loader::judge_checkpoint, &loader);
  WEIR_LET(const auto models, locate(flags.model, options));
  if (models.size() != 1) {
    return invalid("a sweep is of one model, and {} holds {}", quote(flags.model), models.size());
  }
  sweep.model = models.front();
  if (const auto& file = sweep.model.settings_file) {
    if (sweep.model.config_file && file->parent_path() != sweep.model.config_file->parent_path()) {
      return invalid("to sweep a model that has a config, move {} beside it", file->string());
    }
    WEIR_TRY(read_settings(*file, {}));
    WEIR_LET(sweep.settings, read_text(*file, kMaxSweptSettingsBytes));
  }
  return sweep;
}

// The model's own file changes only if the user asked, and only once a copy of it is safe.
Status write_best(const loadgen::Sweep& sweep, const loadgen::Tuning& best, bool apply,
                  const std::filesystem::path& folder, results::Run& record) {
  const Source& model = sweep.model;
  const auto home = model.settings_file.value_or(
      model.config_file ? model.location / "weir.yaml"
                        : std::filesystem::path(model.file).replace_extension(".weir.yaml"));
  WEIR_LET(const std::string settings, loadgen::with_tuning(sweep.settings, best));
  WEIR_TRY(results::write_whole(folder / "weir.yaml", settings));
  if (best.empty()) return {};
  if (!apply) {
    record.notes.push_back(
        std::format("to use it, copy {} to {}", (folder / "weir.yaml").string(), home.string()));
    return {};
  }
  if (const auto before = read_file(home, kMaxSweptSettingsBytes)) {
    WEIR_TRY(results::write_whole(folder / "weir.yaml.before", *before));
    record.notes.push_back("the earlier file is kept as " + (folder / "weir.yaml.before").string());
  }
  WEIR_TRY(results::write_whole(home, settings));
  record.notes.push_back("wrote " + home.string());
  return {};
}

Result<Exit> run_bench_sweep(const SweepFlags& flags) {
  WEIR_LET(const auto sweep, sweep_of(flags));
  LoadConsole console;
  results::Run record = results::begin_run(results::Kind::serving, sweep.model.id.name + " sweep");
  record.settings = settings_of(sweep.study, flags.load);
  record.settings.emplace_back("model", flags.model);
  WEIR_LET(const auto folder, results::make_folder(flags.load.results, record));

  const auto best = run_sweep(sweep, folder / "server", console.observer(), record);
  if (best && *best) {
    const bool apply = flags.apply && record.outcome == results::Outcome::passed;
    if (const Status written = write_best(sweep, **best, apply, folder, record); !written) {
      record.notes.push_back(written.error().message);
      record.outcome = results::Outcome::failed;
    }
  }
  return console.conclude(best.transform([](const auto&) {}), record, folder, flags.load.json);
}

template <typename T>
void add_values(CLI::App& command, const std::string& name, std::vector<T>& values,
                const std::string& description, T most) {
  command.add_option(name, values, description)
      ->type_name("N[,N...]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(number_from<T>(1, most));
}

}  // namespace

Command add_bench_sweep(CLI::App& bench) {
  const auto flags = std::make_shared<SweepFlags>();
  flags->load.study.concurrencies = {kSweepConcurrency};
  loadgen::Grid& grid = flags->grid;
  CLI::App& command =
      *bench.add_subcommand("sweep", "Find a model's best settings on this machine");
  add_model_flags(command, flags->model, flags->locate);
  add_values(command, "--workers", grid.workers, "Workers to try [1, 2, 4 ... cores]",
             kMaxThreadLimit);
  add_values(command, "--threads", grid.threads, "Threads to try [cores / workers]",
             kMaxThreadLimit);
  add_values(command, "--max-batch", grid.max_batch, "Batch sizes to try [1,8,32,128]",
             kMaxBatchLimit);
  add_values(command, "--max-elements", grid.max_elements, "Element budgets to try [the model's]",
             std::int64_t{1} << 40);
  command.add_flag("--apply", flags->apply,
                   "Put the best weir.yaml beside the model, keeping a copy of any that is there");
  add_load_flags(command, flags->load);
  return {&command, [flags] { return run_bench_sweep(*flags); }};
}

}  // namespace weir::cli
