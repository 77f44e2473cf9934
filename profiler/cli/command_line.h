// Turns a command line into a command.

#ifndef FLOPSIGHT_PROFILER_CLI_COMMAND_LINE_H_
#define FLOPSIGHT_PROFILER_CLI_COMMAND_LINE_H_

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "profiler/cli/command.h"

namespace flopsight {

// Gives a command with its flags set, or the text to print for --help or
// --version. Fails with InvalidArgument on bad usage. `words` leaves out the
// program's name.
absl::StatusOr<std::variant<std::unique_ptr<Command>, std::string>>
ParseCommandLine(std::vector<std::string> words);

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_COMMAND_LINE_H_
