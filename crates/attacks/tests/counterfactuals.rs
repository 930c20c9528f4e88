//! Counterfactual examples and the over-correction probe keep their labels true.

use cvcqa_attacks::{Counterfactual, Counterfactuals, over_correction_probe};
use cvcqa_data::text::BuiltInTagger;
use cvcqa_data::{ChoiceExample, Document, Example, GoldSpan, Node, SelectExample, SpanExample};
use proptest::prelude::*;

const ENGLISH: [[&str; 3]; 3] = [
    ["Ada painted the mill.", "Who painted the mill?", "Ada"],
    ["Ivo cleaned the barn.", "Who cleaned the barn?", "Ivo"],
    [
        "Una sold the goat in 1902.",
        "When did Una sell the goat?",
        "1902",
    ],
];
const CHINESE: [[&str; 3]; 2] = [
    ["小明修理了水车。", "谁修理了水车？", "小明"],
    ["老王购买了山羊。", "谁购买了山羊？", "老王"],
];

fn spans(facts: &[[&str; 3]], filler: &str) -> Vec<Example> {
    let example = |&[sentence, question, answer]: &[&str; 3]| {
        let passage = format!("{filler}{sentence} {filler}");
        let gold = GoldSpan::new(
            answer,
            sentence.find(answer).map(|start| filler.len() + start),
        );
        SpanExample::new(question, passage, question, Some(vec![gold])).into()
    };
    facts.iter().map(example).collect()
}

/// Each example with each of its forms under 50 seeds.
fn forms(examples: &[Example]) -> Vec<(&Example, Counterfactual)> {
    let source = Counterfactuals::new(examples, &BuiltInTagger::new());
    let pairs = (0..50).flat_map(|seed| (0..examples.len()).map(move |index| (index, seed)));
    pairs
        .map(|(index, seed)| (&examples[index], source.make(index, seed).unwrap()))
        .collect()
}

fn answer(example: &Example) -> (std::ops::Range<usize>, &str) {
    let span = example.as_span().unwrap();
    let (gold, bytes) = (
        &span.answers.as_ref().unwrap()[0],
        span.answer_ranges().next().unwrap(),
    );
    assert_eq!(span.passage[bytes.clone()], gold.text);
    (bytes, &gold.text)
}

#[test]
fn a_span_gains_a_sentence_that_is_the_answer_only_when_flipped() {
    for examples in [spans(&ENGLISH, "It rained. "), spans(&CHINESE, "下雨了。")] {
        let (forms, mut flips) = (forms(&examples), 0);
        for (original, made) in &forms {
            let added = made.added.clone().unwrap();
            let mut rest = made.example.passage().to_owned();
            let sentence = String::from_iter(rest.drain(added.clone()));
            assert_eq!(rest, original.passage());
            let ((bytes, text), (_, gold)) = (answer(&made.example), answer(original));
            assert!(!sentence.contains(gold), "{sentence}");
            let changes = [
                added.contains(&bytes.start),
                text != gold,
                made.example.question() != original.question(),
            ];
            assert_eq!(changes, [made.is_flipped; 3], "{made:?}");
            flips += usize::from(made.is_flipped);
        }
        assert!(
            (forms.len() / 10..forms.len() / 2).contains(&flips),
            "{flips}"
        );
    }
}

#[test]
fn a_choice_borrows_only_questions_that_have_another_answer() {
    let choice = |question: &str, gold| {
        ChoiceExample::new(question, "A story.", question, [gold, "Nobody"], Some(0)).into()
    };
    let examples: [Example; 3] = [
        choice("Who painted?", "Ada"),
        choice("Who sang?", "Old Ada"),
        choice("Who swam?", "Ivo"),
    ];
    for (original, made) in forms(&examples) {
        assert_eq!(&made.example, original);
        let swam = |question: &String| question == "Who swam?";
        assert!(
            made.other_questions
                .iter()
                .all(|other| swam(other) != (original.question() == "Who swam?"))
        );
    }
}

#[test]
fn a_document_gains_nodes_that_are_not_selected() {
    let page = |&[sentence, question, _]: &[&str; 3]| {
        let document = Document::new(["It rained.", sentence].map(Node::from));
        SelectExample::new(question, document, question, Some(vec![1])).into()
    };
    let examples = Vec::from_iter(ENGLISH.iter().chain(&CHINESE).map(page));
    for (original, made) in forms(&examples) {
        let [before, after] = [original, &made.example].map(|example| example.as_select().unwrap());
        let (gold, selected) = (
            before.document.text_of(&[1]),
            after.selected.as_ref().unwrap(),
        );
        assert!((3..=4).contains(&after.document.len()) && selected.len() == 1);
        let text = after.document.text_of(selected);
        assert!(
            text.contains(gold.trim_end_matches(['.', '。'])) && (text != gold) == made.is_flipped,
            "{text}"
        );
    }
}

#[test]
fn the_probe_restates_the_question_in_place_of_the_answers_sentence() {
    let passage = "It rained. The one with the brush was Ada. It stopped.";
    let gold = Some(vec![GoldSpan::new("Ada", passage.find("Ada"))]);
    let examples = [SpanExample::new("q", passage, "Who painted the mill?", gold).into()];
    let probe = over_correction_probe(&examples, &BuiltInTagger::new());
    assert_eq!(
        probe.examples[0].passage(),
        "It rained. Ada painted the mill. It stopped."
    );
    assert_eq!(answer(&probe.examples[0]), (11..14, "Ada"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_keeps_its_answer_in_place(question in "(Who |did |谁|é|Ada|\\PC| |\\?|'){0,9}", filler in "(\\PC| |\\.|。|\n){0,12}", seed: u64) {
        let examples = spans(&[ENGLISH[0], CHINESE[0], ["Ivo left.", &question, "Ivo"]], &filler);
        let source = Counterfactuals::new(&examples, &BuiltInTagger::new());
        let made = (0..3).filter_map(|index| Some(source.make(index, seed)?.example));
        for example in made.chain(over_correction_probe(&examples, &BuiltInTagger::new()).examples) {
            prop_assert!(!answer(&example).1.is_empty());
        }
    }
}
