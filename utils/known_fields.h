// Parses a protobuf of which the schema here declares only a part.

#ifndef FLOPSIGHT_UTILS_KNOWN_FIELDS_H_
#define FLOPSIGHT_UTILS_KNOWN_FIELDS_H_

#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace flopsight {

// As ParseFromString, but fields that the schema lacks are dropped first.
// Protobuf would keep each on the heap, which doubles the time to parse HLO.
bool ParseKnownFields(absl::string_view bytes,
                      google::protobuf::Message& message);

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_KNOWN_FIELDS_H_
