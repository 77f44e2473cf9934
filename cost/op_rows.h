// Indexes the tables that map op types onto rules.

#ifndef FLOPSIGHT_COST_OP_ROWS_H_
#define FLOPSIGHT_COST_OP_ROWS_H_

#include <array>
#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace flopsight {

// The row of the array `kRows` for an op type, or null. Each row has `types`:
// names separated by spaces.
template <const auto& kRows>
auto FindRow(absl::string_view type) -> decltype(kRows.data()) {
  static const auto* const kIndex = [] {
    auto* index =
        new absl::flat_hash_map<absl::string_view, decltype(kRows.data())>();
    for (const auto& row : kRows) {
      for (const absl::string_view name : absl::StrSplit(row.types, ' '))
        (*index)[name] = &row;
    }
    return index;
  }();
  const auto found = kIndex->find(type);
  return found == kIndex->end() ? nullptr : found->second;
}

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_OP_ROWS_H_
