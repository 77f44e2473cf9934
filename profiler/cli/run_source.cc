#include "profiler/cli/run_source.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "convert/sources/read_captures.h"
#include "profiler/cli/console.h"
#include "utils/status_macros.h"
#include "utils/units.h"

namespace flopsight {
namespace {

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

}  // namespace

void AddPaths(Flags& flags, std::vector<std::string>& paths) {
  flags.Positionals("PATH", paths,
                    "Captures, run folders, a logdir, saved OpStats, a model, "
                    "or - for standard input");
}

void RunSource::AddFlags(Flags& flags) {
  flags.Parsed("--threads", read_.threads, ParseWhole, "N",
               "Default: every core");
  flags.Choice<Placement>("--on", analysis_.placement,
                          {{"device", Placement::kDevice},
                           {"host", Placement::kHost},
                           {"sparse-core", Placement::kSparseCore}},
                          "Whose ops to report");

  flags.Group("Counting");
  flags.Parsed("--steps", read_.steps, ParseSteps, "A:B",
               "Only the steps numbered A to B, both included");
  flags.Text("--rules", rules_file_, "FILE", "Your own costs for ops");
  flags.Choice<Convention>("--convention", read_.convention,
                           {{"standard", Convention::kStandard},
                            {"xla", Convention::kXla},
                            {"tfprof", Convention::kTfprof}},
                           "How costs are worked out");
  flags.Choice<Causal>("--causal", read_.causal,
                       {{"half", Causal::kHalf}, {"full", Causal::kFull}},
                       "How much of causal attention counts");

  flags.Group("Utilization");
  flags.Text("--device", analysis_.device, "NAME",
             "Measure against this device, from `flopsight devices`");
  flags.Text("--device-file", analysis_.device_file, "FILE",
             "Your own devices and their peaks");
  flags.Parsed("--peak-flops", analysis_.peak_flops_per_second, ParseQuantity,
               "RATE", "One core's dense 16-bit peak, like 312T");
  flags.Parsed("--peak-bandwidth", analysis_.peak_bytes_per_second,
               ParseQuantity, "RATE",
               "One core's memory bandwidth in bytes/s, like 819G");
  flags.Parsed("--model-flops-per-step", analysis_.model_flops_per_step,
               ParseQuantity, "FLOPS",
               "Your own count for the whole job, used for MFU");
  flags.Parsed("--total-cores", analysis_.total_cores, ParseWhole, "N",
               "The whole job's cores, if only some are captured");
}

absl::StatusOr<Run> RunSource::Read(absl::Span<const std::string> paths,
                                    const Output& output) const {
  if (analysis_.total_cores && !analysis_.model_flops_per_step)
    return absl::InvalidArgumentError(
        "--total-cores requires --model-flops-per-step");
  ReadOptions options = read_;
  if (!rules_file_.empty()) {
    FS_ASSIGN_OR_RETURN(options.rules, UserRules::Load(rules_file_));
  }
  ProgressBar bar;
  options.on_progress = [&bar](uint64_t done, uint64_t total) {
    bar.Update(done, total);
  };
  FS_ASSIGN_OR_RETURN(OpStats stats, ReadCaptures(paths, options));

  std::vector<std::string> inputs(paths.begin(), paths.end());
  inputs.insert(inputs.end(), {rules_file_, analysis_.device_file});
  for (const Host& host : stats.hosts) inputs.push_back(host.path);
  for (const std::string& input : inputs)
    FS_RETURN_IF_ERROR(output.CheckIsNot(input));
  return Analyze(std::move(stats), analysis_);
}

}  // namespace flopsight
