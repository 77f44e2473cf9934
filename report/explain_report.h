// The `explain` report: how an op's figures came about.

#ifndef FLOPSIGHT_REPORT_EXPLAIN_REPORT_H_
#define FLOPSIGHT_REPORT_EXPLAIN_REPORT_H_

#include <cstddef>
#include <optional>

#include "absl/types/span.h"
#include "convert/analysis/run.h"
#include "report/document.h"

namespace flopsight {

// Reports on the first `top` of `ops`.
Document ExplainReport(const Run& run, absl::Span<const Run::Op* const> ops,
                       std::optional<size_t> top);

}  // namespace flopsight

#endif  // FLOPSIGHT_REPORT_EXPLAIN_REPORT_H_
