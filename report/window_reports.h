// The reports over windows of time: `cores` and `steps`.

#ifndef FLOPSIGHT_REPORT_WINDOW_REPORTS_H_
#define FLOPSIGHT_REPORT_WINDOW_REPORTS_H_

#include <string>

#include "absl/strings/string_view.h"
#include "convert/analysis/cores.h"
#include "convert/analysis/run.h"
#include "report/document.h"

namespace flopsight {

Document CoresReport(const Run& run);
Document StepsReport(const Run& run);

// Sentences that the summary shows too.
std::string DescribeStraggler(const Straggler& straggler);
absl::string_view DescribeStepSource(StepSource source);

}  // namespace flopsight

#endif  // FLOPSIGHT_REPORT_WINDOW_REPORTS_H_
