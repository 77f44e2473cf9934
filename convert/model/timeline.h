// Turns events into self time and exposed time for a CoreBuilder.

#ifndef FLOPSIGHT_CONVERT_MODEL_TIMELINE_H_
#define FLOPSIGHT_CONVERT_MODEL_TIMELINE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/types/span.h"
#include "convert/model/core_builder.h"

namespace flopsight {

// For a core that runs one op at a time, where an op may enclose others. It
// streams: memory follows the depth of nesting.
class NestedTimeline {
 public:
  struct Event {
    Span span;
    OpId op = 0;
    // Charged instead of `op` if the event turns out to enclose no other.
    OpId op_if_leaf = 0;
    StepId step = kNoStep;
    double clock_multiplier = 1;
  };

  explicit NestedTimeline(CoreBuilder& builder) : builder_(builder) {
    // A root that never ends saves testing for an empty stack.
    stack_.resize(2);
    stack_[0].event.span = {INT64_MIN, INT64_MAX};
  }

  // Events must come by start, and an enclosing one first. Returns false, and
  // is of no further use, if this one is out of order.
  ABSL_ATTRIBUTE_ALWAYS_INLINE bool Add(const Event& event) {
    const Span& last = stack_[depth_].event.span;
    if (ABSL_PREDICT_FALSE(event.span.start <= last.start) &&
        (event.span.start < last.start ||
         (event.span.end > last.end && last.length() > 0))) {
      return false;
    }
    while (event.span.end > stack_[depth_].event.span.end) Pop();
    Frame& parent = stack_[depth_];
    parent.nested += event.span.length();
    parent.is_leaf = false;
    Claim(parent, event.span.start);
    if (ABSL_PREDICT_FALSE(++depth_ == stack_.size())) stack_.emplace_back();
    stack_[depth_] = {.event = event};
    return true;
  }

  void Finish();

 private:
  struct Frame {
    Event event;
    uint64_t nested = 0;  // The length of its direct children.
    uint64_t exposed = 0;
    bool is_leaf = true;
  };

  // Gives `frame` the time up to `until` that no op has yet.
  void Claim(Frame& frame, int64_t until) {
    if (ABSL_PREDICT_FALSE(first_ == kNever)) first_ = claimed_ = until;
    const int64_t end = std::max(claimed_, until);
    frame.exposed += end - claimed_;
    claimed_ = end;
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void Pop() {
    Frame& frame = stack_[depth_--];
    const Event& event = frame.event;
    Claim(frame, event.span.end);
    const auto time = static_cast<uint64_t>(event.span.length());
    const Timing timing = {1, time, time - std::min(time, frame.nested),
                           frame.exposed, time};
    const OpId op = frame.is_leaf ? event.op_if_leaf : event.op;
    builder_.Record(op, event.step, timing);
    if (ABSL_PREDICT_FALSE(event.clock_multiplier != 1))
      builder_.RecordClockScale(op, event.step, timing, event.clock_multiplier);
  }

  static constexpr int64_t kNever = INT64_MIN;

  CoreBuilder& builder_;
  std::vector<Frame> stack_;
  size_t depth_ = 0;
  int64_t first_ = kNever;
  int64_t claimed_ = 0;
};

// An event on a core that runs several things at once: a GPU's kernel, or an op
// on one of a CPU's threads.
struct OpEvent {
  Span span;
  int64_t nested_ps = 0;  // Taken by other events on the same thread.
  // Orders launches, and ties the event to its step. Its meaning is the
  // reader's.
  int64_t launch = 0;
  OpId op = 0;
  StepId step = kNoStep;
  uint32_t kernel = 0;  // An index into the reader's kernel names.
  // False for the second and later kernels of one execution of an op.
  bool starts_execution = true;
};

// Sorts the events of one thread, and sets their `nested_ps`.
void FindNesting(absl::Span<OpEvent> thread);

// Records all the events of a core, which it sorts. Where they overlap, the
// instant is exposed time for the one whose role comes first, and among equals
// for the one that started first. Control ops only have their exposed time as
// self time, since their bodies may run on other threads. With `kernel_names`,
// each op also gets a table of its kernels.
void RecordOverlapping(std::vector<OpEvent>& events,
                       absl::Span<const std::string> kernel_names,
                       CoreBuilder& builder);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_MODEL_TIMELINE_H_
