// Finds the work in an XLA program that repeats forward work.

#ifndef FLOPSIGHT_COST_RECOMPUTATION_H_
#define FLOPSIGHT_COST_RECOMPUTATION_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cost/op_info.h"
#include "utils/count.h"

namespace flopsight {

// One op of a program.
struct ProgramOp {
  absl::string_view name;   // The instruction's.
  absl::string_view scope;  // The framework's path.
  // For matrix ops and kernels, whose twin must do the same amount of work.
  bool compare_size = false;
  Count flops;
  Count result_elements;  // 0 if fusion may have changed it.
  bool feeds_forward_pass = false;
};

// Says for each op whether it is recomputation. A label alone is not enough:
// JAX's `rematted_computation` can be left on the only forward copy, or on a
// true backward kernel. So a labelled op must have a forward twin in the same
// scope, and must not itself feed the forward pass. Of the copies that XLA's
// own pass names "x.remat", "x.remat2", all but one are recomputation.
std::vector<bool> ProveRecomputation(absl::Span<const ProgramOp> ops);

// Unless this holds for an op of a program, ProveRecomputation finds nothing.
bool MayBeRecomputed(absl::string_view name, absl::string_view scope);

// The phase that a JAX or TensorFlow scope shows.
Phase PhaseOfScope(absl::string_view scope);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_RECOMPUTATION_H_
