//! Opening files and folders.

use std::{fs, path::Path};

use cvcqa_datasets::{Dataset, Error, Store, cvcqa_data::Split};
use tempfile::TempDir;

/// Each file holds one example, whose passage is the file's name.
fn folder_of(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in names {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(
            path,
            format!(r#"{{"passage":"{name}","question":"q","options":["a","b"]}}"#),
        )
        .unwrap();
    }
    folder
}

fn open(path: impl AsRef<Path>) -> Result<Dataset, Error> {
    Store::from_env().open(path.as_ref().to_str().unwrap(), None, &mut |event| {
        panic!("{event:?}")
    })
}

#[test]
fn files_and_subfolders_name_their_splits() {
    let names = [
        "quiz_Train.jsonl",
        "dev/a.jsonl",
        "validation-1.jsonl",
        "contest.jsonl",
    ];
    let folder = folder_of(&names);
    let dataset = open(&folder).unwrap();
    assert_eq!(dataset.splits(), [Split::Train, Split::Valid]);
    assert_eq!(dataset.read(Split::Valid).unwrap().examples.len(), 2);
    assert_eq!(dataset.published_size(Split::Valid), None);

    let all = dataset.read_all().unwrap().examples;
    assert_eq!(
        all.iter()
            .map(|example| example.passage())
            .collect::<Vec<_>>(),
        names
    );
    let message = dataset.read(Split::Test).unwrap_err().to_string();
    assert!(
        message.ends_with("has no test split; it has train, valid"),
        "{message}"
    );
}

/// The names of the files in a split of a folder that [`folder_of`] made.
fn files_in(dataset: &Dataset, split: Split) -> Vec<String> {
    let examples = dataset.read(split).unwrap().examples;
    let passages = examples.iter().map(|example| example.passage().to_owned());
    passages.collect()
}

#[test]
fn the_split_words_of_hugging_face_datasets_are_known() {
    for (name, split) in [
        ("training.jsonl", Split::Train),
        ("val.jsonl", Split::Valid),
        ("data/validation-00000-of-00001.jsonl", Split::Valid),
        ("testing/a.jsonl", Split::Test),
        ("eval.jsonl", Split::Test),
        ("quiz_evaluation2.jsonl", Split::Test),
        ("dev/eval.jsonl", Split::Valid),
        ("train_eval.jsonl", Split::Train),
    ] {
        let folder = folder_of(&[name, "interval.jsonl", "dataset_infos.json"]);
        let dataset = open(&folder).unwrap();
        assert_eq!(files_in(&dataset, split), [name]);
        assert_eq!(
            dataset.files_outside_splits(),
            [folder.path().join("interval.jsonl")]
        );
    }
}

#[test]
fn several_configurations_are_refused_by_name() {
    let card = "---\nconfigs:\n- config_name: easy\n- config_name: hard\n---\n";
    for (names, card, listed) in [
        (
            &["all/test.jsonl", "high/test.jsonl", "middle/test.jsonl"][..],
            "",
            "(all, high, middle)",
        ),
        (&["all/rows.jsonl", "high/rows.jsonl"], "", "(all, high)"),
        (
            &[
                "easy/test-00000-of-00001.jsonl",
                "hard/test-00000-of-00001.jsonl",
            ],
            "",
            "(easy, hard)",
        ),
        (
            &["easy/test/a.jsonl", "hard/test/a.jsonl"],
            card,
            "(easy, hard)",
        ),
    ] {
        let folder = folder_of(names);
        fs::write(folder.path().join("README.md"), card).unwrap();
        let message = open(&folder).unwrap_err().to_string();
        assert!(message.contains(listed), "{message}");
        let (_, suggested) = message.split_once("such as ").unwrap();
        let examples = open(suggested).unwrap().read_all().unwrap().examples;
        assert_eq!(examples.len(), 1);
    }
}

#[test]
fn subfolders_that_are_not_configurations_are_merged() {
    for names in [
        ["2023/test.jsonl", "2024/test.jsonl"],
        ["test/high/1.jsonl", "test/middle/1.jsonl"],
        [
            "data/test-00000-of-00002.jsonl",
            "data/test-00001-of-00002.jsonl",
        ],
    ] {
        let folder = folder_of(&names);
        assert_eq!(files_in(&open(&folder).unwrap(), Split::Test), names);
    }
}

#[test]
fn matched_and_mismatched_files_are_kept_apart() {
    let matched = "validation_matched-00000-of-00001.jsonl";
    let mismatched = "validation_mismatched-00000-of-00001.jsonl";
    let folder = folder_of(&["train.jsonl", matched, mismatched]);
    let dataset = open(&folder).unwrap();
    assert_eq!(files_in(&dataset, Split::Valid), [matched]);
    assert_eq!(
        dataset.files_outside_splits(),
        [folder.path().join(mismatched)]
    );

    let folder = folder_of(&["train.jsonl", mismatched]);
    assert_eq!(
        files_in(&open(&folder).unwrap(), Split::Valid),
        [mismatched]
    );
}

#[test]
fn a_split_that_is_published_in_two_formats_is_read_once() {
    let folder = folder_of(&["train.jsonl", "train.txt"]);
    let dataset = open(&folder).unwrap();
    assert_eq!(files_in(&dataset, Split::Train), ["train.jsonl"]);
    assert_eq!(
        dataset.files_outside_splits(),
        [folder.path().join("train.txt")]
    );
}

#[test]
fn a_test_split_without_labels_is_not_a_labelled_split() {
    let choice = |answer| {
        format!(r#"{{"passage":"p","question":"q","options":["a","b"],"answer":{answer}}}"#)
    };
    let span = |texts| format!(r#"{{"passage":"p","question":"q","answers":{texts}}}"#);
    for (lines, is_labelled) in [
        ([choice("-1"), choice("null")], false),
        ([choice("-1"), choice("0")], true),
        ([span("[]"), span("[]")], false),
        ([span("[]"), span(r#"["p"]"#)], true),
    ] {
        let folder = folder_of(&["train.jsonl", "dev.jsonl"]);
        fs::write(folder.path().join("test.jsonl"), lines.join("\n")).unwrap();
        let dataset = open(&folder).unwrap();
        assert_eq!(dataset.splits(), Split::ALL);
        assert_eq!(
            dataset.labelled_splits(),
            Split::ALL[..if is_labelled { 3 } else { 2 }]
        );
    }
    let only_test = folder_of(&["test.jsonl"]);
    assert_eq!(open(&only_test).unwrap().labelled_splits(), [Split::Test]);
}

#[test]
fn one_file_or_the_folder_of_one_split_is_undivided() {
    let folder = folder_of(&["test.jsonl", "train/a.jsonl"]);
    for name in ["test.jsonl", "train"] {
        let dataset = open(folder.path().join(name)).unwrap();
        assert_eq!(dataset.splits(), []);
        assert_eq!(dataset.read_all().unwrap().examples.len(), 1);
        assert!(matches!(
            dataset.read(Split::Test),
            Err(Error::MissingSplit { .. })
        ));
    }
}

#[test]
fn a_split_is_read_only_when_asked_for() {
    let folder = folder_of(&["test.jsonl"]);
    fs::write(folder.path().join("train.jsonl"), "").unwrap();
    let dataset = open(&folder).unwrap();
    assert_eq!(dataset.read(Split::Test).unwrap().examples.len(), 1);
    let message = dataset.read(Split::Train).unwrap_err().to_string();
    assert!(
        message.contains("train.jsonl holds no examples"),
        "{message}"
    );
}

#[test]
fn a_relative_path_reopens_from_anywhere() {
    let dataset = open("Cargo.toml").unwrap();
    assert_eq!(dataset.name(), "Cargo.toml");
    assert_eq!(
        Path::new(dataset.spec()),
        std::env::current_dir().unwrap().join("Cargo.toml")
    );
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let message = open("dreem").unwrap_err().to_string();
    assert!(
        message.contains("`dreem`") && message.contains("dream, race"),
        "{message}"
    );
}
