#include "config.h"

#include <algorithm>
#include <utility>

#include "../errors.h"
#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir::encoder {

Config Config::read(const std::filesystem::path& file) {
  constexpr std::size_t kMaxBytes = 16 << 20;
  constexpr int kMaxDepth = 64;
  const std::string name = file.filename().string();
  Json root = value_of(parse_json(value_of(read_text(file, kMaxBytes)), kMaxDepth), name);
  if (!root.is_object()) reject("{} must hold a JSON object", name);
  return Config(std::move(root));
}

Config::Config(Json object, std::string path)
    : object_(std::move(object)), path_(std::move(path)) {}

bool Config::has(const char* key) const { return object_.contains(key) && !object_[key].is_null(); }

std::size_t Config::index(const char* key, std::size_t otherwise, std::size_t most) const {
  if (!has(key)) return otherwise;
  if (!object_[key].is_number_unsigned() || object_[key].get<std::size_t>() > most) {
    refuse(key, std::format("it must be a whole number up to {}", most));
  }
  return object_[key].get<std::size_t>();
}

std::size_t Config::size(const char* key, std::size_t otherwise, std::size_t most) const {
  const std::size_t value = index(key, otherwise, most);
  if (value == 0) refuse(key, "it must be at least 1");
  return value;
}

std::optional<std::size_t> Config::size_if_any(const char* key) const {
  if (!has(key) || (object_[key].is_number() && object_[key] < 1)) return std::nullopt;
  return size(key, 1);
}

std::vector<std::size_t> Config::indices(const char* key, std::size_t most) const {
  const auto fits = [&](const Json& item) { return item.is_number_unsigned() && item <= most; };
  if (!has(key) || !object_[key].is_array() || !std::ranges::all_of(object_[key], fits)) {
    decline("the {} must be whole numbers up to {}", key, most);
  }
  return object_[key].get<std::vector<std::size_t>>();
}

double Config::number(const char* key, double otherwise) const {
  if (!has(key)) return otherwise;
  if (!object_[key].is_number() || object_[key] < 0 || object_[key] > 1e30) {
    refuse(key, "it must be a number from 0 to 1e30");
  }
  return object_[key].get<double>();
}

bool Config::flag(const char* key, bool otherwise) const {
  if (!has(key)) return otherwise;
  if (!object_[key].is_boolean()) refuse(key, "it must be true or false");
  return object_[key].get<bool>();
}

std::string Config::text(const char* key, const char* otherwise) const {
  if (!has(key)) return otherwise;
  if (!object_[key].is_string()) refuse(key, "it must be a string");
  return object_[key].get<std::string>();
}

std::vector<std::string> Config::texts(const char* key) const {
  if (!has(key)) return {};
  if (!object_[key].is_array() || !std::ranges::all_of(object_[key], &Json::is_string)) {
    refuse(key, "it must be a list of strings");
  }
  return object_[key].get<std::vector<std::string>>();
}

Config Config::object(const char* key) const {
  if (has(key) && !object_[key].is_object()) refuse(key, "it must be an object");
  return Config(has(key) ? object_[key] : Json::object(), path_ + key + ".");
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> all;
  for (const auto& [key, value] : object_.items()) all.push_back(key);
  return all;
}

void Config::expect(const char* key, const Json& value) const {
  if (!has(key) || object_[key] == value) return;
  refuse(key, value.is_null() ? "the encoder engine does not implement it"
                              : "the encoder engine implements only " + dump(value));
}

void Config::refuse(const char* key, const std::string& why) const {
  if (!has(key)) decline("config.json has no \"{}{}\": {}", path_, key, why);
  const Json& value = object_[key];
  decline("\"{}{}\" in config.json is {}: {}", path_, key,
          quote(value.is_string() ? value.get<std::string>() : dump(value)), why);
}

}  // namespace weir::encoder
