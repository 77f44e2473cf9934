// The shapes, and for small tensors the contents, that rearranging ops give.
// Each dialect's rules find their arguments and call these.

#ifndef FLOPSIGHT_COST_INFERENCE_TENSOR_OPS_H_
#define FLOPSIGHT_COST_INFERENCE_TENSOR_OPS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "cost/inference/op_call.h"
#include "cost/inference/value.h"

namespace flopsight {

// One dimension may be -1.
Value Reshaped(OpCall& call, Value value, Dims dims);
// The axes before `axis`, and the rest, each become one.
Value Flattened(OpCall& call, const Value& value, int64_t axis);
// Without axes, every one of size 1 goes.
Value Squeezed(OpCall& call, Value value, const Dims& axes);
// The axes are those of the result.
Value Unsqueezed(OpCall& call, Value value, const Dims& axes);
// An empty order reverses the axes.
Value Transposed(OpCall& call, const Value& value, Dims order);
Value Concatenated(OpCall& call, const Values& parts, int64_t axis);
Value Stacked(OpCall& call, Values parts, int64_t axis);
// One size may be -1.
Values SplitInto(OpCall& call, const Value& value, int64_t axis, Dims sizes);
Values SplitEvenly(OpCall& call, const Value& value, int64_t axis,
                   int64_t parts);
Values Unstacked(OpCall& call, const Value& value, int64_t axis);

// As in Python: an end counts from the back if negative, and is clipped.
struct AxisSlice {
  int64_t axis = 0;
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
Value Sliced(OpCall& call, const Value& value,
             absl::Span<const AxisSlice> slices);
Value Gathered(OpCall& call, const Value& value, const Value& indices,
               int64_t axis, int64_t batch_axes = 0);
// The last axis of `indices` holds coordinates.
Value GatheredByCoordinates(OpCall& call, const Value& value,
                            const Value& indices, int64_t batch_axes = 0);
Value Expanded(OpCall& call, const Value& value, const Dims& dims);
Value Tiled(OpCall& call, const Value& value, const Dims& repeats);
// `amounts` has all the leading amounts first, or with `paired` the two of each
// axis together.
Value Padded(OpCall& call, const Value& value, const Dims& amounts,
             bool paired);
// With a new axis of that size at `axis`.
Value WithAxis(OpCall& call, const Value& value, int64_t axis, int64_t size);
Value Filled(const std::string& type, Dims dims, std::optional<double> number);
Value Ranged(OpCall& call, const std::string& type, double start, double stop,
             double step);

// The contents of a result whose element at `position` is that of `source` at
// the position which `locate` leaves.
Value Rearranged(const Value& source, Dims dims,
                 absl::FunctionRef<void(Dims& position)> locate);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_INFERENCE_TENSOR_OPS_H_
