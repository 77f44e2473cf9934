// The shape rules of MXNet's ops. A symbol file gives no shapes to its weights,
// so the rule of the layer that uses one does.

#ifndef FLOPSIGHT_COST_MXNET_MXNET_SHAPES_H_
#define FLOPSIGHT_COST_MXNET_MXNET_SHAPES_H_

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "cost/inference/op_call.h"

namespace flopsight {

namespace mxnet {

Values FullyConnected(OpCall& call);
// Both directions.
Values Convolution(OpCall& call);
Values Pooling(OpCall& call);
Values AdaptivePooling(OpCall& call);
Values RoiPooling(OpCall& call);
// Any normalization or activation with a weight for each channel.
Values PerChannel(OpCall& call);
Values Embedding(OpCall& call);
Values Recurrent(OpCall& call);
Values UpSampling(OpCall& call);
Values BilinearResize(OpCall& call);
Values Dot(OpCall& call);
Values InterleavedAttention(OpCall& call);
Values Quantize(OpCall& call);
Values Cast(OpCall& call);
Values Reshape(OpCall& call);
Values LikeSecond(OpCall& call);
Values Flatten(OpCall& call);
Values Rearrange(OpCall& call);
Values Split(OpCall& call);
Values Slice(OpCall& call);
Values Reduce(OpCall& call);
Values Create(OpCall& call);

// Whether the layout has its channels last, as "NHWC" does.
inline bool ChannelsLast(absl::string_view layout) {
  return absl::StartsWith(layout, "N") && absl::EndsWith(layout, "C");
}

}  // namespace mxnet

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_MXNET_MXNET_SHAPES_H_
