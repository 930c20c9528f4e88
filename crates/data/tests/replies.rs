//! Reading the answer out of a language model's reply.

use cvcqa_data::{Answer, ChoiceExample, Example, PairExample, SpanExample};

fn chosen(reply: &str, options: &[&str]) -> Option<usize> {
    let example = ChoiceExample::new("q", "", "Which?", options.iter().copied(), None);
    match Answer::from_reply(reply, &example.into())? {
        Answer::Index(index) => Some(index),
        other => panic!("{other:?} is not an option"),
    }
}

const PETS: [&str; 4] = ["A dog", "a cat", "A cat and a dog.", "None"];

#[test]
fn a_letter_or_an_options_text_is_found_in_its_usual_wrappings() {
    for reply in [
        "B",
        " b\n",
        "B.",
        "B)",
        "(B)",
        "[B]",
        "**B**",
        "**B.** a cat",
        "B. a cat",
        "B: a cat",
        "B - a cat",
        "B\n\nThe passage says so.",
        "B is correct.",
        "Option B",
        "The answer is B",
        "The answer is B.",
        "The answer is: **B**",
        "The correct answer is B because it purrs.",
        "**Answer:** B",
        "Answer: (B) a cat",
        "A dog would bark, so the answer is B.",
        "The answer is A. Wait, it purrs. Final answer: B",
        "I would pick (B).",
        "$\\boxed{B}$",
        "答案是B。",
        "<think>The answer is A.</think>\nB",
        "a cat",
        "A cat.",
        "\"A cat\"",
        "The answer is a cat.",
    ] {
        assert_eq!(chosen(reply, &PETS), Some(1), "{reply:?}");
    }
    assert_eq!(chosen("The answer is A cat and a dog", &PETS), Some(2));
    assert_eq!(chosen("No, because it rained.", &["yes", "no"]), Some(1));
}

#[test]
fn a_reply_that_names_no_option_or_several_is_not_guessed_at() {
    for reply in [
        "",
        "E",
        "A bird",
        "The answer is a bird",
        "The answer is A bird",
        "I cannot tell.",
        "A or B",
        "A, B",
        "(A) or (B)",
        "The answer is A or B.",
        "It is not (B).",
        "The answer is not B",
        "A. A dog\nB. a cat\nC. A cat and a dog.",
        "<think>The answer is B",
        "B.C. was long ago",
        "None of these words help",
    ] {
        assert_eq!(chosen(reply, &PETS), None, "{reply:?}");
    }
    assert_eq!(chosen("I have no idea", &["yes", "no"]), None);
}

#[test]
fn options_that_look_alike_stay_apart() {
    assert_eq!(chosen("-5", &["5", "-5", "5.5"]), Some(1));
    assert_eq!(chosen("5.5.", &["5", "-5", "5.5"]), Some(2));
    assert_eq!(chosen(".5", &["5", ".5"]), Some(1));
    assert_eq!(chosen("C++", &["C#", "C++", "C"]), Some(1));
    assert_eq!(chosen("polish.", &["Polish", "polish"]), Some(1));
    assert_eq!(chosen("POLISH", &["Polish", "polish"]), None);
    assert_eq!(chosen("a", &["the", "a"]), Some(1));
    assert_eq!(chosen("AB.", &["x"; 30]), Some(27));
}

#[test]
fn where_options_are_letters_a_reply_gives_the_label_and_a_file_the_text() {
    let grades = ["B", "A"];
    assert_eq!(chosen("B", &grades), Some(1));
    let example = ChoiceExample::new("q", "", "Which grade?", grades, None);
    assert_eq!(Answer::Text("B".into()).option_in(&example), Some(0));
}

#[test]
fn a_label_is_read_unless_it_is_denied_or_one_of_several() {
    let example = Example::from(PairExample::new("p", "It rains.", "It is wet.", None));
    for (reply, label) in [
        ("Entailment.", Some("entailment")),
        ("**neutral**: it is no contradiction", Some("neutral")),
        ("The premise contradicts it.", Some("contradiction")),
        ("Not neutral. Answer: entailment", Some("entailment")),
        ("not_entailment", Some("non-entailment")),
        ("It is not a contradiction.", None),
        ("entailment, neutral or contradiction", None),
        ("LABEL_0", None),
    ] {
        let expected = label.map(|label| Answer::Text(label.into()));
        assert_eq!(Answer::from_reply(reply, &example), expected, "{reply:?}");
    }
}

#[test]
fn a_span_loses_its_wrapping_but_a_quotation_keeps_every_character() {
    let passage = "Una left the U.S. in May. Her answer is final.";
    let example = Example::from(SpanExample::new("s", passage, "Where?", None));
    let text = |text: &str| Some(Answer::Text(text.into()));
    for (reply, expected) in [
        ("the U.S.", text("the U.S.")),
        ("Her answer is final", text("Her answer is final")),
        ("The answer is \"in May\".", text("in May")),
        ("**Una**\n\nShe is the one who left.", text("Una")),
        ("Peru", text("Peru")),
        ("Unanswerable.", Some(Answer::None)),
        (" \n", None),
    ] {
        assert_eq!(Answer::from_reply(reply, &example), expected, "{reply:?}");
    }
}
