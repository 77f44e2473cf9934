// Writes PyTorch profiler traces for tests.

#ifndef FLOPSIGHT_TESTS_TESTING_TRACE_BUILDER_H_
#define FLOPSIGHT_TESTS_TESTING_TRACE_BUILDER_H_

#include <string>
#include <vector>

namespace flopsight::test {

// Times are microseconds.
class TraceBuilder {
 public:
  // `arguments` are tensors ("float[2,3]", "c10::BFloat16[8]") or values
  // ("True",
  // "[1, 1]", or "" for None). `more_args` is JSON members.
  void Op(const std::string& name, int start, int length,
          const std::vector<std::string>& arguments = {},
          const std::string& more_args = "");
  void Span(const std::string& category, const std::string& name, int start,
            int length, const std::string& args = "");
  // Returns the correlation id.
  int Launch(int time, const std::string& call = "cudaLaunchKernel",
             const std::string& kernel = "");
  void Kernel(const std::string& name, int start, int length, int correlation,
              const std::string& category = "kernel");
  // An op after all others added this way, with one kernel of 10 microseconds.
  void GpuOp(const std::string& name, const std::vector<std::string>& arguments,
             const std::string& kernel = "kernel");

  std::vector<std::string>& events() { return events_; }
  // On an H100 SXM. `more` is JSON members of the outer object, with a comma
  // after.
  std::string Json(const std::string& more = "") const;

 private:
  std::vector<std::string> events_;
  int next_id_ = 1;
  int now_ = 0;
};

}  // namespace flopsight::test

#endif  // FLOPSIGHT_TESTS_TESTING_TRACE_BUILDER_H_
