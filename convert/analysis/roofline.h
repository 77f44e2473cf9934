// The roofs that a run's ops sit under.

#ifndef FLOPSIGHT_CONVERT_ANALYSIS_ROOFLINE_H_
#define FLOPSIGHT_CONVERT_ANALYSIS_ROOFLINE_H_

#include <optional>
#include <string>
#include <vector>

#include "convert/analysis/run.h"

namespace flopsight {

// Where the roof of one precision meets that of one memory channel.
struct Ridge {
  std::string device;
  std::optional<Precision> precision;  // Nothing for the reference peak.
  Channel channel = Channel::kMain;
  double flops_per_second = 0;
  double bytes_per_second = 0;

  // An op with fewer FLOPs per byte than this is bound by the channel.
  double intensity() const { return flops_per_second / bytes_per_second; }
};

// For each device: every known channel, under the reference peak and under each
// precision in use whose peak is another.
std::vector<Ridge> FindRidges(const Run& run);

// The model FLOP/s that an op would reach at its roof.
std::optional<double> AttainableFlopsPerSecond(const Figures& op);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_ANALYSIS_ROOFLINE_H_
