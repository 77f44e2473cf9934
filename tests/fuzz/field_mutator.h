// Mutates a protobuf by its fields. Changing its bytes nearly always breaks a
// length, and never gets past the parser.

#ifndef FLOPSIGHT_TESTS_FUZZ_FIELD_MUTATOR_H_
#define FLOPSIGHT_TESTS_FUZZ_FIELD_MUTATOR_H_

#include <random>
#include <string>
#include <vector>

#include "google/protobuf/message.h"

namespace flopsight::test {

// Changes, adds or removes one value. New text is one of `words`, or other text
// from the message.
void MutateField(google::protobuf::Message& message,
                 const std::vector<std::string>& words, std::mt19937& random);

}  // namespace flopsight::test

#endif  // FLOPSIGHT_TESTS_FUZZ_FIELD_MUTATOR_H_
