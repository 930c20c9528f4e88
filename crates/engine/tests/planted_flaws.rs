//! The audit of data, on generated sets that are clean or have one planted flaw.

use std::collections::HashSet;

use cvcqa_data::{ChoiceExample, Example, Label, PairExample};
use cvcqa_datasets::{generate_sample, generate_span_sample};
use cvcqa_engine::{DataAudit, Finding, FindingKind};

const QUESTIONS: usize = 200;

/// Draws words whose frequencies fall off as they do in real text.
struct Words(u64);

impl Words {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn text(&mut self, length: usize) -> String {
        let word = |_| {
            let bound = 1 + self.below(300);
            format!("w{}", self.below(bound))
        };
        Vec::from_iter((0..length).map(word)).join(" ")
    }
}

/// Two questions on each passage, whose answers have nothing to do with their words.
fn choices(seed: u64) -> Vec<ChoiceExample> {
    let mut words = Words(seed);
    let passages = Vec::from_iter((0..QUESTIONS / 2).map(|_| words.text(40)));
    let example = |index: usize| {
        let options = [(); 4].map(|()| {
            let length = 1 + words.below(3);
            words.text(length)
        });
        ChoiceExample::new(
            format!("q{index}"),
            &passages[index / 2],
            words.text(8),
            options,
            Some(words.below(4)),
        )
    };
    (0..QUESTIONS).map(example).collect()
}

fn pairs(seed: u64, label: impl Fn(&mut Words) -> usize) -> Vec<PairExample> {
    let mut words = Words(seed);
    let example = |index: usize| {
        PairExample::new(
            format!("q{index}"),
            words.text(12),
            words.text(6),
            Some(Label::THREE[label(&mut words)]),
        )
    };
    (0..QUESTIONS).map(example).collect()
}

fn examples(examples: Vec<impl Into<Example>>) -> Vec<Example> {
    examples.into_iter().map(Into::into).collect()
}

fn audit(all: Vec<impl Into<Example>>) -> DataAudit {
    DataAudit::new(&[("all", &examples(all))]).unwrap()
}

/// Changes every `step`th example, and returns the ids of those.
fn plant(
    examples: &mut [ChoiceExample],
    step: usize,
    flaw: impl Fn(&mut ChoiceExample, usize),
) -> Vec<String> {
    let change = |example: &mut ChoiceExample| {
        flaw(example, example.answer.unwrap());
        example.id.clone()
    };
    examples.iter_mut().step_by(step).map(change).collect()
}

#[track_caller]
fn assert_listed<'a>(
    audit: &'a DataAudit,
    kind: FindingKind,
    subject: &str,
    planted: &[String],
) -> &'a Finding {
    let mut findings = audit.findings.iter();
    let finding = findings.find(|finding| finding.kind == kind && finding.subject == subject);
    let finding = finding.unwrap_or_else(|| panic!("{kind:?} {subject} was not found"));
    let listed: HashSet<_> = finding.items.iter().map(|item| &item.id).collect();
    let found = planted.iter().filter(|id| listed.contains(id)).count();
    assert!(
        found > 0 && 10 * found >= 9 * planted.len(),
        "{found} of {}",
        planted.len()
    );
    assert!(finding.train_flags.is_empty() && !finding.cases.is_empty());
    finding
}

#[test]
fn twenty_clean_sets_of_each_kind_raise_at_most_two_findings() {
    let kinds: [fn(u64) -> Vec<Example>; 3] = [
        |seed| examples(choices(seed)),
        |seed| examples(pairs(seed, |words| words.below(3))),
        |seed| generate_sample(QUESTIONS, 0.0, seed),
    ];
    for clean in kinds {
        let findings = (0..20).flat_map(|seed| audit(clean(seed)).findings);
        let texts = Vec::from_iter(findings.map(|finding| finding.text));
        println!("{} false findings", texts.len());
        assert!(texts.len() <= 2, "{texts:#?}");
    }
}

#[test]
fn a_word_that_starts_right_options_is_found() {
    for step in [1, 3] {
        let mut set = choices(1);
        let planted = plant(&mut set, step, |example, right| {
            example.options[right].insert_str(0, "Mostly ")
        });
        let audit = audit(set);
        let words = assert_listed(&audit, FindingKind::GiveawayWords, "options", &planted);
        assert_eq!(words.items.len(), planted.len());
        assert!(
            words
                .text
                .contains("\"mostly\" is in the right option 100%"),
            "{}",
            words.text
        );
        let classifier = assert_listed(&audit, FindingKind::Heuristic, "options-only", &planted);
        assert!(classifier.items[0].evidence.contains("\"mostly\""));
    }
}

#[test]
fn a_word_is_tested_by_passage() {
    let mut set = choices(2);
    // These are both questions of twelve passages, and the chance of each passage is 1 in 4.
    plant(&mut set[..24], 1, |example, right| {
        example.options[right] += " mostly"
    });
    let words = audit(set).giveaway_words;
    assert_eq!(
        Vec::from_iter(words.iter().map(|word| (&*word.word, word.n))),
        [("mostly", 24)]
    );
    assert!((words[0].p_value / 0.25_f64.powi(12) - 1.0).abs() < 1e-9);
}

#[test]
fn a_word_of_wrong_options_is_found() {
    let mut set = choices(3);
    let planted = plant(&mut set, 3, |example, right| {
        example.options[(right + 1) % 4] += " didn't"
    });
    let audit = audit(set);
    let finding = assert_listed(&audit, FindingKind::GiveawayWords, "options", &planted);
    assert!(
        finding.items[0]
            .evidence
            .starts_with("The word \"didn't\" is only in wrong options")
    );
}

#[test]
fn punctuation_and_length_are_found() {
    let mut set = choices(4);
    let planted = plant(&mut set, 1, |example, right| example.options[right] += ".");
    assert_listed(
        &audit(set),
        FindingKind::Heuristic,
        "options-only",
        &planted,
    );

    let mut set = choices(4);
    let planted = plant(&mut set, 2, |example, right| {
        example.options[right] = example.options.join(" ")
    });
    assert_listed(&audit(set), FindingKind::Heuristic, "length", &planted);
}

#[test]
fn negation_in_contradictions_is_found_and_uneven_labels_are_not_blamed_on_words() {
    let mut set = pairs(5, |words| words.below(3));
    let mut planted = Vec::new();
    for pair in set
        .iter_mut()
        .filter(|pair| pair.label == Some(Label::Contradiction))
    {
        pair.hypothesis += " never";
        planted.push(pair.id.clone());
    }
    let negated = audit(set);
    assert_listed(&negated, FindingKind::GiveawayWords, "hypotheses", &planted);
    assert_listed(
        &negated,
        FindingKind::Heuristic,
        "hypothesis-only",
        &planted,
    );
    assert_eq!(negated.giveaway_words[0].predicts, "contradiction");

    let uneven = audit(pairs(5, |words| words.below(10).saturating_sub(7)));
    let subjects = Vec::from_iter(uneven.findings.iter().map(|finding| &*finding.subject));
    assert!(subjects.contains(&"position"), "{subjects:?}");
    assert!(
        !subjects
            .iter()
            .any(|subject| subject.starts_with("hypothes")),
        "{subjects:?}"
    );
}

#[test]
fn the_classifier_is_not_trained_on_the_passage_that_it_is_tested_on() {
    let mut set = choices(6);
    for index in 0..QUESTIONS {
        // Both questions of a passage have the same right option, whose word no other passage has.
        set[index].options =
            Vec::from_iter((0..4).map(|option| format!("p{}o{option}", index / 2)));
        set[index].answer = set[index / 2 * 2].answer;
    }
    let audit = audit(set);
    let classifier = audit.heuristics.last().unwrap();
    assert_eq!(
        (classifier.name, classifier.score.value),
        ("options-only", 25.0)
    );
}

#[test]
fn answers_in_questions_are_found_but_alternatives_are_not() {
    let mut set = choices(7);
    let planted = plant(&mut set, 10, |example, right| {
        example.question += &format!(" ({})", example.options[right].to_uppercase())
    });
    plant(&mut set[1..], 10, |example, _| {
        example.question += &format!(" {}?", example.options.join(", "))
    });
    let found = audit(set);
    let finding = assert_listed(&found, FindingKind::AnswerInQuestion, "questions", &planted);
    assert!(finding.items.iter().all(|item| !item.id.ends_with('1')));

    let mut spans = generate_span_sample(60, 7);
    let mut planted = Vec::new();
    for (index, example) in spans.iter_mut().enumerate() {
        let Example::Span(span) = example else {
            unreachable!()
        };
        let answer = &span.answers.as_ref().unwrap()[0].text;
        if index % 6 == 0 {
            span.question += &format!(" Was it {answer}?");
            planted.push(span.id.clone());
        } else if index % 6 == 1 {
            span.question += &format!(" Was it {answer} or not?");
        }
    }
    assert_eq!(audit(spans).answers_in_questions, planted);
}

#[test]
fn edited_copies_are_found_but_a_copy_with_another_answer_is_not() {
    let mut set = choices(8);
    let mut planted = Vec::new();
    for index in 0..50 {
        let mut copy = set[4 * index].clone();
        copy.id += "-copy";
        match index % 5 {
            0 => copy.question += " exactly",
            1 => copy.passage = format!("Once {} end", copy.passage.split_once(' ').unwrap().1),
            2 => copy.question = copy.question.replace(' ', ", ") + "?",
            3 => copy.options[(copy.answer.unwrap() + 1) % 4] += " too",
            _ => {
                copy.question += " not";
                copy.options[copy.answer.unwrap()] = "neither".into();
                set.push(copy);
                continue;
            }
        }
        planted.push(copy.id.clone());
        set.push(copy);
    }
    let audit = audit(set);
    assert_listed(&audit, FindingKind::NearDuplicates, "questions", &planted);
    for found in &audit.near_duplicates {
        assert!(
            planted.contains(&found.id) && found.id == format!("{}-copy", found.earlier),
            "{found:?}"
        );
    }
}

#[test]
fn repeats_and_leaks_are_listed_with_their_splits() {
    let train = choices(9);
    let mut test = choices(10);
    for index in 0..20 {
        test[index].passage = train[index].passage.clone() + " The end.";
    }
    test[20] = train[50].clone();
    test[20].id = "again".into();
    let planted = Vec::from_iter(test[..20].iter().map(|example| example.id.clone()));
    let audit = DataAudit::new(&[("train", &examples(train)), ("test", &examples(test))]).unwrap();

    let near = assert_listed(&audit, FindingKind::NearDuplicates, "passages", &planted);
    assert_eq!(near.items.len(), planted.len());
    assert_eq!(
        near.items[0].evidence,
        "In test, the passage is nearly that of q0 of train."
    );
    assert_listed(&audit, FindingKind::Leak, "train-test", &["again".into()]);
    assert_listed(
        &audit,
        FindingKind::Duplicates,
        "questions",
        &["q50".into(), "again".into()],
    );
    assert!(audit.near_duplicates.is_empty());
}
