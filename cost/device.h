// A device as a capture describes it.

#ifndef FLOPSIGHT_COST_DEVICE_H_
#define FLOPSIGHT_COST_DEVICE_H_

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace flopsight {

// Stored in saved OpStats: never renumber these enums.
enum class Hardware : uint8_t { kCpu, kGpu, kTpu };

// Where bytes go. Main memory is HBM on accelerators.
enum class Channel : uint8_t {
  kMain,
  kCmemRead,
  kCmemWrite,
  kVmemRead,
  kVmemWrite
};
inline constexpr size_t kChannelCount = 5;
inline constexpr std::array<absl::string_view, kChannelCount> kChannelNames = {
    "memory", "cmem read", "cmem write", "vmem read", "vmem write"};

inline absl::string_view Name(Hardware hardware) {
  return hardware == Hardware::kCpu   ? "CPU"
         : hardware == Hardware::kGpu ? "GPU"
                                      : "TPU";
}

// Every field but `hardware` may be missing: empty, or 0. Rates are per core.
struct DeviceInfo {
  Hardware hardware = Hardware::kCpu;
  std::string vendor;  // "nvidia" or "amd".
  std::string name;
  std::string capability;  // "9.0".
  int64_t units = 0;       // SMs or CUs.
  int64_t memory_bytes = 0;
  int64_t clock_hz = 0;
  int64_t peak_flops_per_second = 0;
  std::array<int64_t, kChannelCount> bytes_per_second = {};

  auto operator<=>(const DeviceInfo&) const = default;
};

}  // namespace flopsight

#endif  // FLOPSIGHT_COST_DEVICE_H_
