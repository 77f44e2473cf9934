// The commands that count a model, and that show tfprof's views.

#ifndef FLOPSIGHT_PROFILER_CLI_MODEL_COMMANDS_H_
#define FLOPSIGHT_PROFILER_CLI_MODEL_COMMANDS_H_

#include <vector>

#include "profiler/cli/command.h"

namespace flopsight {

std::vector<CommandRow> ModelCommands();

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_MODEL_COMMANDS_H_
