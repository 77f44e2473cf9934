// The fuzz targets: one for each parser.

#ifndef FLOPSIGHT_TESTS_FUZZ_FUZZ_TARGETS_H_
#define FLOPSIGHT_TESTS_FUZZ_FUZZ_TARGETS_H_

#include <memory>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "google/protobuf/message.h"

namespace flopsight::test {

struct FuzzTarget {
  absl::string_view name;
  // Whether a file is in the target's format, which makes it a seed.
  bool (*accepts)(absl::string_view bytes);
  // Must return whatever the bytes are. True if they were read without an
  // error.
  bool (*run)(absl::string_view bytes);
  // For a protobuf: a message of the kind that `bytes` holds, to mutate it by
  // its fields.
  std::unique_ptr<google::protobuf::Message> (*message_for)(
      absl::string_view bytes) = nullptr;
};

absl::Span<const FuzzTarget> FuzzTargets();

}  // namespace flopsight::test

#endif  // FLOPSIGHT_TESTS_FUZZ_FUZZ_TARGETS_H_
