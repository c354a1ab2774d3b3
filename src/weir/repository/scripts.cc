#include "weir/repository/scripts.h"

#include <boost/algorithm/string/replace.hpp>

#include "weir/backend/runner/process.h"
#include "weir/base/file.h"
#include "weir/base/sleep.h"
#include "weir/base/text.h"
#include "weir/repository/triton/full_config.h"
#include "weir/tasks/script/script.h"

namespace weir {
namespace {

Result<PrivateFolder> unpack_environment(const std::filesystem::path& archive,
                                         const std::stop_token& stop) {
  WEIR_LET(PrivateFolder folder, PrivateFolder::make());
  const char* const path = std::getenv("PATH");
  WEIR_LET(const auto tar, runner::Process::start_program(
                               {"tar", "--extract", "--force-local", "--file", archive,
                                "--directory", folder.path()},
                               {std::format("PATH={}", path != nullptr ? path : "/usr/bin")}, {}));
  for (tar->poll(); !tar->ended(); tar->poll()) {
    if (!sleep_unless_stopped(std::chrono::milliseconds(20), stop)) {
      return fail(Code::cancelled, "loading was cancelled");
    }
  }
  if (const runner::Ending ending = tar->end(false); ending != runner::Ending()) {
    return invalid("it can't be unpacked: tar {}", ending.text());
  }
  return folder;
}

// A folder, or an archive of one, as conda-pack makes.
Status use_environment(std::string given, ScriptSettings& script, const std::stop_token& stop) {
  boost::algorithm::replace_all(given, "$$TRITON_MODEL_DIRECTORY", script.folder.string());
  std::error_code unreadable;
  std::filesystem::path folder = std::filesystem::absolute(given, unreadable);
  if (!std::filesystem::exists(folder, unreadable)) {
    return invalid("there is no {}", folder.string());
  }
  if (std::filesystem::is_regular_file(folder, unreadable)) {
    WEIR_LET(const PrivateFolder unpacked, unpack_environment(folder, stop));
    script.environment = std::make_shared<PrivateFolder>(unpacked);
    folder = unpacked.path();
  }
  for (const char* name : {"bin/python3", "bin/python"}) {
    script.python = folder / name;
    if (std::filesystem::exists(script.python, unreadable)) return {};
  }
  return invalid("{} has no bin/python3", given);
}

// Asking costs a process and the script's imports, which most scripts are spared.
bool may_complete_config(const std::filesystem::path& file, const inference::ModelConfig& config) {
  constexpr std::size_t kMaxScriptBytes = 16 << 20;
  const auto text = read_file(file, kMaxScriptBytes);
  return config.input().empty() || config.output().empty() || !text ||
         text->contains("auto_complete_config");
}

}  // namespace

Result<ScriptSettings> prepare_script(const Source& source,
                                      std::shared_ptr<const triton::Config>& config,
                                      const ScriptHost& host, Duration timeout,
                                      const std::stop_token& stop) {
  std::error_code unreadable;
  const inference::ModelConfig given = triton::script_config(source.id.name, config.get());
  ScriptSettings script{.name = source.id.name,
                        .version = source.id.version,
                        .python = host.python,
                        .runner = host.home / "share/weir/backends/python",
                        .file = std::filesystem::absolute(source.file, unreadable),
                        .folder = (std::filesystem::absolute(source.location, unreadable) / "")
                                      .lexically_normal()
                                      .parent_path(),
                        .instance_group = given.instance_group(0).name(),
                        .config = triton::config_json(given),
                        .load_timeout = timeout,
                        .call = host.call};
  if (const auto named = given.parameters().find("EXECUTION_ENV_PATH");
      named != given.parameters().end()) {
    WEIR_TRY_IN("EXECUTION_ENV_PATH", use_environment(named->second.string_value(), script, stop));
  }
  if (may_complete_config(script.file, given)) {
    WEIR_LET(script.config, complete_config(script, stop));
  }
  WEIR_LET(triton::Config completed,
           triton::read_completed_config(
               script.config, source.config_file.value_or(script.folder / "config.pbtxt")));
  const inference::ModelConfig& message = *completed.message;
  if (message.input().empty() && message.output().empty()) {
    return invalid(
        "a script needs its input and output declared, in config.pbtxt or by auto_complete_config");
  }
  if (!message.batch_input().empty() || !message.batch_output().empty()) {
    return fail(Code::unsupported, "batch_input and batch_output are not supported for a script");
  }
  script.config = triton::config_json(message);
  script.batches = completed.max_batch > 0 &&
                   (message.has_dynamic_batching() || message.has_sequence_batching());
  script.decoupled = message.model_transaction_policy().decoupled();
  config = std::make_shared<const triton::Config>(std::move(completed));
  return script;
}

}  // namespace weir
