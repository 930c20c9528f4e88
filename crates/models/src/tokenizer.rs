//! Turns text into token ids.

mod class;
mod settings;
mod vocabulary;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value, json};
use tokenizers::decoders::wordpiece::WordPiece;
use tokenizers::{Encoding, ModelWrapper, PostProcessorWrapper, Token};
use unicode_segmentation::UnicodeSegmentation;

use crate::config::read_text;
use crate::{BertConfig, Error, Sequence};
pub(crate) use class::open;
pub(crate) use vocabulary::SPECIAL_TOKENS;

/// Stand for the two texts while the special tokens around them are found.
const PLACEHOLDERS: [u32; 2] = [u32::MAX - 1, u32::MAX];

/// A backbone's tokenizer. It never cuts or pads, and `[SEP]` in a text is only text.
#[derive(Debug, Clone)]
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// Kept out of `inner`, since it trims offsets and can then cut off a word's first letter.
    processor: Option<PostProcessorWrapper>,
    /// The id and type of each token of a pair, with a placeholder for each text.
    template: Vec<(u32, u32)>,
}

impl Tokenizer {
    /// Reads a `tokenizer.json` and checks that it fits the model.
    pub fn read(path: &Path, config: &BertConfig) -> Result<Self, Error> {
        let inner = read_text(path)?.parse();
        inner
            .and_then(|inner| Self::new(inner, config))
            .map_err(|cause| Error::file(path, cause))
    }

    /// Learns a byte-level BPE vocabulary of at most `size` tokens from lower-cased texts. It has
    /// BERT's special tokens and every byte, whatever the size.
    pub fn train(texts: &[String], size: usize) -> Result<Self, Error> {
        let mut config = BertConfig::default();
        let trained = vocabulary::learn_byte_pairs(texts, size).and_then(|inner| {
            config.vocab_size = inner.get_vocab_size(true);
            Self::new(inner, &config)
        });
        trained.map_err(|cause| Error::Tokenise(cause.to_string()))
    }

    /// Returns the size of the vocabulary.
    pub fn size(&self) -> usize {
        self.inner.get_vocab_size(true)
    }

    /// Returns the id of the mask token, if there is one.
    pub fn mask_token(&self) -> Option<u32> {
        let mut names = ["[MASK]", "<mask>"].into_iter();
        names.find_map(|name| self.inner.token_to_id(name))
    }

    /// Returns the tokens that are no part of any word, such as `[SEP]` and `[UNK]`, ascending.
    pub fn special_tokens(&self) -> Vec<u32> {
        let added = self.inner.get_added_tokens_decoder().into_iter();
        let added = added.filter_map(|(id, token)| token.special.then_some(id));
        let around = self.pair(&[], &[]).ids;
        Vec::from_iter(BTreeSet::from_iter(added.chain(around)))
    }

    /// Returns a text's tokens, and the position of each token that begins a word.
    pub fn encode_with_words(&self, text: &str) -> Result<(Vec<u32>, Vec<usize>), Error> {
        let encoding = self.inner.encode(text, false);
        let encoding = encoding.map_err(|cause| Error::Tokenise(cause.to_string()))?;
        let words = encoding.get_word_ids();
        let starts =
            (0..words.len()).filter(|&token| token == 0 || words[token] != words[token - 1]);
        Ok((encoding.get_ids().to_vec(), starts.collect()))
    }

    /// A `tokenizer_config.json` by which transformers takes the `tokenizer.json` as it is.
    pub(crate) fn description(&self, config: &BertConfig) -> Value {
        let has_segments = self.template.iter().any(|&(_, segment)| segment > 0);
        let types = (has_segments && config.has_token_types()).then_some("token_type_ids");
        let inputs = Vec::from_iter(
            ["input_ids"]
                .into_iter()
                .chain(types)
                .chain(["attention_mask"]),
        );
        let mut json = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": config.positions(),
            "model_input_names": inputs,
        });
        let roles = [
            ("pad_token", ["[PAD]", "<pad>"]),
            ("unk_token", ["[UNK]", "<unk>"]),
            ("cls_token", ["[CLS]", "<s>"]),
            ("sep_token", ["[SEP]", "</s>"]),
            ("mask_token", ["[MASK]", "<mask>"]),
        ];
        for (role, names) in roles {
            if let Some(name) = names
                .iter()
                .find(|name| self.inner.token_to_id(name).is_some())
            {
                json[role] = json!(name);
            }
        }
        json
    }

    /// Writes a `tokenizer.json`.
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let mut whole = self.inner.clone();
        whole
            .with_post_processor(self.processor.clone())
            .save(path, false)
            .map_err(|cause| Error::file(path, cause))
    }

    /// Returns a text's tokens, without special tokens.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>, Error> {
        let encoding = self.inner.encode_fast(text, false);
        Ok(encoding
            .map_err(|cause| Error::Tokenise(cause.to_string()))?
            .get_ids()
            .to_vec())
    }

    /// Returns a text's tokens, and each token's byte range without white space. A range may therefore
    /// be empty, and tokens that share a character share its bytes.
    pub fn encode_with_offsets(&self, text: &str) -> Result<(Vec<u32>, Vec<Range<usize>>), Error> {
        let encoding = self.inner.encode(text, false);
        let encoding = encoding.map_err(|cause| Error::Tokenise(cause.to_string()))?;
        let offsets = encoding.get_offsets().iter();
        let mut offsets: Vec<_> = offsets.map(|&offsets| trimmed(text, offsets)).collect();
        let mut next_start = text.len();
        for token in offsets
            .iter_mut()
            .rev()
            .filter(|token| token.start < token.end)
        {
            token.end = end_with_marks(text, token, next_start);
            next_start = token.start;
        }
        Ok((encoding.get_ids().to_vec(), offsets))
    }

    /// Runs [`Self::encode`] on many texts, in parallel.
    pub fn encode_all(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<u32>>, Error> {
        texts
            .par_iter()
            .map(|text| self.encode(text.as_ref()))
            .collect()
    }

    /// Joins two texts into one input, such as `[CLS] first [SEP] second [SEP]`. Either may be empty.
    pub fn pair(&self, first: &[u32], second: &[u32]) -> Sequence {
        let (mut ids, mut types) = (Vec::new(), Vec::new());
        for &(id, segment) in &self.template {
            match PLACEHOLDERS
                .iter()
                .position(|&placeholder| placeholder == id)
            {
                Some(text) => ids.extend([first, second][text]),
                None => ids.push(id),
            }
            types.resize(ids.len(), segment);
        }
        Sequence {
            ids,
            types,
            roles: Vec::new(),
            second_start: self.second_text_start(first.len()),
        }
    }

    /// Returns the number of tokens that [`Self::pair`] adds.
    pub fn special_tokens_in_pair(&self) -> usize {
        self.template.len() - PLACEHOLDERS.len()
    }

    /// Returns the position at which a pair's second text starts, if the first text has `first` tokens.
    pub fn second_text_start(&self, first: usize) -> usize {
        let before = self
            .template
            .iter()
            .take_while(|(id, _)| *id != PLACEHOLDERS[1]);
        before
            .map(|&(id, _)| if id == PLACEHOLDERS[0] { first } else { 1 })
            .sum()
    }

    /// The last special token of a pair, such as `[SEP]`.
    pub(crate) fn separator(&self) -> u32 {
        let mut ids = self.template.iter().map(|&(id, _)| id);
        let last = ids.rfind(|id| !PLACEHOLDERS.contains(id));
        last.expect("a pair has special tokens")
    }

    pub(crate) fn new(
        mut inner: tokenizers::Tokenizer,
        config: &BertConfig,
    ) -> tokenizers::Result<Self> {
        // Some models preset both, which would silently cut passages.
        inner.with_truncation(None)?.with_padding(None);
        inner.set_encode_special_tokens(true);
        // Without a decoder, transformers leaves the `##` of word pieces in an export's answers.
        if let (ModelWrapper::WordPiece(model), None) = (inner.get_model(), inner.get_decoder()) {
            let prefix = model.continuing_subword_prefix.clone();
            inner.with_decoder(Some(WordPiece::new(prefix, true)));
        }

        let [first, second] = [0, 1].map(|text| {
            let token = Token::new(PLACEHOLDERS[text], String::new(), (0, 0));
            Encoding::from_tokens(vec![token], text as u32)
        });
        let pair = inner.post_process(first, Some(second), true)?;
        // A model with one segment embedding gives it to both texts.
        let last_type = config.type_vocab_size.saturating_sub(1) as u32;
        let types = pair
            .get_type_ids()
            .iter()
            .map(|&segment| segment.min(last_type));
        let template: Vec<_> = pair.get_ids().iter().copied().zip(types).collect();
        if template.len() <= PLACEHOLDERS.len() {
            return Err("it puts no special tokens around a pair of texts".into());
        }

        let specials = template
            .iter()
            .map(|&(id, _)| id)
            .filter(|id| !PLACEHOLDERS.contains(id));
        let largest = inner
            .get_vocab(true)
            .into_values()
            .chain(specials)
            .max()
            .unwrap_or(0);
        if largest as usize >= config.vocab_size {
            let rows = config.vocab_size;
            return Err(format!(
                "it has ids up to {largest}, but the model's vocab_size is {rows}"
            )
            .into());
        }
        let processor = inner.get_post_processor().cloned();
        inner.with_post_processor(None::<PostProcessorWrapper>);
        Ok(Self {
            inner,
            processor,
            template,
        })
    }
}

/// Byte-level tokens hold the space before a word, or part of a character.
fn trimmed(text: &str, (start, end): (usize, usize)) -> Range<usize> {
    let start = text.floor_char_boundary(start);
    let token = &text[start..text.ceil_char_boundary(end).max(start)];
    let start = start + token.len() - token.trim_start().len();
    start..start + token.trim().len()
}

/// An uncased model drops combining accents, which still belong to the letter before them.
fn end_with_marks(text: &str, token: &Range<usize>, next_start: usize) -> usize {
    let last = text.floor_char_boundary(token.end - 1);
    let cluster = text[last..next_start.max(token.end)].graphemes(true).next();
    last + cluster.map_or(token.end - last, str::len)
}
