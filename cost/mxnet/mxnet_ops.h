// The shapes and costs of MXNet's ops.

#ifndef FLOPSIGHT_COST_MXNET_MXNET_OPS_H_
#define FLOPSIGHT_COST_MXNET_MXNET_OPS_H_

#include "cost/inference/dialect.h"

namespace flopsight {

const Dialect& MxnetDialect();

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_MXNET_MXNET_OPS_H_
