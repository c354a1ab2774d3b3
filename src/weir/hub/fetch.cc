#include "weir/hub/fetch.h"

#include <algorithm>
#include <cstdlib>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/hub/cache.h"
#include "weir/hub/choose.h"
#include "weir/hub/client.h"
#include "weir/hub/disk.h"
#include "weir/hub/download.h"
#include "weir/hub/environment.h"
#include "weir/hub/reference.h"

namespace weir::hub {
namespace {

class Fetcher {
 public:
  Fetcher(const Reference& reference, const Environment& environment, const FetchOptions& options)
      : reference_(reference),
        options_(options),
        cache_(environment.cache, reference.repository),
        client_(environment, reference.repository, options.stop) {}

  Result<Snapshot> run() {
    const std::optional<std::string> known = cache_.commit_of(reference_.revision);
    const bool stay = known && !options_.refresh;
    Result<Snapshot> snapshot = stay ? complete(*known) : update();
    if (snapshot) return snapshot;

    Error& error = snapshot.error();
    if (error.code == Code::unavailable) {
      if (auto cached = known ? as_cached(*known) : std::nullopt) {
        log::warning("{}: using the cached files, which may be out of date or incomplete: {}",
                     reference_.repository, error.message);
        return *std::move(cached);
      }
      error = error.within("the model is not wholly in the cache");
    } else if (error.code == Code::not_found && stay && *known != reference_.revision) {
      error.message +=
          std::format(". This is the cached commit {:.7}; --refresh looks for a newer one", *known);
    }
    return snapshot;
  }

 private:
  // The revision moves last, so that until then the cache goes on serving what it served.
  Result<Snapshot> update() {
    WEIR_LET(const std::string commit, is_sha1(reference_.revision)
                                           ? reference_.revision
                                           : client_.commit_of(reference_.revision));
    WEIR_LET(Snapshot snapshot, complete(commit));
    WEIR_TRY(cache_.set_commit(reference_.revision, commit));
    return snapshot;
  }

  // Goes to the hub only for what the cache lacks.
  Result<Snapshot> complete(const std::string& commit) {
    const std::optional<Listing> stored = cache_.listing(commit);
    WEIR_LET(const Listing listing, stored ? *stored : client_.list(commit));
    WEIR_LET(const Choice choice, choose(listing, reference_.repository, options_.model_file));
    if (!stored) {
      // First, so that a half-filled snapshot is known for one. A full one may be read-only.
      const Status kept = cache_.set_listing(commit, listing);
      if (!holds(commit, choice)) WEIR_TRY(kept);
    }
    for (const File& file : choice.files()) {
      if (const Status added = add(commit, file); !added) {
        return std::unexpected(added.error().within("can't download " + quote(file.path)));
      }
    }
    // ONNX Runtime follows links, and refuses weights that turn out to lie away from the model.
    if (!choice.weights.empty()) {
      for (const File& file : choice.files()) WEIR_TRY(cache_.unshare(file));
    }
    return snapshot_of(commit, choice);
  }

  Status add(const std::string& commit, const File& file) {
    if (cache_.holds(commit, file)) return {};
    const std::filesystem::path blob = cache_.blob(file);
    WEIR_LET(const OpenFile lock, OpenFile::lock(cache_.lock(file), options_.stop));
    if (size_of(blob) != file.size) WEIR_TRY(download(client_, commit, file, blob, options_));
    return cache_.link(commit, file);
  }

  // Without the hub. Where another client left no listing, what is there has to stand for one.
  [[nodiscard]] std::optional<Snapshot> as_cached(const std::string& commit) const {
    const auto choice = choose(cache_.listing(commit).value_or(cache_.scan(commit)),
                               reference_.repository, options_.model_file);
    if (!choice || !holds(commit, *choice)) return std::nullopt;
    return snapshot_of(commit, *choice);
  }

  [[nodiscard]] bool holds(const std::string& commit, const Choice& choice) const {
    return std::ranges::all_of(choice.files(),
                               [&](const File& file) { return cache_.holds(commit, file); });
  }

  [[nodiscard]] Snapshot snapshot_of(const std::string& commit, const Choice& choice) const {
    const std::filesystem::path folder = cache_.snapshot(commit);
    return {reference_.repository, commit, folder, folder / choice.model.path};
  }

  const Reference& reference_;
  const FetchOptions& options_;
  Cache cache_;
  Client client_;
};

}  // namespace

bool is_reference(std::string_view model) { return model.starts_with(kScheme); }

Result<Snapshot> fetch(std::string_view reference, const FetchOptions& options) {
  WEIR_LET(const Reference parsed, parse_reference(reference));
  WEIR_LET(const Environment environment, read_environment(std::getenv));
  return Fetcher(parsed, environment, options).run().transform_error([&](const Error& error) {
    return error.within(reference);
  });
}

}  // namespace weir::hub
