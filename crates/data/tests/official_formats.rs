//! MCTest, DREAM and RACE, detection and folders, on made-up files.

use std::fs;

use cvcqa_data::{ChoiceExample, Contents, Error, Example, Format, read};
use serde_json::json;
use tempfile::TempDir;

const JSON_LINE: &str = r#"{"passage":"p","question":"q","options":["a","b"]}"#;

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn read_folder(files: &[(&str, &str)]) -> Contents {
    read(folder_of(files).path(), None).unwrap()
}

fn ids(contents: &Contents) -> Vec<&str> {
    contents.examples.iter().map(Example::id).collect()
}

fn assert_problems(contents: &Contents, expected: &[&str]) {
    assert_eq!(
        contents.problems.len(),
        expected.len(),
        "{:?}",
        contents.problems
    );
    for (problem, expected) in contents.problems.iter().zip(expected) {
        assert!(problem.to_string().contains(expected), "{problem}");
    }
}

fn mctest_line(id: &str) -> String {
    let questions = "\tone: Who left?\t\"Ivo\tUna\tAl\tBo\tmultiple: Why?\ta\tb\tc\td".repeat(2);
    format!("{id}\tAuthor: 1\tIvo left.\\newline\\tabUna stayed.{questions}\r\n")
}

fn dream_file() -> String {
    let question =
        |answer| json!({"question": "Who left?", "choice": ["Una", "Ivo"], "answer": answer});
    let dialogues = json!([
        [
            ["M: Ivo left.", "W: Oh."],
            [question("Ivo"), question("Al"), question("Una")],
            "1-2"
        ],
        ["no turns"],
    ]);
    format!("{dialogues:#}")
}

fn race_file(answers: &[&str]) -> String {
    let options = [["Una", "Ivo"], ["a", "b"]];
    json!({"answers": answers, "options": options, "questions": ["_ left.", "Why?"], "article": "Ivo left."}).to_string()
}

#[test]
fn mctest_loses_its_escapes_and_prefixes_but_keeps_quotes() {
    let contents = read_folder(&[("a.tsv", &mctest_line("s.0")), ("a.ans", "A\tD\tB\tC\r\n")]);
    let options = ["\"Ivo", "Una", "Al", "Bo"];
    let first = ChoiceExample::new(
        "s.0-q1",
        "Ivo left.\n\tUna stayed.",
        "Who left?",
        options,
        Some(0),
    );
    assert_eq!(contents.examples[0], first.into());
    let last = contents.examples[3].as_choice().unwrap();
    assert_eq!((last.question.as_str(), last.answer), ("Why?", Some(2)));
    assert_eq!(contents.files.len(), 2);
}

#[test]
fn mctest_without_answers_is_unlabelled() {
    let contents = read_folder(&[("a.tsv", &mctest_line("s.0"))]);
    assert_eq!(
        contents
            .examples
            .iter()
            .map(Example::is_labelled)
            .collect::<Vec<_>>(),
        [false; 4]
    );
}

#[test]
fn an_invalid_mctest_line_does_not_shift_later_answers() {
    let stories = format!("short\tline\n{}{}", mctest_line("s.1"), mctest_line("s.2"));
    let contents = read_folder(&[
        ("a.tsv", &stories),
        ("a.ans", "A A A A\nB B E B\nC C C C\n"),
    ]);
    assert_problems(
        &contents,
        &[
            "a.ans, line 2: the answer \"E\"",
            "a.tsv, line 1: an MCTest line has 23",
        ],
    );
    assert_eq!(ids(&contents), ["s.2-q1", "s.2-q2", "s.2-q3", "s.2-q4"]);
    assert_eq!(contents.examples[0].as_choice().unwrap().answer, Some(2));
}

#[test]
fn mctest_answers_of_another_length_are_not_trusted() {
    let stories = mctest_line("s.0") + &mctest_line("s.1");
    let contents = read_folder(&[("a.tsv", &stories), ("a.ans", "A A A A\n")]);
    assert_problems(&contents, &["each of 2 stories, found 1"]);
    assert_eq!(contents.examples, []);
}

#[test]
fn dream_joins_turns_and_reports_each_invalid_record() {
    let contents = read_folder(&[("a.json", &dream_file())]);
    let first = ChoiceExample::new(
        "1-2-q1",
        "M: Ivo left. W: Oh.",
        "Who left?",
        ["Una", "Ivo"],
        Some(1),
    );
    assert_eq!(contents.examples[0], first.into());
    assert_eq!(ids(&contents), ["1-2-q1", "1-2-q3"]);
    assert_problems(
        &contents,
        &[
            "dialogue 1-2, question 2: the answer \"Al\"",
            "dialogue number 2: ",
        ],
    );
}

#[test]
fn race_folders_are_read_in_numeric_order_past_notes_and_damage() {
    let contents = read_folder(&[
        ("middle/1.txt", &race_file(&["A", "C"])),
        ("high/10.txt", &race_file(&["A", "A"])),
        ("high/9.txt", &race_file(&["B", "A"])),
        ("high/11.txt", "{\"answers\": ["),
        ("high/12.txt", &race_file(&["A"])),
        ("high/._9.txt", "\0"),
        ("README.txt", "Made up."),
    ]);
    assert_eq!(
        ids(&contents),
        [
            "high9-q1",
            "high9-q2",
            "high10-q1",
            "high10-q2",
            "middle1-q1"
        ]
    );
    let first = ChoiceExample::new("high9-q1", "Ivo left.", "_ left.", ["Una", "Ivo"], Some(1));
    assert_eq!(contents.examples[0], first.into());
    assert_problems(
        &contents,
        &[
            "11.txt, whole file: not a RACE record",
            "`answers` has 1",
            "1.txt, question 2",
        ],
    );
}

#[test]
fn content_shows_the_format_when_the_name_does_not() {
    let texts = [
        JSON_LINE.to_owned(),
        mctest_line("s"),
        dream_file(),
        race_file(&["A", "B"]),
    ];
    for (text, examples) in texts.iter().zip([1, 4, 2, 2]) {
        let folder = folder_of(&[("data", text)]);
        assert_eq!(
            read(&folder.path().join("data"), None)
                .unwrap()
                .examples
                .len(),
            examples
        );
    }
}

#[test]
fn a_given_format_overrides_detection() {
    let folder = folder_of(&[("a.jsonl", &race_file(&["A", "B"]))]);
    let as_lines = read(folder.path(), None).unwrap();
    assert_eq!(ids(&as_lines), ["line-1-q1", "line-1-q2"]);
    let as_race = read(folder.path(), Some(Format::Race)).unwrap();
    assert!(ids(&as_race)[1].ends_with("a.jsonl-q2"));
}

#[test]
fn paths_without_readable_data_are_errors() {
    let folder = folder_of(&[("a.dat", "a,b\n1,2\n")]);
    assert!(matches!(
        read(&folder.path().join("a.dat"), None),
        Err(Error::UnknownFormat { .. })
    ));
    assert!(matches!(
        read(&folder.path().join("b.csv"), None),
        Err(Error::Io { .. })
    ));
    assert!(matches!(
        read(folder.path(), None),
        Err(Error::NoExamples { .. })
    ));
}

#[test]
fn ids_stay_unique_across_merged_files() {
    let text = format!("{JSON_LINE}\n{}", JSON_LINE.replace('{', "{\"id\":0,"));
    let contents = read_folder(&[
        ("a.jsonl", JSON_LINE),
        ("b.jsonl", &text),
        ("c/b.jsonl", text.lines().nth(1).unwrap()),
    ]);
    assert_eq!(
        ids(&contents),
        ["a.jsonl:line-1", "b.jsonl:line-1", "0", "c/b.jsonl:0"]
    );
    assert_problems(
        &contents.into_valid().unwrap(),
        &["an earlier file has some of its ids"],
    );
}

#[cfg(unix)]
#[test]
fn a_link_back_to_the_folder_reads_nothing_twice() {
    let folder = folder_of(&[("a.jsonl", JSON_LINE)]);
    std::os::unix::fs::symlink(folder.path(), folder.path().join("again")).unwrap();
    assert_eq!(read(folder.path(), None).unwrap().examples.len(), 1);
}

#[test]
fn a_json_file_cut_at_any_byte_is_never_valid() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cut.json");
    for text in [
        JSON_LINE.replace('p', "é"),
        dream_file(),
        race_file(&["A", "B"]),
    ] {
        for length in 0..text.len() {
            fs::write(&path, &text.as_bytes()[..length]).unwrap();
            assert!(
                read(&path, None).and_then(Contents::into_valid).is_err(),
                "{length} of {text}"
            );
        }
    }
}
