#include "weir/repository/hub/external_weights.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <optional>

#include "weir/base/file.h"
#include "weir/base/json.h"
#include "weir/base/text.h"

namespace weir::hub {
namespace {

// The messages of onnx.proto that can lead to a tensor's external_data, which is a list of entries.
enum class Message : std::uint8_t {
  model,
  function,
  graph,
  node,
  attribute,
  sparse,
  tensor,
  entry
};

struct Nesting {
  Message outer;
  std::uint64_t field;
  Message inner;
};

constexpr auto kNestings = [] {
  using enum Message;
  return std::to_array<Nesting>({
      {model, 7, graph},
      {model, 25, function},
      {function, 7, node},
      {function, 11, attribute},
      {graph, 1, node},
      {graph, 5, tensor},
      {graph, 15, sparse},
      {node, 5, attribute},
      {attribute, 5, tensor},
      {attribute, 6, graph},
      {attribute, 10, tensor},
      {attribute, 11, graph},
      {attribute, 22, sparse},
      {attribute, 23, sparse},
      {sparse, 1, tensor},
      {sparse, 2, tensor},
      {tensor, 13, entry},
  });
}();

// Protobuf's own parser would copy every weight, and this layer has no use for ONNX's library.
class LocationReader {
 public:
  explicit LocationReader(std::istream& in) : in_(in) {}

  bool read(Message message, std::uint64_t end, int depth) {
    constexpr int kDeepest = 100;  // As in protobuf.
    constexpr std::uint64_t kLongestText = 4096;
    std::string key;
    std::string value;
    while (at_ < end) {
      const std::uint64_t tag = varint();
      const std::optional<std::uint64_t> size = size_of_field(tag);
      if (!in_ || !size || at_ > end || *size > end - at_ || depth > kDeepest) return false;
      const std::uint64_t field = tag >> 3U;
      const auto* nesting = std::ranges::find_if(kNestings, [&](const Nesting& each) {
        return each.outer == message && each.field == field;
      });
      if (nesting != kNestings.end()) {
        if (!read(nesting->inner, at_ + *size, depth + 1)) return false;
      } else if (message == Message::entry && *size <= kLongestText) {
        (field == 1 ? key : value) = text(*size);
      } else {
        skip(*size);
      }
    }
    if (key == "location") locations.insert(value);
    return true;
  }

  std::set<std::string> locations;

 private:
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in_; shift += 7) {
      const auto byte = static_cast<std::uint64_t>(in_.get());
      ++at_;
      value |= (byte & 0x7FU) << shift;
      if ((byte & 0x80U) == 0) break;
    }
    return value;
  }

  // How many bytes of it are left, by its wire type.
  std::optional<std::uint64_t> size_of_field(std::uint64_t tag) {
    switch (tag & 7U) {
      case 0:
        varint();
        return 0;
      case 1:
        return sizeof(double);
      case 2:
        return varint();
      case 5:
        return sizeof(float);
      default:
        return std::nullopt;
    }
  }

  std::string text(std::uint64_t size) {
    std::string bytes(size, '\0');
    in_.read(bytes.data(), std::ssize(bytes));
    at_ += size;
    return bytes;
  }

  // Seeking empties the stream's buffer, so it is kept for what is large.
  void skip(std::uint64_t size) {
    constexpr std::uint64_t kWorthSeeking = 8192;
    const auto count = static_cast<std::streamoff>(size);
    size < kWorthSeeking ? in_.ignore(count) : in_.seekg(count, std::ios::cur);
    at_ += size;
  }

  std::istream& in_;
  std::uint64_t at_ = 0;
};

Listing shards(const std::filesystem::path& folder, const std::filesystem::path& index,
               const Listing& listing) {
  constexpr int kMaxDepth = 8;
  const Json root =
      parse_json(read_text(index, kMaxListingBytes).value_or(""), kMaxDepth).value_or(Json());
  if (!root.contains("weight_map")) return {};
  std::set<std::string> named;
  for (const Json& shard : root["weight_map"]) {
    if (shard.is_string()) named.insert(folder / shard.get<std::string>());
  }
  Listing found = listing;
  std::erase_if(found, [&](const File& file) { return !named.contains(file.path); });
  return found;
}

}  // namespace

std::set<std::string> external_locations(std::istream& model) {
  const std::streamoff size = model.seekg(0, std::ios::end).tellg();
  LocationReader reader(model.seekg(0));
  if (size > 0) reader.read(Message::model, static_cast<std::uint64_t>(size), 0);
  return std::move(reader.locations);
}

Result<Listing> external_weights(const File& model, const std::filesystem::path& content,
                                 const Listing& listing) {
  const std::filesystem::path path = model.path;
  if (is_shard_index(model)) return shards(path.parent_path(), content, listing);
  if (lower(path.extension().string()) != ".onnx") return {};
  std::ifstream file(content, std::ios::binary);
  if (!file) return fail(Code::internal, "can't read {}", content.string());
  Listing weights;
  for (const std::string& location : external_locations(file)) {
    const std::string wanted = (path.parent_path() / location).lexically_normal();
    const auto found = std::ranges::find(listing, wanted, &File::path);
    if (found == listing.end()) {
      return fail(Code::not_found, "{} keeps weights in {}, which is not among the model's files",
                  quote(model.path), quote(wanted));
    }
    weights.push_back(*found);
  }
  return weights;
}

}  // namespace weir::hub
