#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tokens.h"
#include "weights.h"
#include "workspace.h"

namespace weir::encoder {

// Is shown the result of each step, by its name in the architecture. `rows` has one for each token,
// or after pooling for each text, and lasts only for the call.
using Observer = std::function<void(const std::string& step, Rows rows)>;

inline constexpr const char* kPoolingStep = "pooling";

// One pass of some tokens through a model, a step at a time, so that the caller may load each
// sublayer only when it is needed. Nothing here allocates.
class Pass {
 public:
  // With an observer, the workspace's block must hold all the tokens. The results are the same.
  Pass(const Frame& frame, const Tokens& tokens, const Workspace& workspace, Team& team,
       const Observer* observer = nullptr);

  void embed();
  void apply(const Sublayer& sublayer);

  // Where the result is read from each text's picked token, this may stand for apply() of the last
  // attention. It pools as it goes, so what follows works on one row for each text.
  void apply_to_picked_tokens(const Sublayer& attention);

  // Applies the final norm. Each token's result goes to `target(token)`, unless that is null.
  template <typename Target>
  void finish(const Target& target) {
    for_each_row(rows_, [&](std::size_t token, float*) {
      if (float* const out = target(token)) frame_.final_norm.apply(kernels_, states_[token], out);
    });
  }
  void finish();  // In place.

  // After finish(): makes the first rows of the states one for each text. Returns how many rows
  // there then are.
  std::size_t pool(Pool how);

  // After pool(): the logits of at most a block of rows, which last until the next step.
  Rows classify(const Head& head, std::size_t first, std::size_t count);

  [[nodiscard]] Rows states() const { return states_; }

  // Calls `visit(first, count)` for even blocks of so many rows.
  template <typename Visit>
  void for_each_block(std::size_t rows, const Visit& visit) const {
    const std::size_t blocks = (rows + workspace_.block() - 1) / workspace_.block();
    for (std::size_t i = 0; i < blocks; ++i) {
      visit(rows * i / blocks, (rows * (i + 1) / blocks) - (rows * i / blocks));
    }
  }

 private:
  void embed(const Words& tables);
  void embed(const Patches& patches);
  void look_up(const Words& tables, std::size_t token, float* scratch, float* sum) const;
  void convolve(const Convolution& convolution);
  void normalize(const Norm& norm, Rows rows, std::size_t count);
  void expand(const Sublayer& sublayer, std::size_t first, std::size_t count, Rows out);
  void contract(const Sublayer& sublayer, Rows mixed, std::size_t first, std::size_t count);
  void place_heads(const Sublayer& sublayer);
  void attend(const Sublayer& sublayer, bool only_picked);
  void project_out(const Sublayer& attention);
  void attend_to(const Sublayer& sublayer, const Tokens::Span& text, std::size_t head,
                 std::size_t first, float* scratch) const;
  void show(const std::string& step, Rows rows) const;
  void show(const LinearSpec& linear, Rows rows) const;

  // Calls `work(row, scratch)`.
  template <typename Work>
  void for_each_row(std::size_t count, const Work& work) {
    team_.for_each_range(count, [&](std::size_t begin, std::size_t end, std::size_t thread) {
      for (std::size_t row = begin; row < end; ++row) work(row, workspace_.scratch(thread));
    });
  }

  const Frame& frame_;
  const Architecture& architecture_;
  const Kernels& kernels_;
  const Tokens& tokens_;
  const Workspace& workspace_;
  Team& team_;
  const Observer* observer_;
  Rows states_;
  std::size_t rows_;  // Of the states, in use.
};

}  // namespace weir::encoder
