#include "weir/repository/hub/listing.h"

#include <nlohmann/json.hpp>

#include "weir/base/text.h"
#include "weir/repository/hub/reference.h"

namespace weir::hub {
namespace {

using Json = nlohmann::json;

constexpr int kStoredVersion = 1;

// These give null, "" and -1 for what is absent or of another type, which validate() then refuses.
const Json& field(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string text(const Json& object, const char* key) {
  const Json& value = field(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::int64_t number(const Json& object, const char* key) {
  const Json& value = field(object, key);
  return value.is_number_integer() ? value.get<std::int64_t>() : -1;
}

Json parse(std::string_view json) { return Json::parse(json, nullptr, /*allow_exceptions=*/false); }

Status validate(const File& file) {
  if (!stays_inside(file.path)) {
    return invalid("the hub lists the unsafe path {}", quote(file.path));
  }
  if (file.size < 0 || !is_sha1(file.git_sha1) ||
      !(file.lfs_sha256.empty() || is_sha256(file.lfs_sha256))) {
    return invalid("the hub lists {} without a valid size and hash", quote(file.path));
  }
  return {};
}

// Such as a captive portal's page, so the hub itself is out of reach.
std::unexpected<Error> not_the_hub(std::string_view expected) {
  return fail(Code::unavailable, "the hub's reply is not {}; check HF_ENDPOINT and any proxy",
              expected);
}

}  // namespace

Result<std::string> parse_commit(std::string_view reply) {
  std::string commit = text(parse(reply), "sha");
  if (!is_sha1(commit)) return not_the_hub("a commit");
  return commit;
}

Result<Listing> parse_tree(std::string_view reply) {
  const Json entries = parse(reply);
  if (!entries.is_array()) return not_the_hub("a list of files");
  Listing listing;
  for (const Json& entry : entries) {
    if (text(entry, "type") != "file") continue;
    File file{text(entry, "path"), number(entry, "size"), text(entry, "oid"),
              text(field(entry, "lfs"), "oid"), text(entry, "xetHash")};
    if (file.lfs_sha256.starts_with('*')) return fail(Code::not_found, "the hashes are withheld");
    WEIR_TRY(validate(file));
    listing.push_back(std::move(file));
  }
  return listing;
}

std::optional<Listing> parse_stored(std::string_view json) {
  const Json stored = parse(json);
  const Json& files = field(stored, "files");
  if (number(stored, "format_version") != kStoredVersion || !files.is_object()) return std::nullopt;
  Listing listing;
  for (const auto& [path, entry] : files.items()) {
    listing.push_back({path, number(entry, "size"), text(entry, "blob_id"),
                       text(entry, "lfs_sha256"), text(entry, "xet_hash")});
    if (!validate(listing.back())) return std::nullopt;
  }
  return listing;
}

std::string format_stored(const Listing& listing) {
  Json files = Json::object();
  for (const File& file : listing) {
    Json& entry = files[file.path] = {{"size", file.size}, {"blob_id", file.git_sha1}};
    if (!file.lfs_sha256.empty()) {
      entry["lfs_sha256"] = file.lfs_sha256;
      entry["lfs_size"] = file.size;
    }
    if (is_sha256(file.xet_hash)) entry["xet_hash"] = file.xet_hash;
  }
  return Json{{"format_version", kStoredVersion}, {"files", std::move(files)}}.dump(1);
}

}  // namespace weir::hub
