#include "convert/analysis/peak_split.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <utility>

namespace flopsight {
namespace {

// The part that gets whatever capacity an op's time did not turn into FLOPs.
PeakPart ShortfallOf(const Run::Op& op) {
  if (op.info->role == OpRole::kCommunication) return PeakPart::kCommunication;
  if (op.info->role == OpRole::kCopy) return PeakPart::kCopies;
  if (!op.info->cost.known()) return PeakPart::kUnknownCost;
  const std::optional<Bound> bound = op.figures.FindBound();
  const bool by_compute = bound ? !bound->channel : op.figures.flops.matrix > 0;
  return by_compute ? PeakPart::kComputeShortfall : PeakPart::kMemoryBound;
}

}  // namespace

double UsefulDeviceFlops(const Figures& op) {
  return op.device_flops.ToDouble() *
         Ratio(op.flops.useful(), op.flops.model).value_or(1);
}

std::optional<PeakSplit> SplitPeak(const Run& run) {
  if (run.total.peak_missing || run.total.capacity <= 0) return std::nullopt;
  PeakSplit split;
  std::array<double, kPeakPartCount> largest = {};
  const auto add = [&](PeakPart part, double flops, const Run::Op& op) {
    const auto index = static_cast<size_t>(part);
    split[index].share += flops;
    if (flops > largest[index])
      std::tie(largest[index], split[index].largest_op) = std::pair(flops, &op);
  };
  double busy = 0;
  double shortfall = 0;
  for (const Run::Op& op : run.ops) {
    const double done = op.figures.device_flops.ToDouble();
    const double useful = UsefulDeviceFlops(op.figures);
    const double owned =
        op.figures.capacity *
        Ratio(op.figures.exposed_time_ps, op.figures.self_time_ps).value_or(0);
    add(PeakPart::kUseful, useful, op);
    add(PeakPart::kRecomputation, done - useful, op);
    add(ShortfallOf(op), std::max(0.0, owned - done), op);
    shortfall += std::max(0.0, owned - done);
    busy += owned;
  }

  // An op that overlaps others, or states too much, does more than its own time
  // allows. The excess comes out of the other ops' shortfall, then out of idle.
  const double done = run.total.device_flops.ToDouble();
  const double kept = Ratio(std::max(0.0, busy - done), shortfall).value_or(0);
  for (auto i = static_cast<size_t>(PeakPart::kComputeShortfall);
       i < kPeakPartCount; ++i)
    split[i].share *= kept;
  const bool ever_idle =
      run.total.span_ps >
      run.total.exposed_time_ps;  // Exact, where the doubles are not.
  split[static_cast<size_t>(PeakPart::kIdle)].share =
      ever_idle ? std::max(0.0, run.total.capacity - std::max(busy, done)) : 0;
  for (PeakShare& part : split)
    part.share /= std::max(run.total.capacity, done);
  return split;
}

}  // namespace flopsight
