//! `tokenizers`, MiniJinja and `encoding_rs` for C++. The contract of each function is in `shim.h`.

mod chat;
mod config;
mod decode;
mod vocabulary;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tokenizers::utils::truncation::truncate_encodings;
use tokenizers::{
    Encoding, PostProcessor, Result, Tokenizer, TruncationDirection, TruncationParams,
};

#[repr(C)]
struct Text {
    data: *const u8,
    size: usize,
}

impl Text {
    fn of(text: &str) -> Self {
        Self {
            data: text.as_ptr(),
            size: text.len(),
        }
    }

    fn as_bytes(&self) -> &[u8] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: the caller keeps `size` bytes at `data` alive for the call.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }

    fn as_str(&self) -> Result<&str> {
        Ok(std::str::from_utf8(self.as_bytes())?)
    }
}

#[repr(C)]
struct Token {
    id: u32,
    type_id: u32,
    word: u32,
    special: bool,
    start: usize,
    stop: usize,
    piece: Text,
}

thread_local! {
    static ERROR: RefCell<String> = const { RefCell::new(String::new()) };
}

/// The library panics on some malformed files, which must not end the server.
fn guarded<T>(make: impl FnOnce() -> Result<T>) -> Option<Box<T>> {
    catch_unwind(AssertUnwindSafe(make))
        .unwrap_or_else(|_| Err("the tokenizers library failed on it".into()))
        .map(Box::new)
        .map_err(|error| ERROR.set(error.to_string()))
        .ok()
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizers_error() -> Text {
    ERROR.with_borrow(|message| Text::of(message))
}

#[unsafe(no_mangle)]
extern "C" fn weir_decode_text(bytes: Text) -> Box<String> {
    Box::new(encoding_rs::UTF_8.decode(bytes.as_bytes()).0.into_owned())
}

#[unsafe(no_mangle)]
extern "C" fn weir_lowercase(text: Text) -> Box<String> {
    Box::new(String::from_utf8_lossy(text.as_bytes()).to_lowercase())
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_parse(
    json: Text,
    config: Text,
    lowercase: bool,
    cuts_left: &mut bool,
) -> Option<Box<Tokenizer>> {
    guarded(|| {
        let mut tokenizer = Tokenizer::from_bytes(json.as_str()?)?;
        let cut = tokenizer.get_truncation();
        *cuts_left = cut.is_some_and(|cut| matches!(cut.direction, TruncationDirection::Left));
        tokenizer.with_padding(None).with_truncation(None)?;
        let config = serde_json::from_str(config.as_str()?)?;
        config::follow(&mut tokenizer, &config, lowercase)?;
        Ok(tokenizer)
    })
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_free(_: Box<Tokenizer>) {}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_id_limit(tokenizer: &Tokenizer) -> usize {
    let highest = tokenizer.get_vocab(true).into_values().max();
    highest.map_or(0, |id| id as usize + 1)
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_special_count(tokenizer: &Tokenizer, pair: bool) -> usize {
    let processor = tokenizer.get_post_processor();
    processor.map_or(0, |processor| processor.added_tokens(pair))
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_encode(
    tokenizer: &Tokenizer,
    text: Text,
    special: bool,
) -> Option<Box<Encoding>> {
    guarded(|| tokenizer.encode(text.as_str()?, special))
}

/// At most `count` of the ids, from the end that a cut keeps.
fn kept(encoding: &Encoding, count: usize, cut_left: bool, type_id: u32) -> Encoding {
    let ids = encoding.get_ids();
    let dropped = ids.len().saturating_sub(count);
    let rest = &ids[if cut_left { dropped } else { 0 }..][..ids.len() - dropped];
    of_ids(rest, type_id)
}

fn of_ids(ids: &[u32], type_id: u32) -> Encoding {
    let token = |id: &u32| tokenizers::Token::new(*id, String::new(), (0, 0));
    Encoding::from_tokens(ids.iter().map(token).collect(), type_id)
}

#[unsafe(no_mangle)]
extern "C" fn weir_encoding_slice(encoding: &Encoding, begin: usize, end: usize) -> Box<Encoding> {
    Box::new(of_ids(&encoding.get_ids()[begin..end], 0))
}

#[unsafe(no_mangle)]
extern "C" fn weir_tokenizer_finish(
    tokenizer: &Tokenizer,
    first: &Encoding,
    second: Option<&Encoding>,
    room: usize,
    cut_left: bool,
) -> Option<Box<Encoding>> {
    let mut cut = TruncationParams {
        max_length: room,
        ..Default::default()
    };
    if cut_left {
        cut.direction = TruncationDirection::Left;
    }
    guarded(|| {
        // A long query is not copied for each text. All that matters past `room` is which is longer.
        let shortened = |one: &Encoding, other: usize, type_id| {
            kept(
                one,
                room + usize::from(one.len() > other),
                cut_left,
                type_id,
            )
        };
        let (mut first, mut second) = truncate_encodings(
            shortened(first, second.map_or(0, Encoding::len), 0),
            second.map(|second| shortened(second, first.len(), 1)),
            &cut,
        )?;
        // Otherwise every piece cut from one text would be paired with every piece of the other.
        first.take_overflowing();
        second.as_mut().map(Encoding::take_overflowing);
        tokenizer.post_process(first, second, true)
    })
}

#[unsafe(no_mangle)]
extern "C" fn weir_encoding_free(_: Box<Encoding>) {}

#[unsafe(no_mangle)]
extern "C" fn weir_encoding_size(encoding: &Encoding) -> usize {
    encoding.len()
}

#[unsafe(no_mangle)]
extern "C" fn weir_encoding_token(encoding: &Encoding, index: usize) -> Token {
    let (start, stop) = encoding.get_offsets()[index];
    Token {
        id: encoding.get_ids()[index],
        type_id: encoding.get_type_ids()[index],
        word: encoding.get_word_ids()[index].unwrap_or(u32::MAX),
        special: encoding.get_special_tokens_mask()[index] != 0,
        start,
        stop,
        piece: Text::of(&encoding.get_tokens()[index]),
    }
}
