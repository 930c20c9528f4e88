//! The published sets have their published sizes.

use std::collections::HashSet;

use cvcqa_datasets::{
    Dataset, Store,
    cvcqa_data::{Example, GoldSpan, Problem, SpanExample, Split},
    find,
};

fn open(name: &str) -> Dataset {
    let store = Store::from_env();
    assert!(
        store.locate(find(name).unwrap()).is_some(),
        "{name} is not in CVCQA_DATA_DIR"
    );
    store.open(name, None, &mut |_| {}).unwrap()
}

/// Counts the questions, which must all be sound and labelled.
fn count(dataset: &Dataset, split: Option<Split>) -> usize {
    let contents = split.map_or_else(|| dataset.read_all(), |split| dataset.read(split));
    let examples = contents.unwrap().into_valid().unwrap().examples;
    assert!(examples.iter().all(Example::is_labelled));
    assert_eq!(
        examples
            .iter()
            .map(Example::id)
            .collect::<HashSet<_>>()
            .len(),
        examples.len()
    );
    examples.len()
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn mctest_and_dream_are_complete() {
    assert_eq!(count(&open("mctest"), None), 2_640);
    assert_eq!(count(&open("dream"), None), 10_197);
    for dataset in ["mctest", "mc160", "mc500", "dream"].map(open) {
        for split in Split::ALL {
            assert_eq!(
                Some(count(&dataset, Some(split))),
                dataset.published_size(split)
            );
        }
    }
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn race_has_complete_dev_and_test_sets() {
    let race = open("race");
    assert_eq!(count(&race, Some(Split::Valid)), 4_887);
    assert_eq!(count(&race, Some(Split::Test)), 4_934);
    assert!(Some(count(&race, Some(Split::Train))) <= race.published_size(Split::Train));
    for dataset in ["race-middle", "race-high"].map(open) {
        for split in [Split::Valid, Split::Test] {
            assert_eq!(
                Some(count(&dataset, Some(split))),
                dataset.published_size(split)
            );
        }
    }
}

fn spans(name: &str, split: Split) -> (Vec<SpanExample>, Vec<Problem>) {
    let contents = open(name).read(split).unwrap().into_valid().unwrap();
    let spans = contents
        .examples
        .iter()
        .map(|example| example.as_span().unwrap().clone());
    (spans.collect(), contents.problems)
}

/// How many answers there are, and how many of them stand where they say.
fn answers_and_placed(examples: &[SpanExample]) -> (usize, usize) {
    let answers = examples
        .iter()
        .flat_map(|example| example.answers.iter().flatten());
    (
        answers.count(),
        examples.iter().flat_map(SpanExample::answer_ranges).count(),
    )
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn every_offset_of_squad_is_true_in_code_points() {
    let (dev, problems) = spans("squad", Split::Valid);
    assert_eq!((dev.len(), problems), (10_570, vec![]));
    assert_eq!(answers_and_placed(&dev), (34_726, 34_726));
    let after_other_than_ascii = |example: &SpanExample| {
        let ranges = example.answer_ranges();
        ranges
            .filter(|range| !example.passage[..range.start].is_ascii())
            .count()
    };
    assert_eq!(dev.iter().map(after_other_than_ascii).sum::<usize>(), 5_632);

    // Du et al.'s cut, or the whole file.
    let (train, problems) = spans("squad", Split::Train);
    assert!([11_877, 87_599].contains(&train.len()));
    assert_eq!(problems, []);
    assert_eq!(answers_and_placed(&train), (train.len(), train.len()));
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn squad2_has_its_unanswerable_questions() {
    let (dev, problems) = spans("squad2", Split::Valid);
    assert_eq!(problems, []);
    let unanswerable = dev.iter().filter(|example| example.is_unanswerable());
    // Stanford CS224N's half, or the whole file.
    assert!(matches!(
        (dev.len(), unanswerable.count()),
        (6_078, 3_168) | (11_873, _)
    ));
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn the_published_attacks_vary_787_of_1000_questions() {
    for (name, variants) in [("addsent", 2_560), ("addonesent", 787)] {
        let (rows, problems) = spans(name, Split::Test);
        assert_eq!(problems, []);
        assert_eq!(Some(rows.len()), open(name).published_size(Split::Test));
        let (attacked, originals): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| row.variant_of.is_some());
        assert_eq!((originals.len(), attacked.len()), (1_000, variants));
        let varied: HashSet<_> = attacked.iter().flat_map(|row| &row.variant_of).collect();
        assert_eq!(varied.len(), 787);
        assert!(varied.is_subset(&originals.iter().map(|row| &row.id).collect()));
    }
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn of_the_200_wrong_offsets_in_cmrc_dev_7_are_corrected() {
    let (dev, problems) = spans("cmrc2018", Split::Valid);
    assert_eq!(dev.len(), 3_219);
    // The 193 with a negative offset are not in their passages.
    assert_eq!(answers_and_placed(&dev), (9_657, 9_657 - 193));
    let warned = |fault: &str, answer: &GoldSpan, id: &str| {
        let opening = format!("the answer {:?} of {id} {fault}", answer.text);
        problems
            .iter()
            .any(|problem| problem.cause.starts_with(&opening))
    };
    let count = |fault| {
        let of_example = |example: &SpanExample| {
            let answers = example.answers.iter().flatten();
            answers
                .filter(|answer| warned(fault, answer, &example.id))
                .count()
        };
        dev.iter().map(of_example).sum::<usize>()
    };
    assert_eq!((count("is not in"), count("does not start")), (193, 7));
}

/// Questions, nodes, selected nodes, empty answers, and answers with a gap in them.
fn select_counts(name: &str, split: Split) -> [usize; 5] {
    let dataset = open(name);
    let questions = count(&dataset, Some(split));
    assert_eq!(Some(questions), dataset.published_size(split));
    let mut counts = [questions, 0, 0, 0, 0];
    for example in dataset.read(split).unwrap().examples {
        let example = example.as_select().unwrap();
        let selected = example.selected.as_ref().unwrap();
        counts[1] += example.document.len();
        counts[2] += selected.len();
        counts[3] += usize::from(selected.is_empty());
        counts[4] += usize::from(selected.windows(2).any(|pair| pair[1] > pair[0] + 1));
    }
    counts
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn multirc_has_its_sentences_used() {
    let counts = |split| select_counts("multirc", split);
    assert_eq!(counts(Split::Train), [5_131, 75_549, 11_953, 0, 1_986]);
    assert_eq!(counts(Split::Valid), [953, 13_564, 2_204, 0, 385]);
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn wikiqa_is_complete_by_name_and_as_a_folder() {
    let counts = |split| select_counts("wikiqa", split);
    assert_eq!(counts(Split::Train)[..4], [2_118, 20_360, 1_040, 1_245]);
    assert_eq!(counts(Split::Valid)[..4], [296, 2_733, 140, 170]);
    assert_eq!(counts(Split::Test)[..4], [633, 6_165, 293, 390]);

    let store = Store::from_env();
    let folder = store.locate(find("wikiqa").unwrap()).unwrap();
    let dataset = store.open(folder.to_str().unwrap(), None, &mut |_| {});
    assert_eq!(count(&dataset.unwrap(), None), 3_047);
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn every_question_of_expmrc_has_evidence_sentences() {
    for (split, published) in [(Split::Train, 10_142), (Split::Valid, 515)] {
        let [questions, _, _, empty, _] = select_counts("expmrc", split);
        assert_eq!((questions, empty), (published, 0));
    }
}
