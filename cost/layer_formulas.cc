#include "cost/layer_formulas.h"

#include <cstdint>
#include <utility>

namespace flopsight {

Cost ChannelsFirstConvolution(const Shape& input, const Shape& kernel,
                              const Shape& output, const Dims& strides,
                              const Dims& dilations, const Dims& padding,
                              Counting counting) {
  ConvolutionSpec spec = {.batch = output.dim(0),
                          .output_channels = kernel.dim(0),
                          .input_channels_per_group = kernel.dim(1)};
  for (int64_t axis = 2; axis < kernel.rank(); ++axis) {
    const auto at = [axis](const Dims& list, int64_t otherwise) {
      return std::cmp_less(axis - 2, list.size()) ? list[axis - 2] : otherwise;
    };
    spec.axes.push_back({.input = input.dim(axis),
                         .kernel = kernel.dim(axis),
                         .output = output.dim(axis),
                         .stride = at(strides, 1),
                         .padding_low = at(padding, 0),
                         .dilation = at(dilations, 1)});
  }
  return Convolution(spec, input, kernel, counting);
}

Cost RecurrentStack(RecurrentSpec first, int64_t layers, int64_t directions,
                    const Shape& input, Counting counting) {
  first.tokens *= directions;
  Cost cost = Recurrent(first, input, counting);
  if (layers <= 1) return cost;
  RecurrentSpec rest = first;
  rest.tokens *= layers - 1;
  rest.input_size = first.hidden_size * directions;
  return cost += Recurrent(rest, input, counting);
}

}  // namespace flopsight
