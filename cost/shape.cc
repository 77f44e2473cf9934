#include "cost/shape.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"

namespace flopsight {
namespace {

// 0 for a name that is not a number format, such as "token".
int BitsOf(absl::string_view type) {
  if (type == "pred") return 8;
  if (!absl::ConsumePrefix(&type, "bf")) {
    if (type.empty() || !absl::StrContains("fsuc", type[0])) return 0;
    type.remove_prefix(1);
  }
  constexpr int kMostBits = 128;
  int bits = 0;
  for (const char digit : type) {
    if (digit == 'e') break;
    if (!absl::ascii_isdigit(digit) || bits > kMostBits) return 0;
    bits = bits * 10 + (digit - '0');
  }
  return bits <= kMostBits ? bits : 0;
}

const Shape& At(const std::vector<Shape>& shapes, size_t index) {
  static const auto* const kAbsent = new Shape();
  return index < shapes.size() ? shapes[index] : *kAbsent;
}

}  // namespace

Count Product(absl::Span<const int64_t> dims) {
  Count product = 1;
  for (const int64_t dim : dims) product *= dim;
  return product;
}

std::optional<Dims> Broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& dim = result[result.size() - shorter.size() + i];
    if (dim == 1) dim = shorter[i];
    if (shorter[i] != 1 && shorter[i] != dim) return std::nullopt;
  }
  return result;
}

int64_t Shape::dim(int64_t axis) const {
  if (axis < 0) axis += rank();
  return axis >= 0 && axis < rank() ? dims[axis] : -1;
}

Count BytesOf(absl::string_view type, absl::Span<const int64_t> dims) {
  return type.empty() ? 0 : (Product(dims) * BitsOf(type) + 7) / 8;
}

Count Shape::bytes() const { return BytesOf(type, dims); }

Precision Shape::precision() const {
  if (type == "bf16") return Precision::kBf16;
  if (is_complex()) return type == "c64" ? Precision::kFp32 : Precision::kFp64;
  const bool floating = absl::StartsWith(type, "f");
  switch (BitsOf(type)) {
    case 4:
      return floating ? Precision::kFp4 : Precision::kInt4;
    case 8:
      return floating ? Precision::kFp8 : Precision::kInt8;
    case 16:
      return floating ? Precision::kFp16 : Precision::kUnknown;
    case 32:
      return floating ? Precision::kFp32 : Precision::kUnknown;
    case 64:
      return floating ? Precision::kFp64 : Precision::kUnknown;
    default:
      return Precision::kUnknown;
  }
}

void AppendShape(absl::string_view type, absl::Span<const int64_t> dims,
                 std::string& text) {
  if (type.empty()) {
    text += '-';
    return;
  }
  text.append(type.data(), type.size()) += '[';
  for (const int64_t& dim : dims) {
    if (&dim != dims.data()) text += ',';
    const absl::AlphaNum digits(dim);
    text.append(digits.data(), digits.size());
  }
  text += ']';
}

std::string Shape::ToString() const {
  std::string text;
  AppendShape(type, dims, text);
  return text;
}

Count TotalBytes(absl::Span<const Shape> shapes) {
  Count bytes;
  for (const Shape& shape : shapes) bytes += shape.bytes();
  return bytes;
}

bool IsFloating(absl::string_view type) {
  return BitsOf(type) > 0 && absl::StrContains("bfc", type[0]);
}

Precision ProductPrecision(const Shape& a, const Shape& b) {
  return (BitsOf(a.type) >= BitsOf(b.type) ? a : b).precision();
}

std::vector<Shape> ScanShapes(absl::string_view text) {
  std::vector<Shape> shapes;
  for (size_t open = text.find('['); open != absl::string_view::npos;
       open = text.find('[', open + 1)) {
    size_t start = open;
    while (start > 0 && absl::ascii_isalnum(text[start - 1])) --start;
    const size_t close = text.find_first_not_of("0123456789,<=", open + 1);
    Shape shape{std::string(text.substr(start, open - start))};
    if (close == absl::string_view::npos || text[close] != ']' ||
        BitsOf(shape.type) == 0)
      continue;
    for (absl::string_view dim : absl::StrSplit(
             text.substr(open + 1, close - open - 1), ',', absl::SkipEmpty())) {
      absl::ConsumePrefix(&dim, "<=");  // A dynamic size is taken at its bound.
      if (!absl::SimpleAtoi(dim, &shape.dims.emplace_back()))
        shape.dims.back() = -1;
    }
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

const Shape& OpSignature::in(size_t index) const { return At(inputs, index); }
const Shape& OpSignature::out(size_t index) const { return At(outputs, index); }

absl::string_view OpSignature::Text(absl::string_view key) const {
  for (const auto& [path, value] : attributes) {
    if (absl::EndsWith(path, key) &&
        (path.size() == key.size() ||
         path[path.size() - key.size() - 1] == '.')) {
      return value;
    }
  }
  return {};
}

Dims OpSignature::Ints(absl::string_view key) const {
  Dims values;
  for (const absl::string_view word : absl::StrSplit(
           Text(key), absl::ByAnyChar("[](), "), absl::SkipEmpty())) {
    int64_t value = absl::EqualsIgnoreCase(word, "true") ? 1 : 0;
    if (value == 0 && !absl::EqualsIgnoreCase(word, "false") &&
        !absl::SimpleAtoi(word, &value))
      return {};
    values.push_back(value);
  }
  return values;
}

std::optional<int64_t> OpSignature::Int(absl::string_view key) const {
  const Dims values = Ints(key);
  if (values.size() != 1) return std::nullopt;
  return values[0];
}

}  // namespace flopsight
