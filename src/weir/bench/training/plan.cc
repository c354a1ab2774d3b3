#include "weir/bench/training/plan.h"

#include <format>
#include <ranges>
#include <span>

#include "weir/base/text.h"
#include "weir/bench/training/shell.h"

namespace weir::training {
namespace {

// Runs on each rank of a cluster, and gives Open MPI's numbering its usual names.
constexpr const char* kRankScript =
    "export RANK=$OMPI_COMM_WORLD_RANK LOCAL_RANK=$OMPI_COMM_WORLD_LOCAL_RANK "
    "LOCAL_WORLD_SIZE=$OMPI_COMM_WORLD_LOCAL_SIZE; "
    "export DEVICE_ID=`echo $CUDA_VISIBLE_DEVICES, | cut -d, -f$((LOCAL_RANK + 1))`; exec \"$@\"";
constexpr const char* kCleanupScript =
    R"("$0" ps --all --quiet --filter "label=$1" | xargs -r "$0" rm --force)";

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::string label_of(const Site& site) { return "weir.run=" + site.id; }

Words mpirun(std::span<const Host> hosts, const Site& site) {
  Words slots;
  int ranks = 0;
  for (const Host& host : hosts) {
    slots.push_back(std::format("{}:{}", host.name, host.ranks));
    ranks += host.ranks;
  }
  Words words = {"mpirun", "-H", joined(slots, ','), "-np", std::to_string(ranks)};
  append(words, {"--map-by", "slot", "--bind-to", "none"});
  if (site.as_root) words.emplace_back("--allow-run-as-root");
  return words;
}

Variables job_variables(const TrainingJob& job, const Site& site) {
  Variables variables = {{"WEIR_RUN_DIR", site.folder}};
  if (!job.hosts.empty()) {
    variables["CLUSTER"] = "True";
    variables["MPIRUN_ALL_IP"] = joined(job.hosts | std::views::transform(&Host::name), ' ');
  }
  if (job.per_rank) {
    variables["WORLD_SIZE"] = std::to_string(job.ranks);
    variables["MASTER_ADDR"] = job.hosts.empty() ? "127.0.0.1" : job.hosts.front().name;
    variables["MASTER_PORT"] = std::to_string(job.master_port.value_or(site.free_port));
    variables["CUDA_VISIBLE_DEVICES"] = joined(job.devices, ',');
    variables["ASCEND_RT_VISIBLE_DEVICES"] = joined(job.devices, ',');
  }
  for (const Setting& setting : job.section.settings) variables[setting.key] = setting.value;
  return variables;
}

Variables rank_variables(const TrainingJob& job, std::size_t rank) {
  return {{"RANK", std::to_string(rank)},
          {"LOCAL_RANK", std::to_string(rank)},
          {"LOCAL_WORLD_SIZE", std::to_string(job.ranks)},
          {"DEVICE_ID", job.devices.empty() ? "" : job.devices.at(rank)}};
}

// The engine takes each variable's value from its own environment, where `ps` doesn't show it.
Words container(const TrainingJob& job, const Site& site, Variables passed) {
  Words words = {site.engine,        "run",     "--rm",         "--network=host", "--ipc=host",
                 "--stop-timeout=1", "--label", label_of(site), "--workdir",      job.root};
  for (const auto& path : site.mounts) {
    append(words, {"--volume", std::format("{0}:{0}", path.string())});
  }
  if (site.nvidia) {
    words.emplace_back(site.engine == "podman" ? "--device=nvidia.com/gpu=all" : "--gpus=all");
  }
  if (job.per_rank) passed.merge(rank_variables(job, 0));
  for (const auto& [name, value] : passed) append(words, {"--env", name});
  return words;
}

Command script_command(const TrainingJob& job, const Site& site) {
  Command command{"run", {}, job_variables(job, site)};
  if (job.image) {
    command.words = container(job, site, command.variables);
    command.words.push_back(*job.image);
  }
  append(command.words,
         {"bash", job.recipe.script, std::to_string(job.ranks), job.yaml, site.folder / "tools"});
  // In a container, recipes that call mpirun themselves look for these among their arguments.
  if (job.image && !job.hosts.empty() && !job.per_rank) {
    append(command.words, {"True", command.variables.at("MPIRUN_ALL_IP")});
  }
  return command;
}

Command across_cluster(const Command& rank, const TrainingJob& job, const Site& site) {
  Words words = mpirun(job.hosts, site);
  // Unless its output is raw, Open MPI joins one rank's unfinished line to another rank's.
  append(words, {"--output", "tag:raw", "--wdir", job.root});
  for (const auto& [name, value] : rank.variables) append(words, {"-x", name});
  append(words, {"bash", "-c", kRankScript, "rank"});
  append(words, rank.words);
  return {"mpirun", words, rank.variables};
}

Command cleanup_command(const TrainingJob& job, const Site& site) {
  Words words;
  if (job.per_rank && !job.hosts.empty()) {
    std::vector<Host> one_each = job.hosts;
    for (Host& host : one_each) host.ranks = 1;
    words = mpirun(one_each, site);
  }
  append(words, {"sh", "-c", kCleanupScript, site.engine, label_of(site)});
  return {"cleanup", words, job_variables(job, site)};
}

}  // namespace

Plan plan_of(const TrainingJob& job, const Site& site) {
  Plan plan;
  const Command script = script_command(job, site);
  if (!job.per_rank) {
    plan.commands = {script};
  } else if (!job.hosts.empty()) {
    plan.commands = {across_cluster(script, job, site)};
  } else {
    for (std::size_t rank = 0; std::cmp_less(rank, job.ranks); ++rank) {
      plan.commands.emplace_back(std::format("rank{}", rank), script.words, script.variables)
          .variables.merge(rank_variables(job, rank));
    }
  }
  if (job.image) plan.cleanup = cleanup_command(job, site);
  return plan;
}

Command host_check(const TrainingJob& job, const Site& site, const Host& host) {
  const Host once{host.name, 1};
  Words words = mpirun({&once, 1}, site);
  append(words, {"ls", job.recipe.script});
  return {host.name, words, job_variables(job, site)};
}

std::string as_script(const Plan& plan) {
  std::string text;
  for (const Command& command : plan.commands) {
    text += std::format("# {}\n", command.name);
    for (const auto& [name, value] : command.variables) {
      text += std::format("{}={} ", name, shell_word(value));
    }
    text +=
        std::format("\\\n  {}\n", joined(command.words | std::views::transform(shell_word), ' '));
  }
  return text;
}

}  // namespace weir::training
