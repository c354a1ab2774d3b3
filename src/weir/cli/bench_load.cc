#include "weir/cli/command.h"

#include <memory>

#include "weir/base/file.h"
#include "weir/cli/bench_load_console.h"
#include "weir/cli/bench_load_flags.h"

namespace weir::cli {
namespace {

constexpr std::size_t kMaxAuthorityBytes = 16 << 20;

struct BenchLoadFlags {
  std::string url;
  std::optional<std::filesystem::path> ca_file;
  loadgen::Target target;
  LoadFlags load;
};

std::string reference_of(const loadgen::Target& target, const loadgen::Workload& workload) {
  if (!workload.expected.empty()) return comma_list(workload.expected, std::identity());
  return target.model && workload.check ? "the server's answers alone" : "none, only the status";
}

Result<Exit> run_bench_load(BenchLoadFlags flags) {
  loadgen::Target& target = flags.target;
  const loadgen::Workload& workload = flags.load.workload;
  WEIR_LET(const auto study, study_of(flags.load));
  WEIR_LET(target.address, loadgen::parse_address(flags.url));
  if (flags.ca_file) {
    WEIR_LET(target.authorities, read_text(*flags.ca_file, kMaxAuthorityBytes));
  }
  target.json = flags.load.json_tensors;

  LoadConsole console;
  WEIR_LET(const auto session,
           loadgen::Session::open(target, workload, study.plan.timeout, console.observer()));
  results::Run record = results::begin_run(
      results::Kind::serving, std::format("{} {}", target.model.value_or(target.address.url()),
                                          name_of(study.plan.scenario)));
  record.settings = settings_of(study, flags.load);
  record.settings.emplace_back("url", target.address.url());
  record.settings.emplace_back("reference", reference_of(target, workload));
  WEIR_LET(const auto folder, results::make_folder(flags.load.results, record));

  const Status status = conduct(study, *session, record).and_then([&](loadgen::Verdict verdict) {
    if (verdict != loadgen::Verdict::fine) record.outcome = results::Outcome::failed;
    return workload.keep_replies ? session->save_replies(folder / "replies") : Status();
  });
  return console.conclude(status, record, folder, flags.load.json);
}

}  // namespace

Command add_bench_load(CLI::App& bench) {
  const auto flags = std::make_shared<BenchLoadFlags>();
  loadgen::Target& target = flags->target;
  CLI::App& command = *bench.add_subcommand("load", "Measure any Open Inference Protocol server");
  command.add_option("URL", flags->url, "http://, https://, grpc:// or grpcs://, then HOST:PORT")
      ->type_name("")
      ->required();
  auto* model =
      command
          .add_option("--model", target.model, "The model; without it, --bodies go to URL as it is")
          ->type_name("NAME");
  command.add_option("--model-version", target.version, "[the server's choice]")
      ->type_name("V")
      ->needs(model);
  command.add_option("--api-key", target.api_key, "Sent as a bearer token")
      ->type_name("KEY")
      ->envname("WEIR_BENCH_API_KEY");
  command.add_option("--ca-file", flags->ca_file, "The certificates to trust [the system's]")
      ->type_name("FILE");
  add_load_flags(command, flags->load);
  command.add_flag("--keep-replies", flags->load.workload.keep_replies,
                   "Save each request's latest reply, in the result's folder");
  return {&command, [flags] { return run_bench_load(*flags); }};
}

}  // namespace weir::cli
