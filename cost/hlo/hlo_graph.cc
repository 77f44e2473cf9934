#include "cost/hlo/hlo_graph.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"

namespace flopsight {
namespace {

// The module's computations, each after those that it calls. One that is part
// of a cycle comes after what can be ordered.
std::vector<const pb::HloComputationProto*> CalleesFirst(
    const pb::HloModuleProto& module) {
  const auto count = static_cast<size_t>(module.computations_size());
  std::vector<const pb::HloComputationProto*> ordered;
  ordered.reserve(count);
  absl::flat_hash_set<int64_t> placed(count);
  // XLA writes them in such an order, and then none has to wait.
  absl::flat_hash_map<int64_t, std::vector<size_t>> waiting_for;
  std::vector<size_t> missing(count);
  const auto at = [&module](size_t i) {
    return &module.computations(static_cast<int>(i));
  };
  std::vector<size_t> ready;
  for (size_t i = 0; i < count; ++i) {
    for (const pb::HloInstructionProto& instruction : at(i)->instructions()) {
      for (const int64_t id : instruction.called_computation_ids()) {
        if (placed.contains(id)) continue;
        waiting_for[id].push_back(i);
        ++missing[i];
      }
    }
    if (missing[i] == 0) ready.push_back(i);
    while (!ready.empty()) {
      ordered.push_back(at(ready.back()));
      ready.pop_back();
      placed.insert(ordered.back()->id());
      const auto callers = waiting_for.extract(ordered.back()->id());
      if (callers.empty()) continue;
      for (const size_t caller : callers.mapped()) {
        if (--missing[caller] == 0) ready.push_back(caller);
      }
    }
  }
  for (size_t i = 0; i < count; ++i) {
    if (missing[i] > 0) ordered.push_back(at(i));
  }
  return ordered;
}

// Appends the index of each of `ids`. Returns false if one has none.
bool Resolve(absl::Span<const int64_t> ids,
             const absl::flat_hash_map<int64_t, size_t>& indices,
             HloGraph::Indices& out) {
  for (const int64_t id : ids) {
    if (const auto found = indices.find(id); found != indices.end())
      out.push_back(found->second);
  }
  return out.size() == ids.size();
}

}  // namespace

HloGraph::HloGraph(const pb::HloModuleProto& module) {
  size_t count = 0;
  for (const pb::HloComputationProto& proto : module.computations())
    count += proto.instructions_size();
  instructions.reserve(count);
  absl::flat_hash_map<int64_t, size_t> computation_by_id(
      module.computations_size());
  absl::flat_hash_map<int64_t, size_t> by_id;

  for (const pb::HloComputationProto* proto : CalleesFirst(module)) {
    if (proto->instructions().empty()) continue;
    Computation computation{.begin = instructions.size()};
    by_id.clear();
    by_id.reserve(proto->instructions_size());
    for (const pb::HloInstructionProto& instruction : proto->instructions()) {
      by_id[instruction.id()] = instructions.size();
      instructions.push_back({.proto = &instruction,
                              .computation = computations.size(),
                              .opcode = instruction.opcode()});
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
  return caller && instructions[*caller].opcode == "fusion" ? caller
                                                            : std::nullopt;
}

}  // namespace flopsight
