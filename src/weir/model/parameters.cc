#include "weir/model/parameters.h"

#include "weir/base/text.h"
#include "weir/model/request.h"

namespace weir {
namespace {

// As in Triton, 0 and "" are no id.
Result<std::optional<SequenceId>> read_sequence_id(const Parameter& value) {
  constexpr std::size_t kLongest = 128;
  if (const auto* text = std::get_if<std::string>(&value);
      text != nullptr && text->size() <= kLongest) {
    return text->empty() ? std::nullopt : std::optional<SequenceId>(*text);
  }
  std::optional<std::uint64_t> number;
  if (const auto* given = std::get_if<std::uint64_t>(&value)) number = *given;
  if (const auto* given = std::get_if<std::int64_t>(&value); given != nullptr && *given >= 0) {
    number = *given;
  }
  if (number) return *number == 0 ? std::nullopt : std::optional<SequenceId>(*number);
  return invalid(
      "\"sequence_id\" must be an integer that is not negative, or a string of up to {} bytes",
      kLongest);
}

}  // namespace

std::string to_string(const SequenceId& id) {
  const auto* const text = std::get_if<std::string>(&id);
  return text != nullptr ? quote(*text) : std::to_string(std::get<std::uint64_t>(id));
}

Status set_parameters(ParameterList parameters, Request& request) {
  if (parameters.size() > kMaxParameters) {
    return invalid("a request may have {} parameters", kMaxParameters);
  }
  std::optional<SequenceId> id;
  SequenceStep step;
  for (auto& [name, value] : parameters) {
    if (name == "sequence_id") {
      WEIR_LET(id, read_sequence_id(value));
    } else if (name == "sequence_start" || name == "sequence_end") {
      const bool* const given = std::get_if<bool>(&value);
      if (given == nullptr) return invalid("\"{}\" must be true or false", name);
      (name == "sequence_start" ? step.start : step.end) = *given;
    } else {
      request.parameters.emplace_back(std::move(name), std::move(value));
    }
  }
  if (!id) return {};
  step.id = *std::move(id);
  request.sequence = std::move(step);
  return {};
}

}  // namespace weir
