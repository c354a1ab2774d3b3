#include "weir/repository/triton/full_config.h"

#include "weir/base/json.h"
#include "weir/proto/model_config.pb.h"

namespace weir::triton {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

Json message_json(const Message& message);

// `index` is for a field that repeats.
Json value_json(const Message& message, const FieldDescriptor* field, int index) {
  using Of = google::protobuf::Reflection;
  const Of& of = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return field->is_repeated() ? (of.*repeated)(message, field, index)
                                : (of.*single)(message, field);
  };
  // clang-format off
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:  return get(&Of::GetInt32, &Of::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:  return get(&Of::GetInt64, &Of::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32: return get(&Of::GetUInt32, &Of::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64: return get(&Of::GetUInt64, &Of::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE: return get(&Of::GetDouble, &Of::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_FLOAT:  return get(&Of::GetFloat, &Of::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_BOOL:   return get(&Of::GetBool, &Of::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_STRING: return get(&Of::GetString, &Of::GetRepeatedString);
    case FieldDescriptor::CPPTYPE_ENUM:   return std::string(get(&Of::GetEnum, &Of::GetRepeatedEnum)->name());
    case FieldDescriptor::CPPTYPE_MESSAGE: break;
  }
  // clang-format on
  return message_json(field->is_repeated() ? of.GetRepeatedMessage(message, field, index)
                                           : of.GetMessage(message, field));
}

Json field_json(const Message& message, const FieldDescriptor* field) {
  if (!field->is_repeated()) return value_json(message, field, 0);
  Json items = field->is_map() ? Json::object() : Json::array();
  for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i) {
    Json item = value_json(message, field, i);
    if (!field->is_map()) {
      items.push_back(std::move(item));
      continue;
    }
    const Json key = item["key"];
    items[key.is_string() ? key.get<std::string>() : key.dump()] = item["value"];
  }
  return items;
}

Json message_json(const Message& message) {
  Json object = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (field->has_presence() && !message.GetReflection()->HasField(message, field)) continue;
    object[std::string(field->name())] = field_json(message, field);
  }
  return object;
}

}  // namespace

std::string config_json(const inference::ModelConfig& config) { return dump(message_json(config)); }

}  // namespace weir::triton
