// Shapes as TensorFlow's profiler spells them.

#ifndef FLOPSIGHT_COST_TENSORFLOW_TF_SHAPE_TEXT_H_
#define FLOPSIGHT_COST_TENSORFLOW_TF_SHAPE_TEXT_H_

#include <vector>

#include "absl/strings/string_view.h"
#include "cost/shape.h"

namespace flopsight {

// Reads a capture's list of input shapes, "(float[64,32];;int32[])".
std::vector<Shape> ParseTfShapes(absl::string_view text);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_TENSORFLOW_TF_SHAPE_TEXT_H_
