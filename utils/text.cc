#include "utils/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace flopsight {
namespace {

constexpr absl::string_view kReplacement = "\xEF\xBF\xBD";

// Removes the first character of non-empty `text`. An invalid byte is U+FFFD.
absl::string_view PopCharacter(absl::string_view& text) {
  const size_t length = Utf8Length(text);
  const absl::string_view character =
      length == 0 ? kReplacement : text.substr(0, length);
  text.remove_prefix(std::max<size_t>(length, 1));
  return character;
}

uint32_t CodePoint(absl::string_view character) {
  uint32_t code = static_cast<uint8_t>(character[0]);
  if (character.size() > 1) code &= 0xFFU >> (character.size() + 1);
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3F);
  return code;
}

size_t CharacterWidth(absl::string_view character) {
  const uint32_t code = CodePoint(character);
  if (code >= 0x300 && code < 0x370) return 0;  // Combining accents.
  const bool wide = (code >= 0x2E80 && code < 0xD7A4) ||
                    (code >= 0xFF01 && code <= 0xFF60) ||
                    (code >= 0x1F300 && code < 0x40000);
  return wide ? 2 : 1;
}

}  // namespace

size_t Utf8Length(absl::string_view text) {
  if (text.empty()) return 0;
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const uint32_t code = CodePoint(text.substr(0, length));
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return code < kSmallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

std::string ToValidUtf8(absl::string_view text) {
  if (absl::c_all_of(text, [](char c) { return absl::ascii_isascii(c); }))
    return std::string(text);
  std::string out;
  while (!text.empty()) absl::StrAppend(&out, PopCharacter(text));
  return out;
}

std::string Printable(absl::string_view text) {
  if (absl::c_all_of(text, absl::ascii_isprint)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const absl::string_view character = PopCharacter(text);
    const uint32_t code = CodePoint(character);
    if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      absl::StrAppendFormat(&out, "\\x%02x", code);
    } else if ((code >= 0x2028 && code <= 0x202E) ||
               (code >= 0x2066 && code <= 0x2069)) {
      absl::StrAppendFormat(&out, "\\u%04x", code);
    } else {
      absl::StrAppend(&out, character);
    }
  }
  return out;
}

size_t DisplayWidth(absl::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += CharacterWidth(PopCharacter(text));
  return width;
}

std::string Elide(absl::string_view text, size_t width) {
  size_t rest = DisplayWidth(text);
  if (rest <= width) return std::string(text);
  if (width == 0) return "";
  const size_t tail = (width - 1) / 3;
  size_t room = width - 1 - tail;
  std::string out;
  while (rest > tail) {
    const absl::string_view character = PopCharacter(text);
    const size_t columns = CharacterWidth(character);
    if (columns <= room && room > 0) absl::StrAppend(&out, character);
    room -= std::min(room, columns);
    rest -= columns;
  }
  return absl::StrCat(out, "…", text);
}

std::vector<std::string> WrapWords(absl::string_view text, size_t width) {
  std::vector<std::string> lines;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (lines.empty() ||
        DisplayWidth(lines.back()) + 1 + DisplayWidth(word) > width) {
      lines.emplace_back(word);
    } else {
      absl::StrAppend(&lines.back(), " ", word);
    }
  }
  return lines;
}

std::string FoldName(absl::string_view text) {
  std::string out;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || !absl::ascii_isascii(c))
      out += absl::ascii_tolower(c);
  }
  return out;
}

}  // namespace flopsight
