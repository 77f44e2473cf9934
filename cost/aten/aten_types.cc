#include "cost/aten/aten_types.h"

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"

namespace flopsight {

std::string AtenElementType(absl::string_view name) {
  static const auto* const kTypes =
      new absl::flat_hash_map<absl::string_view, absl::string_view>{
          {"float", "f32"},
          {"double", "f64"},
          {"Half", "f16"},
          {"BFloat16", "bf16"},
          {"bool", "pred"},
          {"signed char", "s8"},
          {"unsigned char", "u8"},
          {"short", "s16"},
          {"short int", "s16"},
          {"int", "s32"},
          {"unsigned int", "u32"},
          {"long", "s64"},
          {"long int", "s64"},
          {"long long", "s64"},
          {"__int64", "s64"},
          {"complex<float>", "c64"},
          {"complex<double>", "c128"},
          {"qint8", "s8"},
          {"quint8", "u8"},
          {"Float4_e2m1fn_x2", "f4e2m1fn"}};
  absl::ConsumePrefix(&name, "struct ");
  absl::ConsumePrefix(&name, "c10::");
  if (absl::ConsumePrefix(&name, "Float8_")) return absl::StrCat("f8", name);
  const auto found = kTypes->find(name);
  return found == kTypes->end() ? "" : std::string(found->second);
}

}  // namespace flopsight
