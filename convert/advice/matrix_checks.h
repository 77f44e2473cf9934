// Findings about how matmuls and convolutions use the matrix units.

#ifndef FLOPSIGHT_CONVERT_ADVICE_MATRIX_CHECKS_H_
#define FLOPSIGHT_CONVERT_ADVICE_MATRIX_CHECKS_H_

#include "convert/advice/time_budget.h"

namespace flopsight {

void CheckLayouts(TimeBudget& budget);
void CheckPrecision(TimeBudget& budget);
void CheckTensorCores(TimeBudget& budget);
void CheckShapes(TimeBudget& budget);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_ADVICE_MATRIX_CHECKS_H_
