#include "cost/tensorflow/tf_costs.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "cost/formulas.h"

namespace flopsight {
namespace {

using CostRule = Cost (*)(const OpSignature&, Counting);

bool IsTfprof(Counting counting) {
  return counting.convention == Convention::kTfprof;
}

// The size of the result: recorded, or else that of the operands broadcast.
Count ResultElements(const OpSignature& op) {
  if (op.out(0).is_tensor()) return op.out(0).elements();
  std::optional<Dims> dims;
  for (const Shape& input : op.inputs) {
    if (!input.is_tensor()) continue;
    // A bias lies along the channels, which need not come last.
    dims = dims ? Broadcast(*dims, input.dims)
                      .value_or(Product(*dims) >= input.elements() ? *dims
                                                                   : input.dims)
                : input.dims;
  }
  return dims ? Product(*dims) : Count::Overflow();
}

template <PerElement kWeight>
Cost Map(const OpSignature& op, Counting counting) {
  return Elementwise(kWeight, ResultElements(op), counting);
}

Cost AddN(const OpSignature& op, Counting counting) {
  return Elementwise(kArithmetic,
                     op.in(0).elements() * (Count(op.inputs.size()) - 1),
                     counting);
}

// With no recorded result, the reduction is taken to leave one element.
template <bool kDivides, bool kRegistered>
Cost Reduce(const OpSignature& op, Counting counting) {
  if (IsTfprof(counting) && !kRegistered) return DataMovement();
  Cost cost =
      Reduction(op.in(0).elements(),
                kDivides ? 0 : std::max<Count>(op.out(0).elements(), 1));
  if (!kDivides && !op.out(0).is_tensor())
    cost.Assume("the reduced axes are not recorded");
  return cost;
}

Cost BiasAddGrad(const OpSignature& op, Counting counting) {
  OpSignature reduction = op;
  if (op.outputs.empty())
    reduction.outputs = {{op.in(0).type, {op.in(0).dim(-1)}}};
  return Reduce<false, true>(reduction, counting);
}

Cost L2Loss(const OpSignature& op, Counting counting) {
  Cost cost = Elementwise({1, 1, 2}, op.in(0).elements(), counting);
  return cost += Reduction(op.in(0).elements(), 1);
}

Shape Transposed(Shape shape, bool transpose) {
  if (transpose && shape.rank() >= 2)
    std::swap(shape.dims[shape.rank() - 1], shape.dims[shape.rank() - 2]);
  return shape;
}

// A fused op has a bias as its third operand. Its activation is not recorded.
Cost WithBias(Cost cost, const OpSignature& op, Count results,
              Counting counting) {
  if (!absl::StrContains(op.type, "Fused") &&
      !absl::StrContains(op.type, "WithBias"))
    return cost;
  return IsTfprof(counting)
             ? DataMovement()
             : cost += Elementwise(kArithmetic, results, counting);
}

Cost MatMul(const OpSignature& op, Counting counting) {
  const Shape lhs =
      Transposed(op.in(0), op.Int("transpose_a") == 1 || op.Int("adj_x") == 1);
  const Shape rhs =
      Transposed(op.in(1), op.Int("transpose_b") == 1 || op.Int("adj_y") == 1);
  return WithBias(BatchedMatmul(lhs, rhs), op, Count(lhs.dim(-2)) * rhs.dim(-1),
                  counting);
}

Cost TfEinsum(const OpSignature& op, Counting counting) {
  if (IsTfprof(counting) || op.inputs.size() == 1) return DataMovement();
  return Einsum(op.Text("equation"), op.in(0), op.in(1));
}

// Filters are [spatial..., input channels, output channels or multiplier].
Cost Convolve(const OpSignature& op, Counting counting) {
  const TfConvolutionRoles roles =
      ConvolutionRolesOf(op.type).value_or(TfConvolutionRoles{});
  const auto tensor = [&op](int role) -> const Shape& {
    return role == TfConvolutionRoles::kResult ? op.out(0) : op.in(role);
  };
  const Shape& input = tensor(roles.input);
  const Shape& filter = tensor(roles.filter);
  const Shape& output = tensor(roles.output);
  if (filter.rank() < 3 || output.rank() != filter.rank() ||
      input.rank() != filter.rank()) {
    return Cost::Unknown(
        "the size of its filter or of its output is not recorded");
  }
  const bool gradient = roles.output != TfConvolutionRoles::kResult;
  if (IsTfprof(counting) && gradient && (roles.depthwise || filter.rank() == 5))
    return DataMovement();
  ConvolutionSpec spec = {
      .batch = output.dim(0),
      .output_channels =
          Count(filter.dim(-1)) * (roles.depthwise ? filter.dim(-2) : 1),
      .input_channels_per_group = roles.depthwise ? 1 : filter.dim(-2)};
  const int64_t first = absl::StartsWith(op.Text("data_format"), "NC") ? 2 : 1;
  const Dims strides = op.Ints("strides");
  for (int64_t i = 0; i < filter.rank() - 2; ++i) {
    ConvolutionSpec::Axis axis = {.input = input.dim(first + i),
                                  .kernel = filter.dim(i),
                                  .output = output.dim(first + i)};
    if (std::cmp_less(first + i, strides.size()))
      axis.stride = strides[first + i];
    const Count padding =
        (Count(axis.output) - 1) * axis.stride + axis.kernel - axis.input;
    axis.padding_low = static_cast<int64_t>(padding.ToUint64() / 2);
    spec.axes.push_back(axis);
  }
  return WithBias(Convolution(spec, input, filter, counting), op,
                  output.elements(), counting);
}

// Without the window's size, windows are taken to tile the input.
Cost Pool(const OpSignature& op, Counting /*counting*/) {
  const Dims window = op.Ints("ksize");
  if (!window.empty() && op.out(0).is_tensor())
    return Pooling(op.out(0).elements(), Product(window));
  return Pooling(op.in(op.in(0).rank() == 1 ? 1 : 0).elements(), 1)
      .Assume("the pooling window is not recorded");
}

template <bool kBackward>
Cost BatchNorm(const OpSignature& op, Counting counting) {
  return Normalization(Norm::kWithStatistics, op.in(0).elements(), kBackward,
                       counting);
}

Cost TfSoftmax(const OpSignature& op, Counting counting) {
  if (IsTfprof(counting) && op.type != "Softmax") return DataMovement();
  return Softmax(op.in(0).elements(), false, counting);
}

// The variable is a handle with no shape, so the size is the gradient's.
template <int kOperations>
Cost ApplyGradient(const OpSignature& op, Counting counting) {
  Count elements;
  for (const Shape& input : op.inputs)
    elements = std::max(elements, input.elements());
  return Elementwise(Compound(kOperations), elements, counting);
}

struct Row {
  absl::string_view types;  // Separated by spaces.
  CostRule cost;
};
constexpr auto kRows = std::to_array<Row>({
    {"Add AddV2 AssignAdd AssignSub BiasAdd Equal Greater GreaterEqual Less "
     "LessEqual Maximum Minimum Mul Neg NotEqual RealDiv Reciprocal Square Sub",
     Map<kArithmetic>},
    {"Abs AssignAddVariableOp AssignSubVariableOp Ceil ClipByValue Div "
     "DivNoNan Floor FloorDiv FloorMod IsFinite IsInf IsNan LeakyRelu "
     "LeakyReluGrad LogicalAnd "
     "LogicalNot LogicalOr MulNoNan Relu Relu6 Relu6Grad ReluGrad Round Sign",
     Map<kUnregistered>},
    {"Cos Elu Erf Erfc Exp Expm1 Log1p Selu Sigmoid Sin Softplus Sqrt Tanh",
     Map<kTranscendental>},
    {"Log Pow", Map<kLogOrPower>},
    {"Rsqrt", Map<kRsqrt>},
    {"SquaredDifference", Map<PerElement{2, 2, 2}>},
    {"RsqrtGrad", Map<PerElement{4, 4, 4}>},
    {"EluGrad ReciprocalGrad SeluGrad SigmoidGrad SoftplusGrad SqrtGrad "
     "TanhGrad",
     Map<Compound(3)>},
    {"Cast Select SelectV2", Map<kSelect>},
    {"AddN", AddN},
    {"ArgMax ArgMin Sum", Reduce<false, true>},
    {"All Any Cumsum Max Min Prod UnsortedSegmentSum", Reduce<false, false>},
    {"Mean", Reduce<true, true>},
    {"BiasAddGrad", BiasAddGrad},
    {"L2Loss", L2Loss},
    {"BatchMatMul BatchMatMulV2 BatchMatMulV3 FusedBatchMatMulV2 FusedMatMul "
     "MatMul",
     MatMul},
    {"Einsum", TfEinsum},
    {"AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad MaxPool MaxPool3D "
     "MaxPool3DGrad MaxPoolGrad MaxPoolV2",
     Pool},
    {"FusedBatchNorm FusedBatchNormEx FusedBatchNormV2 FusedBatchNormV3 "
     "LayerNorm",
     BatchNorm<false>},
    {"FusedBatchNormGrad FusedBatchNormGradEx FusedBatchNormGradV2 "
     "FusedBatchNormGradV3",
     BatchNorm<true>},
    {"LogSoftmax Softmax SoftmaxCrossEntropyWithLogits "
     "SparseSoftmaxCrossEntropyWithLogits",
     TfSoftmax},
    {"ApplyGradientDescent ResourceApplyGradientDescent", ApplyGradient<2>},
    {"ApplyMomentum ResourceApplyKerasMomentum ResourceApplyMomentum",
     ApplyGradient<4>},
    {"ApplyAdam ResourceApplyAdam ResourceApplyRMSProp", ApplyGradient<12>},
});

// These have no FLOPs whatever their shapes. The first set moves data.
bool MovesData(absl::string_view type) {
  static const auto* const kTypes = new absl::flat_hash_set<
      absl::string_view>(absl::StrSplit(
      "Assign AssignVariableOp BatchToSpaceND BroadcastTo Concat ConcatV2 "
      "DepthToSpace DynamicStitch Fill Gather GatherNd GatherV2 MirrorPad "
      "OneHot OnesLike Pack Pad PadV2 "
      "RandomStandardNormal RandomUniform Range ResourceGather ReverseV2 Slice "
      "SpaceToBatchND SpaceToDepth Split SplitV StatelessRandomNormalV2 "
      "StatelessRandomUniformV2 StridedSlice StridedSliceGrad Tile Transpose "
      "TruncatedNormal Unpack ZerosLike",
      ' '));
  return kTypes->contains(type);
}

bool OnlyNamesData(absl::string_view type) {
  static const auto* const kTypes =
      new absl::flat_hash_set<absl::string_view>(absl::StrSplit(
          "Arg Assert BroadcastGradientArgs ConcatOffset Const "
          "DataFormatDimMap DataFormatVecPermute DeviceArg DeviceRetval Enter "
          "Exit ExpandDims HostConst Identity IdentityN LoopCond Merge "
          "NextIteration NoOp Placeholder PreventGradient Rank ReadVariableOp "
          "Reshape Retval Shape ShapeN Size Snapshot Squeeze StopGradient "
          "Switch VarHandleOp VariableV2",
          ' '));
  return kTypes->contains(type);
}

CostRule FindRule(absl::string_view type) {
  static const auto* const kRules = [] {
    auto* rules = new absl::flat_hash_map<absl::string_view, CostRule>();
    for (const Row& row : kRows) {
      for (const absl::string_view name : absl::StrSplit(row.types, ' '))
        (*rules)[name] = row.cost;
    }
    return rules;
  }();
  if (ConvolutionRolesOf(type)) return Convolve;
  const auto found = kRules->find(type);
  return found == kRules->end() ? nullptr : found->second;
}

}  // namespace

absl::string_view PlainTfType(absl::string_view type) {
  for (const absl::string_view prefix : {"_", "Mkl", "Native", "Eager"}) {
    absl::ConsumePrefix(&type, prefix);
  }
  return type;
}

std::optional<TfConvolutionRoles> ConvolutionRolesOf(absl::string_view type) {
  constexpr int kResult = TfConvolutionRoles::kResult;
  type = absl::StripPrefix(PlainTfType(type), "Fused");
  const bool depthwise = absl::ConsumePrefix(&type, "DepthwiseConv2dNative");
  if (!depthwise && !absl::ConsumePrefix(&type, "Conv2D") &&
      !absl::ConsumePrefix(&type, "Conv3D"))
    return std::nullopt;
  if (absl::StartsWith(type, "BackpropInput"))
    return TfConvolutionRoles{kResult, 1, 2, depthwise};
  if (absl::StartsWith(type, "BackpropFilter"))
    return TfConvolutionRoles{0, kResult, 2, depthwise};
  return TfConvolutionRoles{0, 1, kResult, depthwise};
}

std::vector<Shape> ParseTfShapes(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "(") || !absl::ConsumeSuffix(&text, ")") ||
      text.empty())
    return {};
  std::vector<Shape> shapes;
  for (const absl::string_view item : absl::StrSplit(text, ';')) {
    const std::vector<Shape> found =
        ScanShapes(absl::StrReplaceAll(item, {{"bfloat16", "bf16"},
                                              {"float8_", "f8"},
                                              {"float", "f32"},
                                              {"half", "f16"},
                                              {"double", "f64"},
                                              {"quint", "u"},
                                              {"qint", "s"},
                                              {"uint", "u"},
                                              {"int", "s"},
                                              {"bool", "pred"},
                                              {"complex", "c"},
                                              {"_ref", ""}}));
    shapes.push_back(found.empty() ? Shape{} : found[0]);
  }
  return shapes;
}

OpRole RoleOfTfOp(absl::string_view type) {
  type = PlainTfType(type);
  const auto starts =
      [type](std::initializer_list<absl::string_view> prefixes) {
        return absl::c_any_of(prefixes, [type](absl::string_view prefix) {
          return absl::StartsWith(type, prefix);
        });
      };
  if (starts({"Nccl", "Collective", "Horovod"})) return OpRole::kCommunication;
  if (starts({"Send", "Recv", "HostSend", "HostRecv", "IteratorGetNext",
              "MultiDeviceIterator", "Dataset", "Memcpy"}))
    return OpRole::kCopy;
  if (starts({"_inference", "_forward", "_backward", "PartitionedCall",
              "StatefulPartitionedCall", "RemoteCall", "While",
              "StatelessWhile", "If", "StatelessIf", "XlaLaunch", "XlaRun",
              "XlaCompile"})) {
    return OpRole::kControl;
  }
  return OpRole::kCompute;
}

Cost TfOpCost(const OpSignature& op, Counting counting) {
  const absl::string_view type = PlainTfType(op.type);
  const OpRole role = RoleOfTfOp(op.type);
  if (OnlyNamesData(type) || role == OpRole::kControl) return DataMovement();
  const Count bytes = TotalBytes(op.inputs) + TotalBytes(op.outputs);
  if (MovesData(type) || role == OpRole::kCopy)
    return WithBytes(DataMovement(), bytes);
  const CostRule rule = FindRule(type);
  if (rule == nullptr) {
    return WithBytes(
        IsTfprof(counting)
            ? DataMovement()
            : Cost::Unknown(absl::StrCat("there is no rule for the op type '",
                                         op.type, "'")),
        bytes);
  }
  if (absl::c_none_of(op.inputs,
                      [](const Shape& shape) { return shape.is_tensor(); }))
    return Cost::Unknown(kNoTfShapes);
  const Cost cost = rule(op, counting);
  // An elementwise result that is not recorded is as large as its operands.
  const bool implied = op.outputs.empty() &&
                       cost.family == Family::kElementwise && type != "Cast";
  return WithBytes(
      cost, bytes + (implied ? ResultElements(op) * Shape{op.in(0).type}.bytes()
                             : 0));
}

}  // namespace flopsight
