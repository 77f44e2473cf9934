#include "tests/fuzz/field_mutator.h"

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "google/protobuf/descriptor.h"

namespace flopsight::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

struct Contents {
  std::vector<Message*> messages;
  std::vector<std::string> texts;
};

void Gather(Message& message, Contents& contents) {
  contents.messages.push_back(&message);
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool repeated = field->is_repeated();
    for (int i = 0; i < (repeated ? reflection.FieldSize(message, field) : 1);
         ++i) {
      if (field->message_type() != nullptr)
        Gather(repeated ? *reflection.MutableRepeatedMessage(&message, field, i)
                        : *reflection.MutableMessage(&message, field),
               contents);
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING)
        contents.texts.push_back(
            repeated ? reflection.GetRepeatedString(message, field, i)
                     : reflection.GetString(message, field));
    }
  }
}

int64_t Number(std::mt19937& random) {
  constexpr auto kEdges = std::to_array<int64_t>(
      {INT64_MAX, INT64_MIN, INT32_MAX, INT32_MIN, int64_t{1} << 46,
       int64_t{1} << 32, 65536, 256, 64});
  return random() % 4 == 0 ? kEdges[random() % kEdges.size()]
                           : static_cast<int64_t>(random() % 13) - 4;
}

// Sets the field, or appends to it.
void Put(Message& message, const FieldDescriptor& field,
         const std::string& text, int64_t number) {
  using Reflection = google::protobuf::Reflection;
  const auto put = [&](auto set, auto add, auto value) {
    (message.GetReflection()->*(field.is_repeated() ? add : set))(
        &message, &field, std::move(value));
  };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return put(&Reflection::SetInt32, &Reflection::AddInt32,
                 static_cast<int32_t>(number));
    case FieldDescriptor::CPPTYPE_INT64:
      return put(&Reflection::SetInt64, &Reflection::AddInt64, number);
    case FieldDescriptor::CPPTYPE_UINT32:
      return put(&Reflection::SetUInt32, &Reflection::AddUInt32,
                 static_cast<uint32_t>(number));
    case FieldDescriptor::CPPTYPE_UINT64:
      return put(&Reflection::SetUInt64, &Reflection::AddUInt64,
                 static_cast<uint64_t>(number));
    case FieldDescriptor::CPPTYPE_FLOAT:
      return put(&Reflection::SetFloat, &Reflection::AddFloat,
                 number == -4 ? NAN : static_cast<float>(number) / 2);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return put(&Reflection::SetDouble, &Reflection::AddDouble,
                 number == -4 ? NAN : static_cast<double>(number) / 2);
    case FieldDescriptor::CPPTYPE_BOOL:
      return put(&Reflection::SetBool, &Reflection::AddBool, number % 2 == 0);
    case FieldDescriptor::CPPTYPE_ENUM:
      return put(&Reflection::SetEnumValue, &Reflection::AddEnumValue,
                 static_cast<int>(number));
    default:
      return put(&Reflection::SetString, &Reflection::AddString, text);
  }
}

}  // namespace

void MutateField(Message& message, const std::vector<std::string>& words,
                 std::mt19937& random) {
  Contents contents = {.texts = {""}};
  Gather(message, contents);
  const auto pick = [&random](const auto& list) {
    return list[random() % list.size()];
  };
  Message& owner = *pick(contents.messages);
  const auto& reflection = *owner.GetReflection();
  const FieldDescriptor& field = *owner.GetDescriptor()->field(
      static_cast<int>(random() % owner.GetDescriptor()->field_count()));
  const int size =
      field.is_repeated() ? reflection.FieldSize(owner, &field) : 0;
  const bool removes = random() % 8 == 0;
  const bool replaces = size > 0 && (removes || random() % 2 == 0);
  if (removes) {
    if (size == 0) reflection.ClearField(&owner, &field);
  } else if (field.message_type() == nullptr) {
    const bool names_op = absl::StartsWith(field.name(), "op") ||
                          field.name() == "key" || random() % 4 == 0;
    Put(owner, field, pick(names_op && !words.empty() ? words : contents.texts),
        Number(random));
  } else {
    std::erase_if(contents.messages, [&field](const Message* other) {
      return other->GetDescriptor() != field.message_type();
    });
    const std::string copy = contents.messages.empty()
                                 ? ""
                                 : pick(contents.messages)->SerializeAsString();
    (field.is_repeated() ? reflection.AddMessage(&owner, &field)
                         : reflection.MutableMessage(&owner, &field))
        ->ParseFromString(copy);
  }
  if (!replaces) return;
  reflection.SwapElements(&owner, &field, static_cast<int>(random() % size),
                          reflection.FieldSize(owner, &field) - 1);
  reflection.RemoveLast(&owner, &field);
}

}  // namespace flopsight::test
