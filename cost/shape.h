// Tensor shapes and op signatures, in one form for every framework.

#ifndef FLOPSIGHT_COST_SHAPE_H_
#define FLOPSIGHT_COST_SHAPE_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cost/precision.h"
#include "utils/count.h"

namespace flopsight {

using Dims = std::vector<int64_t>;

Count Product(absl::Span<const int64_t> dims);

// The shape that NumPy's rules give two operands; nothing if they conflict.
std::optional<Dims> Broadcast(const Dims& a, const Dims& b);

struct Shape {
  // As HLO spells it: "bf16", "s8", "f8e4m3fn", "c64", "pred". Empty for an
  // argument that is absent or is not a tensor.
  std::string type;
  Dims dims;

  bool is_tensor() const { return !type.empty(); }
  bool is_complex() const { return type == "c64" || type == "c128"; }
  int64_t rank() const { return static_cast<int64_t>(dims.size()); }
  // A negative `axis` counts from the end. Gives -1 for an axis that the shape
  // lacks, which makes any Count computed from it overflow.
  int64_t dim(int64_t axis) const;
  Count elements() const { return is_tensor() ? Product(dims) : 0; }
  // Packed, without tile padding.
  Count bytes() const;
  Precision precision() const;
  // "bf16[8,128]".
  std::string ToString() const;

  auto operator<=>(const Shape&) const = default;
};

// Shape::ToString() and Shape::bytes(), for callers that would make a Shape
// only to ask.
void AppendShape(absl::string_view type, absl::Span<const int64_t> dims,
                 std::string& text);
Count BytesOf(absl::string_view type, absl::Span<const int64_t> dims);

Count TotalBytes(absl::Span<const Shape> shapes);

// Whether a type is a real or complex floating-point one.
bool IsFloating(absl::string_view type);

// The precision of a product of two operands: that of the wider one.
Precision ProductPrecision(const Shape& a, const Shape& b);

// Finds every shape that is written like "bf16[8,128]" in `text`.
std::vector<Shape> ScanShapes(absl::string_view text);

// What an op is and what it works on: all that its cost may depend on.
struct OpSignature {
  std::string type;    // An HLO opcode, or a framework's op type.
  std::string target;  // A custom call's target.
  std::vector<Shape> inputs;
  std::vector<Shape> outputs;  // Empty where the source does not record them.
  std::map<std::string, std::string> attributes;

  // A shape that is not a tensor if there is no such operand or result.
  const Shape& in(size_t index) const;
  const Shape& out(size_t index) const;

  // Attributes are found by their whole key or by its end after a dot.
  absl::string_view Text(absl::string_view key) const;
  // A list such as "[2, 2]"; "true" and "false" are 1 and 0. Empty if absent.
  Dims Ints(absl::string_view key) const;
  std::optional<int64_t> Int(absl::string_view key) const;

  auto operator<=>(const OpSignature&) const = default;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_SHAPE_H_
