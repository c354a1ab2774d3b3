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

  [[nodiscard]] std::size_t size() const { return inner_.size(); }

  // Calls `work(task, thread)` for each task, and returns when all are done. It must not throw.
  // A task may call this in its turn, one level deep. A thread that has finished its own tasks then
  // helps with those of the others.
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

  // The tasks of one call.
  struct alignas(64) Job {
    // Another thread reads these only while it holds a task.
    const void* context = nullptr;
    Call call = nullptr;
    std::size_t tasks = 0;
    std::atomic<std::size_t> untaken = 0;
    std::atomic<std::size_t> unfinished = 0;
  };

  void run(std::size_t tasks, const void* context, Call call);
  void take_tasks(Job& job, std::size_t thread);
  void take_any_tasks(std::size_t thread);
  template <typename Done>
  void wait_until(const Done& done);
  void announce();
  void dismiss();

  Job outer_;
  std::vector<Job> inner_;  // By the thread that made the call.
  // Counts all that a thread may be waiting for: a job begun, a job finished, or the end.
  alignas(64) std::atomic<std::uint32_t> events_ = 0;
  std::atomic<bool> dismissed_ = false;
  std::vector<std::jthread> helpers_;
};

}  // namespace weir::encoder
