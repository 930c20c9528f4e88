//! The averaged structured perceptron (Collins 2002), with a margin and dropout.

use std::collections::HashMap;

use crate::perceptron::features::{Context, History, TAGS, contexts};
use crate::perceptron::lexicon::{Classes, Lexicon};
use crate::perceptron::search::{Scores, best_tags};
use crate::random::Random;
use crate::treebank::{self, Tree};
use crate::{questions, word_classes};

const EPOCHS: usize = 9;
const FOLDS: usize = 10;
/// How far the right tag must lead a wrong one, and one that would put the word in the wrong part.
const MARGIN: i32 = 20;
const PART_MARGIN: i32 = 60;
/// Each of a word's own features is hidden one time in this many.
const DROPOUT: usize = 5;
/// One update is stored as this many units.
const SCALE: i64 = 2;
/// Smaller stored weights cost more bytes than they are worth.
const SMALLEST: u8 = 5;

struct Weight {
    tag: u8,
    value: i32,
    /// The sum of each change times the step that made it, from which the average follows.
    timed_changes: i64,
}

#[derive(Default)]
struct Learner {
    weights: HashMap<u32, Vec<Weight>>,
    step: i64,
}

/// Trains, and returns the file that `Model::parse` reads.
pub(crate) fn weights_file(trees: &[Tree], wordnet: &Classes) -> Vec<u8> {
    let mut sentences = sentences(trees, wordnet);
    let (mut learner, mut random) = (Learner::default(), Random::default());
    for _ in 0..EPOCHS {
        random.shuffle(&mut sentences);
        for (contexts, gold) in &sentences {
            let mut contexts = contexts.clone();
            for context in &mut contexts {
                context.features.retain(|_| random.below(DROPOUT) > 0);
            }
            learner.learn(&contexts, gold);
        }
    }

    let mut bytes = Vec::new();
    for Classes(words) in [&word_classes::count(trees.iter()), wordnet] {
        bytes.extend((words.len() as u32).to_le_bytes());
        for (word, class) in words {
            bytes.extend(word.to_le_bytes());
            bytes.extend(class.to_le_bytes());
        }
    }
    for (feature, weights) in learner.averages() {
        bytes.extend(feature.to_le_bytes());
        bytes.push(weights.len() as u8);
        bytes.extend(weights.as_flattened());
    }
    bytes
}

/// Builds the training sentences. Each fold sees a lexicon made from the other folds. One made from all
/// would never lack a word or a reading, and the tagger would learn to trust it blindly.
fn sentences(trees: &[Tree], wordnet: &Classes) -> Vec<(Vec<Context>, Vec<u8>)> {
    let folds: Vec<&[Tree]> = trees.chunks(trees.len().div_ceil(FOLDS)).collect();
    let mut sentences = Vec::new();
    for (number, fold) in folds.iter().enumerate() {
        let others = folds[..number].iter().chain(&folds[number + 1..]);
        let treebank = &word_classes::count(others.copied().flatten());
        let lexicon = Lexicon { treebank, wordnet };
        for sentence in fold.iter().map(Tree::tagged).chain(questions::make(fold)) {
            let place = |tag| (0..).zip(TAGS).find(|known| known.1 == tag);
            let gold = sentence
                .iter()
                .map(|word| place(word.1).expect("a Penn tag").0);
            sentences.push((
                contexts(&treebank::words(&sentence), lexicon),
                gold.collect(),
            ));
        }
    }
    sentences
}

impl Learner {
    fn learn(&mut self, contexts: &[Context], gold: &[u8]) {
        let is_entity = TAGS.map(treebank::is_entity);
        let head_start = |position: usize| {
            let gold = usize::from(gold[position]);
            std::array::from_fn(|tag| match tag {
                _ if tag == gold => 0,
                _ if is_entity[tag] == is_entity[gold] => MARGIN,
                _ => PART_MARGIN,
            })
        };
        let add = |feature, scores: &mut Scores| {
            for weight in self.weights.get(&feature).into_iter().flatten() {
                scores[usize::from(weight.tag)] += weight.value;
            }
        };
        let guessed = best_tags(contexts, head_start, add);
        self.step += 1;
        let (mut gold_history, mut guessed_history) = (History::default(), History::default());
        for ((context, &gold), guess) in contexts.iter().zip(gold).zip(guessed) {
            if guess != gold {
                self.change(&context.features, gold, 1);
                self.change(&context.features, guess, -1);
            }
            if guess != gold || guessed_history != gold_history {
                self.change(&gold_history.features(context), gold, 1);
                self.change(&guessed_history.features(context), guess, -1);
            }
            gold_history = gold_history.after(context, gold);
            guessed_history = guessed_history.after(context, guess);
        }
    }

    fn change(&mut self, features: &[u32], tag: u8, change: i32) {
        for &feature in features {
            let weights = self.weights.entry(feature).or_default();
            let place = weights.partition_point(|weight| weight.tag < tag);
            if weights.get(place).is_none_or(|weight| weight.tag != tag) {
                weights.insert(
                    place,
                    Weight {
                        tag,
                        value: 0,
                        timed_changes: 0,
                    },
                );
            }
            weights[place].value += change;
            weights[place].timed_changes += self.step * i64::from(change);
        }
    }

    /// Returns the features in order, each with its pairs of tag and average weight.
    fn averages(&self) -> Vec<(u32, Vec<[u8; 2]>)> {
        let stored = |weight: &Weight| {
            let sum = i64::from(weight.value) * self.step - weight.timed_changes;
            let average = (SCALE * sum / self.step).clamp(-127, 127) as i8;
            (average.unsigned_abs() >= SMALLEST).then_some([weight.tag, average.cast_unsigned()])
        };
        let mut features: Vec<(u32, Vec<_>)> = (self.weights.iter())
            .map(|(&feature, weights)| (feature, weights.iter().filter_map(stored).collect()))
            .collect();
        features.retain(|(_, weights)| !weights.is_empty());
        features.sort_unstable();
        features
    }
}
