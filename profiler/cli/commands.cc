#include "profiler/cli/commands.h"

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "profiler/cli/console.h"
#include "profiler/flopsight.h"
#include "report/devices_report.h"
#include "report/explain_report.h"
#include "report/op_reports.h"
#include "report/render.h"
#include "report/summary_report.h"
#include "report/text_layout.h"
#include "report/window_reports.h"
#include "report/xprof_export.h"
#include "utils/file.h"
#include "utils/status_macros.h"

namespace flopsight {
namespace {

constexpr size_t kDefaultRows = 25;
constexpr size_t kDefaultChildren = 5;
constexpr size_t kDefaultExplained = 3;

bool IsForPeople(const Request& request) {
  return request.format == OutputFormat::kText ||
         request.format == OutputFormat::kMarkdown;
}

// Programs get everything unless they ask for less.
std::optional<size_t> Limit(const Request& request, size_t for_people) {
  const size_t limit =
      request.top.value_or(IsForPeople(request) ? for_people : 0);
  return limit == 0 ? std::nullopt : std::optional(limit);
}

absl::Status Write(const Request& request, absl::string_view bytes,
                   absl::Span<const Diagnostic> diagnostics) {
  FS_RETURN_IF_ERROR(
      About(request.output == "-" ? "standard output" : request.output,
            WriteWholeFile(request.output, bytes)));
  const std::string warnings =
      DrawDiagnostics(diagnostics, TerminalOf(STDERR_FILENO));
  if (!warnings.empty() && request.output == "-" && isatty(STDOUT_FILENO) != 0)
    PrintToStderr("\n");
  PrintToStderr(warnings);
  return absl::OkStatus();
}

absl::Status Write(const Request& request, const Document& document) {
  return Write(
      request,
      Render(document, request.format,
             request.output == "-" ? TerminalOf(STDOUT_FILENO) : Terminal()),
      document.diagnostics);
}

absl::StatusOr<Run> ReadRun(Request& request) {
  if (!request.rules_file.empty()) {
    FS_ASSIGN_OR_RETURN(request.read.rules,
                        UserRules::Load(request.rules_file));
  }
  ProgressBar bar;
  ReadOptions options = request.read;
  options.on_progress = [&bar](uint64_t done, uint64_t total) {
    bar.Update(done, total);
  };
  FS_ASSIGN_OR_RETURN(OpStats stats, ReadCaptures(request.paths, options));

  std::vector<std::string> inputs = request.paths;
  inputs.insert(inputs.end(),
                {request.rules_file, request.analysis.device_file});
  for (const Host& host : stats.hosts) inputs.push_back(host.path);
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (request.output != "-" &&
        std::filesystem::equivalent(input, request.output, ignored)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "-o would overwrite the input ", input, "; choose another name"));
    }
  }
  return Analyze(std::move(stats), request.analysis);
}

absl::Status CheckExportRequest(const Request& request) {
  const bool json = request.format == OutputFormat::kJson;
  if (request.format != OutputFormat::kText &&
      (!json || request.export_kind == ExportKind::kOpStats)) {
    return absl::InvalidArgumentError(
        "exports are protobuf, or JSON with --to op-metrics or op-profile; for "
        "tables use `flopsight ops`");
  }
  if (!json && request.output == "-" && isatty(STDOUT_FILENO) != 0)
    return absl::InvalidArgumentError("an export is binary; pass -o FILE");
  return absl::OkStatus();
}

absl::Status Export(const Request& request, const Run& run) {
  if (request.export_kind == ExportKind::kOpStats)
    return Write(request, SerializeOpStats(*run.stats), run.diagnostics);
  const Encoding encoding = request.format == OutputFormat::kJson
                                ? Encoding::kJson
                                : Encoding::kBinary;
  FS_ASSIGN_OR_RETURN(const Exported exported,
                      request.export_kind == ExportKind::kOpMetrics
                          ? ExportOpMetricsDb(run, encoding)
                          : ExportOpProfile(run, encoding));
  std::vector<Diagnostic> diagnostics = run.diagnostics;
  if (exported.saturated) {
    diagnostics.push_back(
        {false, "saturated",
         "Some totals do not fit XProf's integer fields, which hold their "
         "maximum. Read the _v2 fields, or export --to op-stats."});
  }
  return Write(request, exported.bytes, diagnostics);
}

absl::StatusOr<Document> Report(Request& request, const Run& run) {
  switch (request.command) {
    case Command::kOps:
    case Command::kRoofline: {
      request.query.top = Limit(request, kDefaultRows);
      FS_ASSIGN_OR_RETURN(const OpTable ops, ListOps(run, request.query));
      return (request.command == Command::kOps ? OpsReport : RooflineReport)(
          run, ops, request.query.group_by);
    }
    case Command::kTree:
      return TreeReport(
          run, BuildOpTree(run, request.tree_by, request.with_idle),
          {.depth = request.depth == 0 ? std::nullopt : request.depth,
           .children = Limit(request, kDefaultChildren),
           .stop_at_ops = !request.depth && IsForPeople(request)});
    case Command::kCores:
      return CoresReport(run);
    case Command::kSteps:
      return StepsReport(run);
    case Command::kExplain: {
      FS_ASSIGN_OR_RETURN(const std::vector<const Run::Op*> ops,
                          FindOps(run, request.op_name));
      return ExplainReport(run, ops, Limit(request, kDefaultExplained));
    }
    default:
      return SummaryReport(run);
  }
}

}  // namespace

absl::Status Execute(Request request) {
  if (request.command == Command::kDevices) {
    if (request.analysis.device_file.empty())
      return Write(request, DevicesReport(DeviceTable::BuiltIn()));
    FS_ASSIGN_OR_RETURN(
        const DeviceTable table,
        DeviceTable::WithUserFile(request.analysis.device_file));
    return Write(request, DevicesReport(table));
  }
  if (request.command == Command::kExport)
    FS_RETURN_IF_ERROR(CheckExportRequest(request));
  FS_ASSIGN_OR_RETURN(const Run run, ReadRun(request));
  if (request.command == Command::kExport) return Export(request, run);
  FS_ASSIGN_OR_RETURN(const Document document, Report(request, run));
  return Write(request, document);
}

}  // namespace flopsight
