#include "weir/repository/triton/text_proto.h"

#include <google/protobuf/io/tokenizer.h>

#include <algorithm>

#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir::triton {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t kMaxTextBytes = 4 << 20;
constexpr std::size_t kMaxComplaintBytes = 300;

struct FirstComplaint final : pb::io::ErrorCollector {
  void RecordError(int at, pb::io::ColumnNumber, absl::string_view complaint) override {
    if (!text.empty()) return;
    line = std::max(at, 0) + 1;
    // The parser shows the end of the file as a token with no text.
    const bool at_end = complaint.ends_with("got: ") || complaint.ends_with(R"(found "".)");
    text = at_end ? "the file ends too soon: a brace, a bracket or a value is missing"
                  : printable(complaint.substr(0, kMaxComplaintBytes));
  }

  int line = 0;
  std::string text;
};

// Counted from 1, and 0 for a field that is not there.
int line_of(const pb::TextFormat::ParseInfoTree& tree, const pb::FieldDescriptor* field) {
  const auto found =
      field->is_repeated() ? tree.GetFieldLocation(field, 0) : tree.GetFieldLocation(field);
  return found.ok() ? found->full.start.line + 1 : 0;
}

}  // namespace

Result<Place> Place::read(const std::filesystem::path& file, pb::Message& message) {
  WEIR_LET(std::string text, read_text(file, kMaxTextBytes));
  // With bare CRs for line ends, the first comment would swallow the file.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  const auto tree = std::make_shared<Tree>();
  FirstComplaint complaint;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaint);
  parser.WriteLocationsTo(tree.get());
  if (!parser.ParseFromString(text, &message) || !complaint.text.empty()) {
    return weir::invalid("{}:{}: {}", file.string(), complaint.line, complaint.text);
  }
  Place whole(file.string());
  whole.tree_ = tree;
  whole.type_ = message.GetDescriptor();
  return whole;
}

Place Place::at(std::string_view field, int index) const {
  Place inner = *this;
  inner.field_ = field;
  inner.tree_ = nullptr;
  if (!tree_) return inner;
  const pb::FieldDescriptor* described = type_->FindFieldByName(field);
  if (const int line = line_of(*tree_, described)) inner.line_ = line;
  inner.type_ = described->message_type();
  const Tree* nested = tree_->GetTreeForNested(described, described->is_repeated() ? index : -1);
  if (nested == nullptr) return inner;
  inner.tree_ = {tree_, nested};
  if (!described->is_repeated()) return inner;
  // The parser notes where a list starts but not its items, so an item is where its first field is.
  for (int i = 0; i < inner.type_->field_count(); ++i) {
    if (const int line = line_of(*nested, inner.type_->field(i))) {
      inner.line_ = line;
      break;
    }
  }
  return inner;
}

std::string Place::where() const { return line_ == 0 ? file_ : std::format("{}:{}", file_, line_); }

std::string Place::say(std::string_view rest) const {
  return std::format("{}: {} {}", where(), field_, rest);
}

}  // namespace weir::triton
