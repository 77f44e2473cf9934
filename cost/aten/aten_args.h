// Access to the recorded arguments of a PyTorch op.

#ifndef FLOPSIGHT_COST_ATEN_ATEN_ARGS_H_
#define FLOPSIGHT_COST_ATEN_ATEN_ARGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "cost/shape.h"

namespace flopsight {

inline std::string ArgKey(size_t position) {
  return absl::StrCat("arg", position);
}
inline Dims ListArg(const OpSignature& op, size_t position) {
  return op.Ints(ArgKey(position));
}
inline std::optional<int64_t> IntArg(const OpSignature& op, size_t position) {
  return op.Int(ArgKey(position));
}

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_ATEN_ATEN_ARGS_H_
