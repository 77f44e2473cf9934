#include "cost/onnx/onnx_ops.h"

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "cost/formulas.h"
#include "cost/inference/math_ops.h"
#include "cost/layer_formulas.h"
#include "cost/onnx/onnx_layer_shapes.h"
#include "cost/onnx/onnx_shapes.h"
#include "cost/op_rows.h"

namespace flopsight {
namespace {

Cost Multiply(const OpSignature& op, Counting counting) {
  const Shape& lhs = op.in(0);
  const bool gemm = absl::EndsWith(op.type, "Gemm");
  const Count k =
      gemm && lhs.rank() > op.out(0).rank()
          ? lhs.elements() / lhs.dim(0)
          : Count(lhs.dim(op.Int("transA") > 0 && lhs.rank() > 1 ? -2 : -1));
  // Packed weights are unpacked to the other operand's type.
  const Shape& rhs =
      op.type == "MatMulNBits" ? lhs : op.in(onnx::SecondFactorOf(op.type));
  const Count n = rhs.rank() == 1 ? 1 : op.out(0).dim(-1);
  const Cost cost = Matmul(
      {.m = n == 0 ? 0 : op.out(0).elements() / n, .n = n, .k = k}, lhs, rhs);
  if (op.type == "GroupedMatMul") return PlusBias(cost, op, 3, counting);
  return gemm ? PlusBias(cost, op, op.type == "QGemm" ? 6 : 2, counting) : cost;
}

Cost Convolve(const OpSignature& op, Counting counting) {
  const bool transposed = op.type == "ConvTranspose";
  const size_t kernel = onnx::SecondFactorOf(op.type);
  const Cost cost = ChannelsFirstConvolution(
      transposed ? op.out(0) : op.in(0), op.in(kernel),
      transposed ? op.in(0) : op.out(0), op.Ints("strides"),
      op.Ints("dilations"), op.Ints("pads"), counting);
  return op.type == "ConvInteger"
             ? cost
             : PlusBias(cost, op, kernel == 1 ? 2 : 8, counting);
}

Cost Pool(const OpSignature& op, Counting /*counting*/) {
  if (absl::StrContains(op.type, "Global"))
    return Pooling(op.in(0).elements(), 1);
  return Pooling(op.out(0).elements(), Product(op.Ints("kernel_shape")));
}

Cost PoolRegions(const OpSignature& op, Counting /*counting*/) {
  return op.type == "RoiAlign" ? RoiAlign(op.out(0).elements(),
                                          op.Int("sampling_ratio").value_or(0))
                               : RoiPooling(op.out(0).elements());
}

Cost Resample(const OpSignature& op, Counting counting) {
  const absl::string_view mode = op.Text("mode");
  const bool sampled = op.type == "GridSample";
  const int taps =
      absl::StrContains(mode, "cubic")                                 ? 4
      : absl::StrContains(mode, "linear") || (sampled && mode.empty()) ? 2
                                                                       : 1;
  int64_t axes = 0;
  for (int64_t axis = 0; axis < op.in(0).rank(); ++axis)
    axes += (sampled ? axis > 1 : op.in(0).dim(axis) != op.out(0).dim(axis))
                ? 1
                : 0;
  return Interpolation(op.out(0).elements(), Neighbours(taps, axes), counting);
}

Cost BatchNorm(const OpSignature& op, Counting counting) {
  const bool training = op.Int("training_mode") == 1 || op.outputs.size() > 1;
  return Normalization(
      training ? Norm::kWithStatistics : Norm::kStoredStatistics,
      op.in(0).elements(), /*backward=*/false, counting);
}

// Adds its second operand first.
template <Norm kKind>
Cost AddAndNormalize(const OpSignature& op, Counting counting) {
  return PlusBias(
      Normalization(kKind, op.out(0).elements(), /*backward=*/false, counting),
      op, 1, counting);
}

Cost Lrn(const OpSignature& op, Counting counting) {
  return LocalResponseNormalization(op.in(0).elements(),
                                    op.Int("size").value_or(-1), counting);
}

Cost Dropout(const OpSignature& op, Counting counting) {
  return op.Int("training_mode") == 1 ? PerResult<kDropout>(op, counting)
                                      : DataMovement();
}

Cost Best(const OpSignature& op, Counting /*counting*/) {
  return TopK(op.in(0).elements(), op.Int("k").value_or(-1));
}

Cost Contract(const OpSignature& op, Counting counting) {
  if (op.inputs.size() == 1) return ReduceFirst<0>(op, counting);
  return Einsum(op.Text("equation"), op.in(0), op.in(1));
}

Cost RecurrentLayer(const OpSignature& op, Counting counting) {
  using Cell = RecurrentSpec::Cell;
  return Recurrent(
      {.cell = op.type == "RNN"   ? Cell::kSimple
               : op.type == "GRU" ? Cell::kGru
                                  : Cell::kLstm,
       .tokens = Count(op.in(0).dim(0)) * op.in(0).dim(1) * op.in(1).dim(0),
       .input_size = op.in(0).dim(2),
       .hidden_size = op.Int("hidden_size").value_or(-1)},
      op.in(0), counting);
}

Cost Attend(const OpSignature& op, Counting counting) {
  const Dims sizes = op.Ints("sizes");
  if (sizes.size() != 6) return Cost::Unknown("its sizes are not known");
  AttentionSpec spec = {sizes[0], sizes[1], sizes[2],
                        sizes[3], sizes[4], sizes[5]};
  if (op.Int("is_causal") == 1 || op.Int("unidirectional") == 1 ||
      op.type == "GroupQueryAttention")
    spec.mask = AttentionSpec::Mask::kCausalFromEnd;
  // Without a cache, the standard op lines its mask up with the first key.
  if (op.Int("is_causal") == 1 && !op.in(4).is_tensor())
    spec.mask = AttentionSpec::Mask::kCausal;
  if (const int64_t window = op.Int("local_window_size").value_or(-1);
      window > 0)
    spec.window = window;
  return Attention(spec, op.in(0), counting);
}

Cost ProjectAndAttend(const OpSignature& op, Counting counting) {
  Cost cost = BatchedMatmul(op.in(0), op.in(1));
  return cost += Attend(op, counting);
}

constexpr auto kRows = std::to_array<OpRule>({
    {"Identity", PassThrough, nullptr},
    {"Shape", onnx::ShapeOf, nullptr},
    {"Size", onnx::SizeOf, nullptr},
    {"Reshape", onnx::Reshape, nullptr},
    {"Flatten", onnx::Flatten, nullptr},
    {"Squeeze", onnx::Squeeze, nullptr},
    {"Unsqueeze", onnx::Unsqueeze, nullptr},
    {"ConstantOfShape", onnx::ConstantOfShape, nullptr},
    {"ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty "
     "SequenceErase SequenceInsert SequenceLength SplitToSequence",
     onnx::Sequence, nullptr},
    {"Bernoulli EyeLike RandomNormal RandomNormalLike RandomUniform "
     "RandomUniformLike",
     onnx::Random, PerResult<kMove>},
    {"Range", RangeOfOperands, PerResult<kMove>},
    {"Transpose", onnx::Transpose, PerResult<kMove>},
    {"Concat", onnx::Concat, PerResult<kMove>},
    {"Split", onnx::Split, PerResult<kMove>},
    {"Expand", onnx::Expand, PerResult<kMove>},
    {"Tile", onnx::Tile, PerResult<kMove>},
    {"Pad", onnx::Pad, PerResult<kMove>},
    {"OneHot", onnx::OneHot, PerResult<kMove>},
    {"NonZero", onnx::NonZero, PerResult<kMove>},
    {"Compress Unique", DependsOnData, PerResult<kMove>},
    {"DepthToSpace SpaceToDepth", onnx::MoveBlocks, PerResult<kMove>},
    {"ReverseSequence Scatter ScatterElements ScatterND TensorScatter",
     LikeFirst, PerResult<kMove>},
    {"Slice", onnx::Slice, Lookup},
    {"Gather", onnx::Gather, Lookup},
    {"GatherElements", onnx::GatherElements, Lookup},
    {"GatherND", onnx::GatherNd, Lookup},
    {"Cast", onnx::Cast, PerResult<kSelect>},
    {"CastLike", onnx::CastLike, PerResult<kSelect>},
    {"Where", Pointwise, PerResult<kSelect>},
    {"Trilu", LikeFirst, PerResult<kSelect>},
    {"Add Div Equal Greater GreaterOrEqual Less LessOrEqual Mul Neg Reciprocal "
     "Sub",
     onnx::Arithmetic, PerResult<kArithmetic>},
    {"Abs And BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Clip "
     "Floor IsInf IsNaN LeakyRelu Mod Not Or Relu Round Shrink Sign "
     "ThresholdedRelu Xor",
     Pointwise, PerResult<kUnregistered>},
    {"Acos Acosh Asin Asinh Atan Atanh Celu Cos Cosh Elu Erf Exp Expm1 Log1p "
     "Gelu HardSigmoid HardSwish Mish QuickGelu Selu Sigmoid Sin Sinh "
     "Softplus Softsign Sqrt Swish Tan Tanh",
     Pointwise, PerResult<kTranscendental>},
    {"Log Pow", onnx::Arithmetic, PerResult<kLogOrPower>},
    {"BiasGelu FastGelu GeGLU SwiGLU", LikeFirst, PerResult<Compound(2, 1)>},
    {"PRelu", LikeFirst, PerResult<kPrelu>},
    {"RotaryEmbedding", LikeFirst, PerResult<Compound(3)>},
    {"CumProd CumSum Hardmax", LikeFirst, PerResult<kUnregistered>},
    {"Max Mean Min Sum", Pointwise, BetweenOperands},
    {"Dropout", onnx::Dropout, Dropout},
    {"DynamicQuantizeLinear QuantizeLinear", onnx::Quantize,
     PerResult<kRescale>},
    {"DequantizeLinear", onnx::Dequantize, PerResult<kRescale>},
    {"QLinearLeakyRelu QLinearSigmoid", LikeFirst, PerResult<kUnregistered>},
    {"QLinearAdd QLinearMul", onnx::QuantizedArithmetic,
     PerResult<kUnregistered>},
    {"ReduceMax ReduceMin ReduceProd ReduceSum", onnx::Reduce, ReduceFirst<0>},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare",
     onnx::Reduce, ReduceFirst<1>},
    {"ReduceMean", onnx::Reduce, MeanOfFirst},
    {"ArgMax ArgMin", onnx::ArgBest, ReduceFirst<0>},
    {"TopK", onnx::TopK, Best},
    {"LogSoftmax QLinearSoftmax Softmax", LikeFirst, SoftmaxOfFirst},
    {"NegativeLogLikelihoodLoss", onnx::Loss, Lookup},
    {"SoftmaxCrossEntropyLoss", onnx::Loss, SoftmaxOfFirst},
    {"BatchNormalization", onnx::BatchNorm, BatchNorm},
    {"GroupNormalization InstanceNormalization MeanVarianceNormalization",
     LikeFirst, NormalizeFirst<Norm::kWithStatistics>},
    {"LayerNormalization", onnx::LayerNorm,
     NormalizeFirst<Norm::kWithStatistics>},
    {"RMSNormalization SimplifiedLayerNormalization", onnx::LayerNorm,
     NormalizeFirst<Norm::kRms>},
    {"SkipLayerNormalization", onnx::LayerNorm,
     AddAndNormalize<Norm::kWithStatistics>},
    {"SkipSimplifiedLayerNormalization", onnx::LayerNorm,
     AddAndNormalize<Norm::kRms>},
    {"EmbedLayerNormalization", onnx::EmbedLayerNorm,
     AddAndNormalize<Norm::kWithStatistics>},
    {"LpNormalization", LikeFirst, PerResult<kL2Normalization>},
    {"LRN", LikeFirst, Lrn},
    {"AveragePool LpPool MaxPool QLinearAveragePool", onnx::Pool, Pool},
    {"GlobalAveragePool GlobalLpPool GlobalMaxPool QLinearGlobalAveragePool",
     onnx::GlobalPool, Pool},
    {"MaxRoiPool RoiAlign", onnx::RoiPool, PoolRegions},
    {"Resize Upsample", onnx::Resize, Resample},
    {"GridSample", onnx::GridSample, Resample},
    {"DynamicQuantizeMatMul FusedMatMul MatMul MatMulInteger "
     "MatMulIntegerToFloat QLinearMatMul",
     onnx::MatMul, Multiply},
    {"FusedGemm Gemm QGemm", onnx::Gemm, Multiply},
    {"GroupedMatMul", onnx::GroupedMatMul, Multiply},
    {"MatMulNBits", onnx::PackedMatMul, Multiply},
    {"Einsum", EinsumResult, Contract},
    {"Conv ConvInteger FusedConv QLinearConv", onnx::Conv, Convolve},
    {"ConvTranspose", onnx::ConvTranspose, Convolve},
    {"DynamicQuantizeLSTM GRU LSTM RNN", onnx::Recurrent, RecurrentLayer},
    {"Attention GroupQueryAttention MultiHeadAttention", onnx::Attention,
     Attend},
    {"com.microsoft.Attention com.microsoft.QAttention",
     onnx::ProjectedAttention, ProjectAndAttend},
});

}  // namespace

const Dialect& OnnxDialect() { return kDialectOf<kRows>; }

}  // namespace flopsight
