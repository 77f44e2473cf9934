// Findings about work that is repeated, left unfused or slow.

#ifndef FLOPSIGHT_CONVERT_ADVICE_OP_CHECKS_H_
#define FLOPSIGHT_CONVERT_ADVICE_OP_CHECKS_H_

#include "convert/advice/time_budget.h"

namespace flopsight {

void CheckRecomputation(TimeBudget& budget);
void CheckBatchNorm(TimeBudget& budget);
void CheckSmallOps(TimeBudget& budget);
void CheckRoofs(TimeBudget& budget);
void CheckExpensiveOps(TimeBudget& budget);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_ADVICE_OP_CHECKS_H_
