#include "convert/analysis/op_tree.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "convert/analysis/op_table.h"
#include "convert/analysis/roofline.h"

namespace flopsight {
namespace {

using Kind = OpNode::Kind;

constexpr size_t kMaxScopeDepth = 64;

// The tree without its figures, which are large to move and to sort.
class Outline {
 public:
  struct Item {
    Kind kind = Kind::kRoot;
    absl::string_view name;
    const Run::Op* op = nullptr;
    Count self_time_ps;
    Count flops;
    std::vector<uint32_t> children;
  };

  Outline(const Run& run, TreeBy by) : programs_(run) {
    items_.reserve(run.ops.size() + 1);
    items_.push_back({.name = "total"});
    for (const Run::Op& op : run.ops) Add(op, by);
  }

  const Item& operator[](uint32_t index) const { return items_[index]; }

  // By self time, then by FLOPs, then by name.
  std::vector<uint32_t> SortedChildren(const Item& item) const {
    std::vector<uint32_t> children = item.children;
    absl::c_sort(children, [this](uint32_t first, uint32_t second) {
      const Item& a = items_[first];
      const Item& b = items_[second];
      return std::tie(b.self_time_ps, b.flops, a.name, first) <
             std::tie(a.self_time_ps, a.flops, b.name, second);
    });
    return children;
  }

 private:
  uint32_t Append(uint32_t parent, Item item) {
    items_[parent].children.push_back(static_cast<uint32_t>(items_.size()));
    items_.push_back(std::move(item));
    return items_[parent].children.back();
  }

  // Moves `at` to its child of that name, and counts the op there. XLA's names
  // are only unique within a `program`.
  void Descend(uint32_t& at, Kind kind, absl::string_view name,
               const Run::Op& op, uint64_t program = 0) {
    const auto [entry, is_new] = groups_.try_emplace({at, kind, name, program});
    if (is_new) entry->second = Append(at, {kind, name});
    at = entry->second;
    items_[at].self_time_ps += op.figures.self_time_ps;
    items_[at].flops += op.figures.flops.model;
  }

  void Add(const Run::Op& op, TreeBy by) {
    uint32_t at = 0;
    if (by == TreeBy::kProgram) {
      std::string& name =
          program_names_[{op.key->program, op.key->program_fingerprint}];
      if (name.empty()) name = programs_.Of(op);
      Descend(at, Kind::kProgram, name, op);
    }
    if (by == TreeBy::kScope) {
      std::vector<absl::string_view> parts =
          absl::StrSplit(op.info->scope, absl::MaxSplits('/', kMaxScopeDepth),
                         absl::SkipEmpty());
      if (parts.empty()) parts = {"(no scope)"};
      if (parts.back() == op.key->name) parts.pop_back();
      for (const absl::string_view part : parts)
        Descend(at, Kind::kScope, part, op);
    } else {
      Descend(at, Kind::kCategory, op.info->category, op);
    }
    const std::string& shared = op.info->deduplicated_name;
    Descend(at, Kind::kDuplicates, shared.empty() ? op.key->name : shared, op,
            op.key->program_fingerprint);
    // A group of one is that op, and has no children.
    const Run::Op* first = items_[at].op;
    if (first == nullptr) {
      items_[at].op = &op;
      return;
    }
    for (const Run::Op* member :
         {items_[at].children.empty() ? first : nullptr, &op}) {
      if (member != nullptr)
        Append(at, {Kind::kOp,
                    {},
                    member,
                    member->figures.self_time_ps,
                    member->figures.flops.model});
    }
  }

  ProgramNames programs_;
  absl::node_hash_map<std::pair<absl::string_view, uint64_t>, std::string>
      program_names_;
  absl::flat_hash_map<std::tuple<uint32_t, Kind, absl::string_view, uint64_t>,
                      uint32_t>
      groups_;
  std::vector<Item> items_;
};

OpNode LeafOf(const Run::Op& op) {
  OpNode node{Kind::kOp, op.key->name, op.figures, &op};
  node.wasted_time_ps = WastedTimePs(op);
  node.params = op.info->params;
  node.children.reserve(op.info->children.size());
  for (const FusedOp& child : op.info->children) {
    const Figures figures{.occurrences = op.figures.occurrences,
                          .flops = child.flops * op.figures.occurrences,
                          .any_cost_known = op.figures.any_cost_known};
    node.children.push_back(
        {Kind::kFused, child.name, figures, nullptr, &child});
  }
  if (node.children.size() > 1)
    absl::c_stable_sort(node.children, [](const OpNode& a, const OpNode& b) {
      return a.figures.flops.model > b.figures.flops.model;
    });
  return node;
}

OpNode NodeOf(const Outline& outline, const Outline::Item& item) {
  if (item.op != nullptr && item.children.empty()) return LeafOf(*item.op);
  OpNode node{item.kind, std::string(item.name)};
  node.children.reserve(item.children.size());
  for (const uint32_t child : outline.SortedChildren(item))
    node.Add(node.children.emplace_back(NodeOf(outline, outline[child])));
  if (node.kind != Kind::kDuplicates) return node;
  node.op = node.children[0].op;
  node.name = absl::StrCat(node.children[0].name, " and ",
                           node.children.size() - 1, " like it");
  return node;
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
  const Outline outline(run, by);
  OpNode root = NodeOf(outline, outline[0]);
  if (with_idle) {
    OpNode idle = IdleOf(run);
    root.Add(idle);
    const auto shorter =
        absl::c_find_if(root.children, [&idle](const OpNode& child) {
          return child.figures.self_time_ps < idle.figures.self_time_ps;
        });
    root.children.insert(shorter, std::move(idle));
    // These differ from the children's sums where streams overlap.
    root.figures.span_ps = run.total.span_ps;
    root.figures.capacity = run.total.capacity;
    root.figures.channel_capacity = run.total.channel_capacity;
  }
  return root;
}

}  // namespace flopsight
