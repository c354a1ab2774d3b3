//! transformers builds parts of a tokenizer anew from `tokenizer_config.json`, whatever
//! `tokenizer.json` says of them. This does the same, from what `tokenizer_config.cc` passes on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, from_value, json, to_value};
use tokenizers::decoders::{byte_level::ByteLevel, wordpiece::WordPiece};
use tokenizers::models::ModelWrapper;
use tokenizers::processors::{bert::BertProcessing, roberta::RobertaProcessing};
use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper, Result, Tokenizer};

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

/// Whether the class is one of `tokenizer_classes.h`, and the model of the kind that it takes.
fn is_rebuilt(tokenizer: &Tokenizer, config: &Json) -> bool {
    matches!(
        (tokenizer.get_model(), config["steps"].as_str()),
        (ModelWrapper::WordPiece(_), Some("bert" | "mpnet"))
            | (ModelWrapper::BPE(_), Some("roberta"))
    )
}

fn rebuild_steps(tokenizer: &mut Tokenizer, config: &Json, mut lowercase: bool) -> Result<()> {
    let old_normalizers = steps(to_value(tokenizer.get_normalizer())?, "normalizers");
    let old_splitters = steps(to_value(tokenizer.get_pre_tokenizer())?, "pretokenizers");
    let (mut normalizers, mut splitters) = (old_normalizers.clone(), old_splitters.clone());
    let class = config["class"].as_str().unwrap_or_default();
    let flag = |key: &str| config[key].as_bool();
    match tokenizer.get_model() {
        ModelWrapper::WordPiece(_) if is_rebuilt(tokenizer, config) => {
            normalizers = vec![json!({
                "type": "BertNormalizer",
                "clean_text": true,
                "handle_chinese_chars": flag("tokenize_chinese_chars").unwrap_or(true),
                "strip_accents": flag("strip_accents"),
                "lowercase": flag("do_lower_case").unwrap_or(true),
            })];
            splitters = vec![json!({"type": "BertPreTokenizer"})];
        }
        ModelWrapper::BPE(_) if is_rebuilt(tokenizer, config) => {
            normalizers.clear();
            splitters =
                vec![json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true})];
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

    let special = config["special_tokens"].as_array().into_iter().flatten();
    let mut special = Vec::from_iter(special.map(special_token));
    let is_new = |tokenizer: &Tokenizer, text: &str| {
        let added = tokenizer.get_added_vocabulary().get_vocab();
        !added.contains_key(text)
    };

    let older: Option<BTreeMap<String, u32>> = from_value(config["added_tokens"].clone())
        .map_err(|error| format!("added_tokens.json: {error}"))?;
    let mut older = Vec::from_iter(older.into_iter().flatten());
    older.retain(|(text, _)| is_new(tokenizer, text));
    older.sort_by_key(|(_, id)| *id);
    tokenizer.add_tokens(older.into_iter().map(|(text, _)| {
        let is_special = special.iter().any(|token| token.content == text);
        AddedToken::from(text, is_special)
    }))?;

    // One that is in no vocabulary gets the next id, unless the model has no vector for that.
    let vectors = config["vocab_size"].as_u64().unwrap_or_default() as usize;
    let mut room = None;
    let mut seen = BTreeSet::new();
    special.retain(|token| is_new(tokenizer, &token.content) && seen.insert(token.content.clone()));
    special.retain(|token| {
        let next_ids = || tokenizer.get_vocab_size(true)..vectors;
        tokenizer.token_to_id(&token.content).is_some()
            || room.get_or_insert_with(next_ids).next().is_some()
    });
    tokenizer.add_tokens(special)?;
    Ok(())
}

/// From its text, or from an object that has more to say of it.
fn special_token(token: &Json) -> AddedToken {
    let text = token.as_str().or(token["content"].as_str());
    AddedToken::from(text.unwrap_or_default(), true)
        .single_word(token["single_word"] == true)
        .lstrip(token["lstrip"] == true)
        .rstrip(token["rstrip"] == true)
        .normalized(token["normalized"] == true)
}

/// The special tokens that go around a text.
fn rebuild_ends(tokenizer: &mut Tokenizer, config: &Json) -> Result<()> {
    let end = |key: &str| {
        let text = config["named"][key].as_str().unwrap_or_default();
        let found = tokenizer.token_to_id(text).map(|id| (text.to_owned(), id));
        found.ok_or_else(|| format!("it lacks the {key}, {text:?}"))
    };
    match end("sep_token").and_then(|sep| Ok((sep, end("cls_token")?))) {
        Ok((sep, cls)) if config["steps"] == "bert" => {
            tokenizer.with_post_processor(Some(BertProcessing::new(sep, cls)));
        }
        Ok((sep, cls)) => {
            let prefix = config["steps"] == "roberta" && config["add_prefix_space"] == true;
            let ends = RobertaProcessing::new(sep, cls).add_prefix_space(prefix);
            tokenizer.with_post_processor(Some(ends));
        }
        // The model has no vector for it, so the file's own are all that can be meant.
        Err(_) if tokenizer.get_post_processor().is_some() => {}
        Err(lack) => return Err(lack.into()),
    }
    Ok(())
}

pub fn follow(tokenizer: &mut Tokenizer, config: &Json, lowercase: bool) -> Result<()> {
    rebuild_steps(tokenizer, config, lowercase)?;
    add_tokens(tokenizer, config)?;
    if is_rebuilt(tokenizer, config) {
        rebuild_ends(tokenizer, config)?;
        if config["steps"] == "roberta" {
            tokenizer.with_decoder(Some(ByteLevel::default()));
        } else {
            tokenizer.with_decoder(Some(WordPiece::default()));
        }
    }
    tokenizer.set_encode_special_tokens(config["split_special_tokens"] == true);
    Ok(())
}
