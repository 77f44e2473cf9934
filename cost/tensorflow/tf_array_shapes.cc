#include "cost/tensorflow/tf_array_shapes.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "cost/inference/math_ops.h"
#include "cost/inference/tensor_ops.h"

namespace flopsight {

namespace tf {
namespace {

std::string TypeOr(OpCall& call, absl::string_view attribute,
                   absl::string_view otherwise) {
  return std::string(call.Text(attribute).empty() ? otherwise
                                                  : call.Text(attribute));
}

// An item of the shape in an operand, which may be unknown in part.
Value ItemShapedBy(OpCall& call, size_t input) {
  const std::string type = TypeOr(call, "element_dtype", "f32");
  const Value& shape = call.Peek(input);
  if (!shape.folded() || shape.rank() != 1 ||
      !absl::c_all_of(shape.numbers, [](double size) { return size >= 0; }))
    return Value::Unknown(type);
  return {{type, call.Ints(input)}};
}

// A list's length, or 0 if that is left open.
int64_t LengthIn(OpCall& call, size_t input) {
  return call.Peek(input).Only() >= 0 ? call.Int(input) : 0;
}

Value ItemOf(OpCall& call, const Value& list, size_t shape_input) {
  return !list.items.empty() && list.items[0].known()
             ? list.items[0]
             : ItemShapedBy(call, shape_input);
}

Value ListOfRows(OpCall& call, size_t input) {
  if (!call.Require(call.In(input).rank() > 0)) return {};
  const Dims& dims = call.In(input).dims();
  return Value::List(dims[0],
                     {call.In(input).With({dims.begin() + 1, dims.end()})});
}

Value Holding(OpCall& call, int64_t length, size_t item) {
  call.Require(!call.Peek(item).is_list(), "lists of lists are not supported");
  return Value::List(length, {call.Peek(item)});
}

// A TensorArray's contents travel in its last operand, the flow.
Values TensorArray(OpCall& call, absl::string_view action) {
  if (action == "V3")
    return {Value::Scalar("s32", NAN), Value::List(LengthIn(call, 0), {})};
  const Value& flow = call.In(call.inputs() - 1);
  if (action == "GradV3") return {call.In(0), flow};
  if (action == "ScatterV3") return {ListOfRows(call, 2)};
  if (action == "WriteV3") return {Holding(call, call.Dim(flow.dims(), 0), 2)};
  if (action == "SizeV3")
    return {
        Value::Scalar("s32", static_cast<double>(call.Dim(flow.dims(), 0)))};
  const Value item = ItemOf(call, flow, call.inputs());
  return {action == "ReadV3" ? item : WithAxis(call, item, 0, call.Dim(1, 0))};
}

}  // namespace

Values Nothing(OpCall& call) {
  Values results(call.outputs(), Value{{"string", {}}});
  return results;
}

Values PassAll(OpCall& call) {
  Values results;
  for (size_t i = 0; i < call.inputs(); ++i) results.push_back(call.Peek(i));
  return results;
}

Values Scalar(OpCall& call) { return {call.In(0).With({})}; }
Values Cast(OpCall& call) {
  return {Converted(call.In(0), TypeOr(call, "DstT", ""))};
}

Values Bitcast(OpCall& call) {
  Value result = call.In(0).As(TypeOr(call, "type", "?"));
  const Count from = Shape{call.In(0).shape.type}.bytes();
  const Count to = Shape{result.shape.type}.bytes();
  if (from > to && to > 0)
    result.shape.dims.push_back(static_cast<int64_t>((from / to).ToUint64()));
  if (from < to && result.rank() > 0) result.shape.dims.pop_back();
  return {result};
}

Values ShapeOf(OpCall& call) {
  const std::string type = TypeOr(call, "out_type", "s32");
  Values results;
  for (const Value& value : call.All()) {
    results.push_back(
        call.type() == "Rank"
            ? Value::Scalar(type, static_cast<double>(value.rank()))
        : call.type() == "Size"
            ? Value::Scalar(type, static_cast<double>(call.Size(value.dims())))
            : Value::Vector(type, value.dims()));
  }
  return results;
}

Values Fill(OpCall& call) {
  if (absl::EndsWith(call.type(), "Like"))
    return {Filled(call.In(0).shape.type, call.In(0).dims(),
                   call.type() == "OnesLike" ? 1 : 0)};
  if (call.type() == "Fill")
    return {Filled(call.In(1).shape.type, call.Ints(0), call.In(1).Only())};
  return {{{TypeOr(call, "dtype", TypeOr(call, "Tout", "f32")), call.Ints(0)}}};
}

Values RandomState(OpCall& call) {
  if (call.type() == "RngReadAndSkip") return {{{"s64", {3}}}};
  if (call.type() == "StatelessRandomGetAlg") return {{{"s32", {}}}};
  return {{{"u64", {1}}}, {{"u64", {2}}}, {{"s32", {}}}};
}

Values Range(OpCall& call) {
  if (call.type() == "LinSpace") return {call.In(0).With({call.Int(2)})};
  return RangeOfOperands(call);
}

Values Reshape(OpCall& call) {
  const Dims dims = call.Ints(1);
  if (!call.Peek(0).known() && !absl::c_linear_search(dims, -1))
    return {call.Peek(0).With(dims)};
  return {Reshaped(call, call.In(0), dims), {{"f32", {}}}, {{"f32", {}}}};
}

Values ExpandDims(OpCall& call) {
  return {Unsqueezed(call, call.In(0), {call.Int(1)})};
}
Values Squeeze(OpCall& call) {
  return {Squeezed(call, call.In(0), call.List("squeeze_dims"))};
}
Values Transpose(OpCall& call) {
  return {Transposed(call, call.In(0), call.Ints(1))};
}

Values Permutation(OpCall& call) {
  const Value& input = call.In(0);
  if (absl::StartsWith(call.type(), "Reverse")) {
    const Dims axes = call.Ints(1);
    std::vector<AxisSlice> slices;
    for (const int64_t axis : axes)
      slices.push_back({.axis = axis, .step = -1});
    return {Sliced(call, input, slices)};
  }
  const Dims numbers = call.Ints(0);
  Dims result;
  if (call.type() == "InvertPermutation") {
    result.resize(numbers.size());
    for (int64_t i = 0; std::cmp_less(i, numbers.size()); ++i)
      call.At(result, numbers[i]) = i;
    return {Value::Vector(input.shape.type, result)};
  }
  const Dims unwanted = call.Ints(1);  // ListDiff.
  Dims places;
  for (int64_t i = 0; std::cmp_less(i, numbers.size()); ++i) {
    if (absl::c_linear_search(unwanted, numbers[i])) continue;
    result.push_back(numbers[i]);
    places.push_back(i);
  }
  return {Value::Vector(input.shape.type, result),
          Value::Vector("s32", places)};
}

Values Concat(OpCall& call) {
  if (call.type() == "Concat")
    return {Concatenated(call, call.All(1), call.Int(0))};
  return {Concatenated(call, call.All(0, 1), call.Int(call.inputs() - 1))};
}

Values ConcatOffset(OpCall& call) {
  Values results;
  Dims offset(call.Ints(1).size(), 0);
  for (size_t i = 1; i < call.inputs(); ++i) {
    results.push_back(Value::Vector("s32", offset));
    int64_t& along = call.At(offset, call.Int(0));
    along = call.Size({along + call.Dim(call.Ints(i), call.Int(0))});
  }
  return results;
}

Values Pack(OpCall& call) {
  return {Stacked(call, call.All(), call.Attribute("axis"))};
}
Values Unpack(OpCall& call) {
  return Unstacked(call, call.In(0), call.Attribute("axis"));
}

Values Split(OpCall& call) {
  if (call.type() == "SplitV")
    return SplitInto(call, call.In(0), call.Int(2), call.Ints(1));
  return SplitEvenly(call, call.In(1), call.Int(0),
                     call.Attribute("num_split"));
}

Values Slice(OpCall& call) {
  const Dims sizes = call.Ints(2);
  // Where it starts need not be known.
  if (!absl::c_linear_search(sizes, -1) &&
      !(call.Peek(0).folded() && call.Peek(1).folded()))
    return {call.Peek(0).With(sizes)};
  const Dims starts = call.Ints(1);
  std::vector<AxisSlice> slices;
  for (int64_t i = 0; std::cmp_less(i, sizes.size()); ++i)
    slices.push_back(
        {i, call.Dim(starts, i),
         sizes[i] < 0 ? kLargestDim : call.Dim(starts, i) + sizes[i]});
  return {Sliced(call, call.In(0), slices)};
}

Values StridedSlice(OpCall& call) {
  const Dims steps = call.Ints(3);
  const Value& input = call.In(0);
  if (!call.Require(steps.size() < kMostRank &&
                    call.In(1).dims() == call.In(3).dims() &&
                    call.In(2).dims() == call.In(3).dims()))
    return {};
  const auto has = [&call](absl::string_view mask, size_t i) {
    return (static_cast<uint64_t>(call.Attribute(mask)) >> i & 1) != 0;
  };
  // An end that is masked, or an index, need not be known.
  const auto end_at = [&call](size_t operand,
                              size_t i) -> std::optional<int64_t> {
    const Value& ends = call.In(operand);
    if (!ends.folded() || std::isnan(ends.numbers[i])) return std::nullopt;
    return static_cast<int64_t>(std::clamp(ends.numbers[i], -1e15, 1e15));
  };
  int64_t named = 0;
  for (size_t i = 0; i < steps.size(); ++i)
    named += has("ellipsis_mask", i) || has("new_axis_mask", i) ? 0 : 1;
  std::vector<AxisSlice> slices;
  Dims dropped;
  Dims added;
  bool exact = true;
  int64_t axis = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::optional<int64_t> start = end_at(1, i);
    if (has("ellipsis_mask", i)) {
      axis += input.rank() - named;
    } else if (has("new_axis_mask", i)) {
      added.push_back(axis + std::ssize(added) - std::ssize(dropped));
    } else if (has("shrink_axis_mask", i)) {
      exact = exact && start;
      slices.push_back({axis, start.value_or(0),
                        start == -1 ? kLargestDim : start.value_or(0) + 1});
      dropped.push_back(axis++);
    } else {
      const std::optional<int64_t> stop = end_at(2, i);
      call.Require(
          (start || has("begin_mask", i)) && (stop || has("end_mask", i)),
          "its shape depends on data");
      slices.push_back({axis++, has("begin_mask", i) ? std::nullopt : start,
                        has("end_mask", i) ? std::nullopt : stop, steps[i]});
    }
  }
  Value result = Sliced(call, input, slices);
  if (!dropped.empty()) result = Squeezed(call, result, dropped);
  if (!exact) result.numbers.clear();
  return {Unsqueezed(call, result, added)};
}

Values Gather(OpCall& call) {
  const int64_t batch_axes = call.Attribute("batch_dims");
  return {Gathered(call, call.In(0), call.In(1),
                   call.Has(2) ? call.Int(2) : batch_axes, batch_axes)};
}

Values GatherNd(OpCall& call) {
  return {GatheredByCoordinates(call, call.In(0), call.In(1))};
}
Values ShapedByLast(OpCall& call) {
  return {call.In(1).With(call.Ints(call.inputs() - 1))};
}

// Gradients of reductions use it to put together a shape.
Values DynamicStitch(OpCall& call) {
  const size_t parts = call.inputs() / 2;
  Value result = call.In(parts).With({0});
  for (size_t part = 0; part < parts; ++part) {
    const Dims places = call.Ints(part);
    const std::vector<double> numbers = call.Reals(parts + part);
    if (!call.Require(places.size() == numbers.size())) return {};
    for (size_t i = 0; i < places.size(); ++i) {
      if (!call.Require(places[i] >= 0 &&
                        std::cmp_less(places[i], kMostFoldedElements)))
        return {};
      result.numbers.resize(
          std::max<size_t>(result.numbers.size(), places[i] + 1), NAN);
      result.numbers[places[i]] = numbers[i];
    }
  }
  result.shape.dims = {std::ssize(result.numbers)};
  return {result};
}

Values BroadcastTo(OpCall& call) {
  return {Expanded(call, call.In(0), call.Ints(1))};
}

Values BroadcastArgs(OpCall& call) {
  const Dims both =
      Expanded(call, call.In(0).With(call.Ints(0)), call.Ints(1)).dims();
  if (call.type() == "BroadcastArgs") return {Value::Vector("s32", both)};
  Values results;
  for (const size_t operand : {0, 1}) {
    const Dims own = call.Ints(operand);
    Dims summed;
    for (int64_t axis = 0;
         axis < std::ssize(both) && call.Ints(0) != call.Ints(1); ++axis) {
      const int64_t back = axis - std::ssize(both);
      if (-back > std::ssize(own) || call.Dim(own, back) == 1)
        summed.push_back(axis);
    }
    results.push_back(Value::Vector("s32", summed));
  }
  return results;
}

Values Tile(OpCall& call) { return {Tiled(call, call.In(0), call.Ints(1))}; }

Values Pad(OpCall& call) {
  Dims amounts = call.Ints(1);
  for (int64_t& amount : amounts)
    amount *= call.type() == "MirrorPadGrad" ? -1 : 1;
  return {Padded(call, call.In(0), amounts, /*paired=*/true)};
}

Values OneHot(OpCall& call) {
  return {WithAxis(call, call.In(0).As(call.In(2).shape.type),
                   call.Attribute("axis", -1), call.Int(1))};
}

Values MoveBlocks(OpCall& call) {
  const int64_t block = call.Attribute("block_size");
  const int64_t channels =
      absl::StartsWith(call.Text("data_format"), "NC") ? 1 : 3;
  Dims dims = call.In(0).dims();
  for (int64_t axis = 1; axis < 4; ++axis) {
    const int64_t factor = axis == channels ? call.Times(block, block) : block;
    int64_t& dim = call.At(dims, axis);
    dim = (axis == channels) == (call.type() == "SpaceToDepth")
              ? call.Times(dim, factor)
              : call.Divide(dim, factor);
  }
  return {call.In(0).With(dims)};
}

Values MoveBatch(OpCall& call) {
  const bool to_batch = call.type() == "SpaceToBatchND";
  const Dims blocks = call.Ints(1);
  const Dims margins = call.Ints(2);
  Dims dims = call.In(0).dims();
  call.At(dims, 0) = to_batch ? call.Times(call.Dim(0, 0), call.Size(blocks))
                              : call.Divide(call.Dim(0, 0), call.Size(blocks));
  for (int64_t i = 0; i < std::ssize(blocks); ++i) {
    const int64_t margin =
        call.Dim(margins, 2 * i) + call.Dim(margins, 2 * i + 1);
    int64_t& dim = call.At(dims, i + 1);
    dim = to_batch ? call.Divide(dim + margin, blocks[i])
                   : call.Times(dim, blocks[i]) - margin;
  }
  return {call.In(0).With(dims)};
}

// The first form's condition can be a vector that picks rows.
Values Select(OpCall& call) {
  if (call.type() == "Select" && call.In(0).rank() == 1 &&
      call.In(1).rank() > 1)
    return {call.In(1).With(call.In(1).dims())};
  return Pointwise(call);
}

Values Reduce(OpCall& call) {
  const Value result =
      Reduced(call, call.In(0), call.Ints(1), call.Attribute("keep_dims") == 1);
  return {absl::StartsWith(call.type(), "Arg")
              ? result.As(TypeOr(call, "output_type", "s64"))
              : result};
}

Values SegmentSum(OpCall& call) {
  if (!call.Require(call.In(1).rank() <= call.In(0).rank())) return {};
  const Dims& dims = call.In(0).dims();
  return {WithAxis(
      call, call.In(0).With({dims.begin() + call.In(1).rank(), dims.end()}), 0,
      call.Int(2))};
}

Values TopK(OpCall& call) {
  Dims dims = call.In(0).dims();
  if (call.Has(1)) call.Record("k", {call.Int(1)});
  call.At(dims, -1) = call.Attribute("k");
  return {call.In(0).With(dims), {{"s32", dims}}};
}

Values InTopK(OpCall& call) { return {call.In(1).As("pred")}; }

Values List(OpCall& call) {
  absl::string_view action = call.type();
  if (absl::ConsumePrefix(&action, "TensorArray"))
    return TensorArray(call, action);
  absl::ConsumePrefix(&action, "TensorList");
  if (action == "Reserve" || action == "EmptyTensorList")
    return {Value::List(LengthIn(call, 1), {ItemShapedBy(call, 0)})};
  if (action == "FromTensor") return {ListOfRows(call, 0)};
  const Value& list = call.In(0);
  const int64_t length = call.Dim(0, 0);
  if (action == "SetItem") return {Holding(call, length, 2)};
  // A list that grows keeps its length, so that the loop around it is steady.
  if (action == "PushBack") return {Holding(call, length, 1)};
  if (action == "GetItem") return {ItemOf(call, list, 2)};
  if (action == "PopBack") return {list, ItemOf(call, list, 1)};
  if (action == "Length")
    return {
        Value::Scalar("s32", length > 0 ? static_cast<double>(length) : NAN)};
  if (action == "ElementShape")
    return {Value::Vector("s32", ItemOf(call, list, 1).dims())};
  if (action == "Gather")
    return {WithAxis(call, ItemOf(call, list, 2), 0, call.Dim(1, 0))};
  const int64_t stated = call.Attribute("num_elements", -1);
  call.Require(stated >= 0 || length > 0, "the list's length is not known");
  return {
      WithAxis(call, ItemOf(call, list, 1), 0, stated >= 0 ? stated : length)};
}

}  // namespace tf

}  // namespace flopsight
