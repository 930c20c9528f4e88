use cvcqa_data::{GoldSpan, Task};

use super::*;
use crate::task::Encoded;
use crate::task::preprocessor::spelled;

const WORDS: [&str; 12] = [
    "copper", "conducts", "heat", "1990s", "word", "what", "did", "the", "baker", "sell", "?",
    "gold",
];

fn preprocessor(max_length: usize, overlap: usize) -> Preprocessor {
    Preprocessor::for_words(Task::Span, &WORDS, max_length, overlap)
}

fn encode(preprocessor: &Preprocessor, passage: &str, question: &str, gold: &str) -> Encoded {
    let answers = vec![GoldSpan::new(gold, passage.find(gold))];
    let example = SpanExample::new("a", passage, question, Some(answers));
    preprocessor
        .encode_all(&[example.into()], &[View::NO_VERBS])
        .unwrap()
        .remove(0)
}

fn golds(example: &Encoded) -> Vec<usize> {
    example.targets().iter().map(|target| target.gold).collect()
}

/// Encodes forty one-token words, of which those in `gold` are the answer.
fn forty_words(preprocessor: &Preprocessor, gold: Range<usize>) -> Encoded {
    let word = |index| {
        if gold.contains(&index) {
            "gold "
        } else {
            "word "
        }
    };
    let passage: String = (0..40).map(word).collect();
    encode(
        preprocessor,
        &passage,
        "What",
        "gold ".repeat(gold.len()).trim(),
    )
}

#[test]
fn answers_on_the_first_and_last_token_get_real_labels() {
    let preprocessor = preprocessor(16, 2);
    for (gold, slot) in [("Copper", 1), ("heat", 3)] {
        assert_eq!(
            golds(&encode(&preprocessor, "Copper conducts heat", "What", gold)),
            [slot; 2]
        );
    }
}

#[test]
fn an_answer_inside_a_token_labels_it_whole_and_is_counted() {
    let preprocessor = preprocessor(16, 2);
    let example = encode(&preprocessor, "1990s heat", "What", "1990");
    assert_eq!(golds(&example), [1, 1]);
    assert_eq!(preprocessor.truncation_stats(&[example]).inexact, 1);
    assert_eq!(
        preprocessor
            .truncation_stats(&[encode(&preprocessor, "1990s heat", "What", " heat")])
            .inexact,
        0
    );
}

#[test]
fn only_a_window_with_the_whole_answer_holds_it() {
    // The windows are 0..20, 14..34 and 28..40, and their slots start at 1, 21 and 41.
    let overlapping = preprocessor(24, 6);
    let partly_in_first = forty_words(&overlapping, 17..22);
    assert_eq!(golds(&partly_in_first), [24, 28]);
    assert!(
        partly_in_first
            .targets()
            .iter()
            .all(|target| target.ignored.is_empty())
    );

    let in_both = forty_words(&overlapping, 14..16).targets();
    let labels: Vec<_> = in_both
        .into_iter()
        .map(|target| (target.gold, target.ignored))
        .collect();
    assert_eq!(labels, [(15, vec![21]), (16, vec![22])]);

    let apart = preprocessor(24, 1);
    let in_neither = forty_words(&apart, 17..22);
    assert_eq!(
        apart
            .truncation_stats(std::slice::from_ref(&in_neither))
            .unplaced,
        1
    );
    assert!(in_neither.for_training().is_none());
}

#[test]
fn training_keeps_the_windows_around_the_answer() {
    let example = forty_words(&preprocessor(5, 0), 30..31);
    assert_eq!(example.sequences(), 40);
    let example = example.for_training().unwrap();
    assert_eq!((example.sequences(), golds(&example)), (16, vec![9, 9]));
}

#[test]
fn a_long_question_is_cut_and_counted_and_a_huge_overlap_is_refused() {
    let (passage, question) = ("word ".repeat(100), "what ".repeat(20));
    let tight = preprocessor(32, 16);
    let Encoded::Span(example) = encode(&tight, &passage, &question, "word") else {
        panic!()
    };
    assert_eq!(
        (example.windows[1].clone(), example.windows[11].clone()),
        (7..30, 77..100)
    );
    assert_eq!(
        tight
            .truncation_stats(&[Encoded::Span(example)])
            .questions_cut,
        1
    );

    let example = SpanExample::new("a", passage, question, None).into();
    let refusal = preprocessor(32, 28)
        .encode_all(&[example], &[])
        .unwrap_err()
        .to_string();
    assert!(
        refusal.starts_with("max-length is 32, so an overlap of 28"),
        "{refusal}"
    );
}

#[test]
fn views_delete_parts_of_the_question_and_keep_the_slots_in_line() {
    let preprocessor = preprocessor(20, 2);
    let passage = "Copper conducts heat";
    let example = encode(&preprocessor, passage, "What did the baker sell?", "heat");
    for (view, question) in [
        (View::FULL, "what did the baker sell ? "),
        (View::NO_ENTITIES, "what did the sell ? "),
        (View::NO_VERBS, "did the baker ? "),
        (View::NO_QUESTION, ""),
    ] {
        let spelled = spelled(&preprocessor, &WORDS, &example, view, 0);
        assert_eq!(spelled, format!("| {question}| copper conducts heat |"));
        let tokens: Vec<_> = spelled.split(' ').collect();
        let rows = example.rows(view, &|_| 0.0);
        let slots: Vec<_> = rows[0]
            .iter()
            .map(|output| tokens[output.unwrap() / 2])
            .collect();
        assert_eq!(slots, ["|", "copper", "conducts", "heat"]);
        assert!(
            rows[0]
                .iter()
                .zip(&rows[1])
                .all(|(start, end)| start.unwrap() + 1 == end.unwrap())
        );
    }
}

#[test]
fn the_null_slot_comes_from_the_window_least_sure_of_it() {
    let example = forty_words(&preprocessor(24, 6), 0..1);
    // Each full window has 24 tokens, so the second's first outputs are 48 and 49.
    let rows = example.rows(View::FULL, &|output| if output == 49 { -1.0 } else { 0.0 });
    assert_eq!(
        [rows[0][NULL_SLOT], rows[1][NULL_SLOT]],
        [Some(48), Some(49)]
    );
}
