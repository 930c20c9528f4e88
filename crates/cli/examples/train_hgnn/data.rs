//! The training examples. Only data whose licence allows a trained model to be shared is used.

use std::collections::HashMap;

use anyhow::Result;
use cvcqa::Data;
use cvcqa_data::text::{BuiltInTagger, keywords};
use cvcqa_data::{Document, Example, Node, NodeKind, SelectExample, Split, Task};
use cvcqa_engine::cvcqa_attacks::Counterfactuals;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

/// The English questions of the training and validation pages, as a language model put them in other
/// words. Each follows the start of the SHA-256 of the original. Without them the graph learns to
/// answer only where a heading repeats the question.
const PARAPHRASES: &str = include_str!("questions/paraphrases.tsv");

/// The span sets, and the questions taken from each. Their sentences teach short answers, where the
/// FAQ pages have long ones.
const SPAN_SETS: [(&str, usize); 2] = [("squad", 2000), ("squadshifts-amazon", 1200)];
/// The share of the examples that also get a form with `repair`'s echoes and restatements.
const COUNTERFACTUAL_SHARE: f64 = 0.25;
/// The shares of a span set's questions that also get each other form.
const TWO_QUESTIONS_SHARE: f64 = 0.3;
const UNANSWERABLE_SHARE: f64 = 0.15;

pub(crate) fn read(name: &str, split: Split) -> Result<Vec<Example>> {
    Ok(open(name)?.split(split).read()?.examples)
}

pub(crate) fn open(name: &str) -> Result<Data> {
    Ok(cvcqa::dataset(name)?.for_task(Task::Select))
}

pub(crate) fn train_and_valid(faq: &str) -> Result<(Vec<Example>, Vec<Example>)> {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let mut train = with_counterfactuals(read(faq, Split::Train)?, random);
    let mut valid = read(faq, Split::Valid)?;
    for (name, count) in SPAN_SETS {
        let all = match name {
            "squad" => read(name, Split::Train)?,
            _ => open(name)?.read()?.examples,
        };
        let all = Vec::from_iter(all.iter().flat_map(Example::as_select));
        let passages = Vec::from_iter(all.chunk_by(|a, b| a.document == b.document));
        // The last tenth has other articles than the rest.
        let (for_training, held_out) = passages.split_at(passages.len() * 9 / 10);
        let forms = sample(for_training, count, random);
        train.extend(with_counterfactuals(forms, random));
        valid.extend(sample(held_out, count / 10, random));
    }
    for example in paraphrased(read(faq, Split::Train)?) {
        let with_decoy = with_decoy_heading(&example, random);
        train.extend([example].into_iter().chain(with_decoy).map(Example::from));
    }
    let paraphrases = paraphrased(read(faq, Split::Valid)?);
    valid.extend(paraphrases.into_iter().map(Example::from));
    Ok((train, valid))
}

fn paraphrased(examples: Vec<Example>) -> Vec<SelectExample> {
    let lines = PARAPHRASES.lines().flat_map(|line| line.split_once('\t'));
    let paraphrases = HashMap::<_, _>::from_iter(lines);
    let paraphrase = |example: &SelectExample| {
        let key = hex::encode(&Sha256::digest(&example.question)[..5]);
        let mut example = example.clone();
        example.question = paraphrases.get(&*key)?.to_string();
        example.id.insert_str(0, "paraphrased-");
        Some(example)
    };
    Vec::from_iter(
        examples
            .iter()
            .flat_map(Example::as_select)
            .flat_map(paraphrase),
    )
}

/// Heads a section that does not answer with a word or two of the question. Manuals are full of such headings.
fn with_decoy_heading(example: &SelectExample, random: &mut ChaCha8Rng) -> Option<SelectExample> {
    let gold = example.selected.as_ref()?;
    let mut nodes = Vec::from_iter(example.document.nodes());
    let is_other_heading =
        |&index: &usize| nodes[index].kind == NodeKind::Heading && !gold.contains(&(index + 1));
    let index = *Vec::from_iter((0..nodes.len()).filter(is_other_heading)).choose(random)?;
    let words = keywords(&example.question);
    let phrases = Vec::from_iter(words.windows(random.random_range(1..=2)));
    let decoy = phrases.choose(random)?.join(" ");
    nodes[index] = Node::new(&decoy, NodeKind::Heading);
    let mut changed = example.clone();
    changed.document = Document::new(nodes);
    Some(changed)
}

/// Takes about `count` questions, each followed by any other forms of it.
fn sample(passages: &[&[&SelectExample]], count: usize, random: &mut ChaCha8Rng) -> Vec<Example> {
    let share = count as f64 / passages.iter().map(|it| it.len()).sum::<usize>() as f64;
    let mut forms = Vec::new();
    for (index, questions) in passages.iter().enumerate() {
        for &example in *questions {
            if !random.random_bool(share.min(1.0)) {
                continue;
            }
            forms.push(example.clone());
            if random.random_bool(TWO_QUESTIONS_SHARE) {
                let other = questions.choose(random);
                forms.extend(other.and_then(|other| two_questions(example, other)));
            }
            if random.random_bool(UNANSWERABLE_SHARE) {
                forms.push(without_answer(example));
            }
            if random.random_bool(UNANSWERABLE_SHARE) {
                // A nearby passage is usually on the same subject.
                let other = passages[(index + 2) % passages.len()][0].document.clone();
                forms.push(unanswerable(example, other));
            }
        }
    }
    forms.into_iter().map(Example::from).collect()
}

/// Joins two questions on one passage into one, whose answer has the sentences of both.
fn two_questions(first: &SelectExample, second: &SelectExample) -> Option<SelectExample> {
    let (own, other) = (first.selected.as_ref()?, second.selected.as_ref()?);
    let start = first.question.trim().trim_end_matches('?');
    (own != other).then(|| {
        SelectExample::new(
            format!("{}-and-{}", first.id, second.id),
            first.document.clone(),
            format!("{start} and {}", second.question.trim()),
            Some([&own[..], other].concat()),
        )
    })
}

fn without_answer(example: &SelectExample) -> SelectExample {
    let gold = example.selected.as_deref().unwrap_or_default();
    let nodes = example.document.nodes().enumerate();
    let rest = nodes.filter(|(index, _)| !gold.contains(index));
    unanswerable(example, Document::new(rest.map(|(_, node)| node)))
}

fn unanswerable(example: &SelectExample, document: Document) -> SelectExample {
    let id = format!("{}-unanswerable", example.id);
    SelectExample::new(id, document, &example.question, Some(Vec::new()))
}

fn with_counterfactuals(examples: Vec<Example>, random: &mut ChaCha8Rng) -> Vec<Example> {
    let counterfactuals = Counterfactuals::new(&examples, &BuiltInTagger::new());
    let mut all = Vec::new();
    for (index, example) in examples.iter().enumerate() {
        all.push(example.clone());
        if random.random_bool(COUNTERFACTUAL_SHARE) {
            all.extend(counterfactuals.make(index, 1).map(|made| made.example));
        }
    }
    all
}
