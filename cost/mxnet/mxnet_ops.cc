#include "cost/mxnet/mxnet_ops.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "cost/formulas.h"
#include "cost/inference/math_ops.h"
#include "cost/layer_formulas.h"
#include "cost/mxnet/mxnet_shapes.h"
#include "cost/op_rows.h"

namespace flopsight {
namespace {

Cost WithBias(const Cost& cost, const OpSignature& op, Counting counting) {
  return op.Int("no_bias") == 1 ? cost : PlusBias(cost, op, 2, counting);
}

Cost FullyConnected(const OpSignature& op, Counting counting) {
  const Shape& weight = op.in(1);
  return WithBias(Matmul({.m = op.out(0).elements() / weight.dim(0),
                          .n = weight.dim(0),
                          .k = weight.dim(1)},
                         op.in(0), weight),
                  op, counting);
}

Cost Convolve(const OpSignature& op, Counting counting) {
  const auto channels_first = [&op](Shape shape) {
    if (mxnet::ChannelsLast(op.Text("layout")) && shape.rank() > 2)
      std::rotate(shape.dims.begin() + 1, shape.dims.end() - 1,
                  shape.dims.end());
    return shape;
  };
  const bool transposed = op.type == "Deconvolution";
  return WithBias(
      ChannelsFirstConvolution(
          channels_first(transposed ? op.out(0) : op.in(0)),
          channels_first(op.in(1)),
          channels_first(transposed ? op.in(0) : op.out(0)), op.Ints("stride"),
          op.Ints("dilate"), op.Ints("pad"), counting),
      op, counting);
}

Cost Dot(const OpSignature& op, Counting /*counting*/) {
  const Count k =
      op.Int("k").value_or(op.in(0).dim(op.Int("transpose_a") == 1 ? -2 : -1));
  const Count n = op.out(0).rank() == 0 ? 1 : op.out(0).dim(-1);
  return Matmul({.m = op.out(0).elements() / n, .n = n, .k = k}, op.in(0),
                op.in(0));
}

Cost Pool(const OpSignature& op, Counting /*counting*/) {
  if (op.Int("global_pool") == 1 || op.Ints("kernel").empty())
    return Pooling(op.in(0).elements(), 1);
  return Pooling(op.out(0).elements(), Product(op.Ints("kernel")));
}

Cost PoolRegions(const OpSignature& op, Counting /*counting*/) {
  return absl::EndsWith(op.type, "Align")
             ? RoiAlign(op.out(0).elements(),
                        op.Int("sample_ratio").value_or(0))
             : RoiPooling(op.out(0).elements());
}

Cost Resample(const OpSignature& op, Counting counting) {
  return Interpolation(op.out(0).elements(),
                       op.Text("sample_type") == "nearest" ? 1 : 4, counting);
}

Cost Activate(const OpSignature& op, Counting counting) {
  const absl::string_view kind = op.Text("act_type");
  return Elementwise(
      kind == "prelu" ? kPrelu
      : kind.empty() || kind == "relu" || kind == "leaky" || kind == "rrelu"
          ? kUnregistered
          : kTranscendental,
      op.out(0).elements(), counting);
}

Cost Dropout(const OpSignature& op, Counting counting) {
  return op.Text("mode") == "always" ? PerResult<kDropout>(op, counting)
                                     : DataMovement();
}

Cost Lrn(const OpSignature& op, Counting counting) {
  return LocalResponseNormalization(op.in(0).elements(),
                                    op.Int("nsize").value_or(-1), counting);
}

Cost RecurrentLayers(const OpSignature& op, Counting counting) {
  using Cell = RecurrentSpec::Cell;
  return RecurrentStack({.cell = op.Text("mode") == "lstm"  ? Cell::kLstm
                                 : op.Text("mode") == "gru" ? Cell::kGru
                                                            : Cell::kSimple,
                         .tokens = Count(op.in(0).dim(0)) * op.in(0).dim(1),
                         .input_size = op.in(0).dim(2),
                         .hidden_size = op.Int("state_size").value_or(-1)},
                        op.Int("num_layers").value_or(1),
                        op.Int("bidirectional") == 1 ? 2 : 1, op.in(0),
                        counting);
}

constexpr auto kRows = std::to_array<OpRule>({
    {"BlockGrad LinearRegressionOutput MAERegressionOutput MakeLoss _copy "
     "identity make_loss stop_gradient",
     PassThrough, nullptr},
    {"Reshape reshape", mxnet::Reshape, nullptr},
    {"Flatten _contrib_quantized_flatten flatten", mxnet::Flatten, nullptr},
    {"expand_dims squeeze", mxnet::Rearrange, nullptr},
    {"broadcast_like reshape_like", mxnet::LikeSecond, PerResult<kMove>},
    {"_arange _full _ones _zeros", mxnet::Create, nullptr},
    {"Concat Pad SwapAxis _rnn_param_concat broadcast_axis broadcast_to concat "
     "one_hot pad repeat stack tile transpose",
     mxnet::Rearrange, PerResult<kMove>},
    {"take", mxnet::Rearrange, Lookup},
    {"Embedding", mxnet::Embedding, Lookup},
    {"Crop slice slice_axis slice_like", mxnet::Slice, Lookup},
    {"SliceChannel split", mxnet::Split, PerResult<kMove>},
    {"SequenceMask SequenceReverse ones_like reverse zeros_like", LikeFirst,
     PerResult<kMove>},
    {"Cast amp_cast cast", mxnet::Cast, PerResult<kSelect>},
    {"where", mxnet::LikeSecond, PerResult<kSelect>},
    {"_Div _DivScalar _Maximum _MaximumScalar _Minimum _MinimumScalar _Minus "
     "_MinusScalar _Mul _MulScalar _Plus _PlusScalar _RDivScalar _RMinusScalar "
     "_add _contrib_div_sqrt_dim _div _div_scalar _equal_scalar "
     "_greater_scalar _lesser_scalar _maximum _maximum_scalar _minimum "
     "_minimum_scalar _minus _minus_scalar _mul _mul_scalar _plus _plus_scalar "
     "_rdiv_scalar _rminus_scalar _sub broadcast_add broadcast_div "
     "broadcast_equal broadcast_greater broadcast_greater_equal "
     "broadcast_lesser broadcast_lesser_equal broadcast_maximum "
     "broadcast_minimum broadcast_minus broadcast_mul broadcast_not_equal "
     "broadcast_plus broadcast_sub elemwise_add elemwise_div elemwise_mul "
     "elemwise_sub negative reciprocal square",
     Pointwise, PerResult<kArithmetic>},
    {"abs ceil clip floor relu round sign", LikeFirst,
     PerResult<kUnregistered>},
    {"LogisticRegressionOutput cos erf exp hard_sigmoid sigmoid sin softsign "
     "sqrt tanh",
     LikeFirst, PerResult<kTranscendental>},
    {"_Power _PowerScalar _power _power_scalar _rpower_scalar broadcast_power "
     "log",
     Pointwise, PerResult<kLogOrPower>},
    {"rsqrt", LikeFirst, PerResult<kRsqrt>},
    {"ElementWiseSum add_n", Pointwise, BetweenOperands},
    {"Activation _contrib_quantized_act", LikeFirst, Activate},
    {"LeakyReLU", mxnet::PerChannel, Activate},
    {"Dropout", LikeFirst, Dropout},
    {"_contrib_dequantize _contrib_quantize _contrib_quantize_v2 "
     "_contrib_requantize",
     mxnet::Quantize, PerResult<kRescale>},
    {"argmax argmin max min prod sum", mxnet::Reduce, ReduceFirst<0>},
    {"norm", mxnet::Reduce, ReduceFirst<1>},
    {"mean", mxnet::Reduce, MeanOfFirst},
    {"Softmax SoftmaxActivation SoftmaxOutput log_softmax softmax", LikeFirst,
     SoftmaxOfFirst},
    {"BatchNorm BatchNorm_v1 CuDNNBatchNorm _contrib_SyncBatchNorm",
     mxnet::PerChannel, NormalizeFirst<Norm::kStoredStatistics>},
    {"GroupNorm InstanceNorm LayerNorm", mxnet::PerChannel,
     NormalizeFirst<Norm::kWithStatistics>},
    {"L2Normalization", LikeFirst, PerResult<kL2Normalization>},
    {"LRN", LikeFirst, Lrn},
    {"Pooling Pooling_v1 _contrib_quantized_pooling", mxnet::Pooling, Pool},
    {"_contrib_AdaptiveAvgPooling2D", mxnet::AdaptivePooling, Pool},
    {"ROIPooling _contrib_PSROIPooling _contrib_ROIAlign", mxnet::RoiPooling,
     PoolRegions},
    {"UpSampling", mxnet::UpSampling, Resample},
    {"_contrib_BilinearResize2D", mxnet::BilinearResize, Resample},
    {"FullyConnected _contrib_quantized_fully_connected", mxnet::FullyConnected,
     FullyConnected},
    {"_linalg_gemm2 batch_dot dot", mxnet::Dot, Dot},
    {"_contrib_interleaved_matmul_encdec_qk "
     "_contrib_interleaved_matmul_encdec_valatt "
     "_contrib_interleaved_matmul_selfatt_qk "
     "_contrib_interleaved_matmul_selfatt_valatt",
     mxnet::InterleavedAttention, Dot},
    {"Convolution Convolution_v1 Deconvolution _contrib_quantized_conv",
     mxnet::Convolution, Convolve},
    {"RNN", mxnet::Recurrent, RecurrentLayers},
});

}  // namespace

const Dialect& MxnetDialect() { return kDialectOf<kRows>; }

}  // namespace flopsight
