// Walks protobuf messages that are too large to hold in memory.

#ifndef FLOPSIGHT_UTILS_WIRE_SCANNER_H_
#define FLOPSIGHT_UTILS_WIRE_SCANNER_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "utils/input.h"

namespace flopsight {

// A range of bytes in a file.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t end() const { return offset + size; }
};

enum class WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kBytes = 2,
  kFixed32 = 5
};

// Buffers are readable this far past their content, so that decoders can check
// bounds once for each field rather than once for each byte.
inline constexpr size_t kWirePadding = 96;

// The number in up to eight bytes of a varint: closes the gaps between their
// 7-bit groups, in three steps.
inline uint64_t PackVarintBytes(uint64_t word) {
  word &= 0x7F7F7F7F7F7F7F7F;
  word -= (word & 0x7F007F007F007F00) >> 1;
  word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
  return (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
}

// Decodes the varint at `p` and moves past it. Reads 10 bytes at most, even if
// the last of them claims that more follow.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline uint64_t ReadVarint(const char*& p) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t word = 0;
  std::memcpy(&word, p, sizeof word);
  if ((word & 0x80) == 0) {
    ++p;
    return word & 0x7F;
  }
  // Keep the bytes up to the first without a continuation bit.
  const uint64_t stops = ~word & 0x8080808080808080;
  word = PackVarintBytes(word & (stops ^ (stops - 1)));
  if (ABSL_PREDICT_TRUE(stops != 0)) {
    p += (std::countr_zero(stops) >> 3) + 1;
    return word;
  }
  const uint64_t ninth = static_cast<uint8_t>(p[8]);
  word |= (ninth & 0x7F) << 56;
  p += 9;
  if (ninth >= 0x80) word |= uint64_t{static_cast<uint8_t>(*p++)} << 63;
  return word;
}

struct WireField {
  uint64_t number = 0;
  WireType type = WireType::kVarint;
  uint64_t value = 0;  // A number's bits, or the length of the bytes.
  Extent bytes;        // For kBytes.

  bool Is(uint64_t wanted, WireType wanted_type) const {
    return number == wanted && type == wanted_type;
  }
};

// Decodes the tag at `p` and the number or length after it, and moves past
// them. Returns false if it is not a valid tag. Reads 20 bytes at most.
bool ReadFieldHeader(const char*& p, WireField& field);

// The error for bytes at `offset` that are not the protobuf expected.
absl::Status DamagedAt(uint64_t offset);

// Reads the fields of one message through a window of bounded size. Fields that
// are not asked for are skipped without being read.
class WireScanner {
 public:
  // `source` must outlive the scanner. `window_bytes` is the size of one read.
  WireScanner(const Seekable& source, Extent message, size_t window_bytes)
      : source_(&source),
        position_(message.offset),
        end_(message.end()),
        window_bytes_(window_bytes) {}

  bool done() const { return position_ >= end_; }
  uint64_t position() const { return position_; }

  // Steps over one field. OutOfRange if it runs past the message's end.
  absl::StatusOr<WireField> Next();

  // The content of `extent`, which lies in the message. It is followed by
  // kWirePadding readable bytes, and valid until the next call on the scanner.
  absl::StatusOr<absl::string_view> Bytes(Extent extent);

  // For callers that decode many small fields themselves: what is in the window
  // from position() on, which may be nothing, and a way to step over some of
  // it.
  absl::string_view Buffered() const {
    if (position_ < window_.offset || position_ >= window_.end()) return {};
    return {buffer_.data() + (position_ - window_.offset),
            window_.end() - position_};
  }
  void Skip(size_t bytes) { position_ += bytes; }

 private:
  const Seekable* source_;
  uint64_t position_;
  uint64_t end_;
  size_t window_bytes_;
  Extent window_;
  std::vector<char> buffer_;
};

// Calls `visit` on each field of `message`, until it fails.
absl::Status ForEachField(
    const Seekable& source, Extent message, size_t window_bytes,
    absl::FunctionRef<absl::Status(const WireField&, WireScanner&)> visit);

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_WIRE_SCANNER_H_
