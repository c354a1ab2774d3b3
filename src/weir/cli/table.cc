#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <print>
#include <vector>

#include "weir/base/text.h"
#include "weir/cli/command.h"
#include "weir/cli/table_site.h"

namespace weir::cli {
namespace {

struct TableFlags {
  storage::StorageOptions storage{.data_dir = "weir-data", .cache_staleness = {}};
  std::string url;
  std::string admin_key;
  bool json = false;

  std::string name;
  std::string spec;
  std::string snapshot;
  std::string mode = "all";
  std::optional<std::string> since;
  std::optional<std::string> to_repair;
  tables::ExchangeFiles files;
};

struct TableAction {
  CLI::App* flags;
  std::function<Result<Json>(TableSite&)> run;
  std::function<std::string(const Json& reply, const std::string& place)> describe;
};

std::string table_listing(const Json& reply, const std::string& /*place*/) {
  const Json& tables = reply.at("tables");
  const Json damaged = reply.value("damaged", Json::array());
  if (tables.empty() && damaged.empty()) return "There are no tables.";
  std::size_t width = 4;
  for (const Json& table : tables) width = std::max(width, table.value("name", "").size());
  const auto line = [&](const auto& name, const auto&... cells) {
    return std::format("{1:{0}}  {2:6}  {3:7}  {4:>8}  {5:>12}  {6:>14}", width, name, cells...);
  };
  std::string text = line("NAME", "KIND", "RULE", "DIM", "ROWS", "BYTES");
  for (const Json& table : tables) {
    text += '\n' + printable(line(table.value("name", ""), table.value("kind", ""),
                                  table.value("rule", ""), table.value("dim", 0UL),
                                  table.value("rows", 0UL), table.value("resident_bytes", 0UL)));
  }
  for (const Json& name : damaged) {
    text += std::format("\n{:{}}  is damaged; see `weir table repair`",
                        printable(name.get<std::string>()), width);
  }
  return text;
}

std::string repair_report(const Json& reply, const std::string& place) {
  if (reply.at("original").is_null()) return std::format("Nothing needs repair in {}.", place);
  std::string text;
  for (const Json& table : reply.at("repaired")) {
    const std::string name = quote(table.value("name", ""));
    text += table.at("rows").is_null()
                ? std::format("Table {} is gone: its spec could not be read.\n", name)
                : std::format("Table {} has {} rows. Some may be missing or out of date.\n", name,
                              table.value("rows", 0UL));
  }
  return text + std::format("The original is in {}.", reply.value("original", ""));
}

// Such as "Saved 3 rows from the folder data."
auto told_count(const char* verb, const char* field, const char* preposition) {
  return [=](const Json& reply, const std::string& place) {
    const Json since = reply.value("since", Json());
    const std::uint64_t deletions = reply.value("deletions", 0UL);
    return std::format(
        "{} {} rows{} {} {}{}.", verb, reply.value(field, 0UL),
        deletions == 0 ? "" : std::format(" and {} deletions", deletions), preposition, place,
        since.is_string() ? ", as a delta that follows " + quote(since.get<std::string>()) : "");
  };
}

CLI::App* add_table_action(CLI::App& command, TableFlags& flags, const char* name,
                           const char* help) {
  CLI::App* action = command.add_subcommand(name, help)->fallthrough();
  action->add_option("NAME", flags.name, "The table")->type_name("")->required();
  return action;
}

std::vector<TableAction> add_catalog_actions(CLI::App& command, TableFlags& flags) {
  CLI::App* list = command.add_subcommand("list", "Show the tables")->fallthrough();
  CLI::App* create = add_table_action(command, flags, "create", "Make an empty table");
  create->add_option("SPEC", flags.spec, R"(Such as '{"dim": 16, "rule": "adagrad"}')")
      ->type_name("")
      ->required();
  CLI::App* repair =
      command.add_subcommand("repair", "Keep what can be read of damaged tables")->fallthrough();
  repair->add_option("NAME", flags.to_repair, "The table; by default all")->type_name("");
  return {
      {repair, [&](TableSite& site) { return site.repair(flags.to_repair); }, repair_report},
      {list, [](TableSite& site) { return site.list(); }, table_listing},
      {create,
       [&](TableSite& site) {
         return tables::parse_spec(flags.spec).and_then([&](const tables::Spec& spec) {
           return site.create(flags.name, spec);
         });
       },
       [&](const Json&, const std::string& place) {
         return std::format("Table '{}' is ready in {}.", flags.name, place);
       }},
      {add_table_action(command, flags, "drop", "Delete a table"),
       [&](TableSite& site) { return site.drop(flags.name); },
       [&](const Json&, const std::string& place) {
         return std::format("Dropped table '{}' from {}.", flags.name, place);
       }},
      {add_table_action(command, flags, "shrink",
                        "Age a ctr table by a day, and drop its rare keys"),
       [&](TableSite& site) { return site.shrink(flags.name); },
       told_count("Dropped", "dropped", "from")},
  };
}

std::vector<TableAction> add_file_actions(CLI::App& command, TableFlags& flags) {
  CLI::App* from = add_table_action(command, flags, "import", "Set rows from .npy or .safetensors");
  CLI::App* to = add_table_action(command, flags, "export", "Write rows as .npy or .safetensors");
  for (CLI::App* action : {from, to}) {
    action->add_option("FILE", flags.files.values, "The values")->type_name("")->required();
    action->add_option("--keys", flags.files.keys, "A .npy of their keys")->type_name("FILE");
  }
  from->add_option("--tensor", flags.files.tensor, "Which of the file's tensors")
      ->type_name("NAME");
  to->add_flag_callback(
      "--force", [&] { flags.files.if_present = tables::IfPresent::replace; },
      "Replace files that exist");

  CLI::App* save = add_table_action(command, flags, "save", "Write a snapshot");
  CLI::App* load = add_table_action(command, flags, "load", "Restore a snapshot");
  for (CLI::App* action : {save, load}) {
    action
        ->add_option("SNAPSHOT", flags.snapshot, "A name in the data folder, or a path with a '/'")
        ->type_name("")
        ->required();
  }
  save->add_option("--mode", flags.mode, "all, base or delta")
      ->type_name("MODE")
      ->capture_default_str();
  save->add_option("--since", flags.since, "What a delta follows; by default the newest snapshot")
      ->type_name("NAME");
  return {
      {from, [&](TableSite& site) { return site.import_from(flags.name, flags.files); },
       told_count("Imported", "rows", "into")},
      {to, [&](TableSite& site) { return site.export_to(flags.name, flags.files); },
       told_count("Exported", "rows", "from")},
      {save,
       [&](TableSite& site) {
         return tables::parse_save_mode(flags.mode).and_then([&](tables::SaveMode mode) {
           return site.save(flags.name, flags.snapshot, {mode, flags.since});
         });
       },
       told_count("Saved", "rows", "from")},
      {load, [&](TableSite& site) { return site.load(flags.name, flags.snapshot); },
       told_count("Loaded", "rows", "into")},
  };
}

std::optional<std::string> ambient_valkey() {
  const char* url = std::getenv("WEIR_VALKEY");
  if (url == nullptr || *url == '\0') return std::nullopt;
  return url;
}

Result<Exit> run_table_action(const TableFlags& flags, const TableAction& action) {
  if (const std::string& verb = action.flags->get_name(); verb != "list" && verb != "repair") {
    WEIR_TRY(tables::check_name("table", flags.name));
  }
  WEIR_LET(const auto site, flags.url.empty() ? local_table_site(flags.storage)
                                              : remote_table_site(flags.url, flags.admin_key));
  WEIR_LET(const Json reply, action.run(*site));
  std::println("{}", flags.json ? dump(reply, 2) : action.describe(reply, site->place()));
  return Exit::fine;
}

}  // namespace

Command add_table(CLI::App& program) {
  const auto flags = std::make_shared<TableFlags>();
  CLI::App* command = program.add_subcommand("table", "Look after parameter tables");
  command->require_subcommand(1);
  auto* folder =
      command->add_option("--data-dir", flags->storage.data_dir, "Where tables and snapshots are")
          ->type_name("DIR")
          ->default_str("weir-data");
  command
      ->add_option(
          "--valkey", flags->storage.valkey,
          "Use the tables in this Valkey Cluster; without --data-dir, $WEIR_VALKEY by default")
      ->type_name("URL");
  command
      ->add_option("--url", flags->url,
                   "Use those of a running server, such as http://localhost:8000")
      ->type_name("URL")
      ->excludes(folder);
  command->add_option("--admin-key", flags->admin_key, "That server's key")
      ->type_name("KEY")
      ->envname("WEIR_ADMIN_KEY");
  command->add_flag("--json", flags->json, "Print JSON");

  std::vector<TableAction> actions = add_catalog_actions(*command, *flags);
  std::ranges::move(add_file_actions(*command, *flags), std::back_inserter(actions));
  return {command, [flags, actions, folder] {
            // A folder that was asked for by name must not lose to a forgotten variable.
            if (folder->empty() && !flags->storage.valkey) flags->storage.valkey = ambient_valkey();
            const auto chosen = [](const TableAction& action) { return action.flags->parsed(); };
            return run_table_action(*flags, *std::ranges::find_if(actions, chosen));
          }};
}

}  // namespace weir::cli
