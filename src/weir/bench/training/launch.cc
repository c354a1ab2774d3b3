#include "weir/bench/training/launch.h"

#include <algorithm>
#include <format>

#include "weir/base/text.h"
#include "weir/bench/results/run_file.h"
#include "weir/bench/training/family.h"
#include "weir/bench/training/logs.h"
#include "weir/bench/training/plan.h"
#include "weir/bench/training/shell.h"
#include "weir/bench/training/site.h"

namespace weir::training {
namespace {

using namespace std::chrono_literals;
using results::Outcome;

std::string title_of(const TrainingJob& job) {
  return job.recipe.model + ' ' + job.recipe.framework;
}

// Results are passed around, so they leave out what is named as a secret, or is a URL with a login.
bool is_secret(const Setting& setting) {
  const std::string_view value = setting.value;
  const std::size_t scheme = value.find("://");
  const bool login = scheme != std::string_view::npos &&
                     value.substr(0, value.find('/', scheme + 3)).contains('@');
  return login || lower(setting.key).ends_with("token") ||
         mentions(setting.key, {"secret", "password", "passwd", "credential", "apikey", "api_key",
                                "admin_key", "access_key", "private_key"});
}

results::Run describe(const TrainingJob& job, const Site& site) {
  auto run = begin_run(results::Kind::training, title_of(job) + ' ' + job.hardware);
  run.settings = {{"model", job.recipe.model},
                  {"framework", job.recipe.framework},
                  {"hardware", job.hardware},
                  {"ranks", std::to_string(job.ranks)},
                  {"place", job.image ? site.engine : "host"}};
  for (const Setting& setting : job.section.settings) {
    run.settings.push_back(
        {"yaml." + setting.key, is_secret(setting) ? "(hidden)" : setting.value});
  }
  return run;
}

void add_scaling_point(const TrainingJob& job, results::Run& run) {
  const auto rate = std::ranges::find_if(run.figures, [](const results::Figure& figure) {
    return figure.name == "throughput" || figure.name == "fps";
  });
  if (rate == run.figures.end()) return;
  run.series.push_back({.name = title_of(job) + (job.hosts.empty() ? "" : " cluster"),
                        .x = {"devices"},
                        .y = {"throughput", rate->unit},
                        .points = {{static_cast<double>(job.ranks), rate->value, job.hardware}}});
}

void note_failure(const Family::Ending& ending, Finished& finished) {
  const auto log = finished.folder / (ending.name + ".log");
  auto& notes = finished.run.notes;
  notes.push_back(std::format("{} {}; see {}", ending.name, ending.failure.value_or(""),
                              log.filename().string()));
  for (const std::string& line : last_lines(log)) notes.push_back("  " + line);
}

// Returns when every command has succeeded, or at the first reason to stop.
Outcome watch(Family& family, Logs& logs, const Options& options, Finished& finished) {
  const Time start = Clock::now();
  for (Time next_look = start; !family.running().empty();) {
    const auto endings = family.poll();
    const Time now = Clock::now();
    finished.run.seconds = to_seconds(now - start);
    finished.signal = Family::interruption();
    if (finished.signal != 0) return Outcome::interrupted;
    for (const Family::Ending& ending : endings) {
      if (ending.failure) note_failure(ending, finished);
    }
    if (!finished.run.notes.empty()) return Outcome::failed;
    if (options.timeout && now - start > *options.timeout && !family.running().empty()) {
      finished.run.notes.push_back(
          std::format("the timeout is {} s", to_seconds(*options.timeout)));
      return Outcome::timed_out;
    }
    if (now < next_look) continue;
    next_look = now + 500ms;
    logs.follow();
    if (options.progress) options.progress(now - start, logs.latest());
  }
  return Outcome::passed;
}

void remove_containers(Family& family, const Command& cleanup, Finished& finished) {
  if (!family.start(cleanup, finished.folder / "cleanup.log")) return;
  for (const Time deadline = Clock::now() + 60s; Clock::now() < deadline;) {
    for (const Family::Ending& ending : family.poll()) {
      if (ending.failure) note_failure(ending, finished);
      return;
    }
  }
  finished.run.notes.emplace_back("the engine did not remove the containers within a minute");
}

}  // namespace

Result<Finished> run_job(const TrainingJob& job, const Options& options) {
  WEIR_LET(Site site, survey(job, options.results, options.engine));
  WEIR_TRY(try_out(job, site, options.engine));
  Finished finished{describe(job, site)};
  results::Run& run = finished.run;
  WEIR_LET(site.folder, make_folder(site.folder, run));
  finished.folder = site.folder;
  WEIR_TRY(write_tools(site.folder / "tools", job.yaml, job.section));

  const Plan plan = plan_of(job, site);
  Family family;
  for (const Command& command : plan.commands) {
    WEIR_TRY(family.start(command, site.folder / (command.name + ".log")));
  }
  Logs logs(site.folder);
  run.outcome = watch(family, logs, options, finished);
  if (run.outcome == Outcome::passed && !family.settle(1s) && !job.image) {
    run.notes.emplace_back("run.sh left processes running, which were stopped");
  }
  family.stop();
  if (plan.cleanup && run.outcome != Outcome::passed) {
    remove_containers(family, *plan.cleanup, finished);
  }
  std::error_code ignored;
  std::filesystem::remove_all(site.folder / "tools", ignored);  // They hold every setting.

  logs.finish(run);
  add_scaling_point(job, run);
  if (run.figures.empty() && run.outcome == Outcome::passed) {
    run.notes.emplace_back("the logs hold no figure, such as the line ':::WEIR throughput: 100'");
  }
  WEIR_TRY(save(run, site.folder));
  return finished;
}

Result<std::string> rehearse(const TrainingJob& job, const Options& options) {
  WEIR_LET(Site site, survey(job, options.results, options.engine));
  site.folder /= "RUN";
  return as_script(plan_of(job, site));
}

}  // namespace weir::training
