#include "utils/wire_peek.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "utils/wire_scanner.h"

namespace flopsight {

bool WirePeek::IsText() const {
  return !bytes_.empty() && absl::c_none_of(bytes_, absl::ascii_iscntrl);
}

WirePeek WirePeek::Search(uint64_t number, size_t fields) const {
  for (absl::string_view rest = bytes_; !rest.empty() && fields-- > 0;) {
    std::array<char, kWirePadding> header = {};
    rest.copy(header.data(), header.size());
    const char* p = header.data();
    WireField field;
    if (!ReadFieldHeader(p, field) ||
        std::cmp_greater(p - header.data(), rest.size()))
      break;
    rest.remove_prefix(p - header.data());
    if (field.type != WireType::kBytes) continue;
    if (field.number == number) return WirePeek(rest.substr(0, field.value));
    rest.remove_prefix(std::min<uint64_t>(field.value, rest.size()));
  }
  return {};
}

}  // namespace flopsight
