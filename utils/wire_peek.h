// Looks into the start of a protobuf message, to tell what it is.

#ifndef FLOPSIGHT_UTILS_WIRE_PEEK_H_
#define FLOPSIGHT_UTILS_WIRE_PEEK_H_

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace flopsight {

// A message, or the bytes of a field, either of which may be cut short.
// Whatever is not there is empty.
class WirePeek {
 public:
  WirePeek() = default;
  explicit WirePeek(absl::string_view bytes) : bytes_(bytes) {}

  absl::string_view bytes() const { return bytes_; }
  // Not empty, and without control characters.
  bool IsText() const;

  // The first length-delimited field with that number.
  WirePeek Find(uint64_t number) const { return Search(number, SIZE_MAX); }
  // The same, if no other field comes before it.
  WirePeek First(uint64_t number) const { return Search(number, 1); }

 private:
  WirePeek Search(uint64_t number, size_t fields) const;

  absl::string_view bytes_;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_WIRE_PEEK_H_
