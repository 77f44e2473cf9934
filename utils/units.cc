#include "utils/units.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "re2/re2.h"

namespace flopsight {
namespace {

constexpr absl::string_view kPrefixes = "kMGTPEZY";

std::string ThreeDigits(double value) {
  const int decimals = value >= 99.95 || value == 0 ? 0
                       : value >= 9.995             ? 1
                                                    : 2;
  return absl::StrFormat("%.*f", decimals, value);
}

// Divides `value` by 1000 until it has at most three digits, or `most` times.
size_t Reduce(double& value, size_t most) {
  size_t steps = 0;
  for (; value >= 999.5 && steps < most; ++steps) value /= 1000;
  return steps;
}

}  // namespace

std::string FormatSi(double value, absl::string_view unit) {
  const size_t steps = Reduce(value, kPrefixes.size());
  const bool whole = steps == 0 && value == std::floor(value);
  const std::string suffix =
      absl::StrCat(steps == 0 ? "" : kPrefixes.substr(steps - 1, 1), unit);
  return absl::StrCat(whole ? absl::StrCat(value) : ThreeDigits(value),
                      suffix.empty() ? "" : " ", suffix);
}

std::string FormatTime(double picoseconds) {
  constexpr std::array kUnits = {"ps", "ns", "us", "ms", "s"};
  const size_t steps = Reduce(picoseconds, kUnits.size() - 1);
  return absl::StrCat(ThreeDigits(picoseconds), " ", kUnits[steps]);
}

std::string FormatPercent(double fraction) {
  const double percent = fraction * 100;
  if (percent == 0) return "0%";
  if (std::abs(percent) < 1e-4) return "<0.0001%";
  if (std::abs(percent) < 0.1) return absl::StrFormat("%.2g%%", percent);
  return absl::StrFormat("%.1f%%", percent);
}

std::string FormatGrouped(Count count) {
  std::string digits = count.ToString();
  for (size_t end = digits.size(); end > 3; end -= 3)
    digits.insert(end - 3, ",");
  return digits;
}

std::string Plural(Count count, absl::string_view noun) {
  return absl::StrCat(FormatGrouped(count), " ", noun, count == 1 ? "" : "s");
}

absl::StatusOr<double> ParseQuantity(absl::string_view text) {
  static const LazyRE2 kForm = {
      R"((?i)\s*([0-9][0-9_]*\.?[0-9]*(?:e[-+]?[0-9]+)?|\.[0-9]+)\s*(?:([kmgtpe])(i?))?)"
      R"((?:flops?|ops?|b|bytes?)?(?:/s)?\s*)"};
  std::string number;
  std::string prefix;
  std::string binary;
  double value = 0;
  if (!RE2::FullMatch(std::string(text), *kForm, &number, &prefix, &binary) ||
      !absl::SimpleAtod(absl::StrReplaceAll(number, {{"_", ""}}), &value)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", text, "' is not a quantity; write it like 312T or 3.12e14"));
  }
  if (!prefix.empty()) {
    const size_t index =
        absl::AsciiStrToLower(kPrefixes).find(absl::ascii_tolower(prefix[0]));
    value *= std::pow(binary.empty() ? 1000.0 : 1024.0, index + 1);
  }
  if (!(value >= 1 && value < 1e36)) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not between 1 and 1e36"));
  }
  return value;
}

}  // namespace flopsight
