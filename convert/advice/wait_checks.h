// Findings about time in which a core computes nothing.

#ifndef FLOPSIGHT_CONVERT_ADVICE_WAIT_CHECKS_H_
#define FLOPSIGHT_CONVERT_ADVICE_WAIT_CHECKS_H_

#include "convert/advice/time_budget.h"

namespace flopsight {

void CheckStraggler(TimeBudget& budget);
void CheckInputWaits(TimeBudget& budget);
void CheckLaunches(TimeBudget& budget);
void CheckIdle(TimeBudget& budget);
void CheckCommunication(TimeBudget& budget);
void CheckCopies(TimeBudget& budget);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_ADVICE_WAIT_CHECKS_H_
