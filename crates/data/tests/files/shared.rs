//! Passages that are held once for all their questions.

use cvcqa_data::{
    Example, GoldSpan, ReadOptions, SharedContents, SharedExamples, SpanExample, Task, hold_out,
    sample,
};
use serde_json::json;

fn read_shared(name: &str, text: &str) -> SharedContents {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    ReadOptions::default().read_shared(&[path]).unwrap()
}

/// How many distinct buffers the passages are lent in.
fn buffers(examples: &SharedExamples) -> usize {
    let mut addresses = std::collections::HashSet::new();
    let Ok(()) = examples.try_for_each(|example, _| {
        addresses.insert(example.passage().as_ptr());
        Ok::<(), std::convert::Infallible>(())
    });
    addresses.len()
}

#[test]
fn a_long_passage_is_held_once_and_its_offsets_are_true() {
    // Each sentence has 12 code points, 13 UTF-16 units and 16 bytes.
    let passage = "Zoë saw 𠮷. \n".repeat(300);
    let question = |index: usize| {
        let start = if index.is_multiple_of(2) {
            12 * index
        } else {
            13 * index
        };
        json!({"question": "Who?", "answers": [{"text": "Zoë", "answer_start": start}]})
    };
    // The odd ones are counted in UTF-16.
    let indices = [0, 2, 43, 100, 213, 298];
    let paragraph = json!({"context": passage, "qas": indices.map(question)});
    for text in [
        paragraph.to_string(),
        json!({"data": [{"paragraphs": [paragraph]}]}).to_string(),
    ] {
        let contents = read_shared("a.json", &text);
        assert_eq!(Vec::from_iter(contents.examples.passages()), [&passage]);
        assert_eq!(buffers(&contents.examples), 1);
        let starts = contents.examples.clone().into_vec().into_iter();
        let starts = starts.map(|it| {
            it.as_span()
                .unwrap()
                .answer_ranges()
                .next()
                .map(|at| at.start)
        });
        assert_eq!(
            Vec::from_iter(starts),
            indices.map(|index| Some(16 * index))
        );
        assert_eq!(
            buffers(&contents.into_task(Task::Select).unwrap().examples),
            1
        );
    }
}

#[test]
fn shared_examples_are_lent_divided_and_sampled_as_plain_ones_are() {
    let example = |index: usize| {
        let answers = vec![GoldSpan::new("Day", Some(0))];
        let passage = format!("Day {}.", index % 7);
        Example::from(SpanExample::new(
            index.to_string(),
            passage,
            "When?",
            Some(answers),
        ))
    };
    let plain: Vec<_> = (0..30).map(example).collect();
    let shared = SharedExamples::from(plain.clone());
    let mut lent = Vec::new();
    let stopped = shared.try_for_each(|example, passage| {
        lent.push((example.clone(), passage));
        if lent.len() == 20 {
            Err("enough")
        } else {
            Ok(())
        }
    });
    assert_eq!(stopped, Err("enough"));
    assert_eq!(
        lent,
        Vec::from_iter((0..20).map(|index| (example(index), index % 7)))
    );
    assert_eq!([shared.get(29), shared.get(30)], [Some(example(29)), None]);

    let (rest, held_out) = shared.clone().hold_out(0.3, 5);
    assert_eq!(rest.passages().len() + held_out.passages().len(), 7);
    assert_eq!(
        (rest.into_vec(), held_out.into_vec()),
        hold_out(plain.clone(), 0.3, 5)
    );
    assert_eq!(shared.sample(11, 5).into_vec(), sample(plain, 11, 5));
}
