#include "weir/server/http/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "weir/base/text.h"

namespace weir::http {
namespace {

// zlib's spellings of a 32 KB window: in zlib's wrapper, in gzip's, in either, and in none.
constexpr int kZlibWindow = MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kEitherWindow = MAX_WBITS + 32;
constexpr int kBareWindow = -MAX_WBITS;

constexpr std::size_t kCodingStep = 64 << 10;

using StreamGuard = std::unique_ptr<z_stream, int (*)(z_stream*)>;

std::optional<Coding> coding_named(std::string_view name) {
  name = trim(name);
  if (equal_ignoring_case(name, "gzip") || equal_ignoring_case(name, "x-gzip")) return Coding::gzip;
  if (equal_ignoring_case(name, "deflate")) return Coding::deflate;
  return std::nullopt;
}

// Calls `step` with room for `room` more bytes at the end of `out`, and keeps those it wrote.
template <typename Step>
int write_into(std::string& out, std::size_t room, z_stream& stream, Step step) {
  const std::size_t used = out.size();
  out.resize(used + room);
  stream.next_out = reinterpret_cast<Bytef*>(&out[used]);
  stream.avail_out = static_cast<uInt>(room);
  const int outcome = step();
  out.resize(out.size() - stream.avail_out);
  return outcome;
}

void deflate_into(std::string& out, z_stream& stream, std::span<const std::byte> bytes, int flush) {
  do {
    const auto piece = bytes.first(std::min(bytes.size(), kCodingStep));
    bytes = bytes.subspan(piece.size());
    stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream.avail_in = static_cast<uInt>(piece.size());
    do {
      write_into(out, kCodingStep, stream, [&] { return deflate(&stream, flush); });
    } while (stream.avail_out == 0);
  } while (!bytes.empty());
}

// Some clients send "deflate" without the wrapper that the standard asks for.
bool has_zlib_wrapper(std::string_view body) {
  if (body.size() < 2) return false;
  const unsigned first = static_cast<unsigned char>(body[0]);
  const unsigned second = static_cast<unsigned char>(body[1]);
  return first % 16 == Z_DEFLATED && ((first * 256) + second) % 31 == 0;
}

Result<std::string> inflate_body(std::string_view body, Coding coding, Exchange& exchange,
                                 std::size_t max_bytes) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(body.data()),
                  .avail_in = static_cast<uInt>(body.size())};
  const bool bare = coding == Coding::deflate && !has_zlib_wrapper(body);
  if (inflateInit2(&stream, bare ? kBareWindow : kEitherWindow) != Z_OK) throw std::bad_alloc();
  const StreamGuard guard(&stream, inflateEnd);
  std::string plain;
  while (true) {
    const std::size_t before = plain.size();
    const int outcome =
        write_into(plain, kCodingStep, stream, [&] { return inflate(&stream, Z_NO_FLUSH); });
    if (plain.size() > max_bytes) {
      return fail(Code::too_large, "the body decompresses past the limit of {} bytes (--max-body)",
                  max_bytes);
    }
    WEIR_TRY(exchange.hold(plain.size() - before));
    if (outcome == Z_STREAM_END && stream.avail_in == 0) return plain;
    if (outcome == Z_STREAM_END) {
      inflateReset(&stream);  // A gzip file may be several, end to end.
    } else if (outcome != Z_OK) {
      return invalid("the body can't be decompressed: {}",
                     stream.msg != nullptr ? stream.msg : "it is cut short");
    }
  }
}

}  // namespace

std::optional<Coding> wanted_coding(std::string_view accept_encoding) {
  return coding_named(accept_encoding);
}

Response compress(Response response, Coding coding) {
  z_stream stream{};
  constexpr int kMemoryLevel = 8;  // zlib's default.
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED,
                   coding == Coding::gzip ? kGzipWindow : kZlibWindow, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return response;
  }
  const StreamGuard guard(&stream, deflateEnd);
  std::string packed;
  deflate_into(packed, stream, std::as_bytes(std::span(response.body)), Z_NO_FLUSH);
  if (response.binary) {
    for (const Tensor& tensor : std::exchange(*response.binary, {})) {
      deflate_into(packed, stream, tensor.bytes(), Z_NO_FLUSH);
    }
  }
  deflate_into(packed, stream, {}, Z_FINISH);
  response.compressed = {coding == Coding::gzip ? "gzip" : "deflate", response.body.size()};
  response.body = std::move(packed);
  return response;
}

Status decompress(HttpRequest& request, Exchange& exchange, std::size_t max_bytes) {
  const std::string& name = request.content_encoding;
  if (name.empty() || equal_ignoring_case(name, "identity") || request.body.empty()) return {};
  const auto coding = coding_named(name);
  if (!coding) {
    return fail(Code::unsupported, "Content-Encoding {} is not supported; use gzip or deflate",
                quote(name));
  }
  WEIR_LET(request.body, inflate_body(request.body, *coding, exchange, max_bytes));
  request.body.reserve(request.body.size() + kBodySlack);
  return {};
}

}  // namespace weir::http
