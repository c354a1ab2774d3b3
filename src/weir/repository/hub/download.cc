#include "weir/repository/hub/download.h"

#include "weir/repository/hub/digest.h"
#include "weir/repository/hub/disk.h"
#include "weir/repository/hub/retry.h"

namespace weir::hub {
namespace {

namespace fs = std::filesystem;

struct Download {
  Client& client;
  std::string_view commit;
  const File& file;
  fs::path partial;
  const FetchOptions& options;

  [[nodiscard]] std::int64_t held() const { return size_of(partial).value_or(0); }

  void report(std::int64_t done) const {
    if (options.on_progress) options.on_progress({file.path, done, file.size});
  }

  // One request for whatever is missing.
  Status extend() const {
    WEIR_LET(const OpenFile output, OpenFile::open(partial));
    const Sink store = [&](std::int64_t offset, std::string_view bytes) -> Status {
      const std::int64_t end = offset + std::ssize(bytes);
      if (end > file.size) {
        discard(partial);
        return fail(Code::unavailable, "the hub sent more than the {} bytes it lists", file.size);
      }
      WEIR_TRY(output.write(offset, bytes));
      if (end < file.size) report(end);
      return {};
    };
    if (held() < file.size) WEIR_TRY(client.read(commit, file, held(), store));
    if (held() == file.size) return output.sync();
    return fail(Code::unavailable, "the hub sent {} of {} bytes", held(), file.size);
  }

  Status fill() const {
    Retry retry(options.stop);
    for (std::int64_t furthest = held();;) {
      const Status attempt = extend();
      if (attempt) return {};
      if (held() > furthest) {
        furthest = held();
        retry.note_progress();
      }
      if (held() == 0) discard(partial);
      WEIR_TRY(retry.after(attempt.error()));
    }
  }

  Status fill_and_verify() const {
    if (held() > file.size) discard(partial);
    // Twice, since the fault may lie in the bytes that were there before.
    for (int pass = 0; pass < 2; ++pass) {
      WEIR_TRY(fill());
      WEIR_LET(const std::string hash, digest(partial, file, options.stop));
      if (hash == file.hash()) return {};
      discard(partial);
    }
    return fail(Code::unavailable, "what the hub sent does not match its hash, and was deleted");
  }
};

}  // namespace

Status download(Client& client, std::string_view commit, const File& file, const fs::path& blob,
                const FetchOptions& options) {
  const Download job{client, commit, file, blob.string() + ".incomplete", options};
  WEIR_TRY(job.fill_and_verify());
  WEIR_TRY(move_into_place(job.partial, blob));
  job.report(file.size);
  return {};
}

}  // namespace weir::hub
