// Works out a loop's trip count where the compiler has not stated it.

#ifndef FLOPSIGHT_COST_HLO_TRIP_COUNT_H_
#define FLOPSIGHT_COST_HLO_TRIP_COUNT_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cost/hlo/hlo_graph.h"

namespace flopsight {

// For a `while` whose counter starts at a constant, moves by a constant, and is
// compared with one. Nothing for any other.
std::optional<int64_t> InferTripCount(const HloGraph& graph, size_t loop);

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_HLO_TRIP_COUNT_H_
