//! Turning articles into corrupted sequences, with labels that say what was corrupted.
//!
//! Of the tokens that are not special, 15% are chosen for masking. Half of the titles that are
//! questions are replaced by another question. Of the nodes, 15% are replaced from another page, have
//! their words shuffled (Chinese is segmented by jieba), or are swapped in pairs. A node that is longer
//! than a sequence is truncated. Each pool of the corpus is corrupted afresh.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use cvcqa_data::text::spaced_words;
use cvcqa_data::{Article, Node};
use cvcqa_models::{Piece, Sequence, Tokenizer};
use rayon::prelude::*;

use super::PretrainingObjective::{Mlm, Ns, Qs};
use super::settings::PretrainingSettings;
use crate::seed::Random;
use crate::task::marker;
use crate::{Error, seed};

/// The share of tokens that are masked, and of nodes that are made negative.
const RATE: f64 = 0.15;
/// A title may take up at most one part in this many of a sequence.
const TITLE_PART: usize = 4;
/// With fewer questions than this at hand, the spare ones are drawn from too.
const FEWEST_QUESTIONS: usize = 8;
/// The maximum number of attempts at a random corruption, when earlier ones change nothing.
const TRIES: usize = 8;

/// One sequence to learn from.
#[derive(Debug)]
pub(super) struct Sample {
    pub(super) sequence: Sequence,
    /// The position and the true token of each masked word.
    pub(super) masked: Vec<(usize, u32)>,
    /// Whether the title is the article's own, or `None` if question selection does not apply.
    pub(super) is_own_title: Option<bool>,
    /// Whether each node is uncorrupted, or `None` where node selection does not apply.
    pub(super) are_own_nodes: Vec<Option<bool>>,
    /// The seed for the sample's dropout.
    pub(super) seed: u64,
}

pub(super) struct Sampler<'a> {
    pub(super) settings: &'a PretrainingSettings,
    tokenizer: &'a Tokenizer,
    special: Vec<u32>,
    mask: u32,
    size: usize,
}

/// The articles and questions that replacement nodes and titles are drawn from.
struct Lenders<'a> {
    articles: &'a [Article],
    questions: Vec<&'a str>,
}

/// A tokenised node that may still be corrupted before it goes into a sample.
#[derive(Clone)]
struct Draft<'a> {
    node: Node<'a>,
    tokens: Vec<u32>,
    is_own: bool,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(
        settings: &'a PretrainingSettings,
        tokenizer: &'a Tokenizer,
    ) -> Result<Self, Error> {
        let mask = tokenizer.mask_token().or((!settings.has(Mlm)).then_some(0));
        let mask = mask.ok_or_else(|| {
            Error::Setting("mlm needs a mask token, and the tokenizer has none".into())
        })?;
        let special = [tokenizer.special_tokens(), vec![mask]].concat();
        Ok(Self {
            settings,
            tokenizer,
            special,
            mask,
            size: tokenizer.size(),
        })
    }

    /// Builds at most `most` samples from each article, dropping those that have no label.
    pub(super) fn samples(
        &self,
        articles: &[Article],
        spare_questions: &[String],
        most: usize,
        seed: u64,
    ) -> Result<Vec<Sample>, Error> {
        let asking = articles.iter().filter(|article| article.is_question);
        let mut questions = BTreeSet::from_iter(asking.map(|article| &*article.title));
        if questions.len() < FEWEST_QUESTIONS {
            questions.extend(spare_questions.iter().map(String::as_str));
        }
        let lenders = Lenders {
            articles,
            questions: questions.into_iter().collect(),
        };
        let of_article = |index: usize| {
            let windows = self.windows(&articles[index])?.into_iter().take(most);
            let each = (0..).zip(windows).map(|(window, drafts)| {
                let seed = seed::derive(seed, "sample", &[index as u64, window]);
                self.sample(index, drafts, &lenders, &mut Random::new(seed))
            });
            each.collect::<Result<Vec<_>, _>>()
        };
        let samples: Vec<_> = (0..articles.len())
            .into_par_iter()
            .map(of_article)
            .collect::<Result<_, _>>()?;
        let has_label = |sample: &Sample| {
            !sample.masked.is_empty()
                || sample.is_own_title.is_some()
                || sample.are_own_nodes.iter().any(Option::is_some)
        };
        Ok(samples.into_iter().flatten().filter(has_label).collect())
    }

    fn title(&self, text: &str) -> Result<Vec<u32>, Error> {
        let mut tokens = self.tokenizer.encode(text)?;
        tokens.truncate(self.settings.max_length / TITLE_PART);
        Ok(tokens)
    }

    /// Returns the number of tokens that are left for nodes and their markers.
    fn room(&self, title: &[u32]) -> usize {
        self.settings.max_length - self.tokenizer.special_tokens_in_pair() - title.len()
    }

    fn windows<'b>(&self, article: &'b Article) -> Result<Vec<Vec<Draft<'b>>>, Error> {
        let room = self.room(&self.title(&article.title)?);
        let (mut windows, mut free) = (Vec::<Vec<_>>::new(), 0);
        for node in article.document.nodes() {
            let tokens = self.tokenizer.encode(node.text)?;
            let length = (tokens.len() + 1).min(room);
            if length > free {
                windows.push(Vec::new());
                free = room;
            }
            free -= length;
            let last = windows.len() - 1;
            windows[last].push(Draft {
                node,
                tokens,
                is_own: true,
            });
        }
        Ok(windows)
    }

    fn sample(
        &self,
        index: usize,
        mut drafts: Vec<Draft>,
        lenders: &Lenders,
        random: &mut Random,
    ) -> Result<Sample, Error> {
        let article = &lenders.articles[index];
        let is_asked = self.settings.has(Qs) && article.is_question && lenders.questions.len() > 1;
        let is_own_title = is_asked.then(|| random.below(2) == 0);
        let mut title = &*article.title;
        while is_own_title == Some(false) && title == article.title {
            title = lenders.questions[random.below(lenders.questions.len())];
        }
        if self.settings.has(Ns) {
            self.corrupt(&mut drafts, index, lenders, random)?;
        }

        // Replacement text may be longer than the original, and then the last nodes are truncated.
        let title = self.title(title)?;
        let (mut free, mut pieces, mut are_own_nodes) = (self.room(&title), Vec::new(), Vec::new());
        for draft in &drafts {
            let Some(most) = free.checked_sub(1).filter(|&most| most > 0) else {
                break;
            };
            let tokens = &draft.tokens[..draft.tokens.len().min(most)];
            free -= tokens.len() + 1;
            pieces.push(Piece::new(tokens, Some(marker(draft.node.kind))));
            are_own_nodes
                .push((self.settings.has(Ns) && !tokens.is_empty()).then_some(draft.is_own));
        }
        let mut sequence = self.tokenizer.window(&title, &pieces, true);
        let masked = if self.settings.has(Mlm) {
            self.mask(&mut sequence, random)
        } else {
            Vec::new()
        };
        Ok(Sample {
            sequence,
            masked,
            is_own_title,
            are_own_nodes,
            seed: random.draw(),
        })
    }

    /// Corrupts 15% of the nodes with text, in one of three ways that are equally likely if all are possible.
    fn corrupt(
        &self,
        drafts: &mut [Draft],
        index: usize,
        lenders: &Lenders,
        random: &mut Random,
    ) -> Result<(), Error> {
        let with_text = (0..drafts.len()).filter(|&node| !drafts[node].tokens.is_empty());
        let mut chosen = share_of(with_text.collect(), random);
        while let Some(node) = chosen.pop() {
            let own = drafts[node].node.text;
            for _ in 0..TRIES {
                let text = match (random.below(3), chosen.last()) {
                    (0, Some(&other)) if drafts[other].tokens != drafts[node].tokens => {
                        chosen.pop();
                        drafts.swap(node, other);
                        (drafts[node].is_own, drafts[other].is_own) = (false, false);
                        break;
                    }
                    (0, _) => continue,
                    (1, _) => {
                        let mut words = spaced_words(own);
                        seed::shuffle(&mut words, random.draw());
                        words.concat().trim().to_owned()
                    }
                    _ => lenders.node_not_of(index, random).into(),
                };
                let tokens = self.tokenizer.encode(&text)?;
                if !tokens.is_empty() && tokens != drafts[node].tokens {
                    (drafts[node].tokens, drafts[node].is_own) = (tokens, false);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Masks as BERT does: of the chosen tokens, 80% become the mask, 10% a random token and 10% stay.
    fn mask(&self, sequence: &mut Sequence, random: &mut Random) -> Vec<(usize, u32)> {
        let ids = sequence.ids().to_vec();
        let ordinary = (0..ids.len()).filter(|&place| !self.special.contains(&ids[place]));
        let chosen = share_of(ordinary.collect(), random);
        for &place in &chosen {
            let any = random.below(self.size) as u32;
            match random.below(10) {
                0 => {}
                1 if !self.special.contains(&any) => sequence.replace(place, any),
                _ => sequence.replace(place, self.mask),
            }
        }
        chosen
            .into_iter()
            .map(|place| (place, ids[place]))
            .collect()
    }
}

impl Lenders<'_> {
    /// Returns the text of a random node of another article, or an empty string if the draw fails.
    fn node_not_of(&self, own: usize, random: &mut Random) -> &str {
        let other = random.below(self.articles.len());
        let document = &self.articles[other].document;
        let node = document
            .get(random.below(document.len()))
            .filter(|_| other != own);
        node.map_or("", |node| node.text)
    }
}

/// Draws 15% of the items in random order. The count is rounded at random, so that its mean is exact.
fn share_of(mut items: Vec<usize>, random: &mut Random) -> Vec<usize> {
    let count = (RATE * items.len() as f64 + random.fraction()) as usize;
    (0..count)
        .map(|_| items.swap_remove(random.below(items.len())))
        .collect()
}
