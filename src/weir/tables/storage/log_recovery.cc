#include "weir/tables/storage/log_recovery.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/wal_filter.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/tables/storage/database_files.h"
#include "weir/tables/storage/database_options.h"
#include "weir/tables/storage/disk_layout.h"
#include "weir/tables/storage/log_file.h"
#include "weir/tables/storage/recent_changes.h"
#include "weir/tensor/files/contents.h"

namespace weir::storage {
namespace {

constexpr const char* kClosedFile = "closed";

struct Log {
  std::filesystem::path path;
  Contents file;
  LogContents contents;
};

// The sequence numbers that a batch takes. It starts with the first, and their count.
struct Sequences {
  std::uint64_t first = 0;
  std::uint32_t count = 0;
};

Sequences sequences_of(const LogRecord& record) {
  Sequences taken;
  std::string header = record.bytes(sizeof taken.first + sizeof taken.count);
  header.resize(sizeof taken.first + sizeof taken.count);
  std::memcpy(&taken.first, header.data(), sizeof taken.first);
  std::memcpy(&taken.count, &header[sizeof taken.first], sizeof taken.count);
  return taken;
}

std::string note_of(const LogRecord& record) {
  struct Finder final : rocksdb::WriteBatch::Handler {
    void LogData(const rocksdb::Slice& blob) override { note = blob.ToString(); }
    rocksdb::Status DeleteRangeCF(std::uint32_t, const rocksdb::Slice&,
                                  const rocksdb::Slice&) override {
      return {};
    }
    std::string note;
  } finder;
  rocksdb::WriteBatch(record.bytes()).Iterate(&finder).PermitUncheckedError();
  return finder.note;
}

// Changes before this one are in sorted files, and need no log. It may be too low, never too high.
std::uint64_t first_unflushed(const std::filesystem::path& folder) {
  rocksdb::Options options = database_options();
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::LiveFileMetaData> files;
  if (rocksdb::DB::OpenForReadOnly(options, folder, &db).ok()) db->GetLiveFilesMetaData(&files);
  std::uint64_t flushed = 0;
  for (const auto& file : files) flushed = std::max(flushed, file.largest_seqno);
  return flushed + 1;
}

// The latest change that the manifest knows of, if it can be read.
std::optional<std::uint64_t> last_in_manifest(const std::filesystem::path& folder) {
  struct NoLogs final : rocksdb::WalFilter {
    [[nodiscard]] const char* Name() const override { return "NoLogs"; }
    WalProcessingOption LogRecord(const rocksdb::WriteBatch&, rocksdb::WriteBatch*,
                                  bool*) const override {
      return WalProcessingOption::kStopReplay;
    }
  } no_logs;
  rocksdb::Options options = database_options();
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  options.wal_filter = &no_logs;
  std::unique_ptr<rocksdb::DB> db;
  if (!rocksdb::DB::OpenForReadOnly(options, folder, &db).ok()) return std::nullopt;
  return db->GetLatestSequenceNumber();
}

// RocksDB may stop reading a manifest at its damage, and delete the files that the rest names.
Status check_manifest(const std::filesystem::path& folder, const std::vector<Log>& logs) {
  std::uint64_t last_sorted = 0;
  for (const std::filesystem::path& path : files_in(folder)) {
    if (path.filename().string().starts_with("MANIFEST-")) {
      WEIR_LET(const Contents manifest, map_file(path));
      if (!read_log(manifest.bytes).damaged_before_end()) continue;
      return damaged_database(folder, path.filename().string() + " fails its checksums");
    }
    if (path.extension() != ".sst") continue;
    if (rocksdb::SstFileReader reader(database_options()); reader.Open(path).ok()) {
      const auto properties = reader.GetTableProperties();
      if (!properties->HasKeyLargestSeqno()) continue;
      last_sorted = std::max(last_sorted, properties->key_largest_seqno);
    }
  }
  // A log is kept until the manifest names the sorted file that was made from it.
  const bool logged = std::ranges::any_of(logs, [&](const Log& log) {
    const auto& records = log.contents.records;
    return !records.empty() && sequences_of(records.front()).first <= last_sorted;
  });
  if (logged || last_sorted == 0 || last_in_manifest(folder).value_or(last_sorted) >= last_sorted) {
    return {};
  }
  return damaged_database(folder, "its manifest has been cut short");
}

// Whether it has lost the end of what it held at a clean stop.
bool is_cut_short(const Log& log) {
  const std::string note = read_text(log.path.parent_path() / kClosedFile, 100).value_or("");
  const std::string name = log.path.filename().string() + " ";
  return note.starts_with(name) &&
         log.contents.end < parse_number<std::uint64_t>(note.substr(name.size())).value_or(0);
}

// The batch that marks the tables whose changes are missing from the logs, if any are.
std::optional<std::string> damage_marks(const std::filesystem::path& folder,
                                        const std::vector<Log>& logs) {
  TableNames damaged;
  std::uint64_t next = 0;
  bool unreadable = false;  // Whether bytes since the latest record are.
  bool overtaken = false;   // Whether a record was begun after those.
  for (const Log& log : logs) {
    for (const LogRecord& record : log.contents.records) {
      const auto [first, count] = sequences_of(record);
      if (first > next && (next > 0 || unreadable || record.after_damage)) {
        next = std::max(next, first_unflushed(folder));
        if (first > next) damaged.merge(RecentChanges::since(next, note_of(record)));
      }
      next = first + count;
      unreadable = overtaken = false;
    }
    const bool has_tail = log.contents.end < log.file.bytes.size();
    overtaken = overtaken || log.contents.begun_after_damage;
    unreadable = unreadable || has_tail;
  }
  if (overtaken || std::ranges::any_of(logs, is_cut_short)) damaged.insert(kEveryTable);
  if (damaged.empty()) return std::nullopt;
  rocksdb::WriteBatch batch;
  for (const std::string& table : damaged) batch.Put(kDamagedPrefix + table, "");
  std::string bytes = batch.Data();
  next = std::max(next, first_unflushed(folder));
  std::memcpy(bytes.data(), &next, sizeof next);
  return bytes;
}

Status keep_whole_records(const Log& log, const std::optional<std::string>& one_more) {
  if (one_more || log.contents.damaged_before_end()) {
    std::string bytes;
    for (const LogRecord& record : log.contents.records) append_to_log(bytes, record.bytes());
    if (one_more) append_to_log(bytes, *one_more);
    return replace_file(log.path, bytes);
  }
  if (log.contents.end == log.file.bytes.size()) return {};
  log::warning("{} ends in {} bytes of a write that was cut off, which are dropped",
               log.path.string(), log.file.bytes.size() - log.contents.end);
  std::error_code error;
  std::filesystem::resize_file(log.path, log.contents.end, error);
  if (!error) return {};
  return fail(Code::internal, "can't shorten {}: {}", log.path.string(), error.message());
}

}  // namespace

Status recover_logs(const std::filesystem::path& folder) {
  const std::vector<std::filesystem::path> files = files_in(folder);
  std::map<std::uint64_t, std::filesystem::path> numbered;
  for (const std::filesystem::path& path : files) {
    const auto number = parse_number<std::uint64_t>(path.stem().string());
    if (number && path.extension() == ".log") numbered[*number] = path;
  }
  // A database that has been open always has one. RocksDB would start another in silence.
  if (numbered.empty() && std::ranges::any_of(files, is_options_file)) {
    return damaged_database(folder, "its .log file, which has the latest changes, is missing");
  }
  std::vector<Log> logs;
  for (const auto& [number, path] : numbered) {
    WEIR_LET(const Contents file, map_file(path));
    logs.push_back({path, file, read_log(file.bytes)});
  }
  WEIR_TRY(check_manifest(folder, logs));
  std::optional<std::string> marks = damage_marks(folder, logs);
  if (marks) {
    for (const Log& log : logs) {
      WEIR_TRY(replace_file(folder / "damaged-logs" / log.path.filename(), log.file.bytes));
    }
  }
  // The marks go first, in the last log, so that no trace of the damage is gone before they are in.
  for (; !logs.empty(); logs.pop_back()) {
    WEIR_TRY(keep_whole_records(logs.back(), std::exchange(marks, std::nullopt)));
  }
  return {};
}

Status note_closed(const std::filesystem::path& log, std::uint64_t bytes) {
  return replace_file(log.parent_path() / kClosedFile,
                      std::format("{} {}", log.filename().string(), bytes));
}

}  // namespace weir::storage
