#include "cost/tensorflow/tf_inference.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "cost/tensorflow/tf_costs.h"

namespace flopsight {
namespace {

constexpr int kResult = TfConvolutionRoles::kResult;
constexpr int64_t kLargestSize = int64_t{1} << 30;

// A gradient's name holds that of its forward op.
absl::string_view ForwardName(absl::string_view name) {
  for (const absl::string_view marker : {"gradient_tape/", "gradients/"}) {
    if (const size_t at = name.rfind(marker); at != absl::string_view::npos)
      name.remove_prefix(at + marker.size());
  }
  return name;
}

// The smallest stride that turns `input` into `output`, under SAME or VALID
// padding.
std::optional<int64_t> StrideBetween(int64_t input, int64_t kernel,
                                     int64_t output) {
  if (std::min({input, kernel, output}) < 1 ||
      std::max({input, kernel, output}) > kLargestSize)
    return std::nullopt;
  for (int64_t stride = 1; stride <= std::clamp<int64_t>(kernel, 2, 64);
       ++stride) {
    if (output == (input + stride - 1) / stride ||
        (input >= kernel && output == (input - kernel) / stride + 1))
      return stride;
  }
  return std::nullopt;
}

// Tries the transposes, the likeliest first. Returns what had to be guessed.
std::string CompleteMatmul(absl::string_view name, OpSignature& op,
                           Counting counting) {
  // Of a product's two gradients, the first transposes its second operand and
  // the second, named with a suffix, its first.
  std::array<std::pair<bool, bool>, 4> order = {
      {{false, false}, {false, true}, {true, false}, {true, true}}};
  if (ForwardName(name) != name) {
    std::rotate(order.begin(), order.begin() + 1, order.begin() + 3);
    if (absl::EndsWith(name, "_1")) std::swap(order[0], order[1]);
  }
  std::optional<OpSignature> chosen;
  std::set<Count> counts;
  for (const auto& [left, right] : order) {
    OpSignature trial = op;
    trial.attributes["transpose_a"] = left ? "true" : "false";
    trial.attributes["transpose_b"] = right ? "true" : "false";
    const Cost cost = TfOpCost(trial, counting);
    if (!cost.known()) continue;
    counts.insert(cost.flops.model);
    if (chosen) continue;
    Shape result = op.in(op.in(0).rank() >= op.in(1).rank() ? 0 : 1);
    if (result.rank() >= 2) {
      result.dims[result.rank() - 2] = op.in(0).dim(left ? -1 : -2);
      result.dims[result.rank() - 1] = op.in(1).dim(right ? -2 : -1);
      trial.outputs = {result};
    }
    chosen = trial;
  }
  if (chosen) op = *chosen;
  return counts.size() > 1
             ? "the transposes are inferred from the op's name and shapes"
             : "";
}

}  // namespace

void TfInference::Observe(absl::string_view name, const OpSignature& op) {
  const std::optional<TfConvolutionRoles> roles = ConvolutionRolesOf(op.type);
  for (int i = 0; std::cmp_less(i, op.inputs.size()); ++i) {
    if (op.inputs[i].rank() < 4) continue;
    const Role role = !roles               ? Role::kNone
                      : roles->filter == i ? Role::kFilter
                      : roles->input == i  ? Role::kInput
                                           : Role::kOutput;
    images_and_filters_.insert(
        {std::string(ForwardName(name)), op.inputs[i].dims, role});
  }
}

std::optional<Dims> TfInference::Nearest(
    absl::string_view name, Role role,
    absl::FunctionRef<bool(const Dims&)> fits) const {
  name = ForwardName(name);
  const Sighting* best = nullptr;
  std::tuple<int64_t, bool, bool, Count> best_rank;
  for (const Sighting& sighting : images_and_filters_) {
    if ((sighting.role == Role::kFilter) != (role == Role::kFilter) ||
        !fits(sighting.dims))
      continue;
    const int64_t shared_scopes = std::count(
        name.begin(), absl::c_mismatch(name, sighting.name).first, '/');
    const std::tuple rank(shared_scopes, sighting.role == role,
                          sighting.role == Role::kNone, Product(sighting.dims));
    if (best == nullptr || rank > best_rank)
      std::tie(best, best_rank) = std::pair(&sighting, rank);
  }
  return best == nullptr ? std::nullopt : std::optional(best->dims);
}

std::string TfInference::CompleteConvolution(absl::string_view name,
                                             OpSignature& op) const {
  const TfConvolutionRoles roles =
      ConvolutionRolesOf(op.type).value_or(TfConvolutionRoles{});
  const auto known = [&op](int role) {
    return role == kResult ? Dims{} : op.in(role).dims;
  };
  std::array<Dims, 3> tensors = {known(roles.input), known(roles.filter),
                                 known(roles.output)};
  const size_t missing = roles.input == kResult    ? 0
                         : roles.filter == kResult ? 1
                                                   : 2;
  const size_t rank = tensors[(missing + 1) % 3].size();
  if (rank < 4 || tensors[(missing + 2) % 3].size() != rank) return "";

  // The strides that make the three tensors one convolution, if any do.
  const auto strides_for = [&](const Dims& guess,
                               size_t channel_axis) -> std::optional<Dims> {
    if (guess.size() != rank) return std::nullopt;
    const auto& input = missing == 0 ? guess : tensors[0];
    const auto& filter = missing == 1 ? guess : tensors[1];
    const auto& output = missing == 2 ? guess : tensors[2];
    const int64_t group = filter[rank - 2];
    if (input[0] != output[0] || group < 1 ||
        input[channel_axis] % group != 0 ||
        (missing == 0 && input[channel_axis] != group) ||
        Count(filter[rank - 1]) * (roles.depthwise ? group : 1) !=
            output[channel_axis]) {
      return std::nullopt;
    }
    Dims strides(rank, 1);
    for (size_t i = 0; i + 2 < rank; ++i) {
      const size_t axis = i + (channel_axis == 1 ? 2 : 1);
      strides[axis] =
          StrideBetween(input[axis], filter[i], output[axis]).value_or(0);
      if (strides[axis] == 0) return std::nullopt;
    }
    return strides;
  };
  const auto settle = [&](const Dims& dims, size_t channel_axis) {
    op.outputs = {{op.in(missing == 0 ? 1 : 0).type, dims}};
    op.attributes["data_format"] = channel_axis == 1 ? "NCHW" : "NHWC";
    op.attributes["strides"] =
        absl::StrJoin(strides_for(dims, channel_axis).value_or(Dims{}), ",");
  };

  for (const size_t channel_axis : {rank - 1, size_t{1}}) {
    const std::optional<Dims> found =
        Nearest(name, static_cast<Role>(missing), [&](const Dims& dims) {
          return strides_for(dims, channel_axis).has_value();
        });
    if (!found) continue;
    settle(*found, channel_axis);
    return "its stride and padding are inferred from the shapes of "
           "neighbouring ops";
  }
  if (missing == 1) return "";
  for (const size_t channel_axis : {rank - 1, size_t{1}}) {
    Dims dims = tensors[2 - missing];
    dims[channel_axis] = tensors[1][missing == 0 ? rank - 2 : rank - 1];
    if (missing == 2 && roles.depthwise)
      dims[channel_axis] = static_cast<int64_t>(
          (Count(dims[channel_axis]) * tensors[1][rank - 2]).ToUint64());
    if (!strides_for(dims, channel_axis)) continue;
    settle(dims, channel_axis);
    break;
  }
  return "its stride is taken as 1 and its padding as SAME";
}

Cost TfInference::Estimate(absl::string_view name, OpSignature& op,
                           Counting counting) const {
  std::string guess;
  if (ConvolutionRolesOf(op.type)) {
    guess = CompleteConvolution(name, op);
  } else if (absl::StrContains(op.type, "MatMul")) {
    guess = CompleteMatmul(name, op, counting);
  }
  Cost cost = TfOpCost(op, counting);
  if (!guess.empty()) cost.Assume(guess);
  return cost;
}

}  // namespace flopsight
