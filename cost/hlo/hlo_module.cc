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
#include "utils/status_macros.h"

namespace flopsight {
namespace {

std::string ShapeText(const pb::ShapeProto& shape) {
  std::vector<Shape> leaves;
  AppendLeaves(shape, leaves);
  const std::string text = absl::StrJoin(
      leaves, ", ",
      [](std::string* out, const Shape& leaf) { *out += leaf.ToString(); });
  return shape.tuple_shapes().empty() ? text : absl::StrCat("(", text, ")");
}

std::string ExpressionOf(const HloGraph& graph, size_t index) {
  const pb::HloInstructionProto& proto = *graph.instructions[index].proto;
  std::string text = absl::StrCat(
      "%", proto.name(), " = ", ShapeText(proto.shape()), " ", proto.opcode(),
      "(",
      absl::StrJoin(graph.instructions[index].operands, ", ",
                    [&graph](std::string* out, size_t operand) {
                      const pb::HloInstructionProto& source =
                          *graph.instructions[operand].proto;
                      absl::StrAppend(out, ShapeText(source.shape()), " %",
                                      source.name());
                    }),
      ")");
  if (!proto.fusion_kind().empty())
    absl::StrAppend(&text, ", kind=", proto.fusion_kind());
  if (!proto.custom_call_target().empty())
    absl::StrAppend(&text, ", custom_call_target=\"",
                    proto.custom_call_target(), "\"");
  return text;
}

std::string CategoryOf(const pb::HloInstructionProto& proto, const Cost& cost) {
  const std::string& opcode = proto.opcode();
  if (RoleOfOpcode(opcode) != OpRole::kCompute) return opcode;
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
  auto impl = std::make_unique<Impl>();
  auto* proto =
      google::protobuf::Arena::CreateMessage<pb::HloProto>(&impl->arena);
  if (bytes.size() > INT32_MAX ||
      !proto->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::DataLossError("its HLO does not parse");
  }
  impl->module = &proto->hlo_module();
  impl->graph = std::make_unique<HloGraph>(*impl->module);
  impl->costs =
      CostInstructions(*impl->module, *impl->graph, counting, hardware);
  Fingerprint fingerprint;
  for (Id id = 0; id < impl->graph->instructions.size(); ++id) {
    const pb::HloInstructionProto& instruction =
        *impl->graph->instructions[id].proto;
    fingerprint.Add(instruction.name())
        .Add(instruction.shape().element_type())
        .Add(impl->costs.costs[id].flops.model.ToUint64());
    for (const int64_t dim : instruction.shape().dimensions())
      fingerprint.Add(dim);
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

OpInfo HloModule::Describe(Id id) const {
  const HloGraph& graph = *impl_->graph;
  const HloGraph::Instruction& instruction = graph.instructions[id];
  const pb::HloInstructionProto& proto = *instruction.proto;
  // An asynchronous wrapper is whatever it wraps.
  const bool wraps =
      absl::StartsWith(proto.opcode(), "async-") && !instruction.called.empty();
  const pb::HloInstructionProto& doer =
      wraps
          ? *graph.instructions[graph.computations[instruction.called[0]].root]
                 .proto
          : proto;
  const Cost& cost = impl_->costs.costs[id];
  OpInfo info{
      .category = CategoryOf(doer, cost),
      .role = RoleOfOpcode(doer.opcode()),
      .phase = PhaseOfScope(proto.metadata().op_name()),
      .long_name = ExpressionOf(graph, id),
      .scope = proto.metadata().op_name(),
      .framework_type = proto.metadata().op_type(),
      .source = SourceOf(*impl_->module, proto.metadata()),
      .deduplicated_name = proto.metadata().deduplicated_name(),
      .repeats_forward = impl_->costs.repeats_forward[id] ||
                         (cost.flops.model > 0 && cost.flops.useful() == 0),
      .signature = SignatureOf(*impl_->module, graph, id),
      .cost = cost};
  info.autotuned = info.signature.Int("selected_algorithm").value_or(-1) >= 0;
  if (proto.opcode() != "fusion" || instruction.called.empty()) return info;

  const HloGraph::Computation& body = graph.computations[instruction.called[0]];
  for (Id child = body.begin; child < body.end; ++child) {
    const pb::HloInstructionProto& inner = *graph.instructions[child].proto;
    if (IsBookkeeping(inner.opcode())) continue;
    const Cost& own = impl_->costs.costs[child];
    info.children.push_back({inner.name(), CategoryOf(inner, own),
                             ExpressionOf(graph, child), own.flops});
    if (RoleOfOpcode(inner.opcode()) == OpRole::kCommunication &&
        cost.flops.matrix == 0)
      info.role = OpRole::kCommunication;
  }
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
    if (instruction.proto->opcode() == "parameter" && !InEntry(run.instruction))
      continue;
    Execution& execution = executions.emplace_back(Execution{
        instruction.proto->name(), Describe(run.instruction), run.times});
    if (run.own_cost) execution.info.cost = *run.own_cost;
    if (run.own_cost) execution.info.category = instruction.proto->opcode();
    for (const Id operand : instruction.operands)
      execution.info.input_ops.emplace_back(NameOf(operand));
  }
  return executions;
}

}  // namespace flopsight
