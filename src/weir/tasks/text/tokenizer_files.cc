#include "weir/tasks/text/tokenizer_files.h"

#include "weir/base/file.h"
#include "weir/base/shim/owned.h"
#include "weir/base/text.h"
#include "weir/tasks/text/tokenizer_classes.h"

namespace weir {
namespace {

constexpr std::size_t kMaxTokenizerBytes = 256 << 20;

std::unexpected<Error> absent() { return fail(Code::not_found, "it has no tokenizer.json"); }

// Other kinds of model have a vocab.txt too. Only a config says how to split text for it.
bool has_vocabulary(Folders folders) {
  const auto has = [&](const char* name) { return find_file(folders, name).has_value(); };
  return (has("vocab.txt") || has("vocab.json")) &&
         (has("config.json") || has("tokenizer_config.json"));
}

Result<TokenizerDefinition> define(const TextConfig& text_config) {
  const TokenizerClass* kind = find_tokenizer_class(text_config.tokenizer_class);
  if (kind == nullptr) {
    return invalid("it has no tokenizer.json, and Weir can't make {} from a vocabulary",
                   text_config.tokenizer_class.empty() ? "a tokenizer of no named class"
                                                       : "a " + quote(text_config.tokenizer_class));
  }
  const auto find = [&](const char* name) -> Result<std::filesystem::path> {
    if (auto file = find_file(text_config.folders, name)) return *std::move(file);
    return invalid("it has no tokenizer.json, and its {} needs {}", text_config.tokenizer_class,
                   name);
  };
  WEIR_LET(const auto file, find(kind->merges ? "vocab.json" : "vocab.txt"));
  WEIR_LET(const std::string vocabulary, read_text(file, kMaxTokenizerBytes));
  std::string merges;
  if (kind->merges) {
    WEIR_LET(const auto merges_file, find("merges.txt"));
    WEIR_LET(merges, read_text(merges_file, kMaxTokenizerBytes));
  }
  WEIR_LET_IN(
      file.string(), std::string json,
      take_string(kind->merges ? weir_define_byte_pairs(wrap(vocabulary), wrap(merges))
                               : weir_define_word_pieces(wrap(vocabulary),
                                                         wrap(text_config.tokenizer_config))));
  return TokenizerDefinition{file, std::move(json)};
}

}  // namespace

Status expect_tokenizer(Folders folders) {
  // modules.json may say that it lies in a folder of its own.
  const bool possible = find_file(folders, "tokenizer.json") ||
                        find_file(folders, "modules.json") || has_vocabulary(folders);
  return possible ? Status() : absent();
}

Result<TokenizerDefinition> read_tokenizer(const TextConfig& text_config) {
  if (const auto file = find_file(text_config.folders, "tokenizer.json")) {
    WEIR_LET(std::string json, read_text(*file, kMaxTokenizerBytes));
    return TokenizerDefinition{*file, std::move(json)};
  }
  return has_vocabulary(text_config.folders) ? define(text_config) : absent();
}

}  // namespace weir
