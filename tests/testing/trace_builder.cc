#include "tests/testing/trace_builder.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace flopsight::test {
namespace {

// Since 1970, as older traces have it: too large for picoseconds in 64 bits.
constexpr int64_t kEpochMicroseconds = 1'700'000'000'000'000;

}  // namespace

void TraceBuilder::Span(const std::string& category, const std::string& name,
                        int start, int length, const std::string& args) {
  events_.push_back(absl::StrCat(
      R"({"ph": "X", "cat": ")", category, R"(", "name": ")", name,
      R"(", "pid": 0, "tid": 1, "ts": )", kEpochMicroseconds + start,
      R"(, "dur": )", length, R"(, "args": {)", args, "}}"));
}

void TraceBuilder::Op(const std::string& name, int start, int length,
                      const std::vector<std::string>& arguments,
                      const std::string& more_args) {
  std::vector<std::string> dims;
  std::vector<std::string> types;
  std::vector<std::string> values;
  for (const std::string& argument : arguments) {
    const size_t bracket = argument.find('[');
    const bool is_tensor = bracket != std::string::npos && bracket > 0;
    dims.push_back(is_tensor ? argument.substr(bracket) : "[]");
    types.push_back(absl::StrCat(
        "\"", is_tensor ? argument.substr(0, bracket) : "Scalar", "\""));
    values.push_back(absl::StrCat("\"", is_tensor ? "" : argument, "\""));
  }
  std::string args = absl::StrCat(R"("External id": )", next_id_++,
                                  more_args.empty() ? "" : ", ", more_args);
  if (!arguments.empty()) {
    absl::StrAppend(&args, R"(, "Input Dims": [)", absl::StrJoin(dims, ", "),
                    R"(], "Input type": [)", absl::StrJoin(types, ", "),
                    R"(], "Concrete Inputs": [)", absl::StrJoin(values, ", "),
                    "]");
  }
  Span("cpu_op", name, start, length, args);
}

int TraceBuilder::Launch(int time, const std::string& call,
                         const std::string& kernel) {
  Span("cuda_runtime", call, time, 1,
       absl::StrCat(R"("correlation": )", next_id_, R"(, "kernel": ")", kernel,
                    "\""));
  return next_id_++;
}

void TraceBuilder::Kernel(const std::string& name, int start, int length,
                          int correlation, const std::string& category) {
  Span(category, name, start, length,
       absl::StrCat(R"("device": 0, "bytes": 100, "correlation": )",
                    correlation));
}

void TraceBuilder::GpuOp(const std::string& name,
                         const std::vector<std::string>& arguments,
                         const std::string& kernel) {
  Op(name, now_, 8, arguments);
  Kernel(kernel, now_ + 5, 10, Launch(now_ + 2));
  now_ += 10;
}

std::string TraceBuilder::Json(const std::string& more) const {
  return absl::StrCat(
      "{", more,
      R"("deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132, "computeMajor": 9}],)",
      "\n\"traceEvents\": [\n", absl::StrJoin(events_, ",\n"),
      "\n], \"traceName\": \"test\"}");
}

}  // namespace flopsight::test
