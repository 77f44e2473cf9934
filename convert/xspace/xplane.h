// Streams the planes of an XSpace file.
//
// A plane stores its events before the metadata that names them. So a plane is
// first loaded by stepping over its lines, and a line's events are then read
// through a small buffer, with no message, string or allocation for each.

#ifndef FLOPSIGHT_CONVERT_XSPACE_XPLANE_H_
#define FLOPSIGHT_CONVERT_XSPACE_XPLANE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "convert/model/core_builder.h"
#include "convert/xspace/xstats.h"
#include "utils/input.h"
#include "utils/status_macros.h"
#include "utils/wire_scanner.h"

namespace flopsight {

// What the planes of one file share. Thread-safe.
struct XSpaceFile {
  const Seekable& content;
  // Protobuf lets a line's name or timestamp follow its events, though no known
  // producer does that. Reading fails with Aborted if it meets such a line, and
  // is then repeated with this set, at the cost of one more pass.
  bool scan_whole_lines = false;
  // Old captures count from 1970, which overflows in picoseconds. The first
  // such timestamp that is met becomes the origin; only differences are ever
  // used.
  std::atomic<int64_t> epoch_origin_ns = 0;
  std::atomic<bool> dropped_events = false;
};

struct XLine {
  uint64_t id = 0;
  std::string name;
  int64_t start_ps = 0;
  Extent extent;
  uint64_t header_end = 0;  // The fields before this offset have been seen.

  // Whether XProf added the line, to show events that other lines hold.
  bool derived() const;
};

struct XEventMetadata {
  absl::string_view name;
  absl::string_view display_name;
  absl::string_view bytes;  // The whole message.
};

// Valid only during the call that it is passed to.
struct XEvent {
  XStats stats;
  uint32_t metadata = 0;  // An index into XPlane::metadata().
  Span span;
  // Set for an aggregate, whose span has the summed length and no real start.
  std::optional<uint64_t> occurrences;
};

class XPlane {
 public:
  static constexpr int64_t kTimeLimitPs = int64_t{1} << 60;  // 13 days.

  // Reads only as far as the plane's name.
  static absl::StatusOr<std::string> ReadName(const Seekable& content,
                                              Extent extent);
  // `file` must outlive the plane.
  static absl::StatusOr<std::unique_ptr<const XPlane>> Load(XSpaceFile& file,
                                                            Extent extent);

  const std::vector<XLine>& lines() const { return lines_; }
  const XLine* FindLine(absl::string_view name) const;
  // The first entry stands for any id that the plane does not describe.
  const std::vector<XEventMetadata>& metadata() const { return metadata_; }
  const XStats& stats() const { return stats_; }
  XStats StatsOf(const XEventMetadata& metadata) const;
  // Whether the plane knows one of these stats, so that an event could have it.
  bool MayHave(uint64_t stat_mask) const {
    return (stat_table_.mask & stat_mask) != 0;
  }

  // Calls `visit(const XEvent&)` for each event of `line`, in file order.
  template <typename Visit>
  absl::Status ForEachEvent(const XLine& line, Visit visit) const;

  // Leaves out an event whose time cannot be right, and has the user told.
  bool Plausible(int64_t start, int64_t length) const {
    const bool plausible =
        (static_cast<uint64_t>(start) + kTimeLimitPs) < 2 * kTimeLimitPs &&
        static_cast<uint64_t>(length) < kTimeLimitPs;
    if (ABSL_PREDICT_FALSE(!plausible)) file_->dropped_events = true;
    return plausible;
  }

 private:
  struct RawEvent {
    uint64_t metadata_id = 0;
    uint64_t offset_ps = 0;
    uint64_t duration_ps = 0;
  };
  static constexpr char kEventTag =
      4 << 3 | 2;  // In an XLine; also XEvent's stats.
  static constexpr size_t kEventWindowBytes = size_t{128} << 10;

  explicit XPlane(XSpaceFile& file) : file_(&file) {}

  absl::Status AddLine(Extent extent);
  void IndexMetadata(absl::Span<const WireField> fields);
  static bool DecodeRest(const char* p, const char* end, RawEvent& raw,
                         XEvent& event);
  // The next event that is not whole in the scanner's window; nothing at the
  // end.
  static absl::StatusOr<std::optional<absl::string_view>> NextEvent(
      const XLine& line, WireScanner& scanner);

  XSpaceFile* file_;
  std::vector<XLine> lines_;
  std::string storage_;  // The metadata and stats, which views point into.
  std::vector<XEventMetadata> metadata_;
  IdTable<uint32_t> metadata_index_;
  StatTable stat_table_;
  XStats stats_{stat_table_};
};

template <typename Visit>
absl::Status XPlane::ForEachEvent(const XLine& line, Visit visit) const {
  WireScanner scanner(file_->content, line.extent, kEventWindowBytes);
  XEvent event{XStats(stat_table_)};
  const char* window = nullptr;  // The scanner's buffer, from its position on.
  const char* next = nullptr;
  const char* window_end = nullptr;
  while (true) {
    // Find the event [p, end): in the window if it is all there.
    const char* p = next;
    uint64_t size = UINT64_MAX;
    if (ABSL_PREDICT_TRUE(p < window_end && *p++ == kEventTag))
      size = ReadVarint(p);
    if (ABSL_PREDICT_TRUE(p <= window_end &&
                          size <= static_cast<uint64_t>(window_end - p))) {
      next = p + size;
    } else {
      scanner.Skip(next - window);
      FS_ASSIGN_OR_RETURN(const std::optional<absl::string_view> bytes,
                          NextEvent(line, scanner));
      if (!bytes) return absl::OkStatus();
      p = bytes->data();
      size = bytes->size();
      window = next = scanner.Buffered().data();
      window_end = window + scanner.Buffered().size();
    }
    const char* const end = p + size;

    // Expect the fields in the order of their numbers, and fall back otherwise.
    RawEvent raw;
    event.stats.Clear();
    event.occurrences.reset();
    if (p < end && *p == 1 << 3) raw.metadata_id = ReadVarint(++p);
    if (p < end && *p == 2 << 3) raw.offset_ps = ReadVarint(++p);
    if (p < end && *p == 3 << 3) raw.duration_ps = ReadVarint(++p);
    while (p < end && *p == kEventTag && p[1] >= 0 && p[1] <= end - p - 2 &&
           event.stats.Decode(p + 2, p + 2 + p[1]))
      p += 2 + p[1];
    if (ABSL_PREDICT_FALSE(p != end) && !DecodeRest(p, end, raw, event))
      return DamagedAt(scanner.position() + (next - window));

    const auto offset = static_cast<int64_t>(raw.offset_ps);
    const auto duration = static_cast<int64_t>(raw.duration_ps);
    if (!Plausible(offset, duration)) continue;
    event.metadata = metadata_index_.Get(raw.metadata_id);
    event.span = {line.start_ps + offset, line.start_ps + offset + duration};
    visit(std::as_const(event));
  }
}

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_XSPACE_XPLANE_H_
