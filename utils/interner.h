// Numbers distinct strings.

#ifndef FLOPSIGHT_UTILS_INTERNER_H_
#define FLOPSIGHT_UTILS_INTERNER_H_

#include <cstdint>
#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace flopsight {

// Gives each distinct text the next number, from 0. Not thread-safe.
class Interner {
 public:
  uint32_t Intern(absl::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end())
      return found->second;
    const auto id = static_cast<uint32_t>(texts_.size());
    ids_.emplace(texts_.emplace_back(text), id);
    return id;
  }

  const std::string& operator[](uint32_t id) const { return texts_[id]; }
  uint32_t size() const { return static_cast<uint32_t>(texts_.size()); }

 private:
  std::deque<std::string>
      texts_;  // A deque, so that the map's views stay valid.
  absl::flat_hash_map<absl::string_view, uint32_t> ids_;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_INTERNER_H_
