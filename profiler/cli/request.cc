#include "profiler/cli/request.h"

#include <CLI/CLI.hpp>
#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "utils/text.h"
#include "utils/units.h"

namespace flopsight {
namespace {

template <typename T>
using Choices = std::vector<std::pair<std::string, T>>;

// A flag whose value is one of a few words, in any case.
template <typename Target, typename T>
CLI::Option* AddChoice(CLI::App& app, const std::string& flag, Target& target,
                       const Choices<T>& choices, const std::string& help) {
  const std::string words = absl::StrJoin(
      choices, ", ",
      [](std::string* out, const auto& choice) { *out += choice.first; });
  const auto set = [&target, choices, flag, words](const std::string& text) {
    const auto found = absl::c_find_if(choices, [&](const auto& choice) {
      return FoldName(choice.first) == FoldName(text);
    });
    if (found == choices.end())
      throw CLI::ValidationError(
          flag, absl::StrCat("'", text, "' is not one of ", words));
    target = found->second;
  };
  return app
      .add_option_function<std::string>(flag, set,
                                        absl::StrCat(help, ": ", words))
      ->type_name("WORD");
}

template <typename T, typename Target>
CLI::Option* AddParsed(CLI::App& app, const std::string& flag, Target& target,
                       absl::StatusOr<T> (*parse)(absl::string_view),
                       const std::string& type, const std::string& help) {
  const auto set = [&target, flag, parse](const std::string& text) {
    const absl::StatusOr<T> value = parse(text);
    if (!value.ok())
      throw CLI::ValidationError(flag, std::string(value.status().message()));
    target = *value;
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name(type);
}

absl::StatusOr<int> ParseWhole(absl::string_view text) {
  int number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= 0) return number;
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not a whole number from 0 up"));
}

absl::StatusOr<StepRange> ParseSteps(absl::string_view text) {
  const std::vector<absl::string_view> ends = absl::StrSplit(text, ':');
  StepRange range;
  const auto read = [](absl::string_view end, int64_t& into) {
    return end.empty() || absl::SimpleAtoi(end, &into);
  };
  if (!text.empty() && ends.size() <= 2 && read(ends.front(), range.first) &&
      read(ends.back(), range.last) && range.first <= range.last)
    return range;
  return absl::InvalidArgumentError(absl::StrCat(
      "'", text,
      "' is not a range of steps; write 2:5 (both included), 2:, :5 or 3"));
}

void AddOutputFlags(CLI::App& app, Request& request) {
  using enum OutputFormat;
  AddChoice(app, "--format", request.format,
            Choices<OutputFormat>{{"text", kText},
                                  {"json", kJson},
                                  {"csv", kCsv},
                                  {"markdown", kMarkdown}},
            "Default text, or by -o's extension");
  app.add_option("-o,--output", request.output,
                 "Write to this file, whole or not at all")
      ->type_name("FILE");
  app.add_option("--device-file", request.analysis.device_file,
                 "Your own devices and their peaks")
      ->type_name("FILE");
}

void AddCaptureFlags(CLI::App& app, Request& request) {
  app.add_option("PATH", request.paths,
                 "Captures, run folders, a logdir, saved OpStats, or - for "
                 "standard input")
      ->required()
      ->type_name("");
  AddParsed(app, "--threads", request.read.threads, ParseWhole, "N",
            "Default: every core");
  AddChoice(app, "--on", request.analysis.placement,
            Choices<Placement>{{"device", Placement::kDevice},
                               {"host", Placement::kHost},
                               {"sparse-core", Placement::kSparseCore}},
            "Whose ops to report");

  const std::string counting = "Counting";
  AddParsed(app, "--steps", request.read.steps, ParseSteps, "A:B",
            "Only the steps numbered A to B, both included")
      ->group(counting);
  app.add_option("--rules", request.rules_file, "Your own costs for ops")
      ->type_name("FILE")
      ->group(counting);
  AddChoice(app, "--convention", request.read.convention,
            Choices<Convention>{{"standard", Convention::kStandard},
                                {"xla", Convention::kXla},
                                {"tfprof", Convention::kTfprof}},
            "How costs are worked out")
      ->group(counting);
  AddChoice(app, "--causal", request.read.causal,
            Choices<Causal>{{"half", Causal::kHalf}, {"full", Causal::kFull}},
            "How much of causal attention counts")
      ->group(counting);

  const std::string peaks = "Utilization";
  app.add_option("--device", request.analysis.device,
                 "Measure against this device, from `flopsight devices`")
      ->type_name("NAME")
      ->group(peaks);
  AddParsed(app, "--peak-flops", request.analysis.peak_flops_per_second,
            ParseQuantity, "RATE", "One core's dense 16-bit peak, like 312T")
      ->group(peaks);
  AddParsed(app, "--peak-bandwidth", request.analysis.peak_bytes_per_second,
            ParseQuantity, "RATE",
            "One core's memory bandwidth in bytes/s, like 819G")
      ->group(peaks);
  CLI::Option* own =
      AddParsed(app, "--model-flops-per-step",
                request.analysis.model_flops_per_step, ParseQuantity, "FLOPS",
                "Your own count for the whole job, used for MFU")
          ->group(peaks);
  AddParsed(app, "--total-cores", request.analysis.total_cores, ParseWhole, "N",
            "The whole job's cores, if only some are captured")
      ->group(peaks)
      ->needs(own);
}

void AddTop(CLI::App& app, Request& request, const std::string& help) {
  AddParsed(app, "--top", request.top, ParseWhole, "N",
            help + "; 0 for all, as in JSON and CSV");
}

void AddQueryFlags(CLI::App& app, Request& request) {
  AddChoice(app, "--by", request.query.group_by,
            Choices<GroupBy>{{"op", GroupBy::kOp},
                             {"name", GroupBy::kName},
                             {"category", GroupBy::kCategory},
                             {"program", GroupBy::kProgram},
                             {"framework-op", GroupBy::kFrameworkOp},
                             {"source", GroupBy::kSource},
                             {"kernel", GroupBy::kKernel},
                             {"phase", GroupBy::kPhase},
                             {"precision", GroupBy::kPrecision}},
            "One row for each");
  AddChoice(app, "--sort", request.query.sort_by,
            Choices<SortBy>{{"self-time", SortBy::kSelfTime},
                            {"time", SortBy::kTime},
                            {"flops", SortBy::kFlops},
                            {"device-flops", SortBy::kDeviceFlops},
                            {"bytes", SortBy::kBytes},
                            {"occurrences", SortBy::kOccurrences},
                            {"hfu", SortBy::kUtilization},
                            {"intensity", SortBy::kIntensity},
                            {"name", SortBy::kName}},
            "Order");
  app.add_option("--filter", request.query.filter,
                 "Only ops with this RE2 pattern in their name, category, "
                 "scope or program")
      ->type_name("REGEX");
  AddTop(app, request, "Rows to show (default 25)");
}

void AddTreeFlags(CLI::App& app, Request& request) {
  AddChoice(app, "--by", request.tree_by,
            Choices<TreeBy>{{"program", TreeBy::kProgram},
                            {"category", TreeBy::kCategory},
                            {"scope", TreeBy::kScope}},
            "The top levels");
  app.add_flag("--idle,!--no-idle", request.with_idle,
               "Count idle time (the default), or leave it out");
  AddParsed(app, "--depth", request.depth, ParseWhole, "N",
            "Levels to show (default: down to the ops); 0 for all, with fused "
            "instructions");
  AddTop(app, request, "Children to show of each node (default 5)");
}

void AddExplainFlags(CLI::App& app, Request& request) {
  app.add_option("OP", request.op_name, "An op's name, or part of it")
      ->required()
      ->type_name("");
  AddTop(app, request, "Ops of that name to show (default 3)");
}

void AddExportFlags(CLI::App& app, Request& request) {
  AddChoice(app, "--to", request.export_kind,
            Choices<ExportKind>{{"op-stats", ExportKind::kOpStats},
                                {"op-metrics", ExportKind::kOpMetrics},
                                {"op-profile", ExportKind::kOpProfile}},
            "What to write");
}

struct CommandRow {
  Command command;
  const char* name;
  const char* help;
  const char* examples;
  void (*add_flags)(CLI::App&, Request&) = nullptr;
};
constexpr auto kCommands = std::to_array<CommandRow>({
    {Command::kSummary, "summary",
     "MFU, HFU, the FLOP ledger and where the peak went (the default)",
     "  flopsight summary logs/\n  flopsight summary host0.xplane.pb --steps "
     "2:5 --format json"},
    {Command::kOps, "ops", "A table of ops",
     "  flopsight ops logs/ --sort flops --top 10\n  flopsight ops logs/ --by "
     "source --filter attention",
     AddQueryFlags},
    {Command::kTree, "tree",
     "The op profile, by program, category or name scope",
     "  flopsight tree logs/ --by scope --no-idle", AddTreeFlags},
    {Command::kRoofline, "roofline",
     "What bounds each op, and the ridge points",
     "  flopsight roofline logs/ --by category", AddQueryFlags},
    {Command::kCores, "cores",
     "The figures for each core and host, and any straggler",
     "  flopsight cores logs/"},
    {Command::kSteps, "steps", "The figures for each step",
     "  flopsight steps logs/ --format csv"},
    {Command::kExplain, "explain",
     "One op's formula, with its numbers filled in",
     "  flopsight explain fusion.12 logs/", AddExplainFlags},
    {Command::kExport, "export",
     "Save OpStats to merge later, or write XProf's formats",
     "  flopsight export host0.xplane.pb -o host0.opstats\n  flopsight summary "
     "*.opstats\n  flopsight export logs/ --to op-profile -o profile.json",
     AddExportFlags},
    {Command::kDevices, "devices", "The table of devices and their peaks",
     "  flopsight devices --format csv"},
});

constexpr char kFooter[] = R"(Examples:
  flopsight logs/                    the newest run in a TensorBoard logdir
  flopsight ops rank0.pt.trace.json.gz --top 10
  flopsight COMMAND --help

Exit status: 0 done, 2 bad usage, 3 the input cannot be used.)";

// Puts the command first, and supplies `summary` if there is none.
void PlaceCommand(std::vector<std::string>& words) {
  if (words.empty() || words[0] == "-h" || words[0] == "--help" ||
      words[0] == "--version")
    return;
  const auto command =
      absl::c_find_if(words, [&words](const std::string& word) {
        std::error_code ignored;
        // After flags, it could also be a value or a folder of that name.
        const bool stands_alone =
            &word == words.data() ||
            (words[0][0] == '-' && !absl::StartsWith(*(&word - 1), "--") &&
             !std::filesystem::exists(word, ignored));
        return stands_alone &&
               absl::c_any_of(kCommands, [&word](const CommandRow& row) {
                 return word == row.name;
               });
      });
  if (command == words.end()) {
    words.insert(words.begin(), "summary");
  } else {
    std::rotate(words.begin(), command, command + 1);
  }
}

OutputFormat FormatOfFile(const std::string& path) {
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  return extension == ".json"  ? OutputFormat::kJson
         : extension == ".csv" ? OutputFormat::kCsv
         : extension == ".md"  ? OutputFormat::kMarkdown
                               : OutputFormat::kText;
}

}  // namespace

absl::StatusOr<std::variant<Request, std::string>> ParseCommandLine(
    std::vector<std::string> words) {
  Request request;
  CLI::App app(
      "FLOPs, roofline and utilization from JAX, TensorFlow and PyTorch "
      "profiles.",
      "flopsight");
  app.set_version_flag("--version",
                       absl::StrCat("flopsight ", kFlopsightVersion));
  app.footer(kFooter);
  app.require_subcommand(1);
  for (const CommandRow& row : kCommands) {
    CLI::App& command =
        *app.add_subcommand(row.name, row.help)
             ->group("Commands")
             ->footer(absl::StrCat("Examples:\n", row.examples));
    command.option_defaults()->multi_option_policy(
        CLI::MultiOptionPolicy::Throw);
    if (row.add_flags != nullptr) row.add_flags(command, request);
    AddOutputFlags(command, request);
    if (row.command != Command::kDevices) AddCaptureFlags(command, request);
    command.callback([&request, &row, &command] {
      request.command = row.command;
      if (command.count("--format") == 0)
        request.format = FormatOfFile(request.output);
    });
  }
  if (words.empty())
    return absl::InvalidArgumentError(
        "no capture was given; try `flopsight PATH`, or `flopsight --help`");
  PlaceCommand(words);
  const std::string command = words[0];
  try {
    absl::c_reverse(words);  // As CLI11 wants them.
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion& version) {
    return absl::StrCat(version.what(), "\n");
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(error.what(), ". See `flopsight ", command, " --help`."));
  }
  return request;
}

}  // namespace flopsight
