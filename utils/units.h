// Quantities as people read and type them. All prefixes are decimal.

#ifndef FLOPSIGHT_UTILS_UNITS_H_
#define FLOPSIGHT_UTILS_UNITS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "utils/count.h"

namespace flopsight {

inline constexpr double kPicosPerSecond = 1e12;

// Three significant digits with an SI prefix: (2.5e12, "FLOP") is "2.50 TFLOP".
std::string FormatSi(double value, absl::string_view unit);
// "43.8 us", "1.20 s".
std::string FormatTime(double picoseconds);
// A fraction as "15.6%". Tiny values keep two digits rather than show as 0.
std::string FormatPercent(double fraction);
// "1,234,567".
std::string FormatGrouped(Count count);
// "1 core", "2 cores".
std::string Plural(Count count, absl::string_view noun);

// Reads a positive number with an optional prefix and unit: "312T", "3.12e14",
// "312 TFLOP/s", "819 GB/s", "800 GiB/s".
absl::StatusOr<double> ParseQuantity(absl::string_view text);

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_UNITS_H_
