#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <cstdint>
#include <mutex>
#include <vector>

#include "session.h"

namespace weir::ort {

// Runs a session on the calling thread, one execution at a time.
class Worker {
 public:
  explicit Worker(Session& session);

  void run(const WeirRun& run);
  void cancel(std::uint64_t run_id);
  WeirBuffer allocate(std::size_t size);

 private:
  std::vector<Ort::Value> execute(const WeirRun& run);

  Session* session_;
  Ort::MemoryInfo host_memory_;
  Ort::RunOptions options_;

  std::mutex mutex_;  // Keeps a late cancel from ending the next run.
  std::uint64_t current_ = 0;
  std::uint64_t cancelled_ = 0;
};

}  // namespace weir::ort
