//! From tokens back to text.

use std::slice::from_raw_parts;

use tokenizers::models::ModelWrapper;
use tokenizers::{Decoder, Result, Tokenizer};

use crate::{Text, guarded};

/// The caller keeps `count` items alive for the call.
fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: as above.
    unsafe { from_raw_parts(first, count) }
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_marks_subwords(tokenizer: &Tokenizer) -> bool {
    let prefix = match tokenizer.get_model() {
        ModelWrapper::WordPiece(model) => Some(&model.continuing_subword_prefix),
        ModelWrapper::BPE(model) => model.continuing_subword_prefix.as_ref(),
        _ => None,
    };
    prefix.is_some_and(|prefix| !prefix.is_empty())
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_id_of(tokenizer: &Tokenizer, piece: Text) -> i64 {
    let id = piece
        .as_str()
        .ok()
        .and_then(|piece| tokenizer.token_to_id(piece));
    id.map_or(-1, i64::from)
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_decode(
    tokenizer: &Tokenizer,
    ids: *const u32,
    count: usize,
    special: bool,
) -> Option<Box<String>> {
    guarded(|| tokenizer.decode(items(ids, count), !special))
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_join(
    tokenizer: &Tokenizer,
    pieces: *const Text,
    count: usize,
) -> Option<Box<String>> {
    guarded(|| {
        let owned = items(pieces, count)
            .iter()
            .map(|piece| Ok(piece.as_str()?.to_owned()));
        let pieces = owned.collect::<Result<Vec<_>>>()?;
        match tokenizer.get_decoder() {
            Some(decoder) => decoder.decode(pieces),
            None => Ok(pieces.join(" ")),
        }
    })
}
