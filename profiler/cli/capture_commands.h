// The commands that list a run's figures, export them, or list the devices.

#ifndef FLOPSIGHT_PROFILER_CLI_CAPTURE_COMMANDS_H_
#define FLOPSIGHT_PROFILER_CLI_CAPTURE_COMMANDS_H_

#include <vector>

#include "profiler/cli/command.h"

namespace flopsight {

std::vector<CommandRow> CaptureCommands();

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_CAPTURE_COMMANDS_H_
