#include "cost/toml_rows.h"

#include <toml++/toml.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "utils/file.h"
#include "utils/status_macros.h"
#include "utils/text.h"

namespace flopsight {
namespace {

constexpr int64_t kFileVersion = 1;

int LineOf(const toml::node& node) {
  return static_cast<int>(node.source().begin.line);
}

absl::StatusOr<std::string> ToText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return absl::StrCat(whole->get());
  if (const auto* real = node.as_floating_point())
    return absl::StrFormat("%.15g", real->get());
  if (const auto* flag = node.as_boolean())
    return std::string(flag->get() ? "true" : "false");
  return MistakeAt(LineOf(node), "expected text, a number, true or false");
}

absl::StatusOr<TomlRow> ToRow(const toml::table& table,
                              absl::Span<const absl::string_view> keys) {
  TomlRow row{.line = LineOf(table)};
  for (const auto& [key, node] : table) {
    const std::string name = absl::AsciiStrToLower(ToAbsl(key.str()));
    if (!absl::c_linear_search(keys, name)) {
      return MistakeAt(LineOf(node),
                       absl::StrCat("unknown key '", name, "'; the keys are ",
                                    absl::StrJoin(keys, ", ")));
    }
    if (row.values.contains(name))
      return MistakeAt(LineOf(node),
                       absl::StrCat("'", name, "' is given twice"));
    TomlRow::Value& value = row.values[name];
    value.line = LineOf(node);
    const toml::array* list = node.as_array();
    for (size_t i = 0; i < (list == nullptr ? 1 : list->size()); ++i) {
      FS_ASSIGN_OR_RETURN(value.items.emplace_back(),
                          ToText(list == nullptr ? node : (*list)[i]));
    }
    if (value.items.empty())
      return MistakeAt(value.line,
                       absl::StrCat("'", name, "' is an empty list"));
  }
  return row;
}

}  // namespace

absl::Status MistakeAt(int line, absl::string_view what) {
  return absl::FailedPreconditionError(absl::StrCat("line ", line, ": ", what));
}

absl::StatusOr<std::vector<TomlRow>> ParseTomlRows(
    absl::string_view text, absl::string_view table,
    absl::Span<const absl::string_view> keys) {
  if (absl::StartsWith(text, "\xFF\xFE") ||
      absl::StartsWith(text, "\xFE\xFF")) {
    return MistakeAt(1, "the file is in UTF-16; save it as UTF-8");
  }
  toml::table document;
  try {
    document = toml::parse(ToStd(text));
  } catch (const toml::parse_error& error) {
    return MistakeAt(static_cast<int>(error.source().begin.line),
                     ToAbsl(error.description()));
  }
  std::vector<TomlRow> rows;
  for (const auto& [key, node] : document) {
    if (absl::EqualsIgnoreCase(ToAbsl(key.str()), "version")) {
      if (node.value<int64_t>() == kFileVersion) continue;
      return MistakeAt(LineOf(node),
                       "this release reads version 1 only; upgrade flopsight");
    }
    if (!absl::EqualsIgnoreCase(ToAbsl(key.str()), table) ||
        !node.is_array_of_tables()) {
      return MistakeAt(LineOf(node),
                       absl::StrCat("expected [[", table, "]], not '",
                                    ToAbsl(key.str()), "'"));
    }
    for (const toml::node& entry : *node.as_array()) {
      FS_ASSIGN_OR_RETURN(rows.emplace_back(), ToRow(*entry.as_table(), keys));
    }
  }
  if (rows.empty())
    return MistakeAt(1, absl::StrCat("the file has no [[", table, "]]"));
  absl::c_stable_sort(
      rows, [](const TomlRow& a, const TomlRow& b) { return a.line < b.line; });
  return rows;
}

absl::StatusOr<std::string> ReadUserFile(const std::string& path) {
  constexpr size_t kMostBytes = size_t{1} << 20;
  return ReadSmallFile(path, kMostBytes);
}

}  // namespace flopsight
