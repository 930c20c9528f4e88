//! Each corruption's rate and labels, read back from the tokens alone.

use cvcqa_data::{Corpus, CorpusPlace};
use cvcqa_models::{Backbone, BertConfig};
use serde_json::json;

use super::*;
use crate::pretrain::settings::PretrainingObjective;

const ARTICLES: u32 = 200;
const NODES: u32 = 20;
const WORDS: u32 = 4;
const SEPARATOR: u32 = 3;
const MASK: u32 = 4;
/// The token of `w0`. Before it come the special ones, `?` and `.`.
const FIRST: u32 = 7;

/// Returns a word's token. Every word of every title and node has a token of its own.
fn word(article: u32, node: u32, word: u32) -> u32 {
    FIRST + (article * (NODES + 1) + node) * WORDS + word
}

fn node_tokens(article: u32, node: u32) -> Vec<u32> {
    (0..WORDS).map(|each| word(article, node, each)).collect()
}

/// Builds one sample for each article. Even-numbered articles have a question for a title.
fn samples(objectives: &[PretrainingObjective]) -> Vec<Sample> {
    let folder = tempfile::tempdir().unwrap();
    let spelled = |token: u32| format!("W{}", token - FIRST);
    let line = |article| {
        let node =
            |node| Vec::from_iter(node_tokens(article, node).into_iter().map(spelled)).join(" ");
        let title = node(NODES) + if article % 2 == 0 { "?" } else { "" };
        json!({"title": title, "text": Vec::from_iter((0..NODES).map(node)).join("\n\n")})
            .to_string()
            + "\n"
    };
    let path = folder.path().join("pages.jsonl");
    std::fs::write(&path, String::from_iter((0..ARTICLES).map(line))).unwrap();
    let records = Corpus::open(&path).unwrap().records(CorpusPlace::default());
    let articles: Vec<_> = records.flat_map(Result::unwrap).collect();

    let words = (FIRST..word(ARTICLES, 0, 0)).map(|token| spelled(token).to_lowercase());
    let words = Vec::from_iter(["?".into(), ".".into()].into_iter().chain(words));
    let backbone =
        Backbone::write_random(folder.path(), BertConfig::new(1, 4, 1), &words, 0).unwrap();
    let mut settings = PretrainingSettings::new(path, Some(&backbone));
    settings.objectives = objectives.into();
    let sampler = Sampler::new(&settings, backbone.tokenizer()).unwrap();
    sampler.samples(&articles, &[], usize::MAX, 1).unwrap()
}

/// Splits a sample into its title and its nodes.
fn parts(sample: &Sample) -> Vec<&[u32]> {
    let parts = sample.sequence.ids()[1..].split(|&id| id == SEPARATOR);
    parts.filter(|part| !part.is_empty()).collect()
}

#[track_caller]
fn assert_near(count: usize, total: usize, rate: f64, tolerance: f64) {
    let found = count as f64 / total as f64;
    assert!((found - rate).abs() < tolerance, "{count} of {total}");
}

#[test]
fn mlm_hides_15_percent_of_the_words_and_never_a_special_token() {
    let (mut words, mut kinds) = (0, [0; 3]);
    for (article, sample) in (0..).zip(samples(&[Mlm])) {
        let mut ids = sample.sequence.ids().to_vec();
        for &(place, truth) in &sample.masked {
            assert!(truth > MASK && ids[place] >= MASK);
            kinds[usize::from(ids[place] != MASK) + usize::from(ids[place] == truth)] += 1;
            ids[place] = truth;
        }
        words += ids.iter().filter(|&&id| id > MASK).count();
        ids.retain(|&id| id >= FIRST);
        let whole = [NODES]
            .into_iter()
            .chain(0..NODES)
            .flat_map(|node| node_tokens(article, node));
        assert_eq!(ids, Vec::from_iter(whole), "the labels restore the text");
        assert!(sample.is_own_title.is_none() && sample.are_own_nodes.iter().all(Option::is_none));
    }
    let chosen = kinds.iter().sum();
    assert_near(chosen, words, 0.15, 0.002);
    for (count, rate) in kinds.into_iter().zip([0.8, 0.1, 0.1]) {
        assert_near(count, chosen, rate, 0.025);
    }
}

#[test]
fn qs_gives_half_of_the_questions_another_question_and_asks_nothing_of_other_titles() {
    let samples = samples(&[Qs]);
    assert_eq!(samples.len(), ARTICLES as usize / 2);
    for (article, sample) in (0..).step_by(2).zip(&samples) {
        let title = parts(sample)[0];
        assert_eq!(
            title[WORDS as usize],
            FIRST - 2,
            "it ends in a question mark"
        );
        assert_eq!(
            sample.is_own_title,
            Some(title[0] == word(article, NODES, 0))
        );
    }
    let own = samples
        .iter()
        .filter(|sample| sample.is_own_title == Some(true));
    assert_near(own.count(), samples.len(), 0.5, 0.12);
}

#[test]
fn ns_makes_15_percent_of_the_nodes_negative_in_three_ways() {
    let [mut replaced, mut shuffled, mut swapped] = [0; 3];
    for (article, sample) in (0..).zip(samples(&[Ns])) {
        let nodes = &parts(&sample)[1..];
        assert_eq!(nodes.len(), NODES as usize);
        for ((node, &tokens), label) in (0..).zip(nodes).zip(&sample.are_own_nodes) {
            let own = node_tokens(article, node);
            assert_eq!(*label, Some(tokens == own));
            if let Some(home) = (0..NODES).find(|&home| tokens == node_tokens(article, home)) {
                assert_eq!(
                    nodes[home as usize], own,
                    "a node that moved has changed places"
                );
                swapped += usize::from(home != node);
            } else if BTreeSet::from_iter(tokens) == BTreeSet::from_iter(&own) {
                shuffled += 1;
            } else {
                assert!(!(word(article, 0, 0)..word(article + 1, 0, 0)).contains(&tokens[0]));
                replaced += 1;
            }
        }
    }
    let negative = replaced + shuffled + swapped;
    assert_near(negative, (ARTICLES * NODES) as usize, 0.15, 0.003);
    for count in [replaced, shuffled, swapped] {
        assert_near(count, negative, 1.0 / 3.0, 0.1);
    }
}
