// Sorts and searches what is nearly in order, as the events of a few threads
// are.

#ifndef FLOPSIGHT_UTILS_SORT_RUNS_H_
#define FLOPSIGHT_UTILS_SORT_RUNS_H_

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/types/span.h"

namespace flopsight {

// A stable sort. It takes one pass if each item is near its place, and one more
// for each doubling of the number of such runs.
template <typename T, typename Less = std::less<>>
void SortRuns(absl::Span<T> items, Less less = {}) {
  constexpr size_t kNear = 8;
  std::vector<size_t> starts = {0};
  for (size_t i = 1; i < items.size(); ++i) {
    if (!less(items[i], items[i - 1])) continue;
    const size_t nearest = std::max(starts.back(), i - std::min(i, kNear));
    if (nearest > starts.back() && less(items[i], items[nearest - 1])) {
      starts.push_back(i);
    } else {
      std::rotate(std::upper_bound(&items[nearest], &items[i], items[i], less),
                  &items[i], &items[i] + 1);
    }
  }
  starts.push_back(items.size());
  const size_t runs = starts.size() - 1;
  for (size_t width = 1; width < runs; width *= 2) {
    for (size_t run = 0; run + width < runs; run += 2 * width) {
      T* const middle = items.data() + starts[run + width];
      T* const last = items.data() + starts[std::min(run + 2 * width, runs)];
      // Only the part where the two overlap has to move.
      std::inplace_merge(
          std::upper_bound(items.data() + starts[run], middle, *middle, less),
          middle, std::lower_bound(middle, last, middle[-1], less), less);
    }
  }
}

// std::lower_bound as an index, in a few steps if that is soon after `hint`.
template <typename T>
size_t LowerBoundFrom(absl::Span<const T> sorted, size_t hint, const T& key) {
  size_t first = 0;
  size_t last = sorted.size();
  if (hint <= last && (hint == 0 || sorted[hint - 1] < key)) {
    first = hint;
    size_t stride = 2;
    for (; first + stride < last && sorted[first + stride - 1] < key;
         stride *= 2)
      first += stride;
    last = std::min(last, first + stride);
  }
  return std::lower_bound(sorted.begin() + first, sorted.begin() + last, key) -
         sorted.begin();
}

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_SORT_RUNS_H_
