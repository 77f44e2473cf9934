// How far a long read has come.

#ifndef FLOPSIGHT_UTILS_PROGRESS_H_
#define FLOPSIGHT_UTILS_PROGRESS_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace flopsight {

// Counts bytes of input, and tells a listener. Thread-safe.
class Progress {
 public:
  // Called from reading threads, one call at a time. `total` is 0 if unknown.
  using Listener = std::function<void(uint64_t done, uint64_t total)>;

  Progress() = default;
  Progress(uint64_t total, Listener listener)
      : total_(total), listener_(std::move(listener)) {}

  void Advance(uint64_t bytes) {
    if (!listener_) return;
    const std::scoped_lock lock(mutex_);
    done_ += bytes;
    listener_(total_ == 0 ? done_ : std::min(done_, total_), total_);
  }

 private:
  uint64_t total_ = 0;
  Listener listener_;
  std::mutex mutex_;
  uint64_t done_ = 0;  // Guarded by mutex_.
};

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_PROGRESS_H_
