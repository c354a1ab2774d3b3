#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/server/http/message.h"

namespace weir::http {

enum class Coding : std::uint8_t { gzip, deflate };

// The coding of an Accept-Encoding that names just one. Libraries list several by default, which
// asks for nothing, and compressing tensors mostly costs more time than it saves.
std::optional<Coding> wanted_coding(std::string_view accept_encoding);

Response compress(Response response, Coding coding);

// Undoes the request's Content-Encoding, if it has one. What the body grows by is held against
// `exchange` as it grows, and it may not pass `max_bytes`.
Status decompress(HttpRequest& request, Exchange& exchange, std::size_t max_bytes);

}  // namespace weir::http
