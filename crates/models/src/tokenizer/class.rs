//! Opens a backbone's tokenizer as transformers' `AutoTokenizer` does.
//!
//! The tokenizer's class decides which settings of `tokenizer_config.json` apply, and those win over
//! what `tokenizer.json` says.
//!
//! A setting that the file leaves out takes the class's default. Any class but these is refused, since
//! it may split words by rules that the files do not hold.
//!
//! - BERT's class and those like it read `do_lower_case`, `strip_accents` and `tokenize_chinese_chars`.
//! - RoBERTa's, XLM-RoBERTa's and CamemBERT's read `add_prefix_space`.
//! - `DebertaV2Tokenizer` reads `do_lower_case`, `split_by_punct` and `add_prefix_space`.
//! - `PreTrainedTokenizerFast`, and any class in a ModernBERT, read none.

use std::path::Path;

use tokenizers::normalizers::replace::ReplacePattern;
use tokenizers::normalizers::{self, BertNormalizer, Lowercase, NFC, Replace, Strip};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::punctuation::Punctuation;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::{ModelWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper};

use super::settings::Settings;
use super::vocabulary;
use crate::backbone::{TOKENIZER, VOCABULARY};
use crate::config::{ConfigFile, read_text};
use crate::hub::{Download, Files};
use crate::{BertConfig, Error, Family, Tokenizer};

const BYTE_PAIRS: &str = "vocab.json";
const MERGES: &str = "merges.txt";

const BERT_TOKENS: [(&str, &str); 5] = [
    ("pad_token", "[PAD]"),
    ("unk_token", "[UNK]"),
    ("cls_token", "[CLS]"),
    ("sep_token", "[SEP]"),
    ("mask_token", "[MASK]"),
];
const ROBERTA_TOKENS: [(&str, &str); 5] = [
    ("pad_token", "<pad>"),
    ("unk_token", "<unk>"),
    ("cls_token", "<s>"),
    ("sep_token", "</s>"),
    ("mask_token", "<mask>"),
];

/// The groups of transformers' tokenizer classes that treat their settings alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    /// WordPiece, with settings for case, accents and Chinese characters.
    Bert,
    /// Byte-level BPE or SentencePiece, with a setting for a space before the text.
    Roberta,
    /// SentencePiece, with settings for case, punctuation and a space before the text.
    Deberta,
    /// The `tokenizer.json` is used as it is.
    Generic,
}

impl Class {
    fn named(name: &str) -> Result<Self, String> {
        Ok(match name.trim_end_matches("Fast") {
            "BertTokenizer"
            | "ConvBertTokenizer"
            | "DistilBertTokenizer"
            | "ElectraTokenizer"
            | "MobileBertTokenizer"
            | "SqueezeBertTokenizer" => Self::Bert,
            "RobertaTokenizer" | "XLMRobertaTokenizer" | "CamembertTokenizer" => Self::Roberta,
            "DebertaV2Tokenizer" => Self::Deberta,
            "PreTrainedTokenizer" | "TokenizersBackend" => Self::Generic,
            _ => {
                return Err(format!(
                    "tokenizer_class is {name:?}, which is not supported. If the model has a \
                     tokenizer.json that gives the same tokens, set tokenizer_class to \
                     \"PreTrainedTokenizerFast\" in a local copy"
                ));
            }
        })
    }
}

/// Opens the model's `tokenizer.json`, or else its bare vocabulary. `None` if it has neither.
pub(crate) fn open(
    files: &mut Files<impl FnMut(Download)>,
    config_file: &Path,
    config: &BertConfig,
) -> Result<Option<Tokenizer>, Error> {
    let mut settings = Settings::read(files)?;
    // transformers takes ModernBERT's `tokenizer.json` as it is, whichever class is named.
    let class = if config.model_type == Family::ModernBert && files.get(TOKENIZER)?.is_some() {
        Class::Generic
    } else {
        find_class(&settings, config_file, config)?
    };
    let (candidates, tokens): (&[_], _) = match class {
        Class::Bert => (&[TOKENIZER, VOCABULARY], BERT_TOKENS),
        Class::Roberta => (&[TOKENIZER, BYTE_PAIRS], ROBERTA_TOKENS),
        Class::Deberta | Class::Generic => (&[TOKENIZER], BERT_TOKENS),
    };
    settings.set_default_tokens(&tokens);
    let Some(path) = files.first_of(candidates)? else {
        return Ok(None);
    };

    let mut inner = if path.ends_with(TOKENIZER) {
        let parsed = read_text(&path)?.parse();
        parsed.map_err(|cause| Error::file(&path, cause))?
    } else if class == Class::Bert {
        vocabulary::word_pieces(&path, &settings)?
    } else if let Some(merges) = files.get(MERGES)? {
        vocabulary::byte_pairs(&path, &merges, &settings)?
    } else {
        return Ok(None);
    };
    // Without the file, what the tokenizer itself says is better evidence than a class's defaults.
    if settings.path.is_some() {
        match class {
            Class::Bert => configure_bert(&mut inner, &settings),
            Class::Roberta => configure_roberta(&mut inner, &settings),
            Class::Deberta => configure_deberta(&mut inner, &settings)
                .map_err(|cause| Error::file(&path, cause))?,
            Class::Generic => {}
        }
    }
    settings
        .add_tokens(&mut inner, config.vocab_size)
        .map_err(|cause| Error::file(&path, cause))?;
    let tokenizer = Tokenizer::new(inner, config).map_err(|cause| Error::file(&path, cause))?;
    Ok(Some(tokenizer))
}

/// The class that `tokenizer_config.json` names, or else `config.json`, or else the family's own.
fn find_class(
    settings: &Settings,
    config_file: &Path,
    config: &BertConfig,
) -> Result<Class, Error> {
    if let (Some(name), Some(path)) = (&settings.tokenizer_class, &settings.path) {
        return Class::named(name).map_err(|cause| Error::file(path, cause));
    }
    let declared = ConfigFile::read(config_file)?.get::<String>("tokenizer_class");
    let usual = config.model_type.encoder().tokenizer_class();
    declared
        .and_then(|name| Class::named(name.as_deref().unwrap_or(usual)))
        .map_err(|cause| Error::file(config_file, cause))
}

fn configure_bert(tokenizer: &mut tokenizers::Tokenizer, settings: &Settings) {
    // Some BERT models have another kind of tokenizer, and name no class for it.
    if !matches!(tokenizer.get_model(), ModelWrapper::WordPiece(_)) {
        return;
    }
    let normalizer = BertNormalizer::new(
        true,
        settings.tokenize_chinese_chars.unwrap_or(true),
        settings.strip_accents,
        settings.do_lower_case.unwrap_or(true),
    );
    tokenizer
        .with_normalizer(Some(normalizer))
        .with_pre_tokenizer(Some(BertPreTokenizer));
}

fn configure_deberta(
    tokenizer: &mut tokenizers::Tokenizer,
    settings: &Settings,
) -> tokenizers::Result<()> {
    if !matches!(tokenizer.get_model(), ModelWrapper::Unigram(_)) {
        return Ok(());
    }
    let to_space = |pattern: &str| Replace::new(ReplacePattern::Regex(pattern.into()), " ");
    let strip_end = Strip::new(false, true);
    let lowercase = settings.do_lower_case.unwrap_or(false);
    let mut steps: Vec<NormalizerWrapper> = Vec::from_iter(lowercase.then(|| Lowercase.into()));
    steps.extend(match tokenizer.get_normalizer().and_then(character_map) {
        Some(map) => [map.clone(), strip_end.into(), to_space(" {2,}")?.into()],
        None => [
            to_space(r"\s{2,}|[\n\r\t]")?.into(),
            NFC.into(),
            strip_end.into(),
        ],
    });
    tokenizer.with_normalizer(Some(normalizers::Sequence::new(steps)));

    let splits_punctuation = settings.split_by_punct.unwrap_or(false);
    let mut steps: Vec<PreTokenizerWrapper> =
        Vec::from_iter(splits_punctuation.then(|| Punctuation::default().into()));
    let scheme = if settings.add_prefix_space.unwrap_or(true) {
        PrependScheme::Always
    } else {
        PrependScheme::First
    };
    steps.push(Metaspace::new('▁', scheme, true).into());
    tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
    Ok(())
}

/// SentencePiece's own normalisation, if it is one of the steps.
fn character_map(normalizer: &NormalizerWrapper) -> Option<&NormalizerWrapper> {
    match normalizer {
        NormalizerWrapper::Precompiled(_) => Some(normalizer),
        NormalizerWrapper::Sequence(steps) => steps.as_ref().iter().find_map(character_map),
        _ => None,
    }
}

fn configure_roberta(tokenizer: &mut tokenizers::Tokenizer, settings: &Settings) {
    let mut pre_tokenizer = tokenizer.get_pre_tokenizer().cloned();
    if let Some(pre_tokenizer) = &mut pre_tokenizer {
        set_prefix_space(pre_tokenizer, settings.add_prefix_space);
    }
    tokenizer.with_pre_tokenizer(pre_tokenizer);
    // An export's offsets are trimmed by this, so it has to know of the space too.
    if let Some(PostProcessorWrapper::Roberta(processor)) = tokenizer.get_post_processor() {
        let adds_space = settings.add_prefix_space.unwrap_or(false);
        let processor = processor.clone().add_prefix_space(adds_space);
        tokenizer.with_post_processor(Some(processor));
    }
}

/// By default, byte-level BPE adds no space before a text, and SentencePiece adds one.
fn set_prefix_space(pre_tokenizer: &mut PreTokenizerWrapper, adds_space: Option<bool>) {
    match pre_tokenizer {
        PreTokenizerWrapper::ByteLevel(step) => step.add_prefix_space = adds_space.unwrap_or(false),
        PreTokenizerWrapper::Metaspace(step) => {
            step.prepend_scheme = if adds_space.unwrap_or(true) {
                PrependScheme::Always
            } else {
                PrependScheme::Never
            };
        }
        PreTokenizerWrapper::Sequence(steps) => {
            for step in steps.as_mut() {
                set_prefix_space(step, adds_space);
            }
        }
        _ => {}
    }
}
