#include "profiler/cli/review_commands.h"

#include <vector>

namespace flopsight {

std::vector<CommandRow> ReviewCommands() { return {}; }

}  // namespace flopsight
