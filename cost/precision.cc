#include "cost/precision.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "absl/strings/string_view.h"
#include "utils/text.h"

namespace flopsight {
namespace {

constexpr std::array<absl::string_view, kPrecisionCount> kNames = {
    "unknown", "fp64", "fp32", "tf32",   "fp16",   "bf16",   "fp8",
    "int8",    "fp4",  "int4", "bf16x3", "bf16x6", "bf16x9", "tf32x3"};

}  // namespace

absl::string_view Name(Precision precision) {
  return kNames[static_cast<size_t>(precision)];
}

std::optional<Precision> ParsePrecision(absl::string_view name) {
  const auto* found =
      std::find(kNames.begin() + 1, kNames.end(), FoldName(name));
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Precision>(found - kNames.begin());
}

Passes PassesOf(Precision precision) {
  switch (precision) {
    case Precision::kBf16x3:
      return {Precision::kBf16, 3};
    case Precision::kBf16x6:
      return {Precision::kBf16, 6};
    case Precision::kBf16x9:
      return {Precision::kBf16, 9};
    case Precision::kTf32x3:
      return {Precision::kTf32, 3};
    default:
      return {precision, 1};
  }
}

}  // namespace flopsight
