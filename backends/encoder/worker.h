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
  // Some whole texts, and the memory for their pass.
  struct Group {
    Workspace workspace;
    Tokens tokens;
    std::vector<float*> targets;  // Where each row of the pass's result goes, if anywhere.
  };

  [[nodiscard]] Group group_for(std::size_t tokens, std::size_t block) const;
  void serve(const Batch& batch);
  void serve_rows(const Batch& batch, std::size_t first, std::size_t end, std::size_t tokens);
  void replay(const Batch& batch, const WeirTap& tap);
  void add(const Sample& text, bool with_masked, Group& group);
  void run_pass(Group& group, const Observer* observer);
  void run_head(Pass& pass, const HeadSpec& spec, const Head& head, Group& group) const;

  Model& model_;
  const Step& last_step_;
  std::size_t usual_tokens_;
  Team team_;
  Group whole_;                  // For a pass that all the threads share.
  std::vector<Group> groups_;    // For passes side by side.
  float* unassigned_ = nullptr;  // The part of the output that no text has been given yet.
  std::uint64_t run_id_ = 0;
  std::atomic<std::uint64_t> cancelled_ = 0;
};

}  // namespace weir::encoder
