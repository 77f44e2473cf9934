#include "convert/sources/format.h"

#include <algorithm>
#include <cstddef>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "convert/chrome/trace_stream.h"
#include "convert/saved/saved_op_stats.h"
#include "convert/xprof_json/xprof_json_reader.h"
#include "convert/xspace/xspace_reader.h"

namespace flopsight {
namespace {

// A text conversion turns every byte that is not UTF-8 into U+FFFD. In an
// XSpace that hits the very first length.
bool WentThroughText(absl::string_view head) {
  return absl::StrContains(head.substr(0, 8), "\xEF\xBF\xBD") ||
         absl::StartsWith(head, "\xFF\xFE") ||
         absl::StartsWith(head, "\xFE\xFF");
}

}  // namespace

absl::StatusOr<Format> DetectFormat(absl::string_view head) {
  const auto unusable = [](absl::string_view why) {
    return absl::FailedPreconditionError(why);
  };
  if (head.empty())
    return unusable(
        "the file is empty (0 bytes); the profiler may have been stopped "
        "before it wrote anything");
  if (absl::StartsWith(head, "version https://git-lfs"))
    return unusable(
        "this is a Git LFS pointer, not the capture; run `git lfs pull`");
  if (WentThroughText(head)) {
    return unusable(
        "the file went through a text conversion (to UTF-8 or UTF-16); copy "
        "the original again in binary mode");
  }
  if (IsSavedOpStats(head)) return Format::kSavedOpStats;
  if (IsChromeTrace(head))
    return IsXprofJson(head) ? Format::kXprofJson : Format::kKineto;
  if (IsXSpace(head)) return Format::kXSpace;
  constexpr size_t kTarMagicAt = 257;
  if (absl::StartsWith(head, "PK\x03\x04") ||
      absl::StartsWith(head.substr(std::min(head.size(), kTarMagicAt)),
                       "ustar")) {
    return unusable("this is an archive; unpack it and pass the folder");
  }
  return unusable(
      "this is not a capture. flopsight reads .xplane.pb files, PyTorch and "
      "XProf trace JSON, and OpStats saved by `flopsight export`");
}

}  // namespace flopsight
