#include "utils/large_vector.h"

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace flopsight {

void AdviseHugePages(void* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes < 2 * kHugePage) return;

  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace flopsight
