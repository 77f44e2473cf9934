#include "cost/recomputation.h"

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "re2/re2.h"
#include "utils/text.h"

namespace flopsight {
namespace {

constexpr absl::string_view kLabel = "rematted_computation";
constexpr absl::string_view kCopyMark = ".remat";

// The parts of a scope that the user wrote, which differentiation keeps: JAX
// wraps and repeats them, as in "transpose(jvp(block))/jvp(block)/checkpoint".
std::string UserScope(absl::string_view scope) {
  static const auto* const kAddedByJax =
      new absl::flat_hash_set<absl::string_view>{
          "body",  "checkpoint", "closed_call", "cond",      "jvp",
          "remat", "remat2",     kLabel,        "transpose", "while"};
  // The primitive comes last, and may carry parameters in brackets.
  if (absl::EndsWith(scope, "]")) scope = scope.substr(0, scope.find('['));
  scope = scope.substr(0, scope.rfind('/'));
  std::set<absl::string_view> parts;
  for (const absl::string_view part :
       absl::StrSplit(scope, absl::ByAnyChar("/()"), absl::SkipEmpty())) {
    if (!kAddedByJax->contains(part)) parts.insert(part);
  }
  return absl::StrJoin(parts, "/");
}

bool SameWork(const ProgramOp& repeat, const ProgramOp& original) {
  if (!repeat.compare_size) return true;
  // The two copies may be fused with different elementwise work.
  const Count gap =
      (repeat.flops - original.flops) + (original.flops - repeat.flops);
  return original.compare_size && gap * 20 <= repeat.flops &&
         repeat.result_elements == original.result_elements;
}

void ProveLabels(absl::Span<const ProgramOp> ops,
                 std::vector<bool>& recomputed) {
  const auto labelled = [](const ProgramOp& op) {
    return absl::StrContains(op.scope, kLabel);
  };
  if (absl::c_none_of(ops, labelled)) return;
  absl::flat_hash_map<std::string, std::vector<const ProgramOp*>> forward;
  for (const ProgramOp& op : ops) {
    if (!op.scope.empty() && !labelled(op) &&
        PhaseOfScope(op.scope) != Phase::kBackward) {
      forward[UserScope(op.scope)].push_back(&op);
    }
  }
  for (size_t i = 0; i < ops.size(); ++i) {
    if (!labelled(ops[i]) || ops[i].feeds_forward_pass) continue;
    recomputed[i] = absl::c_any_of(
        forward[UserScope(ops[i].scope)],
        [&](const ProgramOp* twin) { return SameWork(ops[i], *twin); });
  }
}

void ProveCompilerCopies(absl::Span<const ProgramOp> ops,
                         std::vector<bool>& recomputed) {
  static const LazyRE2 kCopy = {R"((.+?)(?:\.remat\d*(?:\.\d+)?)+)"};
  // By original name, then by own name: the original, if it is left, is first.
  std::map<std::string, std::map<absl::string_view, std::vector<size_t>>>
      families;
  for (size_t i = 0; i < ops.size(); ++i) {
    std::string original;
    if (absl::StrContains(ops[i].name, kCopyMark) &&
        RE2::FullMatch(ToStd(ops[i].name), *kCopy, &original)) {
      families[original][ops[i].name].push_back(i);
    }
  }
  if (families.empty()) return;
  for (const ProgramOp& op : ops) {
    if (const auto family = families.find(std::string(op.name));
        family != families.end())
      family->second[op.name];
  }
  for (auto& [original, copies] : families) {
    copies.erase(copies.begin());
    for (const auto& [name, indices] : copies) {
      for (const size_t index : indices) recomputed[index] = true;
    }
  }
}

}  // namespace

bool MayBeRecomputed(absl::string_view name, absl::string_view scope) {
  return absl::StrContains(name, kCopyMark) || absl::StrContains(scope, kLabel);
}

std::vector<bool> ProveRecomputation(absl::Span<const ProgramOp> ops) {
  std::vector<bool> recomputed(ops.size());
  ProveLabels(ops, recomputed);
  ProveCompilerCopies(ops, recomputed);
  return recomputed;
}

Phase PhaseOfScope(absl::string_view scope) {
  if (absl::StrContains(scope, "transpose(") ||
      absl::StrContains(scope, "gradient_tape/") ||
      absl::StrContains(scope, "gradients/")) {
    return Phase::kBackward;
  }
  return absl::StrContains(scope, "jvp(") ? Phase::kForward : Phase::kUnknown;
}

}  // namespace flopsight
