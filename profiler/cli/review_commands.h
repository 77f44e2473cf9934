// The commands that show, judge and compare runs.

#ifndef FLOPSIGHT_PROFILER_CLI_REVIEW_COMMANDS_H_
#define FLOPSIGHT_PROFILER_CLI_REVIEW_COMMANDS_H_

#include <vector>

#include "profiler/cli/command.h"

namespace flopsight {

std::vector<CommandRow> ReviewCommands();

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_REVIEW_COMMANDS_H_
