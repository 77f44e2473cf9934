#include "convert/graph/resized_inputs.h"

#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "utils/units.h"

namespace flopsight {
namespace {

Count MatrixFlops(const CountedModel& model) {
  Count flops;
  for (const CountedOp& op : model.ops)
    flops += op.info.cost.flops.matrix * op.times;
  return flops;
}

// Whether a size other than a batch was changed.
bool ChangesMoreThanBatch(const Node& node) {
  return absl::c_any_of(node.dims_in_file, [&node](const auto& entry) {
    return absl::MakeConstSpan(entry.second).subspan(1) !=
           absl::MakeConstSpan(node.stated[entry.first].dims()).subspan(1);
  });
}

}  // namespace

std::optional<BatchChange> BatchChangeOf(const Model& model) {
  for (const Node& node : model.graphs[0].nodes) {
    for (const auto& [output, dims] : node.dims_in_file) {
      const BatchChange change = {dims[0], node.stated[output].dims()[0]};
      if (change.from != change.to) return change;
    }
  }
  return std::nullopt;
}

std::optional<Model> WithSizesInFile(const Model& model) {
  if (absl::c_none_of(model.graphs[0].nodes, [](const Node& node) {
        return !node.dims_in_file.empty();
      }))
    return std::nullopt;
  Model original = model;
  for (Node& node : original.graphs[0].nodes) {
    for (const auto& [output, dims] : std::exchange(node.dims_in_file, {}))
      node.stated[output].shape.dims = dims;
  }
  return original;
}

absl::Status CheckResized(const Model& model, const CountedModel& as_in_file,
                          CountedModel& counted) {
  absl::flat_hash_set<absl::string_view> fitted;
  for (const CountedOp& op : as_in_file.ops) {
    if (op.info.cost.known()) fitted.insert(op.name);
  }
  for (const CountedOp& op : counted.ops) {
    if (op.info.cost.known() || !fitted.contains(op.name)) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("the model does not fit those sizes: '", op.name, "' (",
                     op.info.category, ") works with the file's own, but now ",
                     op.info.cost.note,
                     ". Count it as it is, or export it again with the sizes "
                     "that you want"));
  }
  const auto warn = [&counted](absl::string_view doubt) {
    counted.diagnostics.push_back(
        {false, "stored_sizes",
         absl::StrCat(doubt,
                      ". The file may have its own sizes in constants; export "
                      "it again with those that you want.")});
  };
  const std::optional<BatchChange> batch = BatchChangeOf(model);
  if (absl::c_any_of(model.graphs[0].nodes, ChangesMoreThanBatch)) {
    if (absl::c_any_of(counted.ops,
                       [](const CountedOp& op) { return op.times > 1; }))
      warn("its loops may not follow the new sizes");
  } else if (batch && batch->from > 0) {
    const Count scaled = MatrixFlops(as_in_file) * batch->to / batch->from;
    if (scaled != MatrixFlops(counted))
      warn(absl::StrCat(
          "the count is not in proportion to that at the file's batch of ",
          batch->from, ", which would give ", FormatGrouped(scaled / 2),
          " MACs"));
  }
  return absl::OkStatus();
}

}  // namespace flopsight
