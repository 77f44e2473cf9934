#include "convert/sources/read_captures.h"

#include <cstddef>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "convert/model/combiner.h"
#include "convert/saved/saved_op_stats.h"
#include "convert/sources/discovery.h"
#include "convert/sources/format.h"
#include "convert/xspace/xspace_reader.h"
#include "utils/input.h"
#include "utils/status_macros.h"
#include "utils/thread_budget.h"

namespace flopsight {
namespace {

absl::StatusOr<OpStats> ReadSaved(Input& input, const ReadOptions& options) {
  if (options.convention || options.causal || options.steps ||
      !options.rules.labels().empty()) {
    return absl::InvalidArgumentError(
        "saved OpStats hold totals, not events, so --steps, --rules, "
        "--convention and --causal cannot apply to them; "
        "pass those to `flopsight export` instead");
  }
  FS_ASSIGN_OR_RETURN(const Seekable content, input.MakeSeekable());
  std::string bytes(content.size, 0);
  FS_RETURN_IF_ERROR(content.file.ReadAt(0, absl::MakeSpan(bytes)));
  return ParseOpStats(bytes);
}

absl::StatusOr<OpStats> ReadXSpaceInput(Input& input, const std::string& path,
                                        const ReadOptions& options,
                                        ThreadBudget& threads) {
  FS_ASSIGN_OR_RETURN(const Seekable content, input.MakeSeekable());
  return ReadXSpace(
      content, path, options, threads, [&input](HostBuilder& host) {
        if (input.cut_short())
          host.Warn("truncated",
                    "the compressed stream is cut short. The figures cover "
                    "what is whole; copy the file again for all of it.");
      });
}

absl::StatusOr<OpStats> ReadFile(const std::string& path,
                                 const ReadOptions& options,
                                 ThreadBudget& threads, Progress& progress) {
  FS_ASSIGN_OR_RETURN(Input input, Input::Open(path, progress));
  if (input.head().empty() && input.cut_short())
    return absl::DataLossError(
        "the compressed file is cut short before any content; copy it again");
  FS_ASSIGN_OR_RETURN(const Format format, DetectFormat(input.head()));
  switch (format) {
    case Format::kXSpace:
      return ReadXSpaceInput(input, path, options, threads);
    case Format::kSavedOpStats:
      return ReadSaved(input, options);
  }
  return absl::InternalError("no reader for this format");
}

}  // namespace

absl::StatusOr<OpStats> ReadCaptures(absl::Span<const std::string> paths,
                                     const ReadOptions& options) {
  if (paths.empty()) return absl::InvalidArgumentError("no capture was given");
  FS_ASSIGN_OR_RETURN(const Discovered found, DiscoverFiles(paths));
  Progress progress(found.total_bytes, options.on_progress);
  ThreadBudget threads(options.threads);
  std::mutex mutex;
  OpStats total;  // Guarded by `mutex`.
  FS_RETURN_IF_ERROR(threads.ForEach(found.files.size(), [&](size_t i) {
    const std::string& path = found.files[i];
    absl::StatusOr<OpStats> stats = ReadFile(path, options, threads, progress);
    const std::scoped_lock lock(mutex);
    return About(
        path == "-" ? "standard input" : path,
        stats.ok() ? Combine(*std::move(stats), total) : stats.status());
  }));
  total.diagnostics.insert(found.notes.begin(), found.notes.end());
  return total;
}

}  // namespace flopsight
