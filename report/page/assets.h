// The files of web/, and the chart library. embed.sh defines them.

#ifndef FLOPSIGHT_REPORT_PAGE_ASSETS_H_
#define FLOPSIGHT_REPORT_PAGE_ASSETS_H_

namespace flopsight {

extern const char kPageStyle[];
extern const char kChartLibrary[];
extern const char kPageScript[];

}  // namespace flopsight

#endif  // FLOPSIGHT_REPORT_PAGE_ASSETS_H_
