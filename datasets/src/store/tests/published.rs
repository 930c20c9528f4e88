//! The catalogue's URLs, and downloads of stand-ins that are laid out as the publishers' files are.

use zip::{ZipWriter, write::SimpleFileOptions};

use super::*;

const PAIR: &str =
    r#"{"sentence1":"It rains.","sentence2":"It is wet.","gold_label":"entailment"}"#;
const SENTENCE: &str = "QuestionID\tQuestion\tSentence\tLabel\nQ1\tq\ta\t1\n";

fn zip_of(members: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for &(name, text) in members {
        writer
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The catalogue's data set `name`, with the size and checksum of `body`, and its split files.
fn stand_in(name: &'static str, body: &[u8]) -> (&'static Entry, &'static SplitFiles) {
    let Source::SplitFiles(real) = find(name).unwrap().source else {
        panic!("{name} has one file for each split");
    };
    let provider = match &real.provider {
        Provider::File(file) => Provider::File(remote(file.name, body)),
        Provider::Zip { archive, root } => Provider::Zip {
            archive: remote(archive.name, body),
            root,
        },
        Provider::Manual(_) => panic!("{name} can be downloaded"),
    };
    let set = Box::leak(Box::new(SplitFiles {
        folder: "quiz",
        provider,
        files: real.files,
    }));
    let entry = Entry::for_test(name, Source::SplitFiles(set));
    (Box::leak(Box::new(entry)), set)
}

fn mnli_archive() -> Vec<u8> {
    zip_of(&[
        ("__MACOSX/multinli_1.0/._multinli_1.0_train.jsonl", "junk"),
        ("multinli_1.0/multinli_1.0_train.jsonl", PAIR),
        ("multinli_1.0/multinli_1.0_dev_matched.jsonl", PAIR),
        ("multinli_1.0/multinli_1.0_dev_mismatched.jsonl", PAIR),
    ])
}

#[test]
fn the_test_answers_of_mctest_have_a_folder_of_their_own() {
    let (mut store, _cache) = store_with_server(vec![]);
    store.mirror = None;
    let Source::Published { release, .. } = find("mctest").unwrap().source else {
        panic!("MCTest is a release");
    };
    let Packaging::Files(files) = release.packaging else {
        panic!("MCTest is a list of files");
    };
    let elsewhere: Vec<_> = files
        .iter()
        .map(|file| store.url(release.folder, file, crate::compression::Compression::None))
        .map(|url| url.split_once("/data/").unwrap().1.to_owned())
        .filter(|path| !path.starts_with("MCTest/"))
        .collect();
    assert_eq!(
        elsewhere,
        [
            "MCTestAnswers/mc160.test.ans",
            "MCTestAnswers/mc500.test.ans"
        ]
    );
}

#[test]
fn mnli_wikiqa_and_hans_are_downloaded_once_and_only_their_splits_are_kept() {
    let wikiqa = zip_of(&[
        ("WikiQACorpus/WikiQA.tsv", SENTENCE),
        ("WikiQACorpus/WikiQA-train.tsv", SENTENCE),
        ("WikiQACorpus/WikiQA-dev.tsv", SENTENCE),
        ("WikiQACorpus/WikiQA-test.tsv", SENTENCE),
    ]);
    let hans = "gold_label\tsentence1\tsentence2\theuristic\nentailment\tA.\tB.\tconstituent\n";
    for (name, body, splits) in [
        ("mnli", mnli_archive(), &[Split::Train, Split::Valid][..]),
        ("wikiqa", wikiqa, &Split::ALL),
        ("hans", hans.into(), &[Split::Test]),
    ] {
        let (entry, set) = stand_in(name, &body);
        let (store, cache) = store_with_server(vec![Reply::Whole(body)]);
        let folder = store.fetch(entry, &mut |_| {}).unwrap();
        // The server answers once, so the second fetch must be served by the cache.
        assert_eq!(store.fetch(entry, &mut |_| {}).unwrap(), folder);
        assert_eq!(store.locate(entry), Some(folder.clone()));
        assert_eq!(names_in(cache.path()), ["quiz"]);
        assert_eq!(names_in(&folder).len(), splits.len());

        let files = file_for_each_split(&folder, set);
        let dataset = Dataset::published(find(name).unwrap(), files, None);
        assert_eq!(dataset.labelled_splits(), splits);
        assert_eq!(dataset.read_all().unwrap().examples.len(), splits.len());
    }
}

#[test]
fn an_archive_adds_the_missing_splits_to_those_that_the_user_put_in_the_cache() {
    let (entry, _) = stand_in("mnli", &mnli_archive());
    let (store, cache) = store_with_server(vec![Reply::Whole(mnli_archive())]);
    let own = cache.path().join("quiz/multinli_1.0_train.jsonl");
    write(&own, b"the user's copy");
    let folder = store.fetch(entry, &mut |_| {}).unwrap();
    assert_eq!(fs::read(own).unwrap(), b"the user's copy");
    let dev = fs::read_to_string(folder.join("multinli_1.0_dev_matched.jsonl"));
    assert_eq!(dev.unwrap(), PAIR);
}

#[test]
fn an_archive_that_lacks_a_split_names_it_and_leaves_nothing() {
    let archive = zip_of(&[("multinli_1.0/multinli_1.0_train.jsonl", PAIR)]);
    let (entry, _) = stand_in("mnli", &archive);
    let (store, cache) = store_with_server(vec![Reply::Whole(archive)]);
    let error = store.fetch(entry, &mut |_| {}).unwrap_err();
    assert!(format!("{error:?}").contains("dev_matched"), "{error:?}");
    assert_eq!(names_in(cache.path()), [""; 0]);
}
