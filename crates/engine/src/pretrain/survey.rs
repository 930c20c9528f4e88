//! What is learned of a corpus before training, from a bounded part at its start.

use cvcqa_data::{Article, Corpus, CorpusPlace};

use super::settings::{PretrainingObjective, PretrainingSettings};
use crate::{Error, seed};

/// One in this many surveyed articles is held out from training.
const HELD_OUT_ONE_IN: u64 = 10;
/// The number of bytes of text after which the survey stops.
const SURVEYED_BYTES: usize = 16 << 20;

#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) held_out: Vec<Article>,
    /// Training titles that are questions, for a piece of the corpus that has too few to swap.
    pub(super) questions: Vec<String>,
    /// Training text, if a vocabulary is to be learned.
    pub(super) texts: Vec<String>,
    /// The place where the survey stopped. After it, only copies of held-out articles are held out.
    pub(super) end: CorpusPlace,
}

impl Survey {
    pub(super) fn has_copy_of(&self, article: &Article) -> bool {
        self.held_out
            .iter()
            .any(|own| own.document.text() == article.document.text())
    }

    pub(super) fn of(
        corpus: &Corpus,
        settings: &PretrainingSettings,
        with_texts: bool,
    ) -> Result<Self, Error> {
        let (mut survey, mut bytes, mut first_problem) = (Self::default(), 0, None);
        let (mut records, mut training) = (corpus.records(CorpusPlace::default()), 0);
        while bytes < SURVEYED_BYTES
            && let Some(record) = records.next()
        {
            let articles = record.map_err(|problem| first_problem.get_or_insert(problem));
            for article in articles.unwrap_or_default() {
                bytes += article.document.text().len();
                if is_held_out(&article) {
                    survey.held_out.push(article);
                    continue;
                }
                training += 1;
                survey.texts.extend(
                    with_texts.then(|| format!("{}\n{}", article.title, article.document.text())),
                );
                survey
                    .questions
                    .extend(article.is_question.then_some(article.title));
            }
        }
        survey.end = records.place();
        survey.questions.sort_unstable();
        survey.questions.dedup();
        let cause = match first_problem {
            Some(problem) if bytes == 0 => format!("every page is broken; the first is {problem}"),
            _ if training == 0 => "it has no page to train on, once a tenth are held out".into(),
            _ if settings
                .objectives
                .iter()
                .all(|&each| each == PretrainingObjective::Qs)
                && survey.questions.len() < 2 =>
            {
                "question selection needs titles that are questions, and it has fewer than two"
                    .into()
            }
            _ => return Ok(survey),
        };
        Err(Error::run(&settings.corpus, cause))
    }
}

/// Returns whether an article is held out. Only its text decides, so copies are held out too.
pub(super) fn is_held_out(article: &Article) -> bool {
    seed::derive(0, article.document.text(), &[]).is_multiple_of(HELD_OUT_ONE_IN)
}
