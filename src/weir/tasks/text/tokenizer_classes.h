#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace weir {

// A class of transformers' that takes nothing but the vocabulary from a tokenizer's files.
struct TokenizerClass {
  std::string_view name;
  std::string_view steps;   // Which of those in shim/config.rs it has.
  std::string_view tokens;  // JSON: its special tokens, where no file names them.
  bool merges = false;      // It reads vocab.json and merges.txt, and not vocab.txt.
};

// Null for any other class.
inline const TokenizerClass* find_tokenizer_class(std::string_view name) {
  static constexpr std::string_view kBertTokens = R"({
      "cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]", "pad_token": "[PAD]",
      "mask_token": "[MASK]"})";
  static constexpr std::string_view kMpnetTokens = R"({
      "cls_token": "<s>", "sep_token": "</s>", "unk_token": "[UNK]", "pad_token": "<pad>",
      "mask_token": "<mask>", "bos_token": "<s>", "eos_token": "</s>"})";
  static constexpr std::string_view kRobertaTokens = R"({
      "cls_token": "<s>", "sep_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>",
      "mask_token": "<mask>", "bos_token": "<s>", "eos_token": "</s>"})";
  static constexpr auto kClasses = std::to_array<TokenizerClass>({
      {"BertTokenizer", "bert", kBertTokens},
      {"ConvBertTokenizer", "bert", kBertTokens},
      {"DistilBertTokenizer", "bert", kBertTokens},
      {"ElectraTokenizer", "bert", kBertTokens},
      {"MobileBertTokenizer", "bert", kBertTokens},
      {"MPNetTokenizer", "mpnet", kMpnetTokens},
      {"RobertaTokenizer", "roberta", kRobertaTokens, true},
  });
  const auto* found = std::ranges::find(kClasses, name, &TokenizerClass::name);
  return found != kClasses.end() ? found : nullptr;
}

}  // namespace weir
