#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

namespace weir::encoder {

// The threads of one worker, its caller among them. A run has a hundred steps of some microseconds
// each, so the others spin briefly between steps, and sleep between runs.
class Team {
 public:
  explicit Team(std::size_t size);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] std::size_t size() const { return helpers_.size() + 1; }

  // Calls `work(task, thread)` for each task, and returns when all are done. It must not throw.
  template <typename Work>
  void for_each(std::size_t tasks, const Work& work) {
    run(tasks, &work, [](const void* context, std::size_t task, std::size_t thread) {
      (*static_cast<const Work*>(context))(task, thread);
    });
  }

  // Calls `work(begin, end, thread)` for parts of [0, count).
  template <typename Work>
  void for_each_range(std::size_t count, const Work& work) {
    const std::size_t parts = parts_for(count);
    for_each(parts, [&](std::size_t part, std::size_t thread) {
      work(count * part / parts, count * (part + 1) / parts, thread);
    });
  }

  // Enough that a thread which starts late is not waited for.
  [[nodiscard]] std::size_t parts_for(std::size_t count) const;

 private:
  using Call = void (*)(const void* context, std::size_t task, std::size_t thread);

  void run(std::size_t tasks, const void* context, Call call);
  void take_tasks(std::size_t thread);
  void help(std::size_t thread);
  void dismiss();

  // A helper reads these only while it holds a task.
  const void* context_ = nullptr;
  Call call_ = nullptr;
  std::size_t tasks_ = 0;

  alignas(64) std::atomic<std::int32_t> untaken_ = 0;  // Negative once the helpers are to end.
  alignas(64) std::atomic<std::size_t> finished_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace weir::encoder
