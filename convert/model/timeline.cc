#include "convert/model/timeline.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"

namespace flopsight {
namespace {

void SortByStart(absl::Span<OpEvent> events) {
  const auto earlier = [](const OpEvent& a, const OpEvent& b) {
    return a.span.start != b.span.start ? a.span.start < b.span.start
                                        : a.span.end > b.span.end;
  };
  if (!absl::c_is_sorted(events, earlier)) absl::c_stable_sort(events, earlier);
}

// Appends `span` to sorted, disjoint `spans`; it starts no earlier than they
// do.
void Unite(Span span, std::vector<Span>& spans) {
  if (spans.empty() || span.start > spans.back().end) spans.push_back(span);
  spans.back().end = std::max(spans.back().end, span.end);
}

// Sets the exposed time of the events in `role`: what neither `taken` nor an
// earlier one of them covers. Returns `taken` with those events added.
std::vector<Span> Expose(absl::Span<const OpEvent> events, OpRole role,
                         const CoreBuilder& builder,
                         const std::vector<Span>& taken,
                         std::vector<int64_t>& exposed) {
  std::vector<Span> own;
  size_t next_taken = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    if (builder.role(events[i].op) != role) continue;
    Span fresh = events[i].span;
    if (!own.empty())
      fresh.start = std::clamp(own.back().end, fresh.start, fresh.end);
    Unite(events[i].span, own);
    if (fresh.length() == 0) continue;
    exposed[i] = fresh.length();
    while (next_taken < taken.size() && taken[next_taken].end <= fresh.start)
      ++next_taken;
    for (size_t t = next_taken; t < taken.size() && taken[t].start < fresh.end;
         ++t) {
      exposed[i] -= std::min(taken[t].end, fresh.end) -
                    std::max(taken[t].start, fresh.start);
    }
  }
  std::vector<Span> both(taken.size() + own.size());
  absl::c_merge(taken, own, both.begin(),
                [](Span a, Span b) { return a.start < b.start; });
  own.clear();
  for (const Span span : both) Unite(span, own);
  return own;
}

}  // namespace

NestedTimeline::Frame* NestedTimeline::Grow() { return &stack_.emplace_back(); }

void NestedTimeline::Finish() {
  for (; top_ != stack_.data(); --top_) Close(*top_, claimed_);
  if (first_ != kNever) builder_.Cover({first_, claimed_});
}

void FindNesting(absl::Span<OpEvent> thread) {
  SortByStart(thread);
  std::vector<OpEvent*> open;
  for (OpEvent& event : thread) {
    while (!open.empty() && event.span.end > open.back()->span.end)
      open.pop_back();
    if (!open.empty())
      open.back()->nested_ps =
          std::min(open.back()->nested_ps + event.span.length(),
                   open.back()->span.length());
    open.push_back(&event);
  }
}

void RecordOverlapping(
    std::vector<OpEvent>& events,
    std::optional<absl::FunctionRef<absl::string_view(uint32_t)>> kernel_name,
    CoreBuilder& builder) {
  SortByStart(absl::MakeSpan(events));
  std::vector<int64_t> exposed(events.size());
  std::vector<Span> taken;
  for (const OpRole role : {OpRole::kCompute, OpRole::kCommunication,
                            OpRole::kCopy, OpRole::kControl}) {
    taken = Expose(events, role, builder, taken, exposed);
  }
  if (!taken.empty()) builder.Cover({taken.front().start, taken.back().end});

  absl::flat_hash_map<std::pair<OpId, uint32_t>, KernelMetrics> kernels;
  std::vector<uint64_t>
      later_kernels;  // By op: the time of the rest of the execution.
  // Backwards, so that an execution's whole time is known at its first kernel.
  for (size_t i = events.size(); i-- > 0;) {
    const OpEvent& event = events[i];
    if (!builder.Keeps(event.step)) continue;
    const auto time = static_cast<uint64_t>(event.span.length());
    const auto own = static_cast<uint64_t>(exposed[i]);
    Timing timing = {.occurrences = event.starts_execution ? 1U : 0U,
                     .time = time,
                     .self_time = builder.role(event.op) == OpRole::kControl
                                      ? own
                                      : time - event.nested_ps,
                     .exposed_time = own};
    if (event.op >= later_kernels.size()) later_kernels.resize(event.op + 1);
    later_kernels[event.op] += time;
    if (event.starts_execution)
      timing.min_time = std::exchange(later_kernels[event.op], 0);
    builder.Record(event.op, event.step, timing);
    if (!kernel_name) continue;
    KernelMetrics& kernel = kernels[{event.op, event.kernel}];
    kernel.launches += 1;
    kernel.time_ps += timing.self_time;
  }
  for (const auto& [key, metrics] : kernels)
    builder.RecordKernel(key.first, (*kernel_name)(key.second), metrics);
}

}  // namespace flopsight
