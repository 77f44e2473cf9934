// Element types as PyTorch's profiler spells them.

#ifndef FLOPSIGHT_COST_ATEN_ATEN_TYPES_H_
#define FLOPSIGHT_COST_ATEN_ATEN_TYPES_H_

#include <string>

#include "absl/strings/string_view.h"

namespace flopsight {

// Spells one of the trace's "Input type"s as Shape does; empty if not a
// tensor's.
std::string AtenElementType(absl::string_view name);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_ATEN_ATEN_TYPES_H_
