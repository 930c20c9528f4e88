//! Span scores against the official functions, Chinese scores, and worst cases.

use cvcqa_metrics::{AdversarialRow, SpanScore, SpanScorer, worst_cases};
use proptest::prelude::*;
use serde_json::{Value, from_value};

use SpanScorer::{Characters, Squad1, Squad2};

/// Written by `python -m reference.squad_scores`.
fn reference(key: &str) -> Value {
    let mut file: Value = serde_json::from_str(include_str!("squad_scores.json")).unwrap();
    file[key].take()
}

fn score(scorer: SpanScorer, prediction: &str, gold: &[&str]) -> (f64, f64) {
    let SpanScore { exact_match, f1 } = scorer.score(prediction, gold);
    (exact_match, f1)
}

#[test]
fn both_versions_give_the_official_scores_to_the_last_bit() {
    let cases: Vec<Value> = from_value(reference("cases")).unwrap();
    assert!(cases.len() > 40);
    for case in cases {
        let prediction = case["prediction"].as_str().unwrap();
        let gold: Vec<String> = from_value(case["gold"].clone()).unwrap();
        for scorer in [Squad1, Squad2] {
            // Version 1.1 has no score of its own for a question without answers.
            let key = if gold.is_empty() { Squad2 } else { scorer }.name();
            let (exact_match, f1) = from_value(case[key].clone()).unwrap();
            let expected = SpanScore { exact_match, f1 };
            assert_eq!(scorer.score(prediction, &gold), expected, "{key}: {case}");
        }
    }
}

#[test]
fn every_character_ends_a_word_where_it_does_in_python() {
    let runs: Vec<(char, char, bool)> = from_value::<Vec<(u32, u32, _)>>(reference("ends_a_word"))
        .unwrap()
        .into_iter()
        .map(|(first, last, ends)| (first.try_into().unwrap(), last.try_into().unwrap(), ends))
        .collect();
    assert!(runs.len() > 1_000);
    for (first, last, ends_a_word) in runs {
        for character in first..=last {
            let rest = format!("{character}x");
            let (exact_match, _) = score(Squad1, &format!("the{rest}"), &[&rest]);
            assert_eq!(exact_match == 1.0, ends_a_word, "{character:?}");
        }
    }
}

#[test]
fn chinese_is_compared_by_character_without_its_punctuation() {
    assert_eq!(score(Squad1, "上海。", &["上海港"]), (0.0, 0.0));
    for (prediction, gold, expected) in [
        ("上海。", "上海港", (0.0, 0.8)),
        ("《上 海》，“港”！……", "上海港", (1.0, 1.0)),
        ("玛塔·伊沃", "玛塔伊沃", (1.0, 1.0)),
        ("海上", "上海", (0.0, 1.0)),
        ("𠮷𠀋", "𠮷田", (0.0, 0.5)),
        ("〇〇", "二〇", (0.0, 0.5)),
        ("1998年", "1999年", (0.0, 0.5)),
        ("The Old Mill乐队", "old mill 乐队", (1.0, 1.0)),
        ("A股", "B股", (0.0, 0.5)),
    ] {
        assert_eq!(score(Characters, prediction, &[gold]), expected, "{gold}");
    }
}

#[test]
fn every_script_without_spaces_is_compared_by_character() {
    // Each prediction has half of its gold's characters, so precision is 1, recall ½ and F1 ⅔.
    for (prediction, gold) in [
        ("ケーキ。", "あまいケーキ"),
        ("ｹｰｷ", "ﾁｰｽｹｰｷ"),
        ("แมว", "แมวขาว"),
        ("ແມວ", "ແມວຂາວ"),
        ("កក។", "កកដង"),
        ("ကခ။", "ကခဂဃ"),
        ("ཀ་", "ཀ་ཁ།"),
    ] {
        let scorer = SpanScorer::choose([gold], false);
        assert_eq!(
            score(scorer, prediction, &[gold]),
            (0.0, 2.0 / 3.0),
            "{gold}"
        );
    }
    for spaced in [
        "흰 고양이",
        "белый кот",
        "सफ़ेद बिल्ली",
        "Its name is ケーキ, or cake.",
    ] {
        assert_eq!(SpanScorer::choose([spaced], false), Squad1, "{spaced}");
    }
}

#[test]
fn a_repeated_passage_counts_each_time() {
    let english = "The port is busy.";
    assert_eq!(
        SpanScorer::choose(["上海港", "上海港", english], false),
        Characters
    );
    assert_eq!(
        SpanScorer::choose(["上海港上海港", english, english], false),
        Squad1
    );
}

#[test]
fn in_chinese_too_only_abstaining_answers_an_unanswerable_question() {
    assert_eq!(score(Characters, "", &[]), (1.0, 1.0));
    assert_eq!(score(Characters, "", &["。"]), (1.0, 1.0));
    assert_eq!(score(Characters, "上海", &[]), (0.0, 0.0));
    assert_eq!(score(Characters, "", &["。", "上海"]), (0.0, 0.0));
}

#[test]
fn the_passages_together_choose_the_scorer() {
    let english = "The port of Shanghai (上海港) is busy all year.";
    let chinese = "Northern Lights号货轮在2019年停靠上海港。";
    assert_eq!(SpanScorer::choose([english], false), Squad1);
    assert_eq!(SpanScorer::choose([english], true), Squad2);
    assert_eq!(SpanScorer::choose([chinese], true), Characters);
    assert_eq!(SpanScorer::choose([english, chinese], false), Characters);
    assert_eq!(SpanScorer::choose(["上海港", english], false), Squad1);
    assert_eq!(SpanScorer::choose([], false), Squad1);
}

#[test]
fn the_first_worst_variant_counts_even_if_the_original_is_worse() {
    let rows = [
        ("tied", true, 0.5),
        ("helped", false, 0.0),
        ("alone", false, 0.3),
        ("tied", false, 0.1),
        ("helped", true, 1.0),
        ("tied", true, 0.5),
        ("no original", true, 0.9),
        ("no original", true, 0.2),
        ("no original", true, 0.4),
    ]
    .map(|(id, is_variant, f1)| AdversarialRow::new(id, is_variant, f1));
    assert_eq!(worst_cases(&rows), [0, 4, 2, 7]);
    assert_eq!(worst_cases(&[]), [0; 0]);
}

proptest! {
    #[test]
    fn any_text_scores_between_0_and_1_and_matches_itself(one in "(?s).{0,12}", other in "(?s).{0,12}") {
        for scorer in [Squad1, Squad2, Characters] {
            let joined = format!("{one} {other}");
            let (exact_match, f1) = score(scorer, &joined, &[&one]);
            prop_assert!((0.0..=1.0).contains(&f1));
            prop_assert!(scorer == Squad1 || exact_match <= f1);
            prop_assert_eq!(score(scorer, &one, &[&one]).0, 1.0);
        }
    }
}
