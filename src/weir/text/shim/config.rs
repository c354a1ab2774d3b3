//! transformers builds parts of a tokenizer anew from `tokenizer_config.json`, whatever
//! `tokenizer.json` says of them. This does the same, from what `tokenizer_config.cc` passes on.

use std::collections::BTreeMap;

use serde_json::{Value as Json, from_value, json, to_value};
use tokenizers::models::ModelWrapper;
use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper, Result, Tokenizer};

const BERT_CLASSES: [&str; 6] = [
    "BertTokenizer",
    "ConvBertTokenizer",
    "DistilBertTokenizer",
    "ElectraTokenizer",
    "MobileBertTokenizer",
    "MPNetTokenizer",
];

const UNIGRAM_CLASSES: [&str; 3] = ["CamembertTokenizer", "T5Tokenizer", "XLMRobertaTokenizer"];

/// Those that lower the case of a SentencePiece model's text when told to.
const LOWERING_CLASSES: [&str; 4] = [
    "AlbertTokenizer",
    "DebertaV2Tokenizer",
    "RemBertTokenizer",
    "XLNetTokenizer",
];

/// The parts of a Sequence, which has them at `key`, or else the one step.
fn steps(step: Json, key: &str) -> Vec<Json> {
    match step[key].as_array() {
        Some(parts) => parts.clone(),
        None => Vec::from_iter((!step.is_null()).then_some(step)),
    }
}

fn rebuild_steps(tokenizer: &mut Tokenizer, config: &Json, mut lowercase: bool) -> Result<()> {
    let old_normalizers = steps(to_value(tokenizer.get_normalizer())?, "normalizers");
    let old_splitters = steps(to_value(tokenizer.get_pre_tokenizer())?, "pretokenizers");
    let (mut normalizers, mut splitters) = (old_normalizers.clone(), old_splitters.clone());
    let class = config["class"].as_str().unwrap_or_default();
    let flag = |key: &str| config[key].as_bool();
    match tokenizer.get_model() {
        ModelWrapper::WordPiece(_) if BERT_CLASSES.contains(&class) => {
            normalizers = vec![json!({
                "type": "BertNormalizer",
                "clean_text": true,
                "handle_chinese_chars": flag("tokenize_chinese_chars").unwrap_or(true),
                "strip_accents": flag("strip_accents"),
                "lowercase": flag("do_lower_case").unwrap_or(true),
            })];
            splitters = vec![json!({"type": "BertPreTokenizer"})];
        }
        ModelWrapper::Unigram(_) if UNIGRAM_CLASSES.contains(&class) => {
            normalizers.retain(|step| step["type"] == "Precompiled");
            splitters = vec![
                json!({"type": "WhitespaceSplit"}),
                json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}),
            ];
        }
        _ => lowercase |= LOWERING_CLASSES.contains(&class) && flag("do_lower_case") == Some(true),
    }
    if let Some(prefix) = flag("add_prefix_space") {
        for step in &mut splitters {
            if step["type"] == "ByteLevel" {
                step["add_prefix_space"] = prefix.into();
            } else if step["type"] == "Metaspace" && prefix == (step["prepend_scheme"] == "never") {
                step["prepend_scheme"] = if prefix { "always" } else { "never" }.into();
            }
        }
    }
    if lowercase && !normalizers.iter().any(|step| step["type"] == "Lowercase") {
        normalizers.insert(0, json!({"type": "Lowercase"}));
    }

    // As text, because some of the library's types borrow from what they are read from.
    if normalizers != old_normalizers {
        let all = json!({"type": "Sequence", "normalizers": normalizers}).to_string();
        tokenizer.with_normalizer(Some(serde_json::from_str::<NormalizerWrapper>(&all)?))?;
    }
    if splitters != old_splitters {
        let all = json!({"type": "Sequence", "pretokenizers": splitters}).to_string();
        tokenizer.with_pre_tokenizer(Some(serde_json::from_str::<PreTokenizerWrapper>(&all)?));
    }
    Ok(())
}

fn add_tokens(tokenizer: &mut Tokenizer, config: &Json) -> Result<()> {
    let listed: Option<BTreeMap<u32, AddedToken>> =
        from_value(config["added_tokens_decoder"].clone())
            .map_err(|error| format!("tokenizer_config.json's added_tokens_decoder: {error}"))?;
    tokenizer.add_tokens(listed.into_iter().flat_map(BTreeMap::into_values))?;

    let mut special: Vec<String> =
        from_value::<Option<_>>(config["special_tokens"].clone())?.unwrap_or_default();
    // The model has no vector for one that is in no vocabulary.
    let added = tokenizer.get_added_vocabulary().get_vocab();
    special.retain(|token| !added.contains_key(token) && tokenizer.token_to_id(token).is_some());
    tokenizer.add_tokens(special.into_iter().map(|text| AddedToken::from(text, true)))?;
    Ok(())
}

pub fn follow(tokenizer: &mut Tokenizer, config: &Json, lowercase: bool) -> Result<()> {
    rebuild_steps(tokenizer, config, lowercase)?;
    add_tokens(tokenizer, config)?;
    tokenizer.set_encode_special_tokens(config["split_special_tokens"] == true);
    Ok(())
}
