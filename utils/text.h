// Makes text from an untrusted file safe to show.

#ifndef FLOPSIGHT_UTILS_TEXT_H_
#define FLOPSIGHT_UTILS_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/string_view.h"

namespace flopsight {

// The length of the UTF-8 character that starts `text`, or 0 if it is invalid.
size_t Utf8Length(absl::string_view text);

// `text` with each byte that is not UTF-8 replaced by U+FFFD.
std::string ToValidUtf8(absl::string_view text);

// Valid UTF-8 on one line that cannot steer a terminal: control characters and
// direction overrides are spelled out, as in "\x1b".
std::string Printable(absl::string_view text);

// Terminal columns that valid UTF-8 takes.
size_t DisplayWidth(absl::string_view text);

// Shortens valid UTF-8 to `width` columns by taking out the middle, since
// names tend to differ at their ends.
std::string Elide(absl::string_view text, size_t width);

// Breaks `text` at spaces into lines of at most `width` columns, where it can.
std::vector<std::string> WrapWords(absl::string_view text, size_t width);

// In lower case and without ASCII spaces or punctuation, for matching names as
// people type them.
std::string FoldName(absl::string_view text);

// Debian's Abseil has a string_view type of its own.
inline std::string_view ToStd(absl::string_view text) {
  return {text.data(), text.size()};
}
inline absl::string_view ToAbsl(std::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace flopsight

#endif  // FLOPSIGHT_UTILS_TEXT_H_
