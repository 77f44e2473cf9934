// What the user can choose about reading captures.

#ifndef FLOPSIGHT_CONVERT_MODEL_READ_OPTIONS_H_
#define FLOPSIGHT_CONVERT_MODEL_READ_OPTIONS_H_

#include <optional>

#include "convert/model/op_stats.h"
#include "cost/cost.h"
#include "cost/user_rules.h"
#include "utils/progress.h"

namespace flopsight {

struct ReadOptions {
  // Unset means the default, and lets saved OpStats keep what they were made
  // with.
  std::optional<Convention> convention;
  std::optional<Causal> causal;
  std::optional<StepRange> steps;
  UserRules rules;
  int threads = 0;  // 0 uses every core.
  Progress::Listener on_progress;

  Counting counting() const {
    return {convention.value_or(Convention::kStandard),
            causal.value_or(Causal::kHalf)};
  }
};

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_MODEL_READ_OPTIONS_H_
