// One input file's content, whatever way it arrives.

#ifndef FLOPSIGHT_UTILS_INPUT_H_
#define FLOPSIGHT_UTILS_INPUT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "utils/decompressor.h"
#include "utils/file.h"
#include "utils/progress.h"

namespace flopsight {

// Content that can be read at any offset, from several threads.
struct Seekable {
  File file;
  uint64_t size = 0;
  // Where to report what is read; null if spooling has reported it already.
  Progress* progress = nullptr;
};

// A file or pipe, decompressed if it is gzip or zstd. A reader looks at head(),
// and then uses either Read() or MakeSeekable().
class Input {
 public:
  static constexpr size_t kHeadBytes = size_t{16} << 10;

  // `progress` must outlive the input and whatever MakeSeekable() returns.
  static absl::StatusOr<Input> Open(const std::string& path,
                                    Progress& progress);

  // The first kHeadBytes of content, or all of it if there is less.
  absl::string_view head() const { return head_; }

  // Reads on, from the start of the content. Short only at its end.
  absl::StatusOr<size_t> Read(absl::Span<char> out);

  // Compressed or piped content goes through a spool file, so that memory stays
  // bounded. Call at most once; Read() is no longer allowed.
  absl::StatusOr<Seekable> MakeSeekable();

  // Whether the compressed stream has turned out to stop before its end.
  bool cut_short() const { return cut_short_; }

 private:
  Input(File file, Progress& progress)
      : file_(std::move(file)), progress_(&progress) {}

  absl::Status Refill(size_t bytes);
  absl::StatusOr<size_t> ReadPastHead(absl::Span<char> out);

  File file_;
  Progress* progress_;
  std::unique_ptr<Decompressor> decompressor_;
  std::vector<char> raw_;     // Read from the file.
  absl::string_view unused_;  // The part of raw_ not yet decompressed.
  std::string head_;
  size_t head_read_ = 0;
  uint64_t packed_bytes_ = 0;    // Decompressed so far,
  uint64_t unpacked_bytes_ = 0;  // and what they gave.
  bool cut_short_ = false;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_INPUT_H_
