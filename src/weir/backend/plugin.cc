#include "weir/backend/plugin.h"

#include <dlfcn.h>
#include <weir/backend.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <ranges>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

void log_for_backend(std::int32_t level, const char* message) {
  if (level == WEIR_LOG_INFO) {
    log::info("{}", message);
  } else if (level == WEIR_LOG_WARNING) {
    log::warning("{}", message);
  } else {
    log::error("{}", message);
  }
}

Result<const WeirBackend*> open_library(const fs::path& file) {
  static const WeirHost host{.struct_size = sizeof(WeirHost),
                             .abi_version = WEIR_ABI_VERSION,
                             .cpu_budget = usable_cores(),
                             .log = log_for_backend};
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail(Code::unsupported, "can't open a backend: {}", dlerror());
  const auto entry = reinterpret_cast<decltype(&weir_backend)>(dlsym(library, "weir_backend"));
  const WeirBackend* backend = entry != nullptr ? entry(&host) : nullptr;
  if (backend == nullptr || !WEIR_HAS(WeirBackend, backend, run)) {
    return fail(Code::unsupported, "{} is not a Weir backend", file.string());
  }
  if (backend->abi_version != WEIR_ABI_VERSION) {
    return fail(Code::unsupported, "{} was built for backend interface {}; this Weir has {}",
                file.string(), backend->abi_version, WEIR_ABI_VERSION);
  }
  return backend;
}

}  // namespace

Result<Plugin> Plugin::open(std::string_view name, std::span<const fs::path> folders) {
  static std::mutex mutex;
  static std::map<fs::path, const WeirBackend*> opened;

  const std::string library = std::format("libweir_{}.so", name);
  for (const fs::path& folder : folders) {
    std::error_code missing;
    const fs::path file = fs::canonical(folder / library, missing);
    if (missing) continue;
    const std::scoped_lock lock(mutex);
    if (!opened.contains(file)) {
      WEIR_LET(const WeirBackend* backend, open_library(file));
      opened[file] = backend;
    }
    return Plugin(opened[file]);
  }
  return fail(Code::not_found, "the {} backend is missing: no {} in {}", name, library,
              comma_list(folders, [](const fs::path& at) { return at.string(); }));
}

std::vector<fs::path> plugin_folders(const fs::path& home) {
  std::vector<fs::path> folders;
  if (const char* listed = std::getenv("WEIR_BACKEND_PATH")) {
    for (const auto folder : std::views::split(std::string_view(listed), ':')) {
      if (!folder.empty()) folders.emplace_back(std::string_view(folder));
    }
  }
  folders.push_back(home / "lib" / "weir");
  return folders;
}

}  // namespace weir
