// The shape rules of the TensorFlow ops that make, rearrange or reduce tensors.

#ifndef FLOPSIGHT_COST_TENSORFLOW_TF_ARRAY_SHAPES_H_
#define FLOPSIGHT_COST_TENSORFLOW_TF_ARRAY_SHAPES_H_

#include "cost/inference/op_call.h"

namespace flopsight {

namespace tf {

Values Nothing(OpCall& call);
Values PassAll(OpCall& call);
Values Scalar(OpCall& call);
Values Cast(OpCall& call);
Values Bitcast(OpCall& call);
Values ShapeOf(OpCall& call);
Values Fill(OpCall& call);
Values RandomState(OpCall& call);
Values Range(OpCall& call);
Values Reshape(OpCall& call);
Values ExpandDims(OpCall& call);
Values Squeeze(OpCall& call);
Values Transpose(OpCall& call);
Values Permutation(OpCall& call);
Values Concat(OpCall& call);
Values ConcatOffset(OpCall& call);
Values Pack(OpCall& call);
Values Unpack(OpCall& call);
Values Split(OpCall& call);
Values Slice(OpCall& call);
Values StridedSlice(OpCall& call);
Values Gather(OpCall& call);
Values GatherNd(OpCall& call);
Values ShapedByLast(OpCall& call);
Values DynamicStitch(OpCall& call);
Values BroadcastTo(OpCall& call);
Values BroadcastArgs(OpCall& call);
Values Tile(OpCall& call);
Values Pad(OpCall& call);
Values OneHot(OpCall& call);
Values MoveBlocks(OpCall& call);
Values MoveBatch(OpCall& call);
Values Select(OpCall& call);
Values Reduce(OpCall& call);
Values SegmentSum(OpCall& call);
Values TopK(OpCall& call);
Values InTopK(OpCall& call);

// The TensorList and TensorArray ops.
Values List(OpCall& call);

}  // namespace tf

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_TENSORFLOW_TF_ARRAY_SHAPES_H_
