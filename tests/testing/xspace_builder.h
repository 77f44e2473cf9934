// Writes XSpace captures and HLO modules for tests.

#ifndef FLOPSIGHT_TESTS_TESTING_XSPACE_BUILDER_H_
#define FLOPSIGHT_TESTS_TESTING_XSPACE_BUILDER_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "protobuf/hlo.pb.h"
#include "protobuf/xplane.pb.h"

namespace flopsight::test {

using Stats = std::vector<
    std::pair<std::string, std::variant<int64_t, double, std::string>>>;

class PlaneBuilder {
 public:
  explicit PlaneBuilder(pb::XPlane& plane) : plane_(&plane) {}

  // Describes the events called `name`.
  pb::XEventMetadata& Metadata(const std::string& name,
                               const Stats& stats = {});
  // A TPU op of program 1, whose events are called `name`.
  void Op(const std::string& name, const std::string& category,
          Stats stats = {});
  // Times are picoseconds. Text stats are stored as references, as tracers do.
  pb::XEvent& Event(const std::string& line, const std::string& name,
                    int64_t start, int64_t length, const Stats& stats = {});
  pb::XEvent& RunOp(const std::string& name, int64_t start, int64_t length,
                    const Stats& stats = {}) {
    return Event("XLA Ops", name, start, length, stats);
  }
  void AddStats(const Stats& stats) {
    Fill(stats, false, *plane_->mutable_stats());
  }

  pb::XPlane& proto() { return *plane_; }

 private:
  int64_t StatId(const std::string& name);
  void Fill(const Stats& stats, bool by_reference,
            google::protobuf::RepeatedPtrField<pb::XStat>& out);

  pb::XPlane* plane_;
  std::map<std::string, int64_t> event_ids_;
  std::map<std::string, int64_t> stat_ids_;
};

class HloBuilder {
 public:
  // Starts a computation, and returns its id. The last one is the entry.
  int64_t Computation();
  // `shape` is like "f32[2,3]", or several for a tuple. `rest` is text format.
  void Add(const std::string& name, const std::string& opcode,
           const std::string& shape,
           const std::vector<std::string>& operands = {},
           const std::string& rest = "");
  // Adds parameters of these shapes, and the instruction on them.
  void AddOn(const std::string& name, const std::string& opcode,
             const std::string& shape,
             const std::vector<std::string>& operand_shapes,
             const std::string& rest = "");
  // A computation that adds two scalars.
  int64_t Adder();

  std::string Serialize() const { return proto_.SerializeAsString(); }

 private:
  pb::HloProto proto_;
  std::map<std::string, int64_t> ids_;
  int64_t next_id_ = int64_t{1} << 32;  // As in recent captures.
};

class XSpaceBuilder {
 public:
  PlaneBuilder Plane(const std::string& name);
  // 1 FLOP and 0.1 bytes per picosecond, unless told otherwise.
  PlaneBuilder Tpu(int ordinal = 0, double peak_teraflops = 1);
  PlaneBuilder H100(int ordinal = 0);
  // As program 1, "jit_step".
  void AddHlo(const HloBuilder& hlo);

  pb::XSpace& proto() { return space_; }
  std::string Serialize() const { return space_.SerializeAsString(); }

 private:
  pb::XSpace space_;
};

// The stats of a GPU kernel that belongs to an instruction of program 1.
Stats XlaKernel(const std::string& instruction, int64_t correlation_id);

}  // namespace flopsight::test

#endif  // FLOPSIGHT_TESTS_TESTING_XSPACE_BUILDER_H_
