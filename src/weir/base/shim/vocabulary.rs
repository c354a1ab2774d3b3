//! The model of a tokenizer that was saved before there was `tokenizer.json`. `config.rs` adds the
//! steps around it.

use std::collections::BTreeMap;

use serde_json::{Value as Json, from_str, json};
use tokenizers::models::wordpiece::WordPiece;

use crate::{Text, guarded};

#[unsafe(no_mangle)]
extern "C" fn weir_define_word_pieces(vocabulary: Text, config: Text) -> Option<Box<String>> {
    guarded(|| {
        let ids = BTreeMap::from_iter(WordPiece::read_bytes(vocabulary.as_str()?.as_bytes())?);
        let unknown = &from_str::<Json>(config.as_str()?)?["named"]["unk_token"];
        if !unknown.as_str().is_some_and(|text| ids.contains_key(text)) {
            return Err(format!("it lacks the unk_token, {unknown}").into());
        }
        let model = json!({
            "type": "WordPiece",
            "vocab": ids,
            "unk_token": unknown,
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        });
        Ok(json!({"model": model}).to_string())
    })
}

#[unsafe(no_mangle)]
extern "C" fn weir_define_byte_pairs(vocabulary: Text, merges: Text) -> Option<Box<String>> {
    guarded(|| {
        let ids: BTreeMap<String, u32> = from_str(vocabulary.as_str()?)?;
        // The library takes them as lines, and passes over the one that gives a version.
        let merges = Vec::from_iter(merges.as_str()?.lines().filter(|line| !line.is_empty()));
        Ok(json!({"model": {"type": "BPE", "vocab": ids, "merges": merges}}).to_string())
    })
}
