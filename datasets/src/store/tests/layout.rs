//! The span and select sets, laid out in the user's data folder.

use cvcqa_data::Task;

use super::*;

/// A store whose data folder has these files, each with one question whose id is the file's name.
fn store_with(names: &[&str]) -> (Store, TempDir) {
    let (mut store, folder) = store_with_server(vec![]);
    let own = folder.path().join("own");
    for name in names {
        let paragraph = format!(r#"{{"context":"p","qas":[{{"id":"{name}","question":"q"}}]}}"#);
        let text = format!(r#"{{"data":[{{"paragraphs":[{paragraph}]}}]}}"#);
        write(&own.join(name), text.as_bytes());
    }
    store.data_folder = Some(own);
    (store, folder)
}

fn open(store: &Store, name: &str) -> Dataset {
    store
        .open(name, None, &mut |event| panic!("{event:?}"))
        .unwrap()
}

fn ids(dataset: &Dataset, split: Split) -> Vec<String> {
    let examples = dataset.read(split).unwrap().examples;
    examples
        .iter()
        .map(|example| example.id().to_owned())
        .collect()
}

#[test]
fn a_piece_stands_for_a_file_only_if_that_is_absent() {
    let (store, _folder) = store_with(&[
        "squad/train-v1.1.part.json",
        "squad/dev-v1.1.part.json",
        "squad/dev-v1.1.json",
        "squad/dev-notes.json",
        "squad2/dev-v2.0.part.json",
    ]);
    let squad = open(&store, "squad");
    assert_eq!(ids(&squad, Split::Train), ["squad/train-v1.1.part.json"]);
    assert_eq!(ids(&squad, Split::Valid), ["squad/dev-v1.1.json"]);
    assert_eq!(
        Split::ALL.map(|split| squad.published_size(split)),
        [87_599, 10_570, 0].map(Some)
    );
    assert_eq!(open(&store, "squad2").splits(), [Split::Valid]);
}

#[test]
fn each_published_attack_is_a_test_set_of_its_own_file() {
    let names = [
        "squad-adversarial/sample1k-HCVerifyAll.json",
        "squad-adversarial/sample1k-HCVerifySample.json",
    ];
    let attacks = find("squad").unwrap().published_attacks();
    assert_eq!(attacks, ["addsent", "addonesent"]);
    let (store, _folder) = store_with(&names);
    for (attack, name) in attacks.iter().zip(names) {
        let dataset = open(&store, attack);
        assert_eq!(dataset.splits(), [Split::Test]);
        assert_eq!(ids(&dataset, Split::Test), [name]);
        assert_eq!(dataset.entry().unwrap().published_attacks(), [""; 0]);
    }
}

#[test]
fn one_attack_does_not_stand_for_the_other_and_asks_only_for_its_own_file() {
    let (store, _folder) = store_with(&["squad-adversarial/sample1k-HCVerifyAll.json"]);
    let error = store.open("addonesent", None, &mut |_| {}).unwrap_err();
    let message = error.to_string();
    assert!(
        message.ends_with("/squad-adversarial/sample1k-HCVerifySample.json"),
        "{message}"
    );
}

#[test]
fn a_set_to_fetch_by_hand_says_what_to_put_where() {
    let (store, folder) = store_with(&["comqa/notes.json"]);
    assert_eq!(store.locate(find("comqa").unwrap()), None);
    let error = store.open("comqa", None, &mut |_| {}).unwrap_err();
    let message = error.to_string();
    let place = folder.path().join("own").join("comqa");
    assert!(
        message
            .starts_with("comqa must be downloaded manually: get train.json, dev.json, test.json")
            && message.ends_with(&format!("put them in {}", place.display())),
        "{message}"
    );

    let line = br#"{"url":"u","question":"q","nodes":[["a",1]]}"#;
    write(&folder.path().join("comqa/dev.json"), line);
    assert_eq!(ids(&open(&store, "comqa"), Split::Valid), ["line-1"]);
}

#[test]
fn wikiqa_takes_the_tokenised_form_only_where_it_lacks_the_other() {
    let (store, folder) = store_with(&[]);
    let table = b"QuestionID\tQuestion\tSentence\tLabel\nQ1\tq\ta\t1\n";
    let own = folder.path().join("own/wikiqa");
    write(&own.join("WikiQA-dev.tsv"), table);
    write(&own.join("WikiQA-dev.txt"), b"q\ta\t1\n");
    write(&own.join("WikiQA-train.txt"), b"q\ta\t1\n");
    let wikiqa = open(&store, "wikiqa");
    assert_eq!(wikiqa.splits(), [Split::Train, Split::Valid]);
    assert_eq!(ids(&wikiqa, Split::Train), ["line-1"]);
    assert_eq!(ids(&wikiqa, Split::Valid), ["Q1"]);
}

#[test]
fn expmrc_is_select_unless_spans_are_asked_for() {
    let (store, _folder) = store_with(&["expmrc/expmrc-cmrc2018-dev.json"]);
    let expmrc = open(&store, "expmrc");
    assert_eq!(expmrc.read_all().unwrap().task, Task::Select);
    let spans = expmrc.with_task(Task::Span);
    assert_eq!(spans.read(Split::Valid).unwrap().task, Task::Span);
    assert!(spans.with_task(Task::Choice).read_all().is_err());
}
