// What one occurrence of an op costs, and where that figure came from.

#ifndef FLOPSIGHT_COST_COST_H_
#define FLOPSIGHT_COST_COST_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "cost/precision.h"
#include "cost/shape.h"
#include "utils/count.h"

namespace flopsight {

// The enums here are stored in saved OpStats: never renumber them.

enum class Convention : uint8_t { kStandard, kXla, kTfprof };
enum class Causal : uint8_t { kHalf, kFull };

// The choices on which a worked-out cost depends.
struct Counting {
  Convention convention = Convention::kStandard;
  Causal causal = Causal::kHalf;
  auto operator<=>(const Counting&) const = default;
};

enum class CostSource : uint8_t {
  kUnknown,
  kEstimate,
  kRule,
  kUserRule,
  kCapture
};

// What a core is doing while an op runs. Where ops overlap, the first of these
// takes the instant.
enum class OpRole : uint8_t {
  kCompute,
  kCommunication,
  kCopy,     // Also memsets, and waits for input.
  kControl,  // Loops, calls and wrappers, whose work is done by other ops.
};

// Matrix families come first, so the least of two describes their fusion.
enum class Family : uint8_t {
  kAttention,
  kConvolution,
  kRecurrent,
  kMatmul,
  kNormalization,
  kSoftmax,
  kPooling,
  kReduction,
  kElementwise,
  kDataMovement,
  kOther,
};

absl::string_view Name(Convention convention);
absl::string_view Name(Causal causal);
absl::string_view Name(CostSource source);
absl::string_view Name(OpRole role);
absl::string_view Name(Family family);

// The FLOP ledger of an op, or of many. docs/metrics.md defines the terms.
struct Flops {
  Count model;
  Count matrix;
  Count recomputed;
  Count recomputed_matrix;

  Count useful() const { return model - recomputed; }
  Count useful_matrix() const { return matrix - recomputed_matrix; }
  void MarkRecomputed() {
    recomputed = model;
    recomputed_matrix = matrix;
  }
  Flops& operator+=(const Flops& other) {
    model += other.model;
    matrix += other.matrix;
    recomputed += other.recomputed;
    recomputed_matrix += other.recomputed_matrix;
    return *this;
  }
  Flops operator*(Count times) const {
    return {model * times, matrix * times, recomputed * times,
            recomputed_matrix * times};
  }
  auto operator<=>(const Flops&) const = default;
};

// Reasons for an unknown cost that a profiler option would remove. The
// low-coverage warning looks for them.
inline constexpr absl::string_view kNoTfShapes =
    "TensorFlow recorded no shapes for it";
inline constexpr absl::string_view kNoTorchShapes =
    "PyTorch recorded no shapes for it";
inline constexpr absl::string_view kInGraphReplay =
    "it ran in a graph replay, which hides its op";
inline constexpr absl::string_view kNoLaunchingOp =
    "the capture does not say which op launched it";
inline constexpr absl::string_view kLaunchedEarlier =
    "it was launched before the capture began";
inline constexpr absl::string_view kNoHlo =
    "the capture has no HLO for its program";
inline constexpr absl::string_view kInCommandBuffer =
    "it ran in a command buffer, which hides its op";

struct Cost {
  // With kUnknown the FLOPs are all 0 and mean nothing; bytes may be known.
  CostSource source = CostSource::kUnknown;
  Family family = Family::kOther;
  Precision precision = Precision::kUnknown;  // Of the matrix work.
  Flops flops;
  // Only where the capture states them; otherwise they follow from `precision`.
  std::optional<Count> device_flops;
  Count bytes;
  std::string formula;  // With its numbers filled in.
  std::string note;     // What was inferred, or why the cost is unknown.

  static Cost Unknown(absl::string_view why) {
    return {.note = std::string(why)};
  }

  bool known() const { return source != CostSource::kUnknown; }

  // Records that `what` had to be inferred.
  Cost& Assume(absl::string_view what);
  // Adds other work done by the same op. One unknown part makes it unknown.
  Cost& operator+=(const Cost& part);
  // Repeats the work.
  Cost& operator*=(Count times);

  auto operator<=>(const Cost&) const = default;
};

// The last step of every cost rule: sets the bytes, and turns arithmetic that
// overflowed, or that used a missing dimension, into an unknown cost.
Cost WithBytes(Cost cost, Count bytes);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_COST_H_
