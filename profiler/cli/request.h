// What the command line asks for.

#ifndef FLOPSIGHT_PROFILER_CLI_REQUEST_H_
#define FLOPSIGHT_PROFILER_CLI_REQUEST_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "profiler/flopsight.h"
#include "report/document.h"

namespace flopsight {

enum class Command : uint8_t {
  kSummary,
  kOps,
  kTree,
  kRoofline,
  kCores,
  kSteps,
  kExplain,
  kExport,
  kDevices
};
enum class ExportKind : uint8_t { kOpStats, kOpMetrics, kOpProfile };

struct Request {
  Command command = Command::kSummary;
  std::vector<std::string> paths;
  std::string output = "-";
  OutputFormat format = OutputFormat::kText;
  ReadOptions read;  // Without the rules, which are still a file.
  std::string rules_file;
  AnalysisOptions analysis;

  OpQuery query;  // Without `top`.
  std::optional<size_t>
      top;  // Unset takes the format's default, and 0 means all.
  std::optional<size_t> depth;
  TreeBy tree_by = TreeBy::kProgram;
  bool with_idle = true;
  std::string op_name;
  ExportKind export_kind = ExportKind::kOpStats;
};

// Gives a Request, or the text to print for --help or --version. Fails with
// InvalidArgument on bad usage. `words` leaves out the program's name.
absl::StatusOr<std::variant<Request, std::string>> ParseCommandLine(
    std::vector<std::string> words);

}  // namespace flopsight

#endif  // FLOPSIGHT_PROFILER_CLI_REQUEST_H_
