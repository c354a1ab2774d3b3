#pragma once

// A crash in a runtime can't be survived, but it can be traced to its model.
namespace weir {

// Has a fatal signal first write to standard error which model was at work. For a program to call,
// not a library. The process still dies of that signal.
void explain_crashes();

// Says that the calling thread is inside a backend for as long as this lives.
class InsideBackend {
 public:
  // `what` must outlive it, and is such as "model 'ranker'".
  explicit InsideBackend(const char* what);
  InsideBackend(const InsideBackend&) = delete;
  InsideBackend& operator=(const InsideBackend&) = delete;
  ~InsideBackend();
};

}  // namespace weir
