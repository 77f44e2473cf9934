// The `scope` command, which takes the options of tfprof's model analyzer.

#ifndef FLOPSIGHT_PROFILER_CLI_SCOPE_COMMAND_H_
#define FLOPSIGHT_PROFILER_CLI_SCOPE_COMMAND_H_

#include "profiler/cli/command.h"

#include <memory>

namespace flopsight {

std::unique_ptr<Command> MakeScopeCommand();

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_SCOPE_COMMAND_H_
