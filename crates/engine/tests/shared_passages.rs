//! Scoring and auditing examples that share their passages.

use cvcqa_data::{Answer, Document, Example, GoldSpan, SelectExample, SharedExamples, SpanExample};
use cvcqa_datasets::{
    generate_pair_sample, generate_sample, generate_select_sample, generate_span_sample,
};
use cvcqa_engine::{DataAudit, score_answers, score_shared_answers};

#[track_caller]
fn assert_scored_alike(examples: Vec<Example>, answer: impl Fn(usize) -> Answer) {
    let answers = (0..examples.len()).map(|index| (index % 7 != 3).then(|| answer(index)));
    let answers = Vec::from_iter(answers);
    let expected = score_answers("set", &examples, &answers).unwrap();
    let marks = &expected.results[0].marks;
    assert!(marks.iter().any(|&mark| mark != marks[0]), "{marks:?}");
    let found = score_shared_answers("set", &examples.into(), &answers).unwrap();
    assert_eq!(found, expected);
}

#[test]
fn shared_examples_get_the_scores_and_intervals_of_plain_ones() {
    let mut choices = generate_sample(60, 0.5, 1);
    for (index, example) in choices.iter_mut().enumerate() {
        let Example::Choice(choice) = example else {
            unreachable!()
        };
        match index % 9 {
            0 => choice.answer = None,
            1 | 2 => choice.passage.clear(),
            _ => {}
        }
    }
    assert_scored_alike(choices, |index| Answer::Index(index % 4));
    assert_scored_alike(generate_pair_sample(30, 0.5, 1), |_| {
        Answer::Text("neutral".into())
    });
    assert_scored_alike(generate_select_sample(30, 0.5, 1), |_| {
        Answer::Nodes(vec![1, 2])
    });

    let mut spans = generate_span_sample(40, 1);
    for index in 0..10 {
        let mut variant = spans[index].as_span().unwrap().clone();
        variant.variant_of = Some(variant.id.clone());
        variant.id += "-variant";
        variant.passage += " It rained.";
        spans.push(variant.into());
    }
    spans.reverse();
    let gold = |index: usize| spans[index].as_span().unwrap().answers.clone().unwrap();
    assert_scored_alike(spans.clone(), |index| {
        Answer::Text(gold(index)[0].text.clone())
    });
}

#[test]
fn a_passage_counts_for_each_of_its_questions_when_the_scorer_is_chosen() {
    let example = |(index, passage): (usize, &str)| {
        let gold = vec![GoldSpan::new("雨", None)];
        Example::from(SpanExample::new(
            index.to_string(),
            passage,
            "?",
            Some(gold),
        ))
    };
    let passages = ["下雨了", "It rained all day long.", "下雨了"];
    let examples = Vec::from_iter(passages.into_iter().enumerate().map(example));
    let report = score_shared_answers("set", &examples.into(), &[]).unwrap();
    assert_eq!(report.results[0].scorer, Some("characters"));
}

#[test]
fn the_sentence_rules_agree_with_a_scan_of_every_sentence() {
    // The first three words are frequent and the last is rare, which the index treats differently.
    let words = |number: usize| {
        [("red", 2), ("oak", 3), ("fox", 5), ("hill", 97)]
            .map(|(word, kinds)| format!("{word}{}", number % kinds))
    };
    let sentences = Vec::from_iter((0..400).map(|number| words(number).join(" ")));
    let document = Document::new(sentences.iter().map(String::as_str));
    let mut examples = Vec::new();
    let mut expected = 0.0;
    for index in 0..300 {
        let right = index * 7 % 400;
        let mut asked = words(right).to_vec();
        asked[index % 4] = words(index * 13)[index / 4 % 4].clone();
        asked.truncate(1 + index % 5);
        let score = |sentence: usize| {
            asked
                .iter()
                .filter(|word| words(sentence).contains(word))
                .count()
        };
        let scores = Vec::from_iter((0..400).map(score));
        let best = scores.iter().max().unwrap();
        if scores[right] == *best {
            expected += 100.0 / 300.0 / scores.iter().filter(|&score| score == best).count() as f64;
        }
        let example = SelectExample::new(
            index.to_string(),
            document.clone(),
            asked.join(" "),
            Some(vec![right]),
        );
        examples.push(Example::from(example));
    }
    let audit = DataAudit::of_shared(&[("all", &SharedExamples::from(examples))]).unwrap();
    let overlap = &audit.heuristics[2];
    assert!(
        expected > 5.0 && (overlap.score.value - expected).abs() < 1e-9,
        "{overlap:?}, {expected}"
    );
    assert!((overlap.chance - 0.25).abs() < 1e-9);
}
