//! A corpus of pages and lines, whole and broken.

use std::fs;
use std::io::Write;

use cvcqa_data::{Corpus, CorpusPlace};
use flate2::{Compression, write::GzEncoder};

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_record_is_read_or_reported_and_reading_can_begin_at_any() {
    let folder = tempfile::tempdir().unwrap();
    let page = "<title>Rice</title><p>It is a grain.<h2>1.2. Why rinse it?¶</h2><p>For the starch.<h2>History</h2><p>It is old.";
    let lines = "\u{feff}{\"title\":\"One\",\"text\":\"First.\"}\r\n\n{\"title\":\"No text\"}\n{\"text\":\"Second.\"}\n";
    let cut = gzipped(
        "{\"title\":\"Whole\",\"text\":\"Third.\"}\n{\"title\":\"Cut off in the middle of a line",
    );
    for (name, bytes) in [
        ("a/rice.HTML", page.into()),
        ("a/tea.html.gz", gzipped("<title>Tea</title><p>It is hot.")),
        ("a/picture.html", b"\x89PNG\r\n\x1a\n\0\0".to_vec()),
        ("a/style.css", "p {}".into()),
        ("lines.jsonl.gz", gzipped(lines)),
        ("cut.jsonl.gz", cut[..cut.len() - 20].to_vec()),
    ] {
        fs::create_dir_all(folder.path().join("a")).unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let corpus = Corpus::open(folder.path()).unwrap();

    let all = Vec::from_iter(corpus.records(CorpusPlace::default()));
    let articles = all.iter().flatten().flatten();
    let mut articles =
        Vec::from_iter(articles.map(|each| (&*each.title, each.is_question, each.document.text())));
    articles.sort_unstable();
    let expected = [
        ("", false, "Second."),
        ("One", false, "First."),
        ("Rice", false, "It is a grain.\nHistory\nIt is old."),
        ("Tea", false, "It is hot."),
        ("Whole", false, "Third."),
        ("Why rinse it?", true, "For the starch."),
    ];
    assert_eq!(articles, expected);
    let mut broken = Vec::from_iter(
        all.iter()
            .filter_map(|record| Some(&*record.as_ref().err()?.record)),
    );
    broken.sort_unstable();
    assert_eq!(broken, ["from line 2", "line 3", "whole file"]);

    let mut records = corpus.records(CorpusPlace::default());
    for read in 0..=all.len() {
        assert_eq!(Vec::from_iter(corpus.records(records.place())), all[read..]);
        records.next();
    }
}
