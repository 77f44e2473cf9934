// Everything known about an op apart from when it ran.

#ifndef FLOPSIGHT_COST_OP_INFO_H_
#define FLOPSIGHT_COST_OP_INFO_H_

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

// Stored in saved OpStats: never renumber.
enum class Phase : uint8_t { kUnknown, kForward, kBackward, kOptimizer };

inline absl::string_view Name(Phase phase) {
  constexpr std::array<absl::string_view, 4> kNames = {"", "forward",
                                                       "backward", "optimizer"};
  return kNames[static_cast<size_t>(phase)];
}

// An instruction inside a fusion, with its cost for one run of the fusion.
struct FusedOp {
  std::string name;
  std::string category;
  std::string long_name;
  Flops flops;
  auto operator<=>(const FusedOp&) const = default;
};

struct OpInfo {
  std::string category;
  OpRole role = OpRole::kCompute;
  Phase phase = Phase::kUnknown;
  std::string long_name;  // An HLO expression, or the like.
  std::string scope;  // The framework's path: "encoder/layer_0/dot_general".
  std::string framework_type;     // "Conv2D"; empty under JAX.
  std::string source;             // "file:line".
  std::string deduplicated_name;  // Shared by identical ops.
  uint64_t program_id = 0;
  bool autotuned = false;
  bool is_eager = false;
  // The whole op does forward work again. Set even if its cost is unknown.
  bool repeats_forward = false;
  OpSignature signature;
  Cost cost;  // Of one occurrence.
  std::vector<FusedOp> children;

  // The rest is known only from a model file.
  std::string layer;      // The row of the per-layer table that it belongs to.
  uint64_t position = 0;  // Its place in the model's order, from 1.
  // Elements of the weights that no earlier op uses, and the trainable ones
  // among them.
  Count params;
  Count trainable_params;
  std::vector<std::string> input_ops;  // By name.
  std::vector<std::string>
      tags;  // tfprof's further types, such as "_trainable_variables".
  std::vector<std::string>
      call_stack;      // "file:line:function", outermost first.
  std::string device;  // As TensorFlow placed it.

  auto operator<=>(const OpInfo&) const = default;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_OP_INFO_H_
