// Carries out a request.

#ifndef FLOPSIGHT_PROFILER_CLI_COMMANDS_H_
#define FLOPSIGHT_PROFILER_CLI_COMMANDS_H_

#include "absl/status/status.h"
#include "profiler/cli/request.h"

namespace flopsight {

// Writes the result where the request says, and its warnings to standard error.
absl::Status Execute(Request request);

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_COMMANDS_H_
