#include "cost/tensorflow/tf_layer_shapes.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "cost/inference/math_ops.h"

namespace flopsight {

namespace tf {
namespace {

bool ChannelsFirst(OpCall& call) {
  return absl::StartsWith(call.Text("data_format"), "NC") ||
         call.Text("data_format") == "CHANNELS_FIRST";
}

// A quantized op also returns its result's range.
Values WithRange(OpCall& call, const Dims& dims) {
  const absl::string_view type =
      call.Text(call.Text("Tout").empty()
                    ? call.Text("Toutput").empty() ? "out_type" : "Toutput"
                    : "Tout");
  return {{{type.empty() ? call.In(0).shape.type : std::string(type), dims}},
          {{"f32", {}}},
          {{"f32", {}}}};
}

// The input, with a window slid along each spatial axis. `kernel` has those
// axes only, and `strides` all.
Dims Slid(OpCall& call, const Dims& kernel, const Dims& strides,
          absl::string_view dilations_name) {
  Dims dims = call.In(0).dims();
  const int64_t rank = call.In(0).rank();
  const Dims dilations = call.List(dilations_name, rank, 1);
  const Dims pads = call.List("explicit_paddings", 2 * rank, 0);
  const Slide::Fit fit =
      call.Text("padding") == "SAME" ? Slide::Fit::kSame : Slide::Fit::kInside;
  const auto axes = static_cast<int64_t>(kernel.size());
  if (!call.Require(rank >= axes + 2)) return {};
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t axis = rank - axes + i - (ChannelsFirst(call) ? 0 : 1);
    dims[axis] =
        WindowCount(call, dims[axis],
                    {kernel[i], call.Dim(strides, axis - rank), dilations[axis],
                     pads[2 * axis], pads[2 * axis + 1], fit});
  }
  return dims;
}

Dims Spatial(OpCall& call, Dims all) {
  if (!call.Require(all.size() > 2)) return {};
  all.erase(ChannelsFirst(call) ? all.begin() + 1 : all.end() - 1);
  all.erase(all.begin());
  return all;
}

Values LikeOperands(OpCall& call, std::initializer_list<size_t> operands) {
  Values results;
  for (const size_t operand : operands)
    results.push_back(call.In(operand).With(call.In(operand).dims()));
  return results;
}

}  // namespace

Values MatMul(OpCall& call) {
  return WithRange(
      call,
      Multiplied(call, call.In(0), call.In(1),
                 call.Attribute("transpose_a") + call.Attribute("adj_x") > 0,
                 call.Attribute("transpose_b") + call.Attribute("adj_y") > 0)
          .dims());
}

Values Convolution(OpCall& call) {
  const Dims& filter = call.In(1).dims();
  if (!call.Require(filter.size() > 2)) return {};
  Dims dims = Slid(call, {filter.begin(), filter.end() - 2},
                   call.List("strides"), "dilations");
  int64_t& channels =
      call.At(dims, ChannelsFirst(call) ? 1 - call.In(1).rank() : -1);
  call.Require(call.Dim(filter, -2) > 0 && channels % call.Dim(filter, -2) == 0,
               "its input's channels do not fit its kernel");
  channels = absl::StrContains(call.type(), "Depthwise")
                 ? call.Times(channels, filter.back())
                 : filter.back();
  return WithRange(call, dims);
}

Values ShapedByFirst(OpCall& call) {
  return {call.In(call.inputs() - 1)
              .With(call.In(0).rank() == 1 ? call.Ints(0) : call.In(0).dims())};
}

Values ShapedBySecond(OpCall& call) {
  return {call.In(0).With(call.In(1).rank() == 1 ? call.Ints(1)
                                                 : call.In(1).dims())};
}

Values Pool(OpCall& call) {
  if (call.type() == "MaxPoolV2") {
    call.Record("ksize", call.Ints(1));
    call.Record("strides", call.Ints(2));
  }
  const Dims dims = Slid(call, Spatial(call, call.List("ksize")),
                         call.List("strides"), "dilations");
  if (call.type() == "MaxPoolWithArgmax")
    return {call.In(0).With(dims), {{"s64", dims}}};
  return WithRange(call, dims);
}

Values Dilation(OpCall& call) {
  return {call.In(0).With(Slid(call, {call.Dim(1, 0), call.Dim(1, 1)},
                               call.List("strides"), "rates"))};
}

Values BiasAddGrad(OpCall& call) {
  return {call.In(0).With({call.Dim(0, ChannelsFirst(call) ? 1 : -1)})};
}

Values BatchNorm(OpCall& call) {
  Values results(6, Value{{"f32", BiasAddGrad(call)[0].dims()}});
  results[0] = call.In(0).With(call.In(0).dims());
  return results;
}

Values CrossEntropy(OpCall& call) {
  return {call.In(0).With({call.Dim(0, 0)}),
          call.In(0).With(call.In(0).dims())};
}

Values Resize(OpCall& call) {
  const Dims size = call.Ints(1);
  return {call.In(0).With(
      {call.Dim(0, 0), call.Dim(size, 0), call.Dim(size, 1), call.Dim(0, 3)})};
}

Values ResizeGrad(OpCall& call) {
  return call.In(1).rank() == 1 ? Resize(call) : ShapedBySecond(call);
}

Values CropAndResize(OpCall& call) {
  const Dims size = call.Ints(3);
  return {{{"f32",
            {call.Dim(1, 0), call.Dim(size, 0), call.Dim(size, 1),
             call.Dim(0, 3)}}}};
}

Values ImagePatches(OpCall& call) {
  const Dims window = Spatial(call, call.List("ksizes"));
  Dims dims = Slid(call, window, call.List("strides"), "rates");
  call.At(dims, -1) = call.Times(call.Dim(0, -1), call.Size(window));
  return {call.In(0).With(dims)};
}

Values BlockRecurrent(OpCall& call) {
  // The whole-sequence forms take the length first.
  const size_t input = absl::StartsWith(call.type(), "Block") ? 1 : 0;
  if (input == 1 && absl::StrContains(call.type(), "Grad"))
    return LikeOperands(call, {1, 2, 3, 4, 5, 6, 7, 8});
  Dims dims = call.In(input).dims();
  call.At(dims, -1) = call.Dim(input + 1, -1);
  Values results(7, call.In(input).With(dims));
  return results;
}

Values CudnnRecurrent(OpCall& call) {
  if (absl::StrContains(call.type(), "Backprop"))
    return LikeOperands(call, {0, 1, 2, 3});
  Values results = LikeOperands(call, {0, 1, 1});
  call.At(results[0].shape.dims, -1) = call.Times(
      call.Dim(1, -1), call.Text("direction") == "bidirectional" ? 2 : 1);
  results.resize(
      5, call.In(0).With({0}));  // Work space, whose size only cuDNN knows.
  return results;
}

}  // namespace tf

}  // namespace flopsight
