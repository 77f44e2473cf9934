#include "utils/known_fields.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <vector>

#include "absl/strings/string_view.h"
#include "google/protobuf/descriptor.h"

namespace flopsight {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

constexpr int kMostDepth = 100;  // Protobuf's own limit.

// A message's fields by number, which is quicker to ask than a descriptor.
struct Schema {
  struct Field {
    bool known = false;
    const Schema* message = nullptr;
  };
  std::vector<Field> fields;
};

const Schema& SchemaOf(const Descriptor& type,
                       std::map<const Descriptor*, Schema>& all) {
  const auto [entry, is_new] = all.try_emplace(&type);
  std::vector<Schema::Field>& fields = entry->second.fields;
  for (int i = 0; is_new && i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    const Descriptor* inner = field.message_type();
    fields.resize(std::max<size_t>(fields.size(), field.number() + 1));
    fields[field.number()] = {
        true, inner == nullptr ? nullptr : &SchemaOf(*inner, all)};
  }
  return entry->second;
}

// Copies the known fields to `out`, which has room for all of `message`, and
// returns their end. Throws if the bytes are malformed.
char* CopyKnown(protozero::data_view message, const Schema& schema, int depth,
                char* out) {
  if (depth > kMostDepth) throw protozero::invalid_length_exception();
  protozero::pbf_reader reader(message);
  for (const char* start = message.data(); reader.next();
       start = reader.data().data()) {
    const Schema::Field field = reader.tag() < schema.fields.size()
                                    ? schema.fields[reader.tag()]
                                    : Schema::Field();
    if (field.message == nullptr ||
        reader.wire_type() != protozero::pbf_wire_type::length_delimited) {
      reader.skip();
      if (field.known) out = std::copy(start, reader.data().data(), out);
      continue;
    }
    // The new length keeps the old one's width, padded with zeros.
    char* length = out + (reader.data().data() - start);
    const protozero::data_view inner = reader.get_view();
    char* const content = std::copy(start, inner.data(), out);
    out = CopyKnown(inner, *field.message, depth + 1, content);
    for (size_t rest = out - content; length < content; ++length, rest >>= 7)
      *length = static_cast<char>((*length & 0x80) | (rest & 0x7F));
  }
  return out;
}

}  // namespace

bool ParseKnownFields(absl::string_view bytes,
                      google::protobuf::Message& message) try {
  if (bytes.size() > INT32_MAX) return false;
  std::map<const Descriptor*, Schema> schemas;
  const auto known = std::make_unique_for_overwrite<char[]>(bytes.size());
  const char* end =
      CopyKnown({bytes.data(), bytes.size()},
                SchemaOf(*message.GetDescriptor(), schemas), 0, known.get());
  return message.ParseFromArray(known.get(),
                                static_cast<int>(end - known.get()));
} catch (const protozero::exception&) {
  return false;
}

}  // namespace flopsight
