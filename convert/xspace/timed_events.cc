#include "convert/xspace/timed_events.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/types/span.h"

namespace flopsight {
namespace {

constexpr uint64_t kContinuationBits = 0x8080808080808080;

struct PortableBits {
  static uint64_t Pack(uint64_t word) { return PackVarintBytes(word); }
};

#if defined(__x86_64__)
struct Bmi2Bits {
  static uint64_t Pack(uint64_t word) {
    // As assembly, since the intrinsic would need the whole file built for
    // BMI2.
    asm("pext %1, %0, %0" : "+r"(word) : "r"(~kContinuationBits));
    return word;
  }
};
#endif

// Varints of up to eight bytes, which hold 20 hours in picoseconds. That keeps
// every time plausible, and all sums of them in range.
template <typename Bits>
struct Cursor {
  const uint8_t* p;
  bool too_long = false;

  ABSL_ATTRIBUTE_ALWAYS_INLINE uint64_t Varint(size_t skip) {
    uint64_t word = 0;
    std::memcpy(&word, p + skip, sizeof word);
    const uint64_t stops = ~word & kContinuationBits;
    if (ABSL_PREDICT_FALSE(stops == 0)) {
      too_long = true;
      return 0;
    }
    p += skip + 1 + (static_cast<unsigned>(__builtin_ctzll(stops)) >> 3);
    return Bits::Pack(word & (stops ^ (stops - 1)));
  }
};

// The tags of protobuf/xplane.proto.
constexpr uint8_t kIdTag = 1 << 3;
constexpr uint8_t kOffsetTag = 2 << 3;
constexpr uint8_t kDurationTag = 3 << 3;
constexpr uint8_t kMessageTag =
    4 << 3 | 2;  // A line's events, and an event's stats.
constexpr uint8_t kDoubleTag = 2 << 3 | 1;
constexpr uint8_t kUint64Tag = 3 << 3;
constexpr uint8_t kInt64Tag = 4 << 3;

template <typename Bits>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool DecodeOne(const uint8_t* begin,
                                                   const uint8_t* end,
                                                   const StatTable& stats,
                                                   int64_t line_start_ps,
                                                   TimedEvent& event) {
  Cursor<Bits> in{begin};
  if (in.p[0] != kIdTag) return false;
  event.metadata_id = in.Varint(1);
  if (in.p[0] != kOffsetTag) return false;
  const auto offset = static_cast<int64_t>(in.Varint(1));
  const auto duration = static_cast<int64_t>(
      in.p < end && in.p[0] == kDurationTag ? in.Varint(1) : 0);
  int64_t device_offset = -1;
  int64_t device_duration = -1;
  event.clock_multiplier = 1;
  while (in.p < end) {
    // The stat's tag, its length, the id's tag and the id, each of one byte.
    uint32_t header = 0;
    std::memcpy(&header, in.p, sizeof header);
    if ((header & 0x80FF80FF) != (kMessageTag | kIdTag << 16)) return false;
    const Stat stat = stats.small_ids[header >> 24];
    const uint8_t value_tag = in.p[4];
    const uint8_t* const stat_end = in.p + 2 + in.p[1];
    if (stat == Stat::kDeviceOffsetPs || stat == Stat::kDeviceDurationPs) {
      const auto value = static_cast<int64_t>(in.Varint(5));
      if (in.p != stat_end ||
          (value_tag != kUint64Tag && value_tag != kInt64Tag))
        return false;
      (stat == Stat::kDeviceOffsetPs ? device_offset : device_duration) = value;
    } else if (stat == Stat::kTimeScaleMultiplier) {
      std::memcpy(&event.clock_multiplier, in.p + 5, sizeof(double));
      if (value_tag != kDoubleTag || stat_end != in.p + 13 ||
          !(event.clock_multiplier > 0 &&
            std::isfinite(event.clock_multiplier)))
        return false;
    } else if (stat == Stat::kFlops || stat == Stat::kModelFlops ||
               stat == Stat::kBytesAccessed) {
      return false;
    }
    in.p = stat_end;
  }
  const bool on_device_clock = (device_offset | device_duration) >= 0;
  event.offset_ps = offset;
  event.span.start = on_device_clock ? device_offset : line_start_ps + offset;
  event.span.end =
      event.span.start + (on_device_clock ? device_duration : duration);
  return in.p == end && !in.too_long;
}

template <typename Bits>
size_t Decode(const char*& next, const char* window_end, const StatTable& stats,
              int64_t line_start_ps, absl::Span<TimedEvent> out) {
  const auto* p = reinterpret_cast<const uint8_t*>(next);
  const auto* const limit = reinterpret_cast<const uint8_t*>(window_end);
  size_t count = 0;
  for (; count < out.size() && p < limit && p[0] == kMessageTag && p[1] < 0x80;
       ++count) {
    const uint8_t* const end = p + 2 + p[1];
    if (end > limit ||
        !DecodeOne<Bits>(p + 2, end, stats, line_start_ps, out[count]))
      break;
    p = end;
  }
  next = reinterpret_cast<const char*>(p);
  return count;
}

}  // namespace

size_t DecodeTimedEventsPortably(const char*& next, const char* end,
                                 const StatTable& stats, int64_t line_start_ps,
                                 absl::Span<TimedEvent> out) {
  return Decode<PortableBits>(next, end, stats, line_start_ps, out);
}

size_t DecodeTimedEvents(const char*& next, const char* end,
                         const StatTable& stats, int64_t line_start_ps,
                         absl::Span<TimedEvent> out) {
#if defined(__x86_64__)
  // Before Zen 3, AMD's pext takes hundreds of cycles.
  static const bool kFastBmi2 = __builtin_cpu_supports("bmi2") &&
                                !__builtin_cpu_is("amdfam15h") &&
                                !__builtin_cpu_is("amdfam17h");
  if (kFastBmi2) return Decode<Bmi2Bits>(next, end, stats, line_start_ps, out);
#endif
  return DecodeTimedEventsPortably(next, end, stats, line_start_ps, out);
}

}  // namespace flopsight
