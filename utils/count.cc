#include "utils/count.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <string>

namespace flopsight {

Count Count::FromDouble(double value) {
  if (!(value > 0)) return 0;
  if (value >= 0x1p128) return Overflow();
  return FromRaw(static_cast<Raw>(std::round(value)));
}

std::string Count::ToString() const {
  if (raw_ <= UINT64_MAX) return std::to_string(ToUint64());
  std::string digits;
  for (Raw rest = raw_; rest != 0; rest /= 10) {
    digits += static_cast<char>('0' + static_cast<int>(rest % 10));
  }
  std::reverse(digits.begin(), digits.end());
  return digits;
}

Count Count::Scaled(double factor) const {
  if (overflowed() || factor == 1) return *this;
  // A binary fraction keeps every bit of the count, which a float would not.
  constexpr int kFractionBits = 52;
  const Count product = *this * FromDouble(std::ldexp(factor, kFractionBits));
  if (product.overflowed()) {
    return FromDouble(ToDouble() * factor);
  }
  return FromRaw(((product.raw_ >> (kFractionBits - 1)) + 1) >> 1);
}

std::ostream& operator<<(std::ostream& out, Count count) {
  return out << count.ToString();
}

}  // namespace flopsight
