#include "convert/analysis/roofline.h"

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

namespace flopsight {

std::vector<Ridge> FindRidges(const Run& run) {
  std::vector<std::set<std::optional<Precision>>> roofs(run.devices.size(),
                                                        {std::nullopt});
  for (const Run::Op& op : run.ops) {
    const Precision precision = op.info->cost.precision;
    if (op.figures.flops.matrix > 0 &&
        run.devices[op.device].peaks.Weight(precision) != 1)
      roofs[op.device].insert(precision);
  }
  std::vector<Ridge> ridges;
  for (size_t device = 0; device < roofs.size(); ++device) {
    const Peaks& peaks = run.devices[device].peaks;
    for (const std::optional<Precision> precision : roofs[device]) {
      const double rate =
          precision ? peaks.Of(*precision) : peaks.flops_per_second;
      for (size_t channel = 0; channel < kChannelCount; ++channel) {
        const double bandwidth = peaks.bytes_per_second[channel];
        if (rate > 0 && bandwidth > 0)
          ridges.push_back({peaks.device, precision,
                            static_cast<Channel>(channel), rate, bandwidth});
      }
    }
  }
  return ridges;
}

std::optional<double> AttainableFlopsPerSecond(const Figures& op) {
  const std::optional<Bound> bound = op.FindBound();
  const std::optional<double> rate = op.ModelFlopsPerSecond();
  return bound && !bound->by_network && rate ? Ratio(*rate, bound->efficiency)
                                             : std::nullopt;
}

}  // namespace flopsight
