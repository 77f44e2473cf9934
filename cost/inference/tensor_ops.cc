#include "cost/inference/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"

namespace flopsight {
namespace {

constexpr int64_t kMostParts = 1 << 16;

bool IsSmall(const Value& value) {
  return value.known() && value.shape.elements() <= kMostFoldedElements;
}

}  // namespace

Value Rearranged(const Value& source, Dims dims,
                 absl::FunctionRef<void(Dims&)> locate) {
  Value result = source.With(std::move(dims));
  if (!source.folded() || !IsSmall(result)) return result;
  Dims position;
  for (int64_t flat = 0; flat < result.shape.elements(); ++flat) {
    position.resize(result.dims().size());
    for (int64_t axis = result.rank() - 1, rest = flat; axis >= 0;
         rest /= result.dims()[axis--])
      position[axis] = rest % result.dims()[axis];
    locate(position);
    if (position.size() != source.dims().size() || source.numbers.empty())
      return result.With(result.dims());
    int64_t from = 0;
    for (size_t axis = 0; axis < position.size(); ++axis) {
      if (position[axis] < 0 || position[axis] >= source.dims()[axis])
        return result.With(result.dims());
      from = from * source.dims()[axis] + position[axis];
    }
    result.numbers.push_back(source.numbers[from]);
  }
  return result;
}

Value Reshaped(OpCall& call, Value value, Dims dims) {
  auto open = absl::c_find(dims, -1);
  if (call.batch_change && !dims.empty()) {
    if (open == dims.end()) {
      if (Product(dims) != value.shape.elements()) open = dims.begin();
    } else if (dims[0] == call.batch_change->from && value.shape.rank() > 1 &&
               value.shape.dim(0) == call.batch_change->to) {
      dims[0] = call.batch_change->to;
    }
  }
  if (open != dims.end()) {
    *open = 1;
    const int64_t rest = call.Size(dims);
    *open = rest == 0 ? 0 : call.Divide(call.Size(value.dims()), rest);
  }
  call.Require(Product(dims) == value.shape.elements(),
               "it reshapes to another number of elements");
  value.shape.dims = std::move(dims);
  return value;
}

Value Flattened(OpCall& call, const Value& value, int64_t axis) {
  if (axis != value.rank()) axis = call.Axis(axis, value.rank());
  const absl::Span<const int64_t> dims = value.dims();
  return Reshaped(call, value,
                  {call.Size(dims.first(axis)), call.Size(dims.subspan(axis))});
}

Value Squeezed(OpCall& call, Value value, const Dims& axes) {
  for (const int64_t axis : axes) {
    int64_t& dim = call.At(value.shape.dims, axis);
    call.Require(dim == 1);
    dim = -1;
  }
  std::erase(value.shape.dims, axes.empty() ? 1 : -1);
  return value;
}

Value Unsqueezed(OpCall& call, Value value, const Dims& axes) {
  Dims dims(value.dims().size() + axes.size(), -1);
  for (const int64_t axis : axes) call.At(dims, axis) = 1;
  int64_t next = 0;
  for (int64_t& dim : dims) {
    if (dim < 0) dim = call.Dim(value.dims(), next++);
  }
  value.shape.dims = std::move(dims);
  return value;
}

Value Transposed(OpCall& call, const Value& value, Dims order) {
  if (order.empty()) {
    for (int64_t axis = value.rank(); axis-- > 0;) order.push_back(axis);
  }
  Dims dims;
  for (int64_t& axis : order) {
    axis = call.Axis(axis, value.rank());
    dims.push_back(call.Dim(value.dims(), axis));
  }
  if (!call.Require(order.size() == value.dims().size())) return {};
  return Rearranged(value, dims, [&order](Dims& position) {
    const Dims from = position;
    for (size_t i = 0; i < order.size(); ++i) position[order[i]] = from[i];
  });
}

Value Concatenated(OpCall& call, const Values& parts, int64_t axis) {
  if (!call.Require(!parts.empty())) return {};
  // PyTorch lets an empty vector join tensors of any rank.
  const Value& model = *absl::c_max_element(
      parts,
      [](const Value& a, const Value& b) { return a.rank() < b.rank(); });
  Value result = model.With(model.dims());
  axis = call.Axis(axis, model.rank());
  int64_t total = 0;
  for (const Value& part : parts) {
    if (part.dims() == Dims{0}) continue;
    total = call.Size({total + call.Dim(part.dims(), axis)});
    call.At(result.shape.dims, axis) = call.Dim(part.dims(), axis);
    call.Require(part.dims() == result.dims());
  }
  call.At(result.shape.dims, axis) = total;
  if (call.failed() || !IsSmall(result) || result.shape.elements() == 0 ||
      absl::c_none_of(parts, [](const Value& part) { return part.folded(); }))
    return result;
  const int64_t rows =
      call.Size(absl::MakeConstSpan(result.dims()).first(axis));
  for (int64_t row = 0; row < rows; ++row) {
    for (const Value& part : parts) {
      const int64_t length = call.Size(part.dims()) / rows;
      for (int64_t i = 0; i < length; ++i)
        result.numbers.push_back(part.folded() ? part.numbers[row * length + i]
                                               : NAN);
    }
  }
  return result;
}

Value Stacked(OpCall& call, Values parts, int64_t axis) {
  for (Value& part : parts) part = Unsqueezed(call, part, {axis});
  return Concatenated(call, parts, axis);
}

Values SplitInto(OpCall& call, const Value& value, int64_t axis, Dims sizes) {
  int64_t rest = call.Dim(value.dims(), axis);
  if (!call.Require(sizes.size() <= kMostParts / 4)) return {};
  for (const int64_t size : sizes) rest -= std::max<int64_t>(size, 0);
  if (const auto open = absl::c_find(sizes, -1); open != sizes.end())
    *open = std::exchange(rest, 0);
  Values parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    if (!call.Require(rest == 0 && size >= 0)) break;
    parts.push_back(Sliced(call, value, {{axis, start, start + size}}));
    start += size;
  }
  return parts;
}

Values SplitEvenly(OpCall& call, const Value& value, int64_t axis,
                   int64_t parts) {
  const int64_t size = call.Divide(call.Dim(value.dims(), axis), parts);
  if (!call.Require(parts <= kMostParts)) return {};
  return SplitInto(call, value, axis, Dims(parts, size));
}

Values Unstacked(OpCall& call, const Value& value, int64_t axis) {
  Values parts = SplitEvenly(call, value, axis, call.Dim(value.dims(), axis));
  for (Value& part : parts) part = Squeezed(call, part, {axis});
  return parts;
}

Value Sliced(OpCall& call, const Value& value,
             absl::Span<const AxisSlice> slices) {
  Dims dims = value.dims();
  Dims starts(dims.size(), 0);
  Dims steps(dims.size(), 1);
  for (const AxisSlice& slice : slices) {
    const int64_t size = call.Dim(value.dims(), slice.axis);
    if (!call.Require(slice.step != 0)) return {};
    const int64_t lowest = slice.step > 0 ? 0 : -1;
    const auto clip = [&](std::optional<int64_t> end, bool at_front) {
      if (!end) return at_front ? lowest : size + lowest;
      return std::clamp(*end < 0 ? *end + size : *end, lowest, size + lowest);
    };
    const int64_t start = clip(slice.start, slice.step > 0);
    const int64_t stop = clip(slice.stop, slice.step < 0);
    const int64_t length = slice.step > 0 ? stop - start : start - stop;
    call.At(dims, slice.axis) =
        length <= 0 ? 0 : (length - 1) / std::abs(slice.step) + 1;
    call.At(starts, slice.axis) = start;
    call.At(steps, slice.axis) = slice.step;
  }
  return Rearranged(value, dims, [&](Dims& position) {
    for (size_t i = 0; i < position.size(); ++i)
      position[i] = starts[i] + position[i] * steps[i];
  });
}

Value Gathered(OpCall& call, const Value& value, const Value& indices,
               int64_t axis, int64_t batch_axes) {
  axis = call.Axis(axis, value.rank());
  if (batch_axes < 0) batch_axes += indices.rank();
  if (!call.Require(batch_axes >= 0 && batch_axes <= indices.rank())) return {};
  Dims dims = value.dims();
  dims.insert(dims.erase(dims.begin() + axis),
              indices.dims().begin() + batch_axes, indices.dims().end());
  if (!indices.folded() || batch_axes > 0) return value.With(dims);
  return Rearranged(value, dims, [&](Dims& position) {
    int64_t flat = 0;
    for (int64_t i = 0; i < indices.rank(); ++i)
      flat = flat * indices.dims()[i] + position[axis + i];
    const double index = indices.numbers[flat];
    const int64_t size = value.dims()[axis];
    position.erase(position.begin() + axis,
                   position.begin() + axis + indices.rank());
    position.insert(position.begin() + axis,
                    std::abs(index) <= static_cast<double>(size)
                        ? static_cast<int64_t>(index) + (index < 0 ? size : 0)
                        : -1);
  });
}

Value GatheredByCoordinates(OpCall& call, const Value& value,
                            const Value& indices, int64_t batch_axes) {
  const int64_t used = batch_axes + call.Dim(indices.dims(), -1);
  if (!call.Require(used >= 0 && used <= value.rank())) return {};
  Dims dims(indices.dims().begin(), indices.dims().end() - 1);
  dims.insert(dims.end(), value.dims().begin() + used, value.dims().end());
  return value.With(dims);
}

Value Expanded(OpCall& call, const Value& value, const Dims& dims) {
  const std::optional<Dims> both = Broadcast(value.dims(), dims);
  call.Require(both.has_value(), "its operands' shapes do not broadcast");
  if (!both) return {};
  return Rearranged(value, *both, [&value](Dims& position) {
    position.erase(position.begin(), position.end() - value.rank());
    for (size_t i = 0; i < position.size(); ++i) position[i] %= value.dims()[i];
  });
}

Value Tiled(OpCall& call, const Value& value, const Dims& repeats) {
  if (!call.Require(repeats.size() == value.dims().size())) return {};
  Dims dims = value.dims();
  for (size_t i = 0; i < dims.size(); ++i)
    dims[i] = call.Times(dims[i], repeats[i]);
  if (call.failed()) return {};
  return Rearranged(value, dims, [&value](Dims& position) {
    for (size_t i = 0; i < position.size(); ++i) position[i] %= value.dims()[i];
  });
}

Value Padded(OpCall& call, const Value& value, const Dims& amounts,
             bool paired) {
  Dims dims = value.dims();
  if (!call.Require(amounts.size() == 2 * dims.size())) return {};
  for (size_t i = 0; i < amounts.size(); ++i)
    dims[paired ? i / 2 : i % dims.size()] += amounts[i];
  return value.With(dims);
}

Value WithAxis(OpCall& call, const Value& value, int64_t axis, int64_t size) {
  Dims dims = value.dims();
  dims.insert(dims.begin() + call.Axis(axis, value.rank() + 1), size);
  return value.With(dims);
}

Value Filled(const std::string& type, Dims dims, std::optional<double> number) {
  Value result = {{type, std::move(dims)}};
  if (number && IsSmall(result))
    result.numbers.assign(result.shape.elements().ToUint64(), *number);
  return result;
}

Value Ranged(OpCall& call, const std::string& type, double start, double stop,
             double step) {
  const double length = step == 0 ? NAN : std::ceil((stop - start) / step);
  if (!call.Require(length <= static_cast<double>(kLargestDim))) return {};
  Value result =
      Filled(type, {static_cast<int64_t>(std::max(length, 0.0))}, start);
  for (size_t i = 0; i < result.numbers.size(); ++i)
    result.numbers[i] += static_cast<double>(i) * step;
  return result;
}

}  // namespace flopsight
