// For inputs that the user gave other sizes than the file fixes. The file may
// have written those sizes into constants too, so the count has to be checked.

#ifndef FLOPSIGHT_CONVERT_GRAPH_RESIZED_INPUTS_H_
#define FLOPSIGHT_CONVERT_GRAPH_RESIZED_INPUTS_H_

#include <optional>

#include "absl/status/status.h"
#include "convert/graph/counted_model.h"
#include "convert/graph/graph.h"
#include "cost/inference/op_call.h"

namespace flopsight {

// Nothing if no input's first dimension was changed.
std::optional<BatchChange> BatchChangeOf(const Model& model);

// Nothing if that is `model` itself.
std::optional<Model> WithSizesInFile(const Model& model);

// Compares the count of `model` with that at the file's own sizes. Fails if ops
// no longer fit, and adds a warning if the count may not have followed.
absl::Status CheckResized(const Model& model, const CountedModel& as_in_file,
                          CountedModel& counted);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_GRAPH_RESIZED_INPUTS_H_
