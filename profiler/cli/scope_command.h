// The `scope` command, which takes the options of tfprof's model analyzer.

#ifndef FLOPSIGHT_PROFILER_CLI_SCOPE_COMMAND_H_
#define FLOPSIGHT_PROFILER_CLI_SCOPE_COMMAND_H_

#include <memory>

#include "profiler/cli/command.h"

namespace flopsight {

std::unique_ptr<Command> MakeScopeCommand();

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_SCOPE_COMMAND_H_
