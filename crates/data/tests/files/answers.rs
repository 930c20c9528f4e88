//! The ways to name the right option.

use cvcqa_data::{AnswerForm, Contents, ReadOptions};

use crate::{problems, read_with};

fn read(options: &str, answers: &[&str], form: Option<AnswerForm>) -> Contents {
    let rows: String = answers
        .iter()
        .map(|answer| format!("p,q,{options},{answer}\n"))
        .collect();
    let mut reading = ReadOptions::default();
    reading.answers = form;
    read_with(
        "a.csv",
        format!("passage,question,A,B,C,answer\n{rows}"),
        &reading,
    )
    .unwrap()
}

#[track_caller]
fn indices(contents: Contents) -> Vec<Option<usize>> {
    let examples = contents.into_valid().unwrap().examples;
    examples
        .iter()
        .map(|example| example.as_choice().unwrap().answer)
        .collect()
}

#[test]
fn the_whole_file_shows_how_its_answers_are_written() {
    let cases: [(&str, [&str; 3]); 6] = [
        ("x,y,z", ["0", "1", "2.0"]),
        ("x,y,z", ["1", "2", "3"]),
        ("x,y,z", ["A", "(b)", "C."]),
        ("x,y,z", ["x", "Y", "z"]),
        ("x,y,z", ["0", "B", "z"]),
        ("2,1,1945", ["2", "1.0", "1945"]),
    ];
    for (options, answers) in cases {
        assert_eq!(
            indices(read(options, &answers, None)),
            [0, 1, 2].map(Some),
            "{answers:?}"
        );
    }
    assert_eq!(
        indices(read("x,y,z", &["", "-1", "0"], None)),
        [None, None, Some(0)]
    );
}

#[test]
fn what_could_mean_two_things_names_the_flag_that_settles_it() {
    let cases = [
        (
            "x,y,z",
            ["1", "2"],
            "--answers from-0 or --answers from-1",
            AnswerForm::From1,
            [0, 1],
        ),
        (
            "B,A,z",
            ["A", "B"],
            "--answers letter or --answers text",
            AnswerForm::Text,
            [1, 0],
        ),
    ];
    for (options, answers, flags, form, expected) in cases {
        let doubtful = read(options, &answers, None);
        assert!(doubtful.examples.is_empty() && problems(&doubtful)[0].ends_with(flags));
        assert_eq!(
            indices(read(options, &answers, Some(form))),
            expected.map(Some)
        );
    }
    assert_eq!(problems(&read("x,y,z", &["0", "0", "3"], None)).len(), 1);
}

#[test]
fn our_own_lines_count_from_0_but_a_file_without_a_0_is_doubted() {
    let read = |answers: [usize; 2]| {
        let line = |answer| {
            format!(
                "{}\n",
                serde_json::json!({"passage": "", "question": "", "options": [7, 8, 9], "answer": answer})
            )
        };
        crate::read("a.jsonl", answers.map(line).concat().repeat(10))
    };
    let doubted = read([1, 2]);
    assert!(problems(&doubted)[0].contains("--answers from-1"));
    assert_eq!(indices(doubted)[..2], [Some(1), Some(2)]);
    assert!(read([1, 3]).examples.is_empty());
}
