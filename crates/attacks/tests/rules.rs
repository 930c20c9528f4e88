//! Each rule on a literal case. Every case is tried under many seeds.

use std::collections::BTreeSet;

use cvcqa_attacks::Attack::{self, Adv1, Adv2, Adv3, Adv4};
use cvcqa_attacks::{DEFAULT_SEED, SkipReason};
use cvcqa_data::{ChoiceExample, Example, Task};

const STORY: &str = "Mia flew a kite in the park. Tom baked bread. It rained all evening.";

/// Questions on `passage`, each with its options; the first option is right.
fn set(passage: &str, questions: &[(&str, &[&str])]) -> Vec<Example> {
    let example = |(id, (question, options)): (usize, &(&str, &[&str]))| {
        ChoiceExample::new(
            id.to_string(),
            passage,
            *question,
            options.to_vec(),
            Some(0),
        )
        .into()
    };
    questions.iter().enumerate().map(example).collect()
}

/// Every text that `attack` adds to the first example under some seed.
fn additions(attack: Attack, examples: &[Example]) -> Vec<String> {
    let old = examples[0].as_choice().unwrap();
    let mut added = BTreeSet::new();
    for set in (0..40).map(|seed| attack.apply(examples, seed)) {
        if set.sources.first() == Some(&0) {
            let new = set.examples[0].as_choice().unwrap();
            added.extend(
                new.options
                    .iter()
                    .filter(|option| !old.options.contains(option))
                    .cloned(),
            );
            added.extend(new.passage.get(old.passage.len() + 1..).map(str::to_owned));
        }
    }
    added.into_iter().collect()
}

fn skip_reason(attack: Attack, question: &str, options: &[&str]) -> Option<SkipReason> {
    let attacked = attack.apply(&set(STORY, &[(question, options)]), DEFAULT_SEED);
    attacked.skipped.first().map(|&(reason, _)| reason)
}

#[test]
fn attacks_parse_by_name_or_title() {
    let tasks = [Task::Choice, Task::Span, Task::Select, Task::Pair];
    let by_task = tasks.map(Attack::for_task);
    assert_eq!(by_task.map(<[_]>::len), [4, 2, 2, 0]);
    assert_eq!(by_task.concat(), Vec::from_iter(Attack::all()));
    for attack in Attack::all() {
        assert_eq!(attack.name(), format!("{attack:?}").to_lowercase());
        assert!((20..80).contains(&attack.description().len()), "{attack}");
    }
    assert_eq!("ADV2".parse(), Ok(Adv2));
    assert_eq!("add1ent2pas".parse(), Ok(Adv4));
    assert_eq!(
        "adv5".parse::<Attack>().unwrap_err().to_string(),
        "unknown attack \"adv5\"; the attacks are adv1 (Add1Truth2Opt), adv2 (Add2Truth2Opt), \
         adv3 (Add1Pas2Opt), adv4 (Add1Ent2Pas), addsent (AddSent), addverb (AddVerb), \
         echo (Echo), lookalike (Lookalike)"
    );
}

/// If this fails, published scores no longer refer to the sets that the attacks make.
#[test]
fn the_default_seed_gives_the_same_sets_for_ever() {
    let examples = set(
        STORY,
        &[
            ("Who flew a kite?", &["Mia", "Tom", "Anna", "Ben"]),
            ("What was baked?", &["bread", "a cake"]),
            ("When did it rain?", &["all evening", "at noon"]),
        ],
    );
    let outcomes: Vec<_> = Attack::for_task(Task::Choice)
        .iter()
        .map(|attack| {
            let attacked = attack.apply(&examples, DEFAULT_SEED);
            let first = attacked.examples[0].as_choice().unwrap();
            first.options.join("|") + &first.passage[STORY.len()..]
        })
        .collect();
    assert_eq!(
        outcomes,
        [
            "Mia|Tom|Anna|bread",
            "Mia|bread|Anna|all evening",
            "Mia|Tom|Tom baked bread.|Ben",
            "Mia|Tom|Anna|Ben Carla."
        ]
    );
}

#[test]
fn faulty_examples_are_counted_by_reason() {
    let example = |options: &[&str], answer| {
        ChoiceExample::new("id", STORY, "Who flew a kite?", options.to_vec(), answer).into()
    };
    let examples = [
        example(&["Mia", "Tom"], None),
        example(&["Mia", "Tom"], Some(2)),
        example(&["Mia", "Tom"], Some(0)),
        example(&["Mia", "mia."], Some(0)),
        example(&["Mia"], Some(0)),
    ];
    for attack in [Adv3, Adv4] {
        let attacked = attack.apply(&examples, DEFAULT_SEED);
        assert_eq!(attacked.sources, [2]);
        assert_eq!(
            attacked.skipped,
            [
                (SkipReason::NoGoldAnswer, 2),
                (SkipReason::DuplicateOptions, 1),
                (SkipReason::TooFewOptions, 1)
            ]
        );
    }
}

#[test]
fn questions_that_a_new_option_would_answer_are_passed_over() {
    let negative = [
        "Which is NOT true?",
        "Mia likes all of these except _ .",
        "What didn’t Mia fly?",
        "Which of the following is wrong?",
        "If it rains, what can't Mia do?",
    ];
    let open = [
        "Which of the following is true?",
        "Which one is right?",
        "What can we learn from the passage?",
        "It can be inferred that ___.",
        "What do we know about Mia?",
        "What does the man say about kites?",
        "The author would agree that _",
        "According to the passage, _ .",
        "According to the text, Mia _ .",
    ];
    for attack in [Adv1, Adv2, Adv3] {
        let reason = |question| skip_reason(attack, question, &["x", "y", "z"]);
        for question in negative {
            assert_eq!(
                reason(question),
                Some(SkipReason::NegativeQuestion),
                "{question}"
            );
        }
        for question in open {
            assert_eq!(
                reason(question),
                Some(SkipReason::OpenQuestion),
                "{question}"
            );
        }
        for gold in [
            "All of the above.",
            "Both B and C",
            "A) or B)",
            "None of them",
        ] {
            assert_eq!(
                skip_reason(attack, "Who ran?", &[gold, "Mia", "Tom"]),
                Some(SkipReason::GoldNamesOptions),
                "{gold}"
            );
        }
    }
}

#[test]
fn questions_that_only_look_negative_or_open_are_attacked() {
    for question in [
        "Why didn't Ben come?",
        "What does Ben do if he can't sleep?",
        "Ben must pay at least _ .",
        "What's wrong with Ben?",
        "How many games are mentioned in the passage?",
        "When did Ben learn to swim?",
    ] {
        assert_eq!(skip_reason(Adv3, question, &["x", "y"]), None, "{question}");
    }
}

#[test]
fn only_safe_truths_are_borrowed() {
    let mut examples = set(
        STORY,
        &[
            (
                "What did Mia fly in the park?",
                &["a red kite", "a plane", "a flag"],
            ),
            ("Who baked?", &["Tom", "Ben"]),
            ("What was torn?", &["the kite", "a sail"]),
            ("What was new?", &["a big red kite", "a hat"]),
            ("What roared?", &["A plane.", "a lion"]),
            ("What was it that Mia flew?", &["her toy", "a drone"]),
            ("Who ate?", &["Both B and C", "Mia", "Tom"]),
        ],
    );
    examples.extend(set("Another story.", &[("Who sang?", &["Eva", "Ben"])]));
    assert_eq!(additions(Adv1, &examples), ["Tom"]);
    assert!(additions(Adv2, &examples).is_empty());

    examples.extend(set(STORY, &[("Who washed up?", &["Tom.", "Ben"])]));
    assert!(additions(Adv2, &examples).is_empty(), "one truth twice");
    examples.extend(set(STORY, &[("When did it rain?", &["late", "early"])]));
    assert_eq!(additions(Adv2, &examples), ["Tom", "Tom.", "late"]);
}

#[test]
fn a_truth_that_gives_the_same_answer_in_other_words_is_not_borrowed() {
    for [(question, gold), (other_question, truth)] in [
        [
            ("What is the best title?", "A windy day"),
            ("What is it mainly about?", "Kites"),
        ],
        [
            ("Did Mia have fun?", "Yes, lots."),
            ("Was there bread?", "Yes, there was."),
        ],
        [("How many flew?", "two"), ("How old is Tom?", "2")],
        [
            ("How does the man feel?", "Glad"),
            ("What is the man's attitude?", "Happy"),
        ],
    ] {
        let examples = set(
            STORY,
            &[(question, &[gold, "x"]), (other_question, &[truth, "y"])],
        );
        assert!(additions(Adv1, &examples).is_empty(), "{question}");
    }
}

#[test]
fn a_sentence_comes_from_afar_and_shares_no_word_with_the_gold() {
    let passage = "Tom baked bread. The oven was hot. Mia ran home. A storm had begun. She got wet. \
                   Oh dear. Two dogs barked. Storms pass quickly.";
    let examples = set(
        passage,
        &[("Why did Mia run home?", &["Because of a storm", "To eat"])],
    );
    assert_eq!(
        additions(Adv3, &examples),
        ["Tom baked bread.", "Two dogs barked."]
    );
}

#[test]
fn a_speaker_is_not_quoted_when_asked_what_she_means() {
    let passage = "M: The concert starts soon. W: My desk is piled with work.";
    let examples = set(
        passage,
        &[(
            "What does the woman mean?",
            &["She is busy.", "She is ill."],
        )],
    );
    assert_eq!(additions(Adv3, &examples), ["The concert starts soon."]);
}

#[test]
fn entities_are_replaced_by_their_own_kind_from_outside_the_options() {
    let appended = |options| additions(Adv4, &set(STORY, &[("Which one?", options)]));
    assert_eq!(
        appended(&["on Monday or Friday", "on Sunday"]),
        [
            "On Saturday.",
            "On Thursday.",
            "On Tuesday.",
            "On Wednesday."
        ]
    );
    assert_eq!(
        appended(&["2, 3, 4, 5 or 6", "nine eggs"]),
        ["Eight eggs.", "Seven eggs."]
    );
    assert_eq!(
        appended(&["$40, $50, $60, $70, $80 or $90", "$10!"]),
        ["$20!", "$30!"]
    );
    assert_eq!(
        appended(&["4, 5, 6, 7, 8, 9, 10 or 11", "at 1:45"]),
        ["At 2:45.", "At 3:45."]
    );
    assert!(appended(&["Japan", "in the US"]).contains(&"In Kenya.".to_owned()));
    assert!(
        appended(&["Tom", "a kite"]).is_empty(),
        "the gold is never used"
    );
}

#[test]
fn names_come_from_the_other_passages() {
    let mut examples = set(
        "Her friend Zuri met Tom.",
        &[("Who left?", &["Tom", "Zuri's dog"])],
    );
    examples.extend(set(
        "A boy named Kofi lives in Kumasi.",
        &[("Who?", &["x", "y"])],
    ));
    assert_eq!(additions(Adv4, &examples), ["Kofi's dog."]);
}

#[test]
fn no_appended_sentence_makes_a_wrong_option_right() {
    let reason = |question, wrong| skip_reason(Adv4, question, &["x", wrong]);
    assert_eq!(
        reason("How many came?", "More than 50."),
        Some(SkipReason::NoEntity)
    );
    assert_eq!(
        reason("Which is NOT true?", "She was born in 1990."),
        Some(SkipReason::NoEntity)
    );
    assert_eq!(reason("Which is NOT true?", "Mia was born in 1990."), None);
}

#[test]
fn an_earlier_kept_tail_stays_kept() {
    let once = Adv4.apply(&set("Où?", &[("When?", &["x", "Café on Monday"])]), 1);
    let twice = Adv4.apply(&once.examples, 2);
    let example = twice.examples[0].as_choice().unwrap();
    assert_eq!(example.passage.len() - example.kept_tail, "Où? ".len());
}
