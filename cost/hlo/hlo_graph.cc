#include "cost/hlo/hlo_graph.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"

namespace flopsight {
namespace {

// The module's computations, each after those that it calls. One that is part
// of a cycle comes after what can be ordered.
std::vector<const pb::HloComputationProto*> CalleesFirst(
    const pb::HloModuleProto& module) {
  const auto count = static_cast<size_t>(module.computations_size());
  absl::flat_hash_map<int64_t, std::vector<size_t>> callers;
  std::vector<size_t> waiting(count);
  std::vector<size_t> ready;
  for (size_t i = 0; i < count; ++i) {
    for (const pb::HloInstructionProto& instruction :
         module.computations(static_cast<int>(i)).instructions()) {
      for (const int64_t id : instruction.called_computation_ids()) {
        callers[id].push_back(i);
        ++waiting[i];
      }
    }
    if (waiting[i] == 0) ready.push_back(i);
  }
  for (size_t next = 0; next < ready.size(); ++next) {
    for (const size_t caller : std::exchange(
             callers[module.computations(static_cast<int>(ready[next])).id()],
             {})) {
      if (--waiting[caller] == 0) ready.push_back(caller);
    }
  }
  for (size_t i = 0; i < count; ++i) {
    if (waiting[i] > 0) ready.push_back(i);
  }
  std::vector<const pb::HloComputationProto*> ordered;
  ordered.reserve(count);
  for (const size_t i : ready)
    ordered.push_back(&module.computations(static_cast<int>(i)));
  return ordered;
}

// Appends the index of each of `ids`. Returns false if one has none.
bool Resolve(absl::Span<const int64_t> ids,
             const absl::flat_hash_map<int64_t, size_t>& indices,
             std::vector<size_t>& out) {
  for (const int64_t id : ids) {
    if (const auto found = indices.find(id); found != indices.end())
      out.push_back(found->second);
  }
  return out.size() == ids.size();
}

}  // namespace

HloGraph::HloGraph(const pb::HloModuleProto& module) {
  absl::flat_hash_map<int64_t, size_t> computation_by_id;
  for (const pb::HloComputationProto* proto : CalleesFirst(module)) {
    if (proto->instructions().empty()) continue;
    Computation computation{.begin = instructions.size()};
    absl::flat_hash_map<int64_t, size_t> by_id;
    for (const pb::HloInstructionProto& instruction : proto->instructions()) {
      by_id[instruction.id()] = instructions.size();
      instructions.push_back(
          {.proto = &instruction, .computation = computations.size()});
    }
    computation.end = instructions.size();
    computation.root =
        by_id.try_emplace(proto->root_id(), computation.end - 1).first->second;
    for (size_t i = computation.begin; i < computation.end; ++i) {
      Instruction& instruction = instructions[i];
      const bool operands_found = Resolve(instruction.proto->operand_ids(),
                                          by_id, instruction.operands);
      const bool callees_found =
          Resolve(instruction.proto->called_computation_ids(),
                  computation_by_id, instruction.called);
      instruction.broken = !operands_found || !callees_found;
      for (const size_t callee : instruction.called)
        computations[callee].caller = i;
    }
    if (proto->id() == module.entry_computation_id())
      entry = computations.size();
    computation_by_id[proto->id()] = computations.size();
    computations.push_back(computation);
  }
}

std::optional<size_t> HloGraph::FusionOf(size_t instruction) const {
  const std::optional<size_t> caller =
      computations[instructions[instruction].computation].caller;
  return caller && instructions[*caller].proto->opcode() == "fusion"
             ? caller
             : std::nullopt;
}

}  // namespace flopsight
