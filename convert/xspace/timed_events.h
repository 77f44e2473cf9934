// The fast path: nearly all of a TPU capture is events that hold only times.

#ifndef FLOPSIGHT_CONVERT_XSPACE_TIMED_EVENTS_H_
#define FLOPSIGHT_CONVERT_XSPACE_TIMED_EVENTS_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "convert/model/core_builder.h"
#include "convert/xspace/xstats.h"

namespace flopsight {

struct TimedEvent {
  uint64_t metadata_id;
  int64_t offset_ps;  // From the start of the line.
  // By the device's own clock if the event has that, and else by the line's.
  Span span;
  double clock_multiplier;
};

// Decodes events from `next` into `out`, moves `next` past them, and returns
// their number. It stops before anything that the general decoder must see: a
// field that is not an event or does not end by `end`, an event in an unusual
// form or with an implausible time, and an event that states a cost.
// kWirePadding bytes after `end` must be readable.
size_t DecodeTimedEvents(const char*& next, const char* end,
                         const StatTable& stats, int64_t line_start_ps,
                         absl::Span<TimedEvent> out);

// The same without processor-specific instructions, which is used where those
// are missing or slow.
size_t DecodeTimedEventsPortably(const char*& next, const char* end,
                                 const StatTable& stats, int64_t line_start_ps,
                                 absl::Span<TimedEvent> out);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_XSPACE_TIMED_EVENTS_H_
