// Fills in what a TensorFlow capture leaves out.

#ifndef FLOPSIGHT_COST_TENSORFLOW_TF_INFERENCE_H_
#define FLOPSIGHT_COST_TENSORFLOW_TF_INFERENCE_H_

#include <compare>
#include <optional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

// A capture records each op's input shapes, but neither its attributes nor its
// results. Those show in other ops: a convolution's output is the input of the
// next op and of its gradients, which are found by shape and by name.
class TfInference {
 public:
  // Tells of an op in the capture. Call it for all ops before Estimate().
  void Observe(absl::string_view name, const OpSignature& op);

  // Completes `op` and returns its cost, as an estimate if that took a guess.
  Cost Estimate(absl::string_view name, OpSignature& op,
                Counting counting) const;

 private:
  // What a tensor is to a convolution.
  enum class Role : uint8_t { kInput, kFilter, kOutput, kNone };
  struct Sighting {
    std::string name;
    Dims dims;
    Role role = Role::kNone;
    auto operator<=>(const Sighting&) const = default;
  };

  // The tensor that `fits`, from the op whose scope is most like that of
  // `name`.
  std::optional<Dims> Nearest(absl::string_view name, Role role,
                              absl::FunctionRef<bool(const Dims&)> fits) const;
  std::string CompleteConvolution(absl::string_view name,
                                  OpSignature& op) const;

  std::set<Sighting> images_and_filters_;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_TENSORFLOW_TF_INFERENCE_H_
