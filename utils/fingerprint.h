// A hash that may be stored: unlike absl::Hash, it is the same in every run.

#ifndef FLOPSIGHT_UTILS_FINGERPRINT_H_
#define FLOPSIGHT_UTILS_FINGERPRINT_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace flopsight {

// 64-bit FNV-1a over the values added so far.
class Fingerprint {
 public:
  Fingerprint& Add(absl::string_view text) {
    for (const char c : text) AddByte(static_cast<uint8_t>(c));
    return Add(text.size());
  }
  Fingerprint& Add(uint64_t number) {
    for (int shift = 0; shift < 64; shift += 8)
      AddByte(static_cast<uint8_t>(number >> shift));
    return *this;
  }
  uint64_t value() const { return value_; }

 private:
  void AddByte(uint8_t byte) { value_ = (value_ ^ byte) * 0x100000001B3; }

  uint64_t value_ = 0xCBF29CE484222325;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_FINGERPRINT_H_
