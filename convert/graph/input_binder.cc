#include "convert/graph/input_binder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "re2/re2.h"

namespace flopsight {

InputBinder::InputBinder(const ModelOptions& options, std::vector<Input> inputs)
    : options_(options), inputs_(std::move(inputs)), symbols_(options.dims) {
  std::optional<int64_t> batch = options.batch;
  for (const Input& input : inputs_) {
    const Dims* given = Given(input);
    if (given == nullptr || given->empty()) continue;
    const std::vector<DeclaredShape::Dim> declared =
        input.declared.dims.value_or(std::vector<DeclaredShape::Dim>());
    for (size_t axis = 0; axis < std::min(given->size(), declared.size());
         ++axis) {
      if (!declared[axis].symbol.empty())
        symbols_.try_emplace(declared[axis].symbol, (*given)[axis]);
      if (declared[axis].size < 0 || declared[axis].size == (*given)[axis])
        continue;
      any_size_changed_ = true;
      batch_changed_ |= axis == 0;
    }
    if (!batch && IsOpenBatch(input)) batch = given->front();
  }
  batch_ = batch.value_or(1);
  bool any_open = false;
  for (const Input& input : inputs_) {
    if (!IsOpenBatch(input)) continue;
    any_open = true;
    const DeclaredShape::Dim first =
        input.declared.dims.value_or(std::vector<DeclaredShape::Dim>(1))
            .front();
    if (Given(input) != nullptr || SizeOf(first)) continue;
    batch_assumed_ |= !batch;
    if (!first.symbol.empty()) symbols_[first.symbol] = batch_;
  }
  if (options.batch && !any_open) any_size_changed_ = batch_changed_ = true;
}

const Dims* InputBinder::Given(const Input& input) const {
  for (const std::string& name : input.names) {
    for (const std::string& spelling : {name, name + ":0"}) {
      if (const auto found = options_.inputs.find(spelling);
          found != options_.inputs.end())
        return &found->second;
    }
  }
  const auto unnamed = options_.inputs.find("");
  return inputs_.size() == 1 && unnamed != options_.inputs.end()
             ? &unnamed->second
             : nullptr;
}

bool InputBinder::IsOpenBatch(const Input& input) const {
  if (!input.declared.dims || input.declared.dims->empty()) return false;
  static const LazyRE2 kNotBatch = {"(?i)seq|len|time|frame|token"};
  const DeclaredShape::Dim& first = input.declared.dims->front();
  return first.size < 0 && !RE2::PartialMatch(first.symbol, *kNotBatch);
}

// A symbol can be a sum, as in "past_length + 1".
std::optional<int64_t> InputBinder::SizeOf(
    const DeclaredShape::Dim& dim) const {
  if (dim.size >= 0) return dim.size;
  if (const auto whole = symbols_.find(dim.symbol); whole != symbols_.end())
    return whole->second;
  Count sum;
  for (absl::string_view term : absl::StrSplit(dim.symbol, '+')) {
    term = absl::StripAsciiWhitespace(term);
    int64_t size = 0;
    if (const auto found = symbols_.find(std::string(term));
        found != symbols_.end()) {
      size = found->second;
    } else if (!absl::SimpleAtoi(term, &size)) {
      return std::nullopt;
    }
    sum += size;
  }
  return sum <= kLargestDim
             ? std::optional(static_cast<int64_t>(sum.ToUint64()))
             : std::nullopt;
}

void InputBinder::Bind(size_t index, Node& node) const {
  const Input& input = inputs_[index];
  BindShape(input, node);
  const Value& bound = node.stated.back();
  if (!bound.known() || !input.declared.dims ||
      input.declared.dims->size() != bound.dims().size())
    return;
  Dims in_file = bound.dims();
  for (size_t axis = 0; axis < in_file.size(); ++axis) {
    if (const int64_t size = (*input.declared.dims)[axis].size; size >= 0)
      in_file[axis] = size;
  }
  if (in_file != bound.dims())
    node.dims_in_file[node.stated.size() - 1] = std::move(in_file);
}

void InputBinder::BindShape(const Input& input, Node& node) const {
  const std::string type =
      input.declared.type.empty() ? "f32" : input.declared.type;
  const Dims* given = Given(input);
  Value& value = node.stated.emplace_back(
      Value{{type, given == nullptr ? Dims() : *given}});
  const bool rebatched = options_.batch && batch_changed_ && given == nullptr;
  if (given != nullptr) return;
  if (!input.declared.dims) {
    value = Value::Unknown(type);
    node.missing = absl::StrCat("--input ", input.names[0],
                                "=SHAPE (such as 1x3x224x224)");
    return;
  }
  std::vector<std::string> pattern;
  std::vector<std::string> symbols;
  bool all_named = true;
  for (const DeclaredShape::Dim& dim : *input.declared.dims) {
    std::optional<int64_t> size = SizeOf(dim);
    if (pattern.empty() && (rebatched || (!size && IsOpenBatch(input))))
      size = batch_;
    value.shape.dims.push_back(size.value_or(-1));
    pattern.push_back(size ? absl::StrCat(*size) : "N");
    if (size) continue;
    symbols.push_back(absl::StrCat("--dim ", dim.symbol, "=N"));
    static const LazyRE2 kPlainName = {R"([\w.]+)"};
    all_named = all_named && RE2::FullMatch(dim.symbol, *kPlainName);
  }
  if (symbols.empty()) return;
  value = Value::Unknown(type);
  node.missing = absl::StrCat(
      all_named ? absl::StrJoin(symbols, " ") + ", or " : "", "--input ",
      input.names[0], "=", absl::StrJoin(pattern, "x"));
}

Value InputBinder::Stated(const DeclaredShape& declared) const {
  if (!declared.dims || any_size_changed_) return Value::Unknown(declared.type);
  Value value = {{declared.type.empty() ? "?" : declared.type}};
  for (const DeclaredShape::Dim& dim : *declared.dims)
    value.shape.dims.push_back(SizeOf(dim).value_or(-1));
  return value.known() ? value : Value::Unknown(declared.type);
}

absl::StatusOr<std::vector<Diagnostic>> InputBinder::Finish() const {
  std::set<const Dims*> used;
  std::vector<std::string> names;
  std::set<std::string> symbols;
  for (const Input& input : inputs_) {
    const Dims* given = Given(input);
    used.insert(given);
    names.push_back(input.names[0]);
    if (!input.declared.dims) continue;
    if (given != nullptr && given->size() != input.declared.dims->size())
      return absl::InvalidArgumentError(absl::StrCat(
          "the input '", input.names[0], "' has ", input.declared.dims->size(),
          " dimensions, and --input gives ", given->size()));
    for (const DeclaredShape::Dim& dim : *input.declared.dims) {
      for (const absl::string_view term :
           absl::StrSplit(dim.symbol, '+', absl::SkipEmpty()))
        symbols.emplace(absl::StripAsciiWhitespace(term));
    }
  }
  const auto listed = [](const auto& all) {
    return all.empty() ? "none" : absl::StrJoin(all, ", ");
  };
  for (const auto& [name, dims] : options_.inputs) {
    if (used.contains(&dims)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        name.empty() ? "--input needs a name, as in NAME=1x3x224x224"
                     : absl::StrCat("there is no input '", name, "'"),
        "; the model's inputs are: ", listed(names)));
  }
  for (const auto& [name, size] : options_.dims) {
    if (!symbols.contains(name))
      return absl::InvalidArgumentError(
          absl::StrCat("no input has a dimension '", name,
                       "'; the named ones are: ", listed(symbols)));
  }
  std::vector<Diagnostic> diagnostics;
  if (batch_assumed_)
    diagnostics.push_back({false, "assumed_batch",
                           "the batch size is not in the file, so the count is "
                           "for a batch of 1. Pass --batch N for another."});
  if (options_.batch && batch_changed_ &&
      absl::c_all_of(inputs_, [this](const Input& input) {
        return Given(input) != nullptr || !input.declared.dims;
      }))
    return absl::InvalidArgumentError(
        "--batch has no input to apply to; give the batch as the first size in "
        "--input");
  return diagnostics;
}

}  // namespace flopsight
