#include "cost/mxnet/mxnet_shapes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "cost/inference/math_ops.h"
#include "cost/inference/tensor_ops.h"

namespace flopsight {

namespace mxnet {
namespace {

// A quantized op also returns its result's range.
Values WithRange(OpCall& call, const Dims& dims) {
  const bool widens = absl::StrContains(call.type(), "quantized_conv") ||
                      absl::StrContains(call.type(), "quantized_fully");
  return {{{widens ? "s32" : call.In(0).shape.type, dims}},
          {{"f32", {1}}},
          {{"f32", {1}}}};
}

void BindBias(OpCall& call, int64_t size) {
  if (call.Attribute("no_bias", call.type() == "Deconvolution" ? 1 : 0) == 0)
    call.Bind(2, {size});
}

// The input, with each spatial axis put through `size`.
Dims Slid(OpCall& call, Slide::Fit fit,
          int64_t (*size)(OpCall&, int64_t, const Slide&)) {
  Dims dims = call.In(0).dims();
  const int64_t axes = call.In(0).rank() - 2;
  const int64_t first = ChannelsLast(call.Text("layout")) ? 1 : 2;
  const Dims kernel = call.List("kernel", axes, 0);
  const Dims stride = call.List("stride", axes, 1);
  const Dims dilate = call.List("dilate", axes, 1);
  const Dims pad = call.List("pad", axes, 0);
  for (int64_t i = 0; i < axes; ++i)
    dims[first + i] =
        size(call, dims[first + i],
             {kernel[i], stride[i], dilate[i], pad[i], pad[i], fit});
  return dims;
}

std::optional<int64_t> EndOf(const std::vector<double>& ends, size_t index) {
  if (index >= ends.size() ||
      !(std::abs(ends[index]) < static_cast<double>(kLargestDim)))
    return std::nullopt;  // "None".
  return static_cast<int64_t>(ends[index]);
}

}  // namespace

Values FullyConnected(OpCall& call) {
  Dims dims = call.Attribute("flatten", 1) == 0
                  ? call.In(0).dims()
                  : Flattened(call, call.In(0), 1).dims();
  const int64_t units = call.Attribute("num_hidden", -1);
  const Dims weight = {units, std::exchange(call.At(dims, -1), units)};
  call.Bind(1, weight);
  call.Require(call.In(1).dims() == weight,
               "its input does not fit its weights");
  BindBias(call, units);
  return WithRange(call, dims);
}

Values Convolution(OpCall& call) {
  const bool transposed = call.type() == "Deconvolution";
  const bool last = ChannelsLast(call.Text("layout"));
  const int64_t filters = call.Attribute("num_filter", -1);
  const int64_t channels = call.Dim(0, last ? -1 : 1);
  Dims weight = call.List("kernel");
  weight.insert(last ? weight.end() : weight.begin(),
                call.Divide(transposed ? filters : channels,
                            call.Attribute("num_group", 1)));
  weight.insert(weight.begin(), transposed ? channels : filters);
  call.Bind(1, weight);
  call.Require(call.In(1).dims() == weight,
               "its input's channels do not fit its kernel");
  BindBias(call, filters);
  Dims dims =
      Slid(call, Slide::Fit::kInside, transposed ? SpreadSize : WindowCount);
  call.At(dims, last ? -1 : 1) = filters;
  const int64_t axes = call.In(0).rank() - 2;
  const Dims extra = call.List("adj", axes, 0);
  const Dims target = call.List("target_shape", axes, 0);
  for (int64_t i = 0; i < axes; ++i) {
    int64_t& dim = call.At(dims, i + (last ? 1 : 2));
    dim = target[i] > 0 ? target[i] : dim + extra[i];
  }
  return WithRange(call, dims);
}

Values Pooling(OpCall& call) {
  if (call.Attribute("global_pool") == 1) {
    Dims dims(call.In(0).dims().size(), 1);
    for (const int64_t axis : {0, ChannelsLast(call.Text("layout")) ? -1 : 1})
      call.At(dims, axis) = call.Dim(0, axis);
    return WithRange(call, dims);
  }
  const absl::string_view convention = call.Text("pooling_convention");
  return WithRange(call, Slid(call,
                              convention == "full"   ? Slide::Fit::kOverhang
                              : convention == "same" ? Slide::Fit::kSame
                                                     : Slide::Fit::kInside,
                              WindowCount));
}

Values AdaptivePooling(OpCall& call) {
  const Dims size =
      call.List("output_size").empty() ? Dims{1} : call.List("output_size");
  return {call.In(0).With(
      {call.Dim(0, 0), call.Dim(0, 1), size.front(), size.back()})};
}

Values RoiPooling(OpCall& call) {
  const Dims size = call.List("pooled_size");
  return {call.In(0).With({call.Dim(1, 0),
                           call.Attribute("output_dim", call.Dim(0, 1)),
                           call.Dim(size, 0), call.Dim(size, -1)})};
}

Values PerChannel(OpCall& call) {
  const bool last = call.type() == "LayerNorm" || call.In(0).rank() < 2;
  const int64_t channels = call.Dim(0, call.Attribute("axis", last ? -1 : 1));
  for (size_t i = 1; i < call.inputs(); ++i) call.Bind(i, {channels});
  return {call.In(0).With(call.In(0).dims()), call.In(0).With({channels}),
          call.In(0).With({channels})};
}

Values Embedding(OpCall& call) {
  call.Bind(
      1, {call.Attribute("input_dim", -1), call.Attribute("output_dim", -1)});
  return {Gathered(call, call.In(1), call.In(0), 0)};
}

Values Recurrent(OpCall& call) {
  const int64_t gates = call.Text("mode") == "lstm"  ? 4
                        : call.Text("mode") == "gru" ? 3
                                                     : 1;
  const int64_t hidden = call.Attribute("state_size", -1);
  const int64_t layers = call.Attribute("num_layers", 1);
  const int64_t directions = call.Attribute("bidirectional") == 1 ? 2 : 1;
  call.Require(call.List("projection_size").empty(),
               "projections are not supported");
  // Each gate has weights for the input and the state, and a bias for each.
  const int64_t inputs = call.Dim(0, 2) +
                         call.Size({layers - 1, directions, hidden}) +
                         call.Times(layers, hidden + 2);
  call.Bind(1, {call.Size({directions, gates, hidden, inputs})});
  const Value state =
      call.In(0).With({call.Times(layers, directions), call.Dim(0, 1), hidden});
  return {call.In(0).With(
              {call.Dim(0, 0), call.Dim(0, 1), call.Times(directions, hidden)}),
          state, state};
}

Values UpSampling(OpCall& call) {
  const int64_t scale = call.Attribute("scale", -1);
  int64_t channels = call.Dim(0, 1);
  if (call.Text("sample_type") == "bilinear") {
    call.Bind(1, {channels, 1, 2 * scale - scale % 2, 2 * scale - scale % 2});
  } else if (call.Text("multi_input_mode") != "sum") {
    for (size_t i = 1; i < call.inputs(); ++i)
      channels = call.Size({channels + call.Dim(i, 1)});
  }
  return {call.In(0).With({call.Dim(0, 0), channels,
                           call.Times(call.Dim(0, 2), scale),
                           call.Times(call.Dim(0, 3), scale)})};
}

Values BilinearResize(OpCall& call) {
  Dims dims = call.In(0).dims();
  for (const auto& [axis, name] :
       {std::pair(2, "height"), std::pair(3, "width")}) {
    const std::vector<double> scale =
        call.RealList(absl::StrCat("scale_", name));
    int64_t& dim = call.At(dims, axis);
    dim = call.Has(1) ? call.Dim(1, axis)
          : scale.empty() || std::isnan(scale[0])
              ? call.Attribute(name, 1)
              : ScaledSize(call, dim, scale[0]);
  }
  return {call.In(0).With(dims)};
}

Values Dot(OpCall& call) {
  return {Multiplied(call, call.In(0), call.In(1),
                     call.Attribute("transpose_a") == 1,
                     call.Attribute("transpose_b") == 1)};
}

// Operands are [length, batch, heads x size x the tensors that are
// interleaved].
Values InterleavedAttention(OpCall& call) {
  const bool self = absl::StrContains(call.type(), "selfatt");
  const int64_t heads = call.Attribute("heads");
  if (absl::EndsWith(call.type(), "_qk")) {
    call.Record("k",
                {call.Divide(call.Dim(0, 2), call.Times(heads, self ? 3 : 1))});
    return {call.In(0).With({call.Times(call.Dim(0, 1), heads), call.Dim(0, 0),
                             call.Dim(self ? 0 : 1, 0)})};
  }
  call.Record("k", {call.Dim(0, 0)});
  return {call.In(0).With({call.Dim(1, 1), call.Dim(0, 1),
                           call.Divide(call.Dim(0, 2), self ? 3 : 2)})};
}

Values Quantize(OpCall& call) {
  return {
      call.In(0).As(absl::EndsWith(call.type(), "dequantize") ? "f32" : "s8"),
      {{"f32", {1}}},
      {{"f32", {1}}}};
}

Values Cast(OpCall& call) {
  return {call.In(0).As(
      absl::StrReplaceAll(call.Text("dtype"), {{"bfloat", "bf"},
                                               {"float", "f"},
                                               {"uint", "u"},
                                               {"int", "s"},
                                               {"bool", "pred"}}))};
}

// 0 keeps a dimension, -1 is inferred, -2 keeps the rest, -3 merges two and -4
// splits one into the next two.
Values Reshape(OpCall& call) {
  Dims from = call.In(0).dims();
  Dims codes = call.List("shape");
  const bool reverse = call.Attribute("reverse") == 1;
  if (reverse) {
    absl::c_reverse(from);
    absl::c_reverse(codes);
  }
  Dims dims;
  for (int64_t i = 0, next = 0; std::cmp_less(i, codes.size()); ++i, ++next) {
    if (codes[i] == -2) {
      while (std::cmp_less(next, from.size())) dims.push_back(from[next++]);
    } else if (codes[i] == -3) {
      dims.push_back(
          call.Times(call.Dim(from, next), call.Dim(from, next + 1)));
      ++next;
    } else if (codes[i] == -4) {
      const Value two =
          Reshaped(call, call.In(0).With({call.Dim(from, next)}),
                   {call.Dim(codes, i + 1), call.Dim(codes, i + 2)});
      dims.insert(dims.end(), two.dims().begin(), two.dims().end());
      i += 2;
    } else {
      dims.push_back(codes[i] == 0 ? call.Dim(from, next) : codes[i]);
    }
  }
  if (reverse) absl::c_reverse(dims);
  return {Reshaped(call, call.In(0), dims)};
}

Values LikeSecond(OpCall& call) { return {call.In(0).With(call.In(1).dims())}; }

Values Flatten(OpCall& call) {
  return WithRange(call, Flattened(call, call.In(0), 1).dims());
}

Values Rearrange(OpCall& call) {
  const std::string type = absl::AsciiStrToLower(call.type());
  const Value& input = call.In(0);
  if (absl::EndsWith(type, "concat"))
    return {Concatenated(call, call.All(),
                         call.Attribute("dim", type == "concat" ? 1 : 0))};
  if (type == "stack")
    return {Stacked(call, call.All(), call.Attribute("axis"))};
  if (type == "transpose") return {Transposed(call, input, call.List("axes"))};
  if (type == "expand_dims")
    return {Unsqueezed(call, input, call.List("axis"))};
  if (type == "squeeze") return {Squeezed(call, input, call.List("axis"))};
  if (type == "pad")
    return {Padded(call, input, call.List("pad_width"), /*paired=*/true)};
  if (type == "take")
    return {Gathered(call, input, call.In(1), call.Attribute("axis"))};
  if (type == "one_hot")
    return {WithAxis(call, input, -1, call.Attribute("depth", -1))};
  Dims dims = input.dims();
  if (type == "tile") {
    Dims repeats = call.List("reps");
    dims.insert(dims.begin(),
                repeats.size() - std::min(repeats.size(), dims.size()), 1);
    repeats.insert(repeats.begin(), dims.size() - repeats.size(), 1);
    return {Tiled(call, input.With(dims), repeats)};
  }
  if (type == "swapaxis") {
    std::swap(call.At(dims, call.Attribute("dim1")),
              call.At(dims, call.Attribute("dim2")));
  } else if (type == "repeat") {
    if (call.List("axis").empty()) dims = {call.Size(dims)};
    int64_t& dim = call.At(dims, call.Attribute("axis"));
    dim = call.Times(dim, call.Attribute("repeats", 1));
  } else {  // A broadcast, where 0 keeps a dimension.
    const Dims sizes = call.List(type == "broadcast_to" ? "shape" : "size");
    const Dims axes =
        type == "broadcast_to" ? AllAxes(input) : call.List("axis");
    for (int64_t i = 0; std::cmp_less(i, sizes.size()); ++i) {
      if (sizes[i] != 0) call.At(dims, call.Dim(axes, i)) = sizes[i];
    }
  }
  return {input.With(dims)};
}

Values Split(OpCall& call) {
  const int64_t axis = call.Attribute("axis", 1);
  if (call.Attribute("squeeze_axis") == 1)
    return Unstacked(call, call.In(0), axis);
  return SplitEvenly(call, call.In(0), axis, call.Attribute("num_outputs"));
}

Values Slice(OpCall& call) {
  std::vector<AxisSlice> slices;
  if (call.type() == "Crop") {
    const Dims size = call.Has(1) ? call.In(1).dims() : call.List("h_w");
    slices = {{2, 0, call.Dim(size, -2)}, {3, 0, call.Dim(size, -1)}};
  } else if (call.type() == "slice_like") {
    for (const int64_t axis :
         call.List("axes").empty() ? AllAxes(call.In(0)) : call.List("axes"))
      slices.push_back({axis, 0, call.Dim(1, axis)});
  } else {
    const std::vector<double> begin = call.RealList("begin");
    const std::vector<double> end = call.RealList("end");
    const std::vector<double> step = call.RealList("step");
    for (size_t i = 0; i < begin.size(); ++i)
      slices.push_back({call.Attribute("axis", static_cast<int64_t>(i)),
                        EndOf(begin, i), EndOf(end, i),
                        EndOf(step, i).value_or(1)});
  }
  return {Sliced(call, call.In(0), slices)};
}

Values Reduce(OpCall& call) {
  Dims axes = AllAxes(call.In(0));
  if (Dims named = call.List("axis"); !named.empty()) {
    for (int64_t& axis : named) axis = call.Axis(axis, call.In(0).rank());
    std::erase_if(axes, [&](int64_t axis) {
      return absl::c_linear_search(named, axis) ==
             (call.Attribute("exclude") == 1);
    });
  }
  const Value result =
      Reduced(call, call.In(0), axes, call.Attribute("keepdims") == 1);
  return {result.rank() == 0 ? result.With({1}) : result};
}

Values Create(OpCall& call) {
  if (call.type() != "_arange") return {{{"f32", call.List("shape")}}};
  const auto number = [&call](absl::string_view name, double otherwise) {
    return call.RealList(name).empty() ? otherwise : call.RealList(name)[0];
  };
  const double stop = number("stop", NAN);
  return {Ranged(call, "f32", std::isnan(stop) ? 0 : number("start", 0),
                 std::isnan(stop) ? number("start", 0) : stop,
                 number("step", 1))};
}

}  // namespace mxnet

}  // namespace flopsight
