// What can be told about an HLO instruction from its text alone.

#ifndef FLOPSIGHT_COST_HLO_HLO_TEXT_H_
#define FLOPSIGHT_COST_HLO_HLO_TEXT_H_

#include "absl/strings/string_view.h"
#include "cost/cost.h"
#include "cost/shape.h"

namespace flopsight {

// The opcode, call target and shapes of "%name = f32[2] add(f32[2] %a, ...)".
// Text in another form gives an empty signature.
OpSignature ParseInstructionText(absl::string_view text);

// The same without the shapes, which take most of the time.
OpSignature ParseOpcodeAndTarget(absl::string_view text);

// The name of the first operand in such a text, without its "%".
absl::string_view FirstOperandName(absl::string_view text);

// The role of an opcode, or of one of XProf's categories.
OpRole RoleOfOpcode(absl::string_view opcode);

// Whether a custom call only annotates, allocates or rearranges data.
bool IsFreeCallTarget(absl::string_view target);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_HLO_HLO_TEXT_H_
