#include "profiler/flopsight.h"

#include <string>

#include "absl/status/status.h"
#include "utils/file.h"
#include "utils/status_macros.h"

namespace flopsight {

absl::Status SaveOpStats(const OpStats& stats, const std::string& path) {
  return About(path, WriteWholeFile(path, SerializeOpStats(stats)));
}

}  // namespace flopsight
