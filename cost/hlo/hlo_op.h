// One HLO instruction, ready to be costed.

#ifndef FLOPSIGHT_COST_HLO_HLO_OP_H_
#define FLOPSIGHT_COST_HLO_HLO_OP_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cost/cost.h"
#include "cost/device.h"
#include "cost/shape.h"
#include "protobuf/hlo.pb.h"

namespace flopsight {

struct HloOp {
  const pb::HloInstructionProto* proto = nullptr;
  // Tuples are flattened. Attributes are those of the backend config.
  OpSignature signature;
  Counting counting;
  Hardware hardware = Hardware::kCpu;
  // The cost of one run of each called computation.
  std::vector<const Cost*> called;
};

// XLA's PrimitiveType for a name such as "bf16", or one that holds no numbers.
int PrimitiveTypeNamed(absl::string_view name);
inline constexpr int kTupleType = 13;

// Visits the type and dimensions of each array in `shape`, through any nesting
// of tuples.
void ForEachLeaf(
    const pb::ShapeProto& shape,
    absl::FunctionRef<void(absl::string_view, absl::Span<const int64_t>)>
        visit);

void AppendLeaves(const pb::ShapeProto& shape, std::vector<Shape>& leaves);

// Flattens JSON or an MLIR dictionary into dotted keys. A list of scalars is
// one value, joined by commas. Long values, such as kernel code, are left out.
std::map<std::string, std::string> ParseBackendConfig(absl::string_view config);

// The precision that a dot or convolution on `operands` is allowed to run in.
Precision MatrixPrecision(const HloOp& op, Precision operands);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_HLO_HLO_OP_H_
