// The flopsight command.

#include <unistd.h>

#include <new>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "profiler/cli/commands.h"
#include "profiler/cli/console.h"
#include "profiler/cli/request.h"
#include "report/text_layout.h"
#include "utils/file.h"
#include "utils/status_macros.h"

namespace flopsight {
namespace {

constexpr int kBadUsage = 2;
constexpr int kUnusableInput = 3;

absl::Status Main(std::vector<std::string> words) try {
  FS_ASSIGN_OR_RETURN(auto parsed, ParseCommandLine(std::move(words)));
  if (auto* request = std::get_if<Request>(&parsed))
    return Execute(std::move(*request));
  return WriteWholeFile("-", *std::get_if<std::string>(&parsed));
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
}

int ExitStatus(const absl::Status& status) {
  if (status.ok()) return 0;
  PrintToStderr(Paragraph("error: ", status.message(),
                          TerminalOf(STDERR_FILENO), Style::kRed));
  return absl::IsInvalidArgument(status) ? kBadUsage : kUnusableInput;
}

}  // namespace
}  // namespace flopsight

int main(int argc, char** argv) {
  return flopsight::ExitStatus(flopsight::Main({argv + 1, argv + argc}));
}
