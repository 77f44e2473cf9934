#include "convert/xspace/tpu_plane.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "convert/model/timeline.h"
#include "convert/xspace/device_info.h"
#include "convert/xspace/tpu_ops.h"
#include "convert/xspace/tpu_steps.h"
#include "utils/status_macros.h"

namespace flopsight {
namespace {

constexpr OpId kNoOp = UINT32_MAX;
constexpr uint64_t kCostStats =
    StatMask(Stat::kFlops, Stat::kModelFlops, Stat::kBytesAccessed);
constexpr uint64_t kUnusualStats =
    kCostStats | StatMask(Stat::kTimeScaleMultiplier);

// Feeds the events of an op line to a CoreBuilder.
class OpLineReader {
 public:
  // With `sort_first` events are held until Finish(); otherwise they stream,
  // and in_order() says whether that was valid.
  OpLineReader(const XPlane& plane,
               const std::vector<std::optional<TpuOp>>& ops,
               const TpuSteps& steps, bool sort_first, CoreBuilder& builder)
      : plane_(plane),
        ops_(ops),
        steps_(steps),
        sort_first_(sort_first),
        builder_(builder),
        timeline_(builder),
        slots_(ops.size()),
        seen_steps_(steps.markers.size() + 1) {
    steps.markers.AddTo(builder);
    for (size_t i = 0; i < ops.size(); ++i) {
      if (ops[i] && ops[i]->start) slots_[*ops[i]->start].is_start = true;
    }
  }

  ABSL_ATTRIBUTE_ALWAYS_INLINE void Add(const XEvent& event) {
    // The device's own clock is the more exact, but steps are on the other one.
    Span span = event.span;
    if (event.stats.Has(Stat::kDeviceOffsetPs) &&
        event.stats.Has(Stat::kDeviceDurationPs)) {
      const int64_t start = event.stats.Int(Stat::kDeviceOffsetPs);
      const int64_t length = event.stats.Int(Stat::kDeviceDurationPs);
      if (!plane_.Plausible(start, length)) return;
      span = {start, start + length};
    }
    const Slot& slot = slots_[event.metadata];
    const bool usual = slot.plain && !event.stats.HasAny(kUnusualStats) &&
                       !event.occurrences &&
                       event.span.start >= stretch_.start &&
                       event.span.start < stretch_.end;
    if (ABSL_PREDICT_TRUE(usual)) {
      in_order_ &= timeline_.Add({span, slot.op, slot.op, step_});
    } else {
      AddUnusual(event, span);
    }
  }

  bool in_order() const { return in_order_; }

  void Finish() {
    absl::c_stable_sort(held_, [](const auto& a, const auto& b) {
      return std::tie(a.span.start, b.span.end) <
             std::tie(b.span.start, a.span.end);
    });
    for (const NestedTimeline::Event& event : held_) timeline_.Add(event);
    timeline_.Finish();
  }

 private:
  // The state of one event metadata.
  struct Slot {
    OpId op = kNoOp;
    OpId op_if_leaf = kNoOp;
    OpId op_with_own_costs = kNoOp;
    bool plain = false;  // Its events need nothing but their time recorded.
    bool is_start = false;
    bool is_control = false;
    std::optional<int64_t> started_at;
  };

  void AddOp(uint32_t index) {
    Slot& slot = slots_[index];
    TpuOp op =
        ops_[index] ? *ops_[index] : UndescribedTpuOp(plane_.metadata()[index]);
    slot.is_control = op.info.role == OpRole::kControl;
    slot.plain =
        !sort_first_ && !slot.is_control && !slot.is_start && !op.start;
    slot.op = slot.op_if_leaf = builder_.AddOp(op.key, op.info, op.traffic);
    if (op.body_has_cost && op.info.cost.source != CostSource::kUserRule) {
      op.info.cost = Cost::Unknown("the ops inside it were not traced");
      slot.op_if_leaf = builder_.AddOp(std::move(op.key), std::move(op.info));
    }
  }

  // A kernel can state its cost on each event, which overrides its metadata's.
  std::optional<OpId> RecordOwnCost(const XEvent& event, StepId step) {
    const std::optional<TpuOp>& op = ops_[event.metadata];
    if (!op || op->info.category != "custom-call" ||
        op->info.cost.source == CostSource::kUserRule)
      return std::nullopt;
    Cost cost = StatedCost(event.stats, op->info.cost);
    if (cost.flops.model == 0) return std::nullopt;
    cost.device_flops = cost.device_flops.value_or(cost.flops.model);
    if (op->info.repeats_forward) cost.flops.MarkRecomputed();
    OpId& id = slots_[event.metadata].op_with_own_costs;
    if (id == kNoOp) {
      OpInfo info = op->info;
      info.cost = {.source = CostSource::kCapture,
                   .device_flops = 0,
                   .formula = "as the capture states it for each occurrence"};
      id = builder_.AddOp(op->key, std::move(info));
    }
    builder_.RecordCost(id, step, std::move(cost),
                        event.occurrences.value_or(1));
    return id;
  }

  StepId EnterStep(const XEvent& event, Span span) {
    const StepId marker = steps_.markers.At(event.span.start);
    stretch_ = steps_.markers.Around(event.span.start);
    step_ = marker;
    if (marker == kNoStep) return kNoStep;
    const Span marked = steps_.markers.span(marker);
    if (!seen_steps_[marker]) {
      seen_steps_[marker] = true;
      const int64_t skew = span.start - event.span.start;
      builder_.SetStepSpan(marker, {marked.start + skew, marked.end + skew});
    }
    // A training loop on the device encloses many steps, and belongs to none.
    const bool spans_steps =
        marker < steps_.markers.size() &&
        event.span.end > steps_.markers.span(marker + 1).start;
    return slots_[event.metadata].is_control && spans_steps ? kNoStep : marker;
  }

  ABSL_ATTRIBUTE_NOINLINE void AddUnusual(const XEvent& event, Span span) {
    Slot& slot = slots_[event.metadata];
    if (slot.op == kNoOp) AddOp(event.metadata);
    const bool in_stretch =
        event.span.start >= stretch_.start && event.span.start < stretch_.end;
    NestedTimeline::Event timed = {span, slot.op, slot.op_if_leaf, kNoStep};
    if (!event.occurrences)
      timed.step =
          in_stretch && !slot.is_control ? step_ : EnterStep(event, span);
    if (const double multiplier = event.stats.Real(Stat::kTimeScaleMultiplier);
        multiplier > 0)
      timed.clock_multiplier = multiplier;
    if (event.stats.HasAny(kCostStats)) {
      if (const std::optional<OpId> op = RecordOwnCost(event, timed.step))
        timed.op = timed.op_if_leaf = *op;
    }
    if (event.occurrences) return AddAggregate(event, timed);

    if (slot.is_start) slot.started_at = span.start;
    if (const std::optional<TpuOp>& op = ops_[event.metadata];
        op && op->start) {
      const int64_t started_at =
          std::exchange(slots_[*op->start].started_at, std::nullopt)
              .value_or(span.start);
      builder_.RecordTransfer(slot.op, timed.step,
                              span.end - std::min(started_at, span.start));
    }
    if (sort_first_) {
      held_.push_back(timed);
    } else {
      in_order_ &= timeline_.Add(timed);
    }
  }

  // An aggregate has no place on the timeline, and states its own self time.
  void AddAggregate(const XEvent& event, const NestedTimeline::Event& timed) {
    const auto time = static_cast<uint64_t>(timed.span.length());
    const uint64_t occurrences = event.occurrences.value_or(1);
    const auto stated = [&](Stat stat, uint64_t otherwise) {
      return event.stats.Has(stat)
                 ? std::min<uint64_t>(event.stats.Int(stat), time)
                 : otherwise;
    };
    const uint64_t self = stated(Stat::kSelfDurationPs, time);
    const Timing timing = {occurrences, time, self, self,
                           stated(Stat::kMinDurationPs, time / occurrences)};
    builder_.Record(timed.op, kNoStep, timing);
    builder_.RecordClockScale(timed.op, kNoStep, timing,
                              timed.clock_multiplier);
  }

  const XPlane& plane_;
  const std::vector<std::optional<TpuOp>>& ops_;
  const TpuSteps& steps_;
  const bool sort_first_;
  CoreBuilder& builder_;
  NestedTimeline timeline_;
  std::vector<Slot> slots_;
  std::vector<bool> seen_steps_;
  std::vector<NestedTimeline::Event> held_;
  Span stretch_;  // Events that start in it belong to step_.
  StepId step_ = kNoStep;
  bool in_order_ = true;
};

}  // namespace

absl::Status ReadTpuPlane(const XPlane& plane, Placement placement,
                          const PlaneContext& context) {
  const bool sparse = placement == Placement::kSparseCore;
  FS_ASSIGN_OR_RETURN(const std::vector<std::optional<TpuOp>> ops,
                      DescribeTpuOps(plane, context));
  FS_ASSIGN_OR_RETURN(const TpuSteps steps,
                      ReadTpuSteps(plane, sparse, context));
  const XLine* line = plane.FindLine(sparse ? "Sparse Core Ops" : "XLA Ops");
  // A SparseCore's plane repeats the chip's name and peaks, which are not its
  // own.
  const CoreKind kind = {
      placement,
      sparse ? DeviceInfo{.hardware = Hardware::kTpu, .name = "SparseCore"}
             : DeviceOfPlane(plane.stats(), Hardware::kTpu)};
  for (const bool sort_first : {false, true}) {
    CoreBuilder builder(context.host.options().steps);
    OpLineReader reader(plane, ops, steps, sort_first, builder);
    if (line != nullptr)
      FS_RETURN_IF_ERROR(plane.ForEachEvent(
          *line, [&reader](const XEvent& event)
                     ABSL_ATTRIBUTE_ALWAYS_INLINE { reader.Add(event); }));
    if (!reader.in_order()) continue;
    reader.Finish();
    context.host.AddCore(std::move(builder).Finish(
        kind, context.ordinal, context.core_name, steps.source));
    break;
  }
  return absl::OkStatus();
}

}  // namespace flopsight
