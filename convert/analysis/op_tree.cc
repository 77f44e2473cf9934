#include "convert/analysis/op_tree.h"

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "convert/analysis/op_table.h"
#include "convert/analysis/roofline.h"

namespace flopsight {
namespace {

using Kind = OpNode::Kind;
using Path = std::vector<std::pair<Kind, std::string>>;

constexpr size_t kMaxScopeDepth = 64;

Path PathOf(const Run::Op& op, TreeBy by, const ProgramNames& programs) {
  Path path;
  if (by == TreeBy::kProgram)
    path.emplace_back(Kind::kProgram, programs.Of(op));
  if (by == TreeBy::kScope) {
    for (const absl::string_view part :
         absl::StrSplit(op.info->scope, absl::MaxSplits('/', kMaxScopeDepth),
                        absl::SkipEmpty())) {
      path.emplace_back(Kind::kScope, part);
    }
    if (path.empty()) path.emplace_back(Kind::kScope, "(no scope)");
    if (path.back().second == op.key->name) path.pop_back();
  } else {
    path.emplace_back(Kind::kCategory, op.info->category);
  }
  // XLA's names are only unique within a program.
  const std::string& shared = op.info->deduplicated_name;
  path.emplace_back(Kind::kDuplicates,
                    absl::StrCat(op.key->program_fingerprint, " ",
                                 shared.empty() ? op.key->name : shared));
  return path;
}

OpNode LeafOf(const Run::Op& op) {
  OpNode node{Kind::kOp, op.key->name, op.figures, &op};
  node.wasted_time_ps = WastedTimePs(op);
  node.params = op.info->params;
  for (const FusedOp& child : op.info->children) {
    const Figures figures{.occurrences = op.figures.occurrences,
                          .flops = child.flops * op.figures.occurrences,
                          .any_cost_known = op.figures.any_cost_known};
    node.children.push_back(
        {Kind::kFused, child.name, figures, nullptr, &child});
  }
  return node;
}

// Sums and sorts from the leaves up, and settles the groups of duplicates.
void Complete(OpNode& node) {
  for (OpNode& child : node.children) {
    Complete(child);
    if (node.kind != Kind::kOp) node.Add(child);
  }
  absl::c_stable_sort(node.children, [](const OpNode& a, const OpNode& b) {
    return std::tie(a.figures.self_time_ps, a.figures.flops.model) >
           std::tie(b.figures.self_time_ps, b.figures.flops.model);
  });
  if (node.kind != Kind::kDuplicates) return;
  if (node.children.size() == 1) {
    OpNode only = std::move(node.children[0]);
    node = std::move(only);
  } else {
    node.op = node.children[0].op;
    node.name = absl::StrCat(node.children[0].name, " and ",
                             node.children.size() - 1, " like it");
  }
}

OpNode IdleOf(const Run& run) {
  OpNode idle{Kind::kIdle, "IDLE"};
  for (const Run::CoreView& core : run.cores) {
    const Count time = core.figures.span_ps - core.figures.exposed_time_ps;
    idle.figures += Figures::OfTotals({.op_time_ps = time}, time,
                                      run.devices[core.device].peaks);
  }
  idle.figures.time_ps = idle.figures.self_time_ps;
  idle.wasted_time_ps = idle.figures.self_time_ps;
  return idle;
}

}  // namespace

void OpNode::Add(const OpNode& other) {
  figures += other.figures;
  params += other.params;
  if (other.wasted_time_ps)
    wasted_time_ps = wasted_time_ps.value_or(0) + *other.wasted_time_ps;
}

OpNode BuildOpTree(const Run& run, TreeBy by, bool with_idle) {
  const ProgramNames programs(run);
  std::vector<std::pair<Path, const Run::Op*>> ops;
  for (const Run::Op& op : run.ops)
    ops.emplace_back(PathOf(op, by, programs), &op);
  // Sorted, the ops under each node are neighbours.
  absl::c_sort(ops);

  OpNode root{.name = "total"};
  for (const auto& [path, op] : ops) {
    OpNode* node = &root;
    for (const auto& [kind, name] : path) {
      if (node->children.empty() || node->children.back().kind != kind ||
          node->children.back().name != name)
        node->children.push_back({kind, name});
      node = &node->children.back();
    }
    node->children.push_back(LeafOf(*op));
  }
  if (with_idle) root.children.push_back(IdleOf(run));
  Complete(root);
  if (with_idle) {
    // These differ from the children's sums where streams overlap.
    root.figures.span_ps = run.total.span_ps;
    root.figures.capacity = run.total.capacity;
    root.figures.channel_capacity = run.total.channel_capacity;
  }
  return root;
}

}  // namespace flopsight
