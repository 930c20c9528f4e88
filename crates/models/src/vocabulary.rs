//! Tokenizers for models that have no `tokenizer.json`, and for new ones.

use std::path::Path;

use serde::Deserialize;
use tokenizers::AddedToken;
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer, Vocab};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::{BertNormalizer, Lowercase, NFKC, Sequence};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;

use crate::Error;
use crate::config::{read_json, read_text};

pub(crate) const SPECIAL_TOKENS: [&str; 5] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];

/// What a `tokenizer_config.json` may say.
#[derive(Default, Deserialize)]
pub(crate) struct Normalisation {
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    add_prefix_space: Option<bool>,
}

/// RoBERTa's tokenizer, from a `vocab.json` and a `merges.txt`.
pub(crate) fn byte_pairs(
    path: &Path,
    merges: &Path,
    settings: Normalisation,
) -> Result<tokenizers::Tokenizer, Error> {
    let vocabulary: Vocab = read_json(path)?;
    let processor = RobertaProcessing::new(
        special(&vocabulary, "</s>", path)?,
        special(&vocabulary, "<s>", path)?,
    );
    let text = read_text(merges)?;
    let lines = (1..).zip(text.lines());
    let pairs = lines
        .filter(|(_, line)| !line.is_empty() && !line.starts_with("#version"))
        .map(|(number, line)| match line.split_once(' ') {
            Some((left, right)) => Ok((left.to_owned(), right.to_owned())),
            None => Err(Error::file(
                merges,
                format!("line {number} is not two tokens"),
            )),
        });
    let model = BPE::builder().vocab_and_merges(vocabulary, pairs.collect::<Result<_, _>>()?);
    let model = model.build().map_err(|cause| Error::file(merges, cause))?;

    let prefix_space = settings.add_prefix_space.unwrap_or(false);
    let mut tokenizer = tokenizers::Tokenizer::new(model);
    tokenizer
        .with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(prefix_space)))
        .with_decoder(Some(ByteLevel::default()))
        .with_post_processor(Some(processor.add_prefix_space(prefix_space)));
    Ok(tokenizer)
}

/// Byte-level, so that no character is unknown and Chinese words can be merged.
pub(crate) fn learn_byte_pairs(
    texts: &[String],
    size: usize,
) -> tokenizers::Result<tokenizers::Tokenizer> {
    let trainer = BpeTrainer::builder()
        .show_progress(false)
        .vocab_size(size)
        .min_frequency(2)
        .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
        .special_tokens(
            SPECIAL_TOKENS
                .map(|token| AddedToken::from(token, true))
                .into(),
        );
    let mut tokenizer = tokenizers::Tokenizer::new(BPE::default());
    tokenizer
        .with_normalizer(Some(Sequence::new(vec![NFKC.into(), Lowercase.into()])))
        .with_pre_tokenizer(Some(ByteLevel::default()))
        .with_decoder(Some(ByteLevel::default()))
        .train(&mut TrainerWrapper::from(trainer.build()), texts.iter())?;
    let [separator, first] = ["[SEP]", "[CLS]"].map(|token| {
        let id = tokenizer
            .token_to_id(token)
            .ok_or("a special token was lost");
        id.map(|id| (token.to_owned(), id))
    });
    tokenizer.with_post_processor(Some(BertProcessing::new(separator?, first?)));
    Ok(tokenizer)
}

/// BERT's tokenizer, from a `vocab.txt`.
pub(crate) fn word_pieces(
    path: &Path,
    settings: Normalisation,
) -> Result<tokenizers::Tokenizer, Error> {
    let vocabulary: Vocab = read_text(path)?
        .lines()
        .map(str::to_owned)
        .zip(0..)
        .collect();
    let processor = BertProcessing::new(
        special(&vocabulary, "[SEP]", path)?,
        special(&vocabulary, "[CLS]", path)?,
    );
    let (unknown, _) = special(&vocabulary, "[UNK]", path)?;
    let specials: Vec<_> = SPECIAL_TOKENS
        .into_iter()
        .filter(|&token| vocabulary.contains_key(token))
        .map(|token| AddedToken::from(token, true))
        .collect();
    // Where nothing says, a vocabulary with capitals is a cased model's.
    let has_capitals = || {
        vocabulary
            .keys()
            .any(|token| token.starts_with(|first: char| first.is_ascii_uppercase()))
    };
    let lowercase = settings.do_lower_case.unwrap_or_else(|| !has_capitals());
    let chinese = settings.tokenize_chinese_chars.unwrap_or(true);
    let normaliser = BertNormalizer::new(true, chinese, settings.strip_accents, lowercase);

    let model = WordPiece::builder().vocab(vocabulary).unk_token(unknown);
    let model = model.build().map_err(|cause| Error::file(path, cause))?;
    let mut tokenizer = tokenizers::Tokenizer::new(model);
    tokenizer
        .with_normalizer(Some(normaliser))
        .with_pre_tokenizer(Some(BertPreTokenizer))
        .with_post_processor(Some(processor))
        .add_special_tokens(&specials);
    Ok(tokenizer)
}

fn special(vocabulary: &Vocab, token: &str, path: &Path) -> Result<(String, u32), Error> {
    match vocabulary.get(token) {
        Some(&id) => Ok((token.to_owned(), id)),
        None => Err(Error::file(path, format!("it has no {token} token"))),
    }
}
