// Puts the page's code and data into one HTML file.

#ifndef FLOPSIGHT_REPORT_PAGE_PAGE_WRITER_H_
#define FLOPSIGHT_REPORT_PAGE_PAGE_WRITER_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace flopsight {

// Data goes in as named sections of gzipped JSON in Base64. The page unpacks
// one only when a view needs it, and no text from a capture can end its
// element.
class PageWriter {
 public:
  explicit PageWriter(absl::string_view title);

  absl::Status AddSection(absl::string_view name, absl::string_view json);
  std::string Finish() &&;

 private:
  std::string html_;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_REPORT_PAGE_PAGE_WRITER_H_
