// libFuzzer's entry points, for the target that $FUZZ_TARGET names. Without it
// the program lists the targets. tools/fuzz runs it.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/stubs/logging.h"
#include "tests/fuzz/field_mutator.h"
#include "tests/fuzz/fuzz_targets.h"
#include "utils/file.h"

namespace flopsight::test {
namespace {

constexpr size_t kMostFileBytes = size_t{1} << 20;

struct Setup {
  const FuzzTarget* target = nullptr;
  std::vector<std::string> words;
};

std::string Environment(const char* name) {
  return std::string(absl::NullSafeStringView(std::getenv(name)));
}

void CopySeeds(const FuzzTarget& target) {
  if (Environment("FUZZ_SEEDS").empty()) return;
  for (const auto& seed :
       std::filesystem::directory_iterator(Environment("FUZZ_SEEDS"))) {
    const std::string bytes =
        ReadSmallFile(seed.path(), kMostFileBytes).value_or("");
    if (!bytes.empty() && target.accepts(bytes))
      std::ofstream(Environment("FUZZ_CORPUS") / seed.path().filename(),
                    std::ios::binary)
          << bytes;
  }
}

const Setup& GetSetup() {
  static const Setup* const kSetup = [] {
    google::protobuf::SetLogHandler(nullptr);
    for (const FuzzTarget& target : FuzzTargets()) {
      if (target.name != Environment("FUZZ_TARGET")) continue;
      CopySeeds(target);
      return new Setup{
          &target, absl::StrSplit(
                       ReadSmallFile(Environment("FUZZ_WORDS"), kMostFileBytes)
                           .value_or(""),
                       absl::ByAnyChar("\"\n"), absl::SkipEmpty())};
    }
    for (const FuzzTarget& target : FuzzTargets())
      std::cout << target.name << "\n";
    std::exit(0);
  }();
  return *kSetup;
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  GetSetup();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  GetSetup().target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t room, unsigned seed) {
  std::mt19937 random(seed);
  const std::string bytes(data, data + size);
  const auto make = GetSetup().target->message_for;
  const auto message =
      make == nullptr || random() % 5 == 0 ? nullptr : make(bytes);
  if (message == nullptr || !message->ParseFromString(bytes))
    return LLVMFuzzerMutate(data, size, room);
  MutateField(*message, GetSetup().words, random);
  // ONNX and SavedModels are told by a first field that the schemas leave out.
  const std::string version =
      bytes.starts_with('\x08') ? bytes.substr(0, 2) : "";
  if (!version.empty()) message->DiscardUnknownFields();
  return (version + message->SerializeAsString())
      .copy(reinterpret_cast<char*>(data), room);
}

}  // namespace flopsight::test
