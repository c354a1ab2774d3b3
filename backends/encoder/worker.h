#pragma once

#include <weir/backend.h>

#include <atomic>
#include <cstdint>
#include <vector>

#include "batch.h"
#include "model.h"

namespace weir::encoder {

// Takes a batch through the model in passes of whole texts. It has all its memory from the start.
class Worker {
 public:
  explicit Worker(Model& model);

  void run(const WeirRun& run);
  void cancel(std::uint64_t run_id) { cancelled_ = run_id; }

 private:
  void serve(const Batch& batch);
  void replay(const Batch& batch, const WeirTap& tap);
  void add(const Text& text, bool with_masked);
  void run_pass(const Workspace& workspace, const Observer* observer);

  Model& model_;
  const Step& last_step_;
  std::size_t usual_tokens_;
  Team team_;
  Workspace workspace_;
  Tokens tokens_;
  std::vector<float*> targets_;  // Where each row of the pass's result goes, if anywhere.
  float* unassigned_ = nullptr;  // The part of the output that no text has been given yet.
  std::uint64_t run_id_ = 0;
  std::atomic<std::uint64_t> cancelled_ = 0;
};

}  // namespace weir::encoder
