// The number formats that matrix units work in.

#ifndef FLOPSIGHT_COST_PRECISION_H_
#define FLOPSIGHT_COST_PRECISION_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace flopsight {

// Values are stored in saved OpStats: add at the end, and never renumber.
enum class Precision : uint8_t {
  kUnknown,
  kFp64,
  kFp32,
  kTf32,
  kFp16,
  kBf16,
  kFp8,
  kInt8,
  kFp4,
  kInt4,
  // fp32 emulated by several passes in a narrower format.
  kBf16x3,
  kBf16x6,
  kBf16x9,
  kTf32x3,
};
inline constexpr size_t kPrecisionCount = 14;

absl::string_view Name(Precision precision);
std::optional<Precision> ParsePrecision(absl::string_view name);

// How hardware runs a precision: so many passes in a native one.
struct Passes {
  Precision native;
  int count;
};
Passes PassesOf(Precision precision);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_PRECISION_H_
