#include "cost/aten/aten_attention.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "cost/aten/aten_args.h"
#include "cost/formulas.h"

namespace flopsight {
namespace {

constexpr int kAbsent = -1;
constexpr int kFirstFlag =
    -2;  // The first boolean argument, wherever a version has it.

// Where an op keeps its arguments. The key and value follow the query.
struct Layout {
  absl::string_view name;
  bool heads_first;  // [batch, heads, length, size], or [batch, length, heads,
                     // size].
  int query;
  int causal;
  int window = kAbsent;  // The size to the left; that to the right follows.
  int lengths =
      kAbsent;  // The queries' and keys' cumulative lengths, then their maxima.
};
constexpr auto kLayouts = std::to_array<Layout>({
    {"aten::_scaled_dot_product_flash_attention", true, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_backward", true, 1, 11},
    {"aten::_scaled_dot_product_efficient_attention", true, 0, 6},
    {"aten::_scaled_dot_product_efficient_attention_backward", true, 1, 11},
    {"aten::_scaled_dot_product_cudnn_attention", true, 0, 6},
    {"aten::_scaled_dot_product_cudnn_attention_backward", true, 1, 14},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", true, 0, 4},
    {"aten::_scaled_dot_product_flash_attention_for_cpu_backward", true, 1, 7},
    {"aten::_scaled_dot_product_fused_attention_overrideable", true, 0, 5},
    {"aten::_scaled_dot_product_fused_attention_overrideable_backward", true, 1,
     13},
    {"aten::_flash_attention_forward", false, 0, 8, 11, 3},
    {"aten::_flash_attention_backward", false, 1, 11, 15, 6},
    {"aten::_efficient_attention_forward", false, 0, 9, kAbsent, 4},
    {"aten::_efficient_attention_backward", false, 1, 14, kAbsent, 6},
    {"flash_attn::_flash_attn_forward", false, 0, kFirstFlag, kFirstFlag},
    {"flash_attn::_flash_attn_backward", false, 1, kFirstFlag, kFirstFlag},
    {"flash_attn::_flash_attn_varlen_forward", false, 0, kFirstFlag, kFirstFlag,
     3},
    {"flash_attn::_flash_attn_varlen_backward", false, 1, kFirstFlag,
     kFirstFlag, 9},
    {"flash_attn_3::_flash_attn_forward", false, 0, kFirstFlag, kFirstFlag},
    {"flash_attn_3::_flash_attn_backward", false, 1, kFirstFlag, kFirstFlag},
});

const Layout* FindLayout(absl::string_view name) {
  const auto* found = absl::c_find_if(
      kLayouts, [name](const Layout& layout) { return layout.name == name; });
  return found == kLayouts.end() ? nullptr : found;
}

size_t FirstFlag(const OpSignature& op) {
  size_t position = 0;
  while (position < op.inputs.size() && op.Text(ArgKey(position)) != "True" &&
         op.Text(ArgKey(position)) != "False")
    ++position;
  return position;
}

void SetMask(const OpSignature& op, const Layout& layout,
             std::optional<int64_t> causal, size_t causal_at,
             AttentionSpec& spec) {
  // scaled_dot_product_attention aligns its mask to the first key, and flash
  // attention to the last. The efficient kernel has 1 for one and 2 for the
  // other.
  const bool from_end = absl::StrContains(layout.name, "_efficient_attention_")
                            ? causal == 2
                            : !layout.heads_first;
  if (causal > 0)
    spec.mask = from_end ? AttentionSpec::Mask::kCausalFromEnd
                         : AttentionSpec::Mask::kCausal;
  if (layout.window == kAbsent) return;
  const size_t window_at =
      layout.window == kFirstFlag ? causal_at + 1 : layout.window;
  if (const int64_t left = IntArg(op, window_at).value_or(-1); left >= 0)
    spec.window = left;
  if (const int64_t right = IntArg(op, window_at + 1).value_or(-1); right >= 0)
    spec.window_ahead = right;
}

// Sequences of several lengths are packed along one dimension. Only their
// number, their sum and their maximum are recorded.
absl::string_view Unpack(const OpSignature& op, size_t lengths_at,
                         AttentionSpec& spec) {
  const Count sequences = Count(op.in(lengths_at).dim(0)) - 1;
  const Count longest_query = IntArg(op, lengths_at + 2).value_or(-1);
  const Count longest_key = IntArg(op, lengths_at + 3).value_or(-1);
  const Count all_queries = std::exchange(spec.queries, longest_query);
  const Count all_keys = std::exchange(spec.keys, longest_key);
  // At most this many sequences can be that long.
  const auto full = [](Count all, Count longest) {
    return (all + longest - 1) / longest;
  };
  spec.batch = std::min({sequences, full(all_queries, longest_query),
                         full(all_keys, longest_key)});
  const bool all_equal = sequences * longest_query == all_queries &&
                         sequences * longest_key == all_keys;
  return all_equal ? ""
                   : "the sequences' lengths are not recorded, so this is an "
                     "upper bound";
}

}  // namespace

bool IsAttentionOp(absl::string_view name) {
  return FindLayout(name) != nullptr;
}

Cost AtenAttentionCost(const OpSignature& op, Counting counting) {
  const Layout* layout = FindLayout(op.type);
  if (layout == nullptr) return Cost::Unknown("it is not an attention op");
  const Shape& query = op.in(layout->query);
  const int64_t length_axis = layout->heads_first ? -2 : -3;
  AttentionSpec spec = {
      .batch =
          query.rank() > 3
              ? Product(absl::MakeConstSpan(query.dims).first(query.rank() - 3))
              : 1,
      .heads = query.dim(layout->heads_first ? -3 : -2),
      .queries = query.dim(length_axis),
      .keys = op.in(layout->query + 1).dim(length_axis),
      .key_size = query.dim(-1),
      .value_size = op.in(layout->query + 2).dim(-1),
      .backward = layout->query == 1};
  const size_t causal_at =
      layout->causal == kFirstFlag ? FirstFlag(op) : layout->causal;
  const std::optional<int64_t> causal = IntArg(op, causal_at);
  SetMask(op, *layout, causal, causal_at, spec);
  const bool packed = layout->lengths != kAbsent &&
                      op.in(layout->lengths).rank() == 1 &&
                      op.in(layout->lengths).dim(0) > 1;
  if (!packed && !layout->heads_first && query.rank() != 4)
    return Cost::Unknown(
        "its sequences are packed, and their lengths are not recorded");
  const absl::string_view guess =
      packed ? Unpack(op, layout->lengths, spec) : "";
  Cost cost = Attention(spec, query, counting);
  if (!guess.empty()) cost.Assume(guess);
  if (!causal)
    cost.Assume(
        "whether it is causal is not recorded, so the whole square counts");
  return cost;
}

}  // namespace flopsight
