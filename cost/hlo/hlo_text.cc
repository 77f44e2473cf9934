#include "cost/hlo/hlo_text.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "utils/text.h"

namespace flopsight {
namespace {

// The position of the first `stop` in `text` that is outside all brackets.
size_t FindOutsideBrackets(absl::string_view text, char stop) {
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && text[i] == stop) return i;
    if (text[i] == '(' || text[i] == '{') ++depth;
    if (text[i] == ')' || text[i] == '}') --depth;
  }
  return text.size();
}

struct Parts {
  absl::string_view result;
  absl::string_view opcode;
  absl::string_view operands;
  absl::string_view attributes;
};

Parts Split(absl::string_view text) {
  const size_t equals = text.find(" = ");
  if (equals == absl::string_view::npos) return {};
  text.remove_prefix(equals + 3);
  const auto take = [&text](char stop) {
    const absl::string_view part =
        text.substr(0, FindOutsideBrackets(text, stop));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
  };
  return {.result = take(' '),
          .opcode = take('('),
          .operands = take(')'),
          .attributes = text};
}

OpSignature OpcodeAndTarget(const Parts& parts) {
  OpSignature op{.type = std::string(parts.opcode)};

  constexpr absl::string_view kTargetKey = "custom_call_target=\"";
  if (const size_t key = parts.attributes.find(kTargetKey);
      key != absl::string_view::npos) {
    const absl::string_view rest =
        parts.attributes.substr(key + kTargetKey.size());
    op.target = std::string(rest.substr(0, rest.find('"')));
  }
  return op;
}

}  // namespace

OpSignature ParseInstructionText(absl::string_view text) {
  const Parts parts = Split(text);
  OpSignature op = OpcodeAndTarget(parts);
  op.inputs = ScanShapes(parts.operands);
  op.outputs = ScanShapes(parts.result);
  return op;
}

OpSignature ParseOpcodeAndTarget(absl::string_view text) {
  return OpcodeAndTarget(Split(text));
}

absl::string_view FirstOperandName(absl::string_view text) {
  const absl::string_view operands = Split(text).operands;
  const size_t percent = operands.find('%');
  if (percent == absl::string_view::npos) return {};
  const absl::string_view rest = operands.substr(percent + 1);
  return rest.substr(0, rest.find(','));
}

OpRole RoleOfOpcode(absl::string_view opcode) {
  const auto has_any =
      [opcode](std::initializer_list<absl::string_view> words) {
        return absl::c_any_of(words, [opcode](absl::string_view word) {
          // Abseil's own search is several times slower on short texts.
          return ToStd(opcode).find(ToStd(word)) != std::string_view::npos;
        });
      };
  if (opcode == "while" || opcode == "conditional" || opcode == "call" ||
      opcode == "megacore fusion")
    return OpRole::kControl;
  if (has_any({"copy-start", "copy-done", "slice-start", "slice-done", "infeed",
               "outfeed", "host "}))
    return OpRole::kCopy;
  if (has_any({"all-reduce", "all-gather", "all-to-all", "reduce-scatter",
               "collective", "send", "recv"}))
    return OpRole::kCommunication;
  return OpRole::kCompute;
}

bool IsFreeCallTarget(absl::string_view target) {
  static const auto* const kTargets =
      new absl::flat_hash_set<absl::string_view>{"AllocateBuffer",
                                                 "AssumeGatherIndicesInBound",
                                                 "ConcatBitcast",
                                                 "CreateBuffer",
                                                 "LayoutConstraint",
                                                 "MoveToDevice",
                                                 "MoveToHost",
                                                 "PadToStatic",
                                                 "Pin",
                                                 "SPMDFullToShardShape",
                                                 "SPMDShardToFullShape",
                                                 "Sharding",
                                                 "SliceToDynamic",
                                                 "Unpin",
                                                 "X64Combine",
                                                 "X64SplitHigh",
                                                 "X64SplitLow",
                                                 "annotate_device_placement",
                                                 "__gpu$nop"};
  return kTargets->contains(target) || absl::StartsWith(target, "xla.sdy.");
}

}  // namespace flopsight
