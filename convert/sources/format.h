// Tells what a file is from its content.

#ifndef FLOPSIGHT_CONVERT_SOURCES_FORMAT_H_
#define FLOPSIGHT_CONVERT_SOURCES_FORMAT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace flopsight {

enum class Format : uint8_t { kXSpace, kKineto, kXprofJson, kSavedOpStats };

// `head` is the start of the content, after any decompression. The error for
// anything else says what the file seems to be, and what to do.
absl::StatusOr<Format> DetectFormat(absl::string_view head);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_SOURCES_FORMAT_H_
