#include "cost/tensorflow/tf_shape_text.h"

#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace flopsight {

std::vector<Shape> ParseTfShapes(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "(") || !absl::ConsumeSuffix(&text, ")") ||
      text.empty())
    return {};
  std::vector<Shape> shapes;
  for (const absl::string_view item : absl::StrSplit(text, ';')) {
    const std::vector<Shape> found =
        ScanShapes(absl::StrReplaceAll(item, {{"bfloat16", "bf16"},
                                              {"float8_", "f8"},
                                              {"float", "f32"},
                                              {"half", "f16"},
                                              {"double", "f64"},
                                              {"quint", "u"},
                                              {"qint", "s"},
                                              {"uint", "u"},
                                              {"int", "s"},
                                              {"bool", "pred"},
                                              {"complex", "c"},
                                              {"_ref", ""}}));
    shapes.push_back(found.empty() ? Shape{} : found[0]);
  }
  return shapes;
}

}  // namespace flopsight
