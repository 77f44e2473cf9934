#include "cost/hlo/hlo_op.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "re2/re2.h"
#include "utils/text.h"

namespace flopsight {
namespace {

constexpr size_t kMaxValueBytes = 200;
constexpr size_t kMaxConfigDepth = 32;

// By XLA's PrimitiveType. Those that hold no numbers are empty.
constexpr std::array<absl::string_view, 37> kTypeNames = {
    "",           "pred",       "s8",   "s16",
    "s32",        "s64",        "u8",   "u16",
    "u32",        "u64",        "f16",  "f32",
    "f64",        "",           "",     "c64",
    "bf16",       "",           "c128", "f8e5m2",
    "f8e4m3fn",   "s4",         "u4",   "f8e4m3b11fnuz",
    "f8e5m2fnuz", "f8e4m3fnuz", "s2",   "u2",
    "f8e4m3",     "f8e3m4",     "s1",   "u1",
    "f4e2m1fn",   "f8e8m0fnu",  "",     "f6e3m2fn",
    "f6e2m3fn"};

// By XLA's PrecisionConfig.Algorithm, with the end of its name in JSON.
constexpr std::array<std::pair<absl::string_view, Precision>, 14> kAlgorithms =
    {{{"UNSET", Precision::kUnknown},
      {"F8_F32", Precision::kFp8},
      {"FAST_ACCUM", Precision::kFp8},
      {"_F16_F16", Precision::kFp16},
      {"_F16_F32", Precision::kFp16},
      {"BF16_BF16", Precision::kBf16},
      {"BF16_F32", Precision::kBf16},
      {"BF16_F32_X3", Precision::kBf16x3},
      {"X6", Precision::kBf16x6},
      {"TF32_F32", Precision::kTf32},
      {"TF32_F32_X3", Precision::kTf32x3},
      {"_F32_F32", Precision::kFp32},
      {"F64", Precision::kFp64},
      {"X9", Precision::kBf16x9}}};

void Flatten(simdjson::dom::element value, const std::string& path,
             std::map<std::string, std::string>& out) {
  if (value.is_object()) {
    for (const auto [key, member] : simdjson::dom::object(value)) {
      Flatten(member, absl::StrCat(path, path.empty() ? "" : ".", ToAbsl(key)),
              out);
    }
  } else if (value.is_array()) {
    for (const simdjson::dom::element item : simdjson::dom::array(value))
      Flatten(item, path, out);
  } else {
    const std::string text = value.is_string()
                                 ? std::string(std::string_view(value))
                                 : simdjson::minify(value);
    if (text.size() > kMaxValueBytes) return;
    std::string& joined = out[path];
    absl::StrAppend(&joined, joined.empty() ? "" : ",", text);
  }
}

}  // namespace

int PrimitiveTypeNamed(absl::string_view name) {
  if (name == "token" || name == "opaque") return 0;
  return static_cast<int>(absl::c_find(kTypeNames, name) - kTypeNames.begin());
}

void ForEachLeaf(
    const pb::ShapeProto& shape,
    absl::FunctionRef<void(absl::string_view, absl::Span<const int64_t>)>
        visit) {
  // Protobuf's parser has already bounded the depth.
  for (const pb::ShapeProto& member : shape.tuple_shapes())
    ForEachLeaf(member, visit);
  const auto type = static_cast<size_t>(shape.element_type());
  if (type >= kTypeNames.size()) {
    // A format newer than the table keeps its size in elements.
    visit(absl::StrCat("type", type), shape.dimensions());
  } else if (type != kTupleType) {
    visit(kTypeNames[type], shape.dimensions());
  }
}

void AppendLeaves(const pb::ShapeProto& shape, std::vector<Shape>& leaves) {
  ForEachLeaf(
      shape, [&](absl::string_view type, absl::Span<const int64_t> dims) {
        leaves.push_back({std::string(type), {dims.begin(), dims.end()}});
      });
}

std::map<std::string, std::string> ParseBackendConfig(
    absl::string_view config) {
  std::map<std::string, std::string> attributes;
  if (!absl::StartsWith(config, "{")) return attributes;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.allocate(config.size(), kMaxConfigDepth) == simdjson::SUCCESS &&
      parser.parse(config.data(), config.size()).get(root) ==
          simdjson::SUCCESS) {
    Flatten(root, "", attributes);
    return attributes;
  }
  static const LazyRE2 kEntry = {
      R"((\w+) = (?:array<\w+: ([-\d, ]*)>|([-+\w.]+)))"};
  re2::StringPiece rest(config.data(), config.size());
  for (std::string key, list, scalar;
       RE2::FindAndConsume(&rest, *kEntry, &key, &list, &scalar);) {
    if (list.size() + scalar.size() <= kMaxValueBytes)
      attributes[key] = list + scalar;
  }
  return attributes;
}

Precision MatrixPrecision(const HloOp& op, Precision operands) {
  const pb::PrecisionConfig& config = op.proto->precision_config();
  const absl::string_view named =
      op.signature.Text("precision_config.algorithm");
  for (size_t i = 1; i < kAlgorithms.size(); ++i) {
    if (std::cmp_equal(i, config.algorithm()) ||
        absl::EndsWith(named, kAlgorithms[i].first))
      return kAlgorithms[i].second;
  }
  if (operands != Precision::kFp32 || op.hardware == Hardware::kCpu)
    return operands;
  constexpr int kHighest = 2;
  int level =
      absl::StrContains(op.signature.Text("operand_precision"), "HIGHEST")
          ? kHighest
          : 0;
  for (const int wanted : config.operand_precision())
    level = std::max(level, wanted);
  if (op.hardware == Hardware::kGpu)
    return level >= kHighest ? Precision::kFp32 : Precision::kTf32;
  return level >= kHighest ? Precision::kBf16x6
         : level == 1      ? Precision::kBf16x3
                           : Precision::kBf16;
}

}  // namespace flopsight
