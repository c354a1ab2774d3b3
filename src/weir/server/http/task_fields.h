#pragma once

#include <span>
#include <string_view>

#include "weir/server/http/json_fields.h"
#include "weir/server/http/task_call.h"

// The fields that several of those protocols have.
namespace weir::http {

// Each reads the value at a key as one text.
using TextReader = Result<Text> (*)(simdjson::dom::element, std::string_view key);
Result<Text> read_string(simdjson::dom::element value, std::string_view key);
Result<Text> read_string_or_ids(simdjson::dom::element value, std::string_view key);
Result<Text> read_string_or_pair(simdjson::dom::element value, std::string_view key);

// Whether the first item of an array shows it to be one text, and not a list of them.
using Continues = bool (simdjson::dom::element::*)() const noexcept;
bool is_list(simdjson::dom::element value, Continues continues = nullptr);

// One text, or a list of them.
Result<std::vector<Text>> read_texts(const Fields& body, std::string_view key, TextReader read,
                                     Continues continues = nullptr);

// The position in `words` of the one that the key holds, in any letter case.
Result<std::optional<std::size_t>> read_word(const Fields& body, std::string_view key,
                                             std::span<const std::string_view> words);

// Leaves `target` alone if the key is absent. A number too large for it becomes the largest.
Status read_count(const Fields& body, std::string_view key, std::optional<std::int64_t>& target);
Status read_flag(const Fields& body, std::string_view key, bool& target);

// How many of the best to return.
Result<std::size_t> read_top(const Fields& body, std::string_view key,
                             std::size_t otherwise = SIZE_MAX);

// A call with no inputs yet, which has the body's `parameters` for scheduling and its `probe`.
Result<TaskCall> begin_call(const Fields& body, Task task);

// Those of TEI's options that its task has.
Status read_task_options(const Fields& fields, TaskRequest& request);

// Both, for a protocol that ignores unknown fields.
Result<TaskCall> begin_lenient_call(const Fields& body, Task task);

// Whether a body is an image file itself, and whether the key holds one or more as strings.
bool has_image_body(const Incoming& incoming);
bool holds_images(const Incoming& incoming, const Fields& body, std::string_view key);

// The file that a string holds as base64, or as a data: URL.
Result<std::string> read_image(simdjson::dom::element value);
Result<std::vector<std::string>> read_images(const Fields& body, std::string_view key);

// The fields of a body, or for an image file those in the URL.
Result<Fields> parse_body(const Incoming& incoming, BodyParser& parser);

// Reads the body's image, or else the images or the texts at a key.
Status read_inputs(const Incoming& incoming, const Fields& body, std::string_view key,
                   TaskRequest& request, TextReader read, Continues continues);

}  // namespace weir::http
