// Parallel loops that nest without using more threads than were asked for.

#ifndef FLOPSIGHT_UTILS_THREAD_BUDGET_H_
#define FLOPSIGHT_UTILS_THREAD_BUDGET_H_

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace flopsight {

// Shares a number of threads among loops, so that one file can use them all
// for its planes and many files can use them one each. Thread-safe.
class ThreadBudget {
 public:
  // `threads` includes the caller. 0 means one for each available core.
  explicit ThreadBudget(int threads);

  // Calls `task(i)` for i in [0, count), on the calling thread and on whichever
  // others are spare. After a failure no further task starts. Returns the error
  // with the lowest index, which does not depend on the number of threads.
  absl::Status ForEach(size_t count,
                       absl::FunctionRef<absl::Status(size_t)> task);

  // Takes a spare thread for the caller to start, if there is one.
  bool TryAcquire();
  void Release() { ++spare_; }
  // How many more threads a loop could have at this instant.
  size_t spare() const { return std::max(spare_.load(), 0); }

 private:
  std::atomic<int> spare_;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_THREAD_BUDGET_H_
