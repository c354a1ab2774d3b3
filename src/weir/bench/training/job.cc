#include "weir/bench/training/job.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <ranges>
#include <set>

#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir::training {
namespace {

constexpr std::array<std::string_view, 6> kHardware = {"1p", "2p", "4p", "8p", "cluster", "ct"};
constexpr int kMaxRanks = 4096;
constexpr std::size_t kMaxHosts = 512;
constexpr std::size_t kMaxScriptBytes = 16 << 20;

std::unexpected<Error> must_be(const Setting& setting, std::string_view rule) {
  return invalid("{} must be {}, got {} (line {})", setting.key, rule, quote(setting.value),
                 setting.line);
}

// Split at commas and spaces.
std::vector<std::string> items_of(std::string list) {
  std::ranges::replace(list, ',', ' ');
  std::vector<std::string> items;
  for (const auto part : std::views::split(printable(list), ' ')) {
    if (!part.empty()) items.emplace_back(part.begin(), part.end());
  }
  return items;
}

// Whether a program that is handed `text` can take it for nothing but a name.
bool is_name(std::string_view text, std::string_view punctuation) {
  const auto alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  return !text.empty() && alphanumeric(text.front()) && std::ranges::all_of(text, [&](char c) {
    return alphanumeric(c) || punctuation.contains(c);
  });
}

Status read_hosts(TrainingJob& job) {
  const Setting* setting = job.section.find("mpirun_ip");
  if (setting == nullptr) return invalid("a cluster needs mpirun_ip, as host:count,host:count");
  job.ranks = 0;
  for (const std::string& item : items_of(setting->value)) {
    const std::size_t colon = std::min(item.find(':'), item.size() - 1);
    const Host host{item.substr(0, colon), parse_number<int>(item.substr(colon + 1)).value_or(0)};
    if (!is_name(host.name, "._-") || host.ranks < 1) return must_be(*setting, "host:count,...");
    if (std::ranges::contains(job.hosts, host.name, &Host::name)) {
      return must_be(*setting, "a list that names each host once");
    }
    if (host.ranks > kMaxRanks - job.ranks || job.hosts.size() == kMaxHosts) {
      return must_be(*setting, std::format("at most {} ranks on {} hosts", kMaxRanks, kMaxHosts));
    }
    job.ranks += host.ranks;
    job.hosts.push_back(host);
  }
  if (job.hosts.empty()) return must_be(*setting, "host:count,...");
  return {};
}

Status read_devices(TrainingJob& job) {
  const int count =
      job.hosts.empty() ? job.ranks : std::ranges::max(job.hosts, {}, &Host::ranks).ranks;
  const Setting* setting = job.section.find(std::format("device_group_{}p", count));
  if (setting == nullptr) return {};
  job.devices = items_of(setting->value);
  const std::set distinct(job.devices.begin(), job.devices.end());
  const auto numbered = [](const std::string& id) {
    return parse_number<unsigned>(id).has_value();
  };
  if (std::cmp_not_equal(job.devices.size(), count) || distinct.size() != job.devices.size() ||
      !std::ranges::all_of(job.devices, numbered)) {
    return must_be(*setting, std::format("{} different device numbers", count));
  }
  return {};
}

Status read_launch(TrainingJob& job) {
  if (const Setting* launch = job.section.find("launch")) {
    job.per_rank = equal_ignoring_case(launch->value, "per-rank");
    if (!job.per_rank && !equal_ignoring_case(launch->value, "once")) {
      return must_be(*launch, "once or per-rank");
    }
  }
  if (const Setting* port = job.section.find("master_port")) {
    job.master_port = parse_number<std::uint16_t>(port->value).value_or(0);
    if (job.master_port == 0) return must_be(*port, "from 1 to 65535");
  }
  return {};
}

Status read_image(TrainingJob& job) {
  const Setting* image = job.section.find("docker_image");
  if (image == nullptr) return invalid("-docker needs docker_image");
  if (!is_name(image->value, "._-/:@")) return must_be(*image, "the name of an image");
  job.image = image->value;
  return {};
}

Status read_own_keys(TrainingJob& job, bool in_container) {
  WEIR_TRY(read_launch(job));
  if (job.hardware == "cluster") WEIR_TRY(read_hosts(job));
  if (in_container) WEIR_TRY(read_image(job));
  // A recipe that starts its own ranks gives its devices its own meaning.
  return job.per_rank ? read_devices(job) : Status();
}

// Bash would fail on these with messages that don't name the cause.
Status check_script(const std::filesystem::path& script) {
  WEIR_LET(const std::string text, read_file(script, kMaxScriptBytes));
  const std::string_view first_line = std::string_view(text).substr(0, text.find('\n'));
  if (first_line.contains('\r') || first_line.contains('\0')) {
    return invalid("{} must be saved as UTF-8 with LF line ends, for Bash", script.string());
  }
  return {};
}

}  // namespace

Result<TrainingJob> prepare(const JobOptions& request) {
  TrainingJob job{.root = request.root, .hardware = lower(request.hardware)};
  if (!std::ranges::contains(kHardware, job.hardware)) {
    return invalid("unknown hardware {}; the choices are {}", quote(request.hardware),
                   comma_list(kHardware, std::identity()));
  }
  if (job.hardware == "ct") job.hardware = "cluster";
  job.ranks = parse_number<int>(job.hardware.substr(0, 1)).value_or(0);

  WEIR_LET(const auto recipes, find_recipes(request.root));
  WEIR_LET(job.recipe, choose_recipe(recipes, request.model, request.framework));
  WEIR_TRY(check_script(job.recipe.script));
  job.yaml = request.root / request.yaml;
  if (request.yaml.empty()) {
    WEIR_LET(job.yaml, default_yaml(job.recipe, request.root));
  }
  WEIR_LET(job.section, read_section(job.yaml, job.recipe.framework + "_config"));
  WEIR_TRY_IN(job.yaml.string() + ": " + job.section.name,
              read_own_keys(job, request.in_container));
  return job;
}

}  // namespace weir::training
