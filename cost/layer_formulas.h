// The arithmetic of layers that are built from the formulas in formulas.h.

#ifndef FLOPSIGHT_COST_LAYER_FORMULAS_H_
#define FLOPSIGHT_COST_LAYER_FORMULAS_H_

#include <cstdint>

#include "cost/cost.h"
#include "cost/formulas.h"
#include "utils/count.h"

namespace flopsight {

// A mask and a scale, while training; otherwise dropout does nothing.
inline constexpr PerElement kDropout = Compound(2);
// A comparison and a product with the learnt slope.
inline constexpr PerElement kPrelu = Compound(2);
// A scale and an offset, between whole and real numbers.
inline constexpr PerElement kRescale = Compound(2);
// Square, sum and divide.
inline constexpr PerElement kL2Normalization = Compound(3);

// Each output is a weighted sum of `neighbours` inputs. The nearest one alone
// is a copy.
inline Cost Interpolation(Count outputs, Count neighbours, Counting counting) {
  if (neighbours <= 1) return DataMovement();
  return Elementwise(kUnregistered, outputs * (neighbours * 2 - 1), counting);
}

// `taps` along each of `axes` axes.
inline Count Neighbours(int taps, int64_t axes) {
  Count neighbours = 1;
  for (int64_t axis = 0; axis < axes; ++axis) neighbours *= taps;
  return neighbours;
}

// A square, a sum over `window` channels, a scale with its offset, a power and
// a division.
inline Cost LocalResponseNormalization(Count elements, Count window,
                                       Counting counting) {
  Cost cost = Elementwise(kUnregistered, elements * (window + 4), counting);
  cost.family = Family::kNormalization;
  return cost;
}

// Each output of ROI pooling is the maximum of one bin, and of ROI align the
// mean of `samples` bilinear samples. Bins depend on the boxes, which are data.
inline Cost RoiPooling(Count outputs) {
  return Pooling(outputs, 1)
      .Assume("each bin of a region is taken to hold one element");
}
inline Cost RoiAlign(Count outputs, int64_t samples_per_axis) {
  constexpr int kPerSample = 8;  // Interpolate, and add to the mean.
  if (samples_per_axis > 0)
    return Pooling(outputs,
                   Count(samples_per_axis) * samples_per_axis * kPerSample);
  return Pooling(outputs, kPerSample)
      .Assume("each bin of a region is taken to hold one sample");
}

// A convolution whose tensors are [batch, channels, spatial...] and whose
// kernel is [output channels, input channels per group, spatial...]. For a
// transposed one, pass its result as `input` and its operand as `output`.
// Missing strides and dilations are 1, and missing padding 0.
Cost ChannelsFirstConvolution(const Shape& input, const Shape& kernel,
                              const Shape& output, const Dims& strides,
                              const Dims& dilations, const Dims& padding,
                              Counting counting);

// `layers` recurrent layers, each of which reads the one before. `tokens` is
// time steps x batch.
Cost RecurrentStack(RecurrentSpec first, int64_t layers, int64_t directions,
                    const Shape& input, Counting counting);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_LAYER_FORMULAS_H_
