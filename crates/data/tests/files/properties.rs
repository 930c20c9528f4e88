//! What holds for any file.

use cvcqa_data::{ChoiceExample, Example, ReadOptions, Streamed};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::saved::PARQUET;
use crate::typed::WORKBOOK;
use crate::{read, read_with};

fn examples() -> impl Strategy<Value = Vec<Example>> {
    let text = || "[a-z][a-z ,;\"'|\n\t上é\\[]{0,12}[a-z]";
    let one = (
        text(),
        text(),
        prop::collection::vec(text(), 2..5),
        0..2_usize,
    );
    let numbered = |(id, (passage, question, options, answer)): (
        usize,
        (String, String, Vec<String>, usize),
    )| {
        ChoiceExample::new(
            id.to_string(),
            passage,
            question,
            options,
            Some(answer * id.min(1)),
        )
        .into()
    };
    prop::collection::vec(one, 1..6)
        .prop_map(move |all| all.into_iter().enumerate().map(numbered).collect())
}

fn table(examples: &[Example], delimiter: u8) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    writer
        .write_record(["id", "passage", "question", "options", "answer"])
        .unwrap();
    for it in examples.iter().flat_map(Example::as_choice) {
        let (options, answer) = (
            serde_json::json!(it.options).to_string(),
            it.answer.unwrap().to_string(),
        );
        writer
            .write_record([&it.id, &it.passage, &it.question, &options, &answer])
            .unwrap();
    }
    writer.into_inner().unwrap()
}

fn files(examples: &[Example]) -> [(&'static str, Vec<u8>); 5] {
    let lines: Vec<_> = examples.iter().map(Example::to_json_line).collect();
    [
        ("a.csv", table(examples, b',')),
        ("a.csv", table(examples, b';')),
        ("a.tsv", table(examples, b'\t')),
        ("a.jsonl", lines.join("\n").into()),
        ("a.json", format!("[{}]", lines.join(",")).into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_reads_back_whole_or_as_a_stream(examples in examples()) {
        for (name, bytes) in files(&examples) {
            prop_assert_eq!(&read(name, &bytes).examples, &examples);
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join(name), bytes).unwrap();
            let stream = ReadOptions::default().stream(&folder.path().join(name)).unwrap();
            let passages = stream.map(|item| match item.unwrap() {
                Streamed::Example(example) => example.passage().to_owned(),
                other => panic!("{other:?}"),
            });
            prop_assert!(passages.eq(examples.iter().map(Example::passage)));
        }
    }

    #[test]
    fn damage_gives_an_error_or_examples_that_are_sound(examples in examples(), edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..5)) {
        for (name, mut bytes) in files(&examples).into_iter().chain([("a.parquet", PARQUET.into()), ("a.xlsx", WORKBOOK.into())]) {
            for (place, byte) in &edits {
                *place.get_mut(&mut bytes) = *byte;
            }
            let read = read_with(name, bytes, &ReadOptions::default());
            for choice in read.iter().flat_map(|contents| &contents.examples).flat_map(Example::as_choice) {
                prop_assert!(choice.options.len() >= 2 && choice.answer < Some(choice.options.len()));
            }
        }
    }
}
