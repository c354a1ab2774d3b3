#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weir/base/error.h"

// Files in protobuf's text format, and where in them each field stands.
namespace weir::triton {

class Place {
 public:
  // Of a message that has no lines.
  explicit Place(std::string file) : file_(std::move(file)) {}

  // Fills `message`, and gives the place of the whole file. Errors name the file and the line.
  static Result<Place> read(const std::filesystem::path& file, google::protobuf::Message& message);

  // A field of the message here; `index` is for one that repeats. A field that the file leaves out
  // is where its message is.
  [[nodiscard]] Place at(std::string_view field, int index = 0) const;

  [[nodiscard]] std::string where() const;  // FILE:LINE

  // "FILE:LINE: FIELD ", then the rest.
  [[nodiscard]] std::string say(std::string_view rest) const;

  template <typename... Args>
  std::unexpected<Error> invalid(std::format_string<const Args&...> format,
                                 const Args&... args) const {
    return std::unexpected(Error{Code::invalid, say(std::format(format, args...))});
  }

 private:
  using Tree = google::protobuf::TextFormat::ParseInfoTree;

  std::string file_;
  std::string field_;
  int line_ = 0;
  std::shared_ptr<const Tree> tree_;
  const google::protobuf::Descriptor* type_ = nullptr;
};

}  // namespace weir::triton
