#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>

// Each takes any bytes, and must neither crash nor hang. Most read a first line that says which
// parser the rest is for, so that the corpus can be read and written by hand.
namespace weir::fuzz {

void request(std::string_view input);     // A whole HTTP request, and its body by its route.
void tensor(std::string_view input);      // A binary tensor with offsets, batched and joined again.
void dump(std::string_view input);        // A file of a dump, or any tensor file.
void log(std::string_view input);         // The log of the tables' database.
void snapshot(std::string_view input);    // A table's snapshot, whose checksum is made right.
void settings(std::string_view input);    // Any file of settings, or a reply of the hub's.
void checkpoint(std::string_view input);  // A file that the encoder engine reads.
void image(std::string_view input);       // An image file, decoded and preprocessed.
void message(std::string_view input);     // What a runner or a script sends the server.

inline std::pair<std::string_view, std::string_view> split_at(std::string_view input,
                                                              std::string_view separator) {
  const std::size_t at = input.find(separator);
  if (at == std::string_view::npos) return {input, {}};
  return {input.substr(0, at), input.substr(at + separator.size())};
}

inline void require(bool holds) {
  if (!holds) std::abort();
}

// Writes a file in a folder that is emptied first.
std::filesystem::path scratch_file(const std::filesystem::path& name, std::string_view content);

}  // namespace weir::fuzz
