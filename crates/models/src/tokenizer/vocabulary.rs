//! Tokenizers for models that have no `tokenizer.json`, and for new ones.

use std::path::Path;

use tokenizers::AddedToken;
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer, Vocab};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::{BertNormalizer, Lowercase, NFKC, Sequence};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;

use super::settings::Settings;
use crate::Error;
use crate::config::{read_json, read_text};

pub(crate) const SPECIAL_TOKENS: [&str; 5] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];

/// RoBERTa's tokenizer, from a `vocab.json` and a `merges.txt`.
pub(super) fn byte_pairs(
    path: &Path,
    merges: &Path,
    settings: &Settings,
) -> Result<tokenizers::Tokenizer, Error> {
    let vocabulary: Vocab = read_json(path)?;
    let processor = RobertaProcessing::new(
        special(&vocabulary, settings, "sep_token", path)?,
        special(&vocabulary, settings, "cls_token", path)?,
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

    let mut tokenizer = tokenizers::Tokenizer::new(model);
    tokenizer
        .with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(false)))
        .with_decoder(Some(ByteLevel::default()))
        .with_post_processor(Some(processor.add_prefix_space(false)));
    Ok(tokenizer)
}

/// Byte-level, so that no character is unknown and Chinese words can be merged.
pub(super) fn learn_byte_pairs(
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
pub(super) fn word_pieces(
    path: &Path,
    settings: &Settings,
) -> Result<tokenizers::Tokenizer, Error> {
    let vocabulary: Vocab = read_text(path)?
        .lines()
        .map(str::to_owned)
        .zip(0..)
        .collect();
    let processor = BertProcessing::new(
        special(&vocabulary, settings, "sep_token", path)?,
        special(&vocabulary, settings, "cls_token", path)?,
    );
    let (unknown, _) = special(&vocabulary, settings, "unk_token", path)?;
    let specials: Vec<_> = SPECIAL_TOKENS
        .into_iter()
        .filter(|&token| vocabulary.contains_key(token))
        .map(|token| AddedToken::from(token, true))
        .collect();
    // Unless a `tokenizer_config.json` overrides this, a vocabulary with capitals is a cased model's.
    let has_capitals = vocabulary
        .keys()
        .any(|token| token.starts_with(|first: char| first.is_ascii_uppercase()));
    let normaliser = BertNormalizer::new(true, true, None, !has_capitals);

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

/// The text and the id of the control token that has this role.
fn special(
    vocabulary: &Vocab,
    settings: &Settings,
    role: &str,
    path: &Path,
) -> Result<(String, u32), Error> {
    let token = settings.token(role).unwrap_or(role);
    match vocabulary.get(token) {
        Some(&id) => Ok((token.to_owned(), id)),
        None => Err(Error::file(path, format!("it has no {token} token"))),
    }
}
