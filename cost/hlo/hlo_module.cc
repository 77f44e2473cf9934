#include "cost/hlo/hlo_module.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "cost/hlo/hlo_costs.h"
#include "cost/hlo/hlo_graph.h"
#include "cost/hlo/hlo_op.h"
#include "cost/hlo/hlo_runs.h"
#include "cost/hlo/hlo_text.h"
#include "cost/hlo/opcode_costs.h"
#include "cost/recomputation.h"
#include "google/protobuf/arena.h"
#include "protobuf/hlo.pb.h"
#include "utils/fingerprint.h"
#include "utils/known_fields.h"
#include "utils/status_macros.h"

namespace flopsight {
namespace {

void AppendShapeText(const pb::ShapeProto& shape, std::string& text) {
  const bool is_tuple = !shape.tuple_shapes().empty();
  if (is_tuple) text += '(';
  const size_t start = text.size();
  ForEachLeaf(shape,
              [&](absl::string_view type, absl::Span<const int64_t> dims) {
                if (text.size() > start) text += ", ";
                AppendShape(type, dims, text);
              });
  if (is_tuple) text += ')';
}

std::string ExpressionOf(const HloGraph& graph, size_t index) {
  const HloGraph::Instruction& instruction = graph.instructions[index];
  const pb::HloInstructionProto& proto = *instruction.proto;
  std::string text;
  constexpr size_t kUsualTermBytes = 32;
  text.reserve(kUsualTermBytes * (instruction.operands.size() + 1));
  absl::StrAppend(&text, "%", proto.name(), " = ");
  AppendShapeText(proto.shape(), text);
  absl::StrAppend(&text, " ", proto.opcode(), "(");
  for (const size_t& operand : instruction.operands) {
    const pb::HloInstructionProto& source = *graph.instructions[operand].proto;
    if (&operand != instruction.operands.data()) text += ", ";
    AppendShapeText(source.shape(), text);
    absl::StrAppend(&text, " %", source.name());
  }
  text += ')';
  if (!proto.fusion_kind().empty())
    absl::StrAppend(&text, ", kind=", proto.fusion_kind());
  if (!proto.custom_call_target().empty())
    absl::StrAppend(&text, ", custom_call_target=\"",
                    proto.custom_call_target(), "\"");
  return text;
}

std::string CategoryOf(const pb::HloInstructionProto& proto, OpRole role,
                       const Cost& cost) {
  const std::string& opcode = proto.opcode();
  if (role != OpRole::kCompute) return opcode;
  if (cost.family <= Family::kMatmul) return std::string(Name(cost.family));
  if (opcode == "fusion")
    return absl::StrCat(
        absl::AsciiStrToLower(absl::StripPrefix(proto.fusion_kind(), "k")),
        " fusion");
  if (opcode == "transpose" || opcode == "copy" || opcode == "reshape")
    return "data formatting";
  return cost.family == Family::kElementwise ? "non-fusion elementwise"
                                             : opcode;
}

std::string SourceOf(const pb::HloModuleProto& module,
                     const pb::OpMetadata& metadata) {
  if (!metadata.source_file().empty())
    return absl::StrCat(metadata.source_file(), ":", metadata.source_line());
  const pb::StackFrameIndexProto& index = module.stack_frame_index();
  const auto at = [](const auto& list, int id) {
    return id >= 1 && id <= list.size() ? &list[id - 1] : nullptr;
  };
  const auto* frame = at(index.stack_frames(), metadata.stack_frame_id());
  const auto* location =
      frame == nullptr ? nullptr
                       : at(index.file_locations(), frame->file_location_id());
  const std::string* file =
      location == nullptr ? nullptr
                          : at(index.file_names(), location->file_name_id());
  return file == nullptr ? "" : absl::StrCat(*file, ":", location->line());
}

// Kernel names cannot hold the dots and dashes of instruction names.
std::string KernelNameOf(absl::string_view instruction) {
  return absl::StrReplaceAll(instruction, {{".", "_"}, {"-", "_"}});
}

}  // namespace

struct HloModule::Impl {
  explicit Impl(const google::protobuf::ArenaOptions& options)
      : arena(options) {}

  google::protobuf::Arena arena;
  const pb::HloModuleProto* module = nullptr;
  std::unique_ptr<HloGraph> graph;
  HloCosts costs;
  absl::flat_hash_map<absl::string_view, Id> by_name;
  absl::flat_hash_map<std::string, Id> by_kernel;
  uint64_t fingerprint = 0;
};

absl::StatusOr<std::unique_ptr<const HloModule>> HloModule::Parse(
    absl::string_view bytes, Counting counting, Hardware hardware) {
  google::protobuf::ArenaOptions large_blocks;
  large_blocks.max_block_size = size_t{64} << 10;
  auto impl = std::make_unique<Impl>(large_blocks);
  auto* proto =
      google::protobuf::Arena::CreateMessage<pb::HloProto>(&impl->arena);
  if (!ParseKnownFields(bytes, *proto))
    return absl::DataLossError("its HLO does not parse");
  impl->module = &proto->hlo_module();
  impl->graph = std::make_unique<HloGraph>(*impl->module);
  impl->costs =
      CostInstructions(*impl->module, *impl->graph, counting, hardware);
  Fingerprint fingerprint;
  impl->by_name.reserve(impl->graph->instructions.size());

  for (Id id = 0; id < impl->graph->instructions.size(); ++id) {
    const pb::HloInstructionProto& instruction =
        *impl->graph->instructions[id].proto;
    fingerprint.Add(instruction.name())
        .Add(instruction.shape().element_type())
        .Add(impl->costs.costs[id].flops.model.ToUint64());
    for (const int64_t dim : instruction.shape().dimensions())
      fingerprint.Add(dim);
    // Most of a module is the parameters of fusions, which nothing asks for.
    if (impl->graph->instructions[id].opcode != "parameter" ||
        !impl->graph->FusionOf(id))
      impl->by_name[instruction.name()] = id;
    if (hardware == Hardware::kGpu && instruction.opcode() == "fusion")
      impl->by_kernel[KernelNameOf(instruction.name())] = id;
  }
  impl->fingerprint = fingerprint.value();
  return std::unique_ptr<const HloModule>(new HloModule(std::move(impl)));
}

HloModule::HloModule(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
HloModule::~HloModule() = default;

uint64_t HloModule::fingerprint() const { return impl_->fingerprint; }

std::optional<HloModule::Id> HloModule::Find(absl::string_view name) const {
  const auto found = impl_->by_name.find(name);
  return found == impl_->by_name.end() ? std::nullopt
                                       : std::optional(found->second);
}

std::optional<HloModule::Id> HloModule::FindByKernel(
    absl::string_view kernel) const {
  const auto found = impl_->by_kernel.find(absl::StripSuffix(kernel, ".kd"));
  return found == impl_->by_kernel.end() ? std::nullopt
                                         : std::optional(found->second);
}

absl::string_view HloModule::NameOf(Id id) const {
  return impl_->graph->instructions[id].proto->name();
}
size_t HloModule::ComputationOf(Id id) const {
  return impl_->graph->instructions[id].computation;
}
bool HloModule::InEntry(Id id) const {
  return impl_->graph->entry == ComputationOf(id);
}
std::optional<HloModule::Id> HloModule::CallerOf(Id id) const {
  return impl_->graph->computations[ComputationOf(id)].caller;
}

OpInfo HloModule::DescribeWork(Id id) const {
  const HloGraph& graph = *impl_->graph;
  const HloGraph::Instruction& instruction = graph.instructions[id];
  const Cost& cost = impl_->costs.costs[id];
  OpInfo info{
      .source = SourceOf(*impl_->module, instruction.proto->metadata()),
      .repeats_forward = impl_->costs.repeats_forward[id] ||
                         (cost.flops.model > 0 && cost.flops.useful() == 0),
      .signature = SignatureOf(*impl_->module, graph, id),
      .cost = cost};
  if (instruction.opcode != "fusion" || instruction.called.empty()) return info;

  const HloGraph::Computation& body = graph.computations[instruction.called[0]];
  for (Id child = body.begin; child < body.end; ++child) {
    const HloGraph::Instruction& inner = graph.instructions[child];
    if (IsBookkeeping(inner.opcode)) continue;
    const Cost& own = impl_->costs.costs[child];
    const OpRole role = RoleOfOpcode(inner.opcode);
    info.children.push_back({inner.proto->name(),
                             CategoryOf(*inner.proto, role, own),
                             ExpressionOf(graph, child), own.flops});
    if (role == OpRole::kCommunication && cost.flops.matrix == 0)
      info.role = role;
  }
  return info;
}

OpInfo HloModule::Describe(Id id) const {
  const HloGraph& graph = *impl_->graph;
  const HloGraph::Instruction& instruction = graph.instructions[id];
  const pb::OpMetadata& metadata = instruction.proto->metadata();
  // An asynchronous wrapper is whatever it wraps.
  const bool wraps = absl::StartsWith(instruction.opcode, "async-") &&
                     !instruction.called.empty();
  const HloGraph::Instruction& doer =
      graph.instructions[wraps ? graph.computations[instruction.called[0]].root
                               : id];
  const OpRole role = RoleOfOpcode(doer.opcode);
  OpInfo info = DescribeWork(id);
  if (role != OpRole::kCompute) info.role = role;
  info.category = CategoryOf(*doer.proto, role, info.cost);
  info.phase = PhaseOfScope(metadata.op_name());
  info.long_name = ExpressionOf(graph, id);
  info.scope = metadata.op_name();
  info.framework_type = metadata.op_type();
  info.deduplicated_name = metadata.deduplicated_name();
  info.autotuned = info.signature.Int("selected_algorithm").value_or(-1) >= 0;
  return info;
}

absl::StatusOr<std::vector<HloModule::Execution>> HloModule::Unroll(
    const std::map<std::string, int64_t>& trips) const {
  const HloGraph& graph = *impl_->graph;
  if (!graph.entry)
    return absl::DataLossError("the HLO has no entry computation");
  FS_ASSIGN_OR_RETURN(const std::vector<HloRun> runs,
                      ListRuns(*impl_->module, graph, impl_->costs, trips));
  std::vector<Execution> executions;
  for (const HloRun& run : runs) {
    const HloGraph::Instruction& instruction =
        graph.instructions[run.instruction];
    if (instruction.opcode == "parameter" && !InEntry(run.instruction))
      continue;
    Execution& execution = executions.emplace_back(Execution{
        instruction.proto->name(), Describe(run.instruction), run.times});
    if (run.own_cost) execution.info.cost = *run.own_cost;
    if (run.own_cost) execution.info.category = std::string(instruction.opcode);
    for (const Id operand : instruction.operands)
      execution.info.input_ops.emplace_back(NameOf(operand));
  }
  return executions;
}

}  // namespace flopsight
