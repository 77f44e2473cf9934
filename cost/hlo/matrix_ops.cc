#include "cost/hlo/matrix_ops.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "cost/formulas.h"
#include "cost/recomputation.h"

namespace flopsight {
namespace {

Count SizeOf(const Shape& shape, absl::Span<const int64_t> axes) {
  Count size = 1;
  for (const int64_t axis : axes) size *= shape.dim(axis);
  return size;
}

// The size of the dimensions that are in none of `lists`.
Count SizeOfRest(const Shape& shape,
                 std::initializer_list<absl::Span<const int64_t>> lists) {
  Count size = 1;
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (absl::c_none_of(lists, [axis](auto list) {
          return absl::c_linear_search(list, axis);
        }))
      size *= shape.dims[axis];
  }
  return size;
}

Cost WithPrecision(const HloOp& op, Cost cost) {
  cost.precision = MatrixPrecision(op, cost.precision);
  return cost;
}

// XLA writes the input gradient of an unstrided convolution as another one over
// a padded input, and only the op's origin tells the two apart.
bool IsInputGradient(const HloOp& op, const ConvolutionSpec& spec) {
  const pb::OpMetadata& origin = op.proto->metadata();
  if (op.proto->opcode() != "convolution") return false;
  if (!origin.op_type().empty() &&
      absl::StrContains(origin.op_type(), "Backprop")) {
    return absl::StrContains(origin.op_type(), "BackpropInput");
  }
  // In a filter gradient the window is the output's gradient, so it is about as
  // large as the input, and larger than the result.
  return PhaseOfScope(origin.op_name()) == Phase::kBackward &&
         op.proto->batch_group_count() <= 1 &&
         absl::c_all_of(
             spec.axes,
             [](const ConvolutionSpec::Axis& axis) {
               return axis.stride == 1 && axis.kernel <= axis.output &&
                      axis.padding_low >= 0 &&
                      (axis.input_dilation > 1 || axis.output >= axis.input ||
                       axis.kernel < axis.output);
             }) &&
         op.proto->convolution_dimension_numbers().output_batch_dimension() ==
             0;
}

}  // namespace

Cost DotCost(const HloOp& op, absl::Span<const int64_t> contracting,
             absl::Span<const int64_t> batch) {
  const Shape& lhs = op.signature.in(0);
  MatmulSpec spec = {.batch = SizeOf(lhs, batch),
                     .m = SizeOfRest(lhs, {contracting, batch}),
                     .k = SizeOf(lhs, contracting)};
  if (!lhs.is_tensor() || !op.signature.out(0).is_tensor())
    return Cost::Unknown("it has no operand or no result");
  if (spec.batch * spec.m > 0)
    spec.n = op.signature.out(0).elements() / (spec.batch * spec.m);
  return WithPrecision(op, Matmul(spec, lhs, op.signature.in(1)));
}

Cost RaggedDotCost(const HloOp& op,
                   const pb::RaggedDotDimensionNumbers& numbers) {
  const Shape& lhs = op.signature.in(0);
  const Shape& rhs = op.signature.in(1);
  const pb::DotDimensionNumbers& dot = numbers.dot_dimension_numbers();
  if (dot.lhs_contracting_dimensions().empty())
    return Cost::Unknown("its dimension numbers are missing");
  // Each row, or each contracted element, meets one group only.
  const MatmulSpec spec = {
      .batch = SizeOf(lhs, dot.lhs_batch_dimensions()),
      .m = SizeOfRest(
          lhs, {dot.lhs_contracting_dimensions(), dot.lhs_batch_dimensions()}),
      .n = SizeOfRest(
          rhs, {dot.rhs_contracting_dimensions(), dot.rhs_batch_dimensions(),
                numbers.rhs_group_dimensions()}),
      .k = SizeOf(lhs, dot.lhs_contracting_dimensions())};
  return WithPrecision(op, Matmul(spec, lhs, rhs));
}

Cost ConvolutionCost(const HloOp& op, const Shape& input, const Shape& kernel,
                     const Shape& output) {
  const pb::ConvolutionDimensionNumbers& numbers =
      op.proto->convolution_dimension_numbers();
  const int rank = op.proto->window().dimensions_size();
  if (numbers.input_spatial_dimensions_size() != rank ||
      numbers.output_spatial_dimensions_size() != rank) {
    return Cost::Unknown("its window does not fit its dimension numbers");
  }
  // cuDNN's int8 layouts keep part of the channels in one more dimension.
  const auto channels = [rank](const Shape& shape, int64_t axis,
                               const auto& spatial, int64_t other) {
    return shape.rank() > rank + 2 ? SizeOfRest(shape, {spatial, {other}})
                                   : Count(shape.dim(axis));
  };
  ConvolutionSpec spec = {
      .batch = output.dim(numbers.output_batch_dimension()),
      .output_channels = channels(output, numbers.output_feature_dimension(),
                                  numbers.output_spatial_dimensions(),
                                  numbers.output_batch_dimension()),
      .input_channels_per_group =
          channels(kernel, numbers.kernel_input_feature_dimension(),
                   numbers.kernel_spatial_dimensions(),
                   numbers.kernel_output_feature_dimension())};
  for (int i = 0; i < rank; ++i) {
    const pb::Window::Dimension& window = op.proto->window().dimensions(i);
    spec.axes.push_back(
        {.input = input.dim(numbers.input_spatial_dimensions(i)),
         .kernel = window.size(),
         .output = output.dim(numbers.output_spatial_dimensions(i)),
         .stride = std::max<int64_t>(window.stride(), 1),
         .padding_low = window.padding_low(),
         .dilation = std::max<int64_t>(window.window_dilation(), 1),
         .input_dilation = std::max<int64_t>(window.base_dilation(), 1)});
  }
  if (op.counting.convention != Convention::kXla && IsInputGradient(op, spec)) {
    for (ConvolutionSpec::Axis& axis : spec.axes) {
      if (axis.input_dilation == 1) axis.output = axis.input;
    }
  }
  return WithPrecision(op, Convolution(spec, input, kernel, op.counting));
}

}  // namespace flopsight
