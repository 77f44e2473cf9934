// Reads the ops that ran on the host: XLA:CPU's and TensorFlow's.

#ifndef FLOPSIGHT_CONVERT_XSPACE_HOST_PLANE_H_
#define FLOPSIGHT_CONVERT_XSPACE_HOST_PLANE_H_

#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "convert/xspace/plane_context.h"
#include "convert/xspace/xplane.h"

namespace flopsight {

// Adds one core for each CPU device. For the ops in `on_device` the host only
// launched the work, so they have time but no cost here.
absl::Status ReadHostPlane(const XPlane& plane,
                           const absl::flat_hash_set<std::string>& on_device,
                           const PlaneContext& context);

}  // namespace flopsight

#endif  // FLOPSIGHT_CONVERT_XSPACE_HOST_PLANE_H_
