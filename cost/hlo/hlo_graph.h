// An HLO module with its ids resolved.

#ifndef FLOPSIGHT_COST_HLO_HLO_GRAPH_H_
#define FLOPSIGHT_COST_HLO_HLO_GRAPH_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/string_view.h"
#include "protobuf/hlo.pb.h"

namespace flopsight {

// Indexes a module, which must outlive it. References that lead nowhere, and
// calls that recurse, are left out and mark their instruction as broken.
struct HloGraph {
  using Indices = absl::InlinedVector<size_t, 2>;
  struct Instruction {
    const pb::HloInstructionProto* proto = nullptr;
    size_t computation = 0;
    absl::string_view opcode;
    Indices operands;  // Into `instructions`.
    Indices called;    // Into `computations`.
    bool broken = false;
  };
  struct Computation {
    size_t begin = 0;  // Its instructions are [begin, end).
    size_t end = 0;
    size_t root = 0;
    // One of the instructions that call it.
    std::optional<size_t> caller;
  };

  explicit HloGraph(const pb::HloModuleProto& module);

  // The fusion that holds an instruction, if one does.
  std::optional<size_t> FusionOf(size_t instruction) const;

  std::vector<Instruction> instructions;
  // Callees come before their callers, so nothing needs to recurse.
  std::vector<Computation> computations;
  std::optional<size_t> entry;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_HLO_HLO_GRAPH_H_
