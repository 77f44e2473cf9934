#include "cost/onnx/onnx_layer_shapes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cost/inference/math_ops.h"
#include "cost/inference/tensor_ops.h"

namespace flopsight {

namespace onnx {
namespace {

std::vector<Slide> SlidesOf(OpCall& call, absl::Span<const int64_t> kernel) {
  const auto axes = static_cast<int64_t>(kernel.size());
  const Dims strides = call.List("strides", axes, 1);
  const Dims dilations = call.List("dilations", axes, 1);
  const Dims pads = call.List("pads", 2 * axes, 0);
  if (!call.Require(call.In(0).rank() == axes + 2)) return {};
  const Slide::Fit fit =
      absl::StartsWith(call.Text("auto_pad"), "SAME") ? Slide::Fit::kSame
      : call.Attribute("ceil_mode") == 1 ? Slide::Fit::kOverhangFromInput
                                         : Slide::Fit::kInside;
  std::vector<Slide> slides;
  slides.reserve(axes);
  for (int64_t i = 0; i < axes; ++i)
    slides.push_back(
        {kernel[i], strides[i], dilations[i], pads[i], pads[axes + i], fit});
  return slides;
}

Dims Slid(OpCall& call, int64_t channels, absl::Span<const int64_t> kernel,
          int64_t (*size)(OpCall&, int64_t, const Slide&) = WindowCount) {
  Dims dims = {call.Dim(0, 0), channels};
  for (const Slide& slide : SlidesOf(call, kernel))
    dims.push_back(
        size(call, call.Dim(0, static_cast<int64_t>(dims.size())), slide));
  return dims;
}

absl::Span<const int64_t> Spatial(const Value& kernel) {
  return absl::MakeConstSpan(kernel.dims())
      .subspan(std::min<size_t>(2, kernel.dims().size()));
}

// Products of whole numbers are wider, unless the op scales them back.
std::string ProductType(OpCall& call) {
  if (absl::EndsWith(call.type(), "ToFloat")) return "f32";
  if (absl::EndsWith(call.type(), "Integer")) return "s32";
  return call.Peek(absl::StartsWith(call.type(), "QLinear") ? 7 : 0).shape.type;
}

}  // namespace

size_t SecondFactorOf(absl::string_view type) {
  return absl::StartsWith(type, "QLinear") || type == "QGemm" ? 3 : 1;
}

Values MatMul(OpCall& call) {
  return {Multiplied(call, call.In(0), call.In(SecondFactorOf(call.type())),
                     call.Attribute("transA") != 0 && call.In(0).rank() > 1,
                     call.Attribute("transB") != 0)
              .As(ProductType(call))};
}

Values Gemm(OpCall& call) {
  // Early exporters left the flattening to the op.
  if (call.In(0).rank() > 2 && call.Attribute("transA") == 0 &&
      call.Dim(0, -1) != call.Dim(1, call.Attribute("transB") != 0 ? 1 : 0))
    return {Multiplied(call, Flattened(call, call.In(0), 1), call.In(1), false,
                       call.Attribute("transB") != 0)};
  return MatMul(call);
}

Values GroupedMatMul(OpCall& call) {
  const bool transposed = call.Attribute("transB") != 0;
  call.Require(call.Dim(0, 1) == call.Dim(1, transposed ? 2 : 1),
               "its operands' shapes do not multiply");
  // Each row meets as many groups as it has indices.
  return {call.In(0).With(
      {call.Dim(0, 0), call.Dim(2, 1), call.Dim(1, transposed ? 1 : 2)})};
}

Values PackedMatMul(OpCall& call) {
  return {
      Multiplied(call, call.In(0),
                 call.In(0).With({call.Attribute("K"), call.Attribute("N")}))};
}

Values Conv(OpCall& call) {
  const Value& kernel = call.In(SecondFactorOf(call.type()));
  call.Require(call.Dim(0, 1) == call.Times(call.Dim(kernel.dims(), 1),
                                            call.Attribute("group", 1)),
               "its input's channels do not fit its kernel");
  return {{{ProductType(call),
            Slid(call, call.Dim(kernel.dims(), 0), Spatial(kernel))}}};
}

Values ConvTranspose(OpCall& call) {
  call.Require(call.Dim(0, 1) == call.Dim(1, 0),
               "its input's channels do not fit its kernel");
  Dims dims = Slid(call, call.Times(call.Dim(1, 1), call.Attribute("group", 1)),
                   Spatial(call.In(1)), SpreadSize);
  const Dims extra =
      call.List("output_padding", static_cast<int64_t>(dims.size()) - 2, 0);
  const Dims stated = call.List("output_shape");
  for (int64_t back = -1; std::cmp_less_equal(-back, extra.size()); --back) {
    int64_t& dim = call.At(dims, back);
    dim = stated.empty() ? dim + call.Dim(extra, back) : call.Dim(stated, back);
  }
  return {call.In(0).With(dims)};
}

Values Pool(OpCall& call) {
  const Dims dims = Slid(call, call.Dim(0, 1), call.List("kernel_shape"));
  return {call.In(0).With(dims), {{"s64", dims}}};
}

Values GlobalPool(OpCall& call) {
  Dims dims = {call.Dim(0, 0), call.Dim(0, 1)};
  dims.resize(call.In(0).rank(), 1);
  return {call.In(0).With(dims)};
}

Values RoiPool(OpCall& call) {
  const Dims size = call.type() == "RoiAlign"
                        ? Dims{call.Attribute("output_height", 1),
                               call.Attribute("output_width", 1)}
                        : call.List("pooled_shape", 2, 1);
  return {call.In(0).With({call.Dim(1, 0), call.Dim(0, 1), size[0], size[1]})};
}

Values BatchNorm(OpCall& call) {
  Values results(5, call.In(1).With(call.In(1).dims()));
  results[0] = call.In(0).With(call.In(0).dims());
  return results;
}

Values LayerNorm(OpCall& call) {
  const Value& input = call.In(0);
  Dims kept = input.dims();
  std::fill(kept.begin() + call.Axis(call.Attribute("axis", -1), input.rank()),
            kept.end(), 1);
  return {input.With(input.dims()),
          {{"f32", kept}},
          {{"f32", kept}},
          input.With(input.dims())};
}

Values EmbedLayerNorm(OpCall& call) {
  const Value result =
      call.In(2).With({call.Dim(0, 0), call.Dim(0, 1), call.Dim(2, 1)});
  return {result, {{"s32", {call.Dim(0, 0)}}}, result};
}

Values Recurrent(OpCall& call) {
  const int64_t directions = call.Dim(1, 0);
  // The quantized form keeps its weights transposed.
  const int64_t hidden = call.Attribute("hidden_size", call.Dim(2, 2));
  call.Record("hidden_size", {hidden});
  const int64_t first = call.Dim(0, 0);
  const int64_t second = call.Dim(0, 1);
  const bool batch_first = call.Attribute("layout") == 1;
  const Value state =
      call.In(0).With(batch_first ? Dims{first, directions, hidden}
                                  : Dims{directions, second, hidden});
  return {
      call.In(0).With(batch_first ? Dims{first, second, directions, hidden}
                                  : Dims{first, directions, second, hidden}),
      state, state};
}

Values Attention(OpCall& call) {
  const Value& query = call.In(0);
  const bool split = query.rank() == 4;  // [batch, heads, length, size].
  const int64_t heads =
      split ? call.Dim(0, 1)
            : call.Attribute("q_num_heads", call.Attribute("num_heads"));
  const int64_t key_heads =
      split ? call.Dim(1, 1) : call.Attribute("kv_num_heads", heads);
  const bool packed = !call.Has(1);  // The query holds the keys and values too.
  const int64_t key_size =
      query.rank() > 3 ? call.Dim(0, -1)
                       : call.Divide(call.Dim(0, -1),
                                     packed ? heads + 2 * key_heads : heads);
  const int64_t value_size = !call.Has(2) ? key_size
                             : call.In(2).rank() == 4
                                 ? call.Dim(2, -1)
                                 : call.Divide(call.Dim(2, -1), key_heads);
  const int64_t batch = call.Dim(0, 0);
  const int64_t queries = call.Dim(0, split ? 2 : 1);
  const size_t past = call.type() == "GroupQueryAttention"  ? 3
                      : call.type() == "MultiHeadAttention" ? 6
                                                            : 4;
  const int64_t keys =
      (packed ? queries : call.Dim(1, call.In(1).rank() == 4 ? 2 : 1)) +
      (call.Has(past) ? call.Dim(past, 2) : 0);
  call.Record("sizes", {batch, heads, queries, keys, key_size, value_size});
  return {
      query.With(split ? Dims{batch, heads, queries, value_size}
                       : Dims{batch, queries, call.Times(heads, value_size)}),
      query.With({batch, key_heads, keys, key_size}),
      query.With({batch, key_heads, keys, value_size}),
      query.With({batch, heads, queries, keys})};
}

Values ProjectedAttention(OpCall& call) {
  const int64_t heads = call.Attribute("num_heads");
  const Dims widths = call.List("qkv_hidden_sizes", 3, call.Dim(1, 1) / 3);
  const int64_t batch = call.Dim(0, 0);
  const int64_t queries = call.Dim(0, 1);
  const bool quantized = call.type() == "com.microsoft.QAttention";
  const size_t past = quantized ? 8 : 4;
  const int64_t keys = queries + (call.Has(past) ? call.Dim(past, 3) : 0);
  const int64_t key_size = call.Divide(widths[0], heads);
  call.Record("sizes", {batch, heads, queries, keys, key_size,
                        call.Divide(widths[2], heads)});
  const Value& like = call.In(quantized ? 2 : 0);
  return {like.With({batch, queries, widths[2]}),
          like.With({2, batch, heads, keys, key_size})};
}

}  // namespace onnx

}  // namespace flopsight
