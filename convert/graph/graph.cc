#include "convert/graph/graph.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "utils/status_macros.h"

namespace flopsight {
namespace {

// The node's operands, then what it waits for.
uint32_t Needed(const Node& node, size_t index) {
  return index < node.inputs.size() ? node.inputs[index].node
                                    : node.after[index - node.inputs.size()];
}

// Appends to `order` all that `starts` need, and themselves.
absl::Status Walk(const Graph& graph, const std::vector<uint32_t>& starts,
                  std::vector<uint32_t>& order) {
  enum class State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(graph.nodes.size());
  std::vector<std::pair<uint32_t, size_t>> stack;  // A node, and its next need.
  const auto open = [&](uint32_t node) {
    if (node >= states.size() || states[node] == State::kDone) return true;
    stack.emplace_back(node, 0);
    return std::exchange(states[node], State::kOpen) == State::kNew;
  };
  for (const uint32_t start : starts) {
    open(start);
    while (!stack.empty()) {
      const auto [index, next] = stack.back();
      const Node& node = graph.nodes[index];
      if (next == node.inputs.size() + node.after.size()) {
        states[index] = State::kDone;
        order.push_back(index);
        stack.pop_back();
        continue;
      }
      ++stack.back().second;
      if (!open(Needed(node, next)))
        return absl::FailedPreconditionError(
            absl::StrCat("the graph has a cycle through the node '", node.name,
                         "'; export the model again"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> RunOrder(const Graph& graph) {
  std::vector<uint32_t> starts = graph.roots;
  for (const Port& result : graph.results) starts.push_back(result.node);
  std::vector<uint32_t> needed;
  FS_RETURN_IF_ERROR(Walk(graph, starts, needed));
  absl::c_sort(needed);
  std::vector<uint32_t> order;
  FS_RETURN_IF_ERROR(Walk(graph, needed, order));
  return order;
}

std::string ParentScope(absl::string_view scope) {
  return std::string(scope.substr(0, scope.rfind('/')));
}

}  // namespace flopsight
