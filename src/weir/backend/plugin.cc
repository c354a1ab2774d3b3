#include "weir/backend/plugin.h"

#include <dlfcn.h>
#include <weir/backend.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <ranges>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/memory/runtime_memory.h"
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
                             .log = log_for_backend,
                             .allocate = memory::allocate,
                             .release = memory::release};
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

Result<Plugin> Plugin::open(const fs::path& library) {
  static std::mutex mutex;
  static std::map<fs::path, const WeirBackend*> opened;
  const std::scoped_lock lock(mutex);
  if (!opened.contains(library)) {
    WEIR_LET(const WeirBackend* backend, open_library(library));
    opened[library] = backend;
  }
  return Plugin(opened[library]);
}

Result<fs::path> Plugin::find(std::string_view name, std::span<const fs::path> folders) {
  const std::string library = std::format("libweir_{}.so", name);
  for (const fs::path& folder : folders) {
    std::error_code missing;
    if (fs::path file = fs::canonical(folder / library, missing); !missing) return file;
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
