#include "cost/hlo/fusion_bytes.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <vector>

#include "cost/hlo/hlo_op.h"
#include "cost/shape.h"

namespace flopsight {
namespace {

Count ResultBytes(const HloGraph& graph, size_t instruction) {
  std::vector<Shape> leaves;
  AppendLeaves(graph.instructions[instruction].proto->shape(), leaves);
  return TotalBytes(leaves);
}

// The instruction whose buffer this one is a view of.
size_t BehindViews(const HloGraph& graph, size_t index) {
  while (graph.instructions[index].proto->opcode() == "bitcast" &&
         !graph.instructions[index].operands.empty() &&
         graph.instructions[index].operands[0] < index) {
    index = graph.instructions[index].operands[0];
  }
  return index;
}

Count WrittenBytes(const HloGraph& graph, size_t result) {
  const HloGraph::Instruction& producer =
      graph.instructions[BehindViews(graph, result)];
  const bool in_place = producer.proto->opcode() == "dynamic-update-slice" &&
                        producer.operands.size() > 1;
  return ResultBytes(graph, in_place ? producer.operands[1] : result);
}

}  // namespace

Count FusionBytes(const HloGraph& graph, size_t computation) {
  const HloGraph::Computation& body = graph.computations[computation];
  std::vector<Count> read(body.end - body.begin);
  for (size_t i = body.begin; i < body.end; ++i) {
    const HloGraph::Instruction& user = graph.instructions[i];
    const std::string& opcode = user.proto->opcode();
    if (opcode == "bitcast" && i != body.root) continue;
    const bool selects =
        opcode == "slice" || opcode == "dynamic-slice" || opcode == "gather";
    for (size_t position = 0; position < user.operands.size(); ++position) {
      const size_t source = BehindViews(graph, user.operands[position]);
      if (graph.instructions[source].proto->opcode() != "parameter") continue;
      if (position == 0 && opcode == "dynamic-update-slice") continue;
      Count& total = read[source - body.begin];
      total = std::min(
          ResultBytes(graph, source),
          total + ResultBytes(graph, position == 0 && selects ? i : source));
    }
  }
  Count bytes = std::accumulate(read.begin(), read.end(), Count());
  const HloGraph::Instruction& root = graph.instructions[body.root];
  if (root.proto->opcode() != "tuple")
    return bytes + WrittenBytes(graph, body.root);
  for (const size_t result : root.operands)
    bytes += WrittenBytes(graph, result);
  return bytes;
}

}  // namespace flopsight
