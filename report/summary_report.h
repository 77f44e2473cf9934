// The `summary` report.

#ifndef FLOPSIGHT_REPORT_SUMMARY_REPORT_H_
#define FLOPSIGHT_REPORT_SUMMARY_REPORT_H_

#include "convert/analysis/run.h"
#include "report/document.h"

namespace flopsight {

// `run` must outlive the document.
Document SummaryReport(const Run& run);

}  // namespace flopsight

#endif  // FLOPSIGHT_REPORT_SUMMARY_REPORT_H_
