//! Intervals against SciPy (`python/reference/intervals.py`), closed forms and simulation.

use cvcqa_metrics::{Error, Estimate, PairedScores, mean_paired_gain, mean_with_interval};
use proptest::prelude::{ProptestConfig, prop, prop_assert, proptest};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// About three standard errors of an end point from 2,000 resamples, on the sets below.
const RESAMPLING_NOISE: f64 = 0.45;
/// The same for the wide intervals of few passages.
const WIDE_RESAMPLING_NOISE: f64 = 2.5;
const EXACT: f64 = 1e-6;
/// `z² / (40 + z²)`, as a percentage.
const WILSON_OF_40: f64 = 8.762160;

#[track_caller]
fn assert_estimate(actual: Estimate, [low, value, high]: [f64; 3], tolerance: f64) {
    let close = (actual.value - value).abs() < EXACT
        && (actual.low - low).abs() < tolerance
        && (actual.high - high).abs() < tolerance;
    assert!(close, "expected {value} [{low}, {high}], got {actual:?}");
}

/// Scores and passage numbers, with one to five questions a passage and a level for each passage.
fn uneven_set(stride: usize, every: usize) -> (Vec<f64>, Vec<usize>) {
    let passages = (0..120).step_by(every);
    passages
        .flat_map(|passage| {
            let score = move |question: usize| (passage * stride % 7 + question % 4) as f64 / 9.0;
            (0..=passage % 5).map(move |question| (score(question), passage * 1_000))
        })
        .unzip()
}

fn one_passage_each(count: usize) -> Vec<usize> {
    (0..count).collect()
}

#[test]
fn mean_matches_scipy() {
    let (scores, groups) = uneven_set(3, 1);
    let estimate = mean_with_interval(&scores, &groups).unwrap();
    assert_estimate(estimate, [40.751, 45.308642, 49.780], RESAMPLING_NOISE);
}

#[test]
fn independent_answers_give_the_binomial_quantiles() {
    let scores = [vec![1.0; 280], vec![0.0; 120]].concat();
    let estimate = mean_with_interval(&scores, &one_passage_each(400)).unwrap();
    assert_estimate(estimate, [65.5, 70.0, 74.5], RESAMPLING_NOISE);
}

#[test]
fn gains_match_scipy_and_weigh_sets_equally() {
    let ((model, groups), (baseline, _)) = (uneven_set(3, 1), uneven_set(5, 1));
    let whole = PairedScores::new(&model, &baseline, &groups);
    let ((model, groups), (baseline, _)) = (uneven_set(2, 3), uneven_set(0, 3));
    let third = PairedScores::new(&model, &baseline, &groups);

    let one_set = mean_paired_gain(&[whole]).unwrap();
    assert_estimate(one_set, [-4.054, 0.308642, 4.682], RESAMPLING_NOISE);
    let two_sets = mean_paired_gain(&[whole, third]).unwrap();
    assert_estimate(two_sets, [12.728, 17.654321, 22.531], RESAMPLING_NOISE);
}

#[test]
fn repeating_the_questions_of_a_passage_adds_no_certainty() {
    let (scores, groups) = uneven_set(3, 1);
    let once = mean_with_interval(&scores, &groups).unwrap();
    let repeated = mean_with_interval(&scores.repeat(5), &groups.repeat(5)).unwrap();
    assert_estimate(repeated, [once.low, once.value, once.high], EXACT);
}

#[test]
fn repeating_a_set_adds_no_certainty() {
    let ((model, groups), (baseline, _)) = (uneven_set(3, 1), uneven_set(5, 1));
    let set = PairedScores::new(&model, &baseline, &groups);
    let once = mean_paired_gain(&[set]).unwrap();
    let repeated = mean_paired_gain(&[set; 4]).unwrap();
    assert_estimate(repeated, [once.low, once.value, once.high], EXACT);
}

#[test]
fn the_order_of_examples_does_not_matter() {
    let (mut scores, mut groups) = uneven_set(3, 1);
    let forward = mean_with_interval(&scores, &groups).unwrap();
    scores.reverse();
    groups.reverse();
    let backward = mean_with_interval(&scores, &groups).unwrap();
    assert_estimate(backward, [forward.low, forward.value, forward.high], EXACT);
}

#[test]
fn all_right_or_all_wrong_gives_wilson_over_passages() {
    let groups = one_passage_each(40).repeat(3);
    let all_right = mean_with_interval(&[1.0; 120], &groups).unwrap();
    assert_estimate(all_right, [100.0 - WILSON_OF_40, 100.0, 100.0], EXACT);
    let all_wrong = mean_with_interval(&[0.0; 120], &groups).unwrap();
    assert_estimate(all_wrong, [0.0, 0.0, WILSON_OF_40], EXACT);
}

#[test]
fn few_answers_give_the_clopper_pearson_interval() {
    let of = |right: usize, all: usize| {
        let scores = Vec::from_iter((0..all).map(|index| f64::from(index < right)));
        mean_with_interval(&scores, &one_passage_each(all)).unwrap()
    };
    assert_estimate(of(7, 10), [34.755, 70.0, 93.326], WIDE_RESAMPLING_NOISE);
    assert_estimate(of(20, 20), [83.157, 100.0, 100.0], WIDE_RESAMPLING_NOISE);
}

#[test]
fn a_single_passage_says_little() {
    // The other passage's weight is uniform.
    let estimate = mean_with_interval(&[1.0, 0.0], &[usize::MAX; 2]).unwrap();
    assert_estimate(estimate, [1.25, 50.0, 98.75], RESAMPLING_NOISE);
}

#[test]
fn two_passages_that_nearly_agree_claim_no_certainty() {
    let estimate = mean_with_interval(&[1.0, 0.0, 0.4, 1.0, 0.0], &[0, 0, 0, 1, 1]).unwrap();
    assert!(estimate.low < 15.0 && estimate.high > 85.0, "{estimate:?}");
}

#[test]
fn models_that_never_differed_still_might() {
    let (scores, groups) = ([1.0, 0.0].repeat(20), one_passage_each(40));
    let gain = mean_paired_gain(&[PairedScores::new(&scores, &scores, &groups)]).unwrap();
    assert_estimate(gain, [-WILSON_OF_40, 0.0, WILSON_OF_40], EXACT);
}

#[test]
fn a_set_of_one_passage_makes_the_average_gain_uncertain() {
    let ((model, groups), (baseline, _)) = (uneven_set(3, 1), uneven_set(5, 1));
    let whole = PairedScores::new(&model, &baseline, &groups);
    let lone = PairedScores::new(&[1.0], &[0.0], &[0]);
    let gain = mean_paired_gain(&[whole, lone]).unwrap();
    // The lone set's own interval is from -95 to 100, and it is half of the average.
    assert_estimate(gain, [-47.5, 50.154321, 50.0], 2.0 * WIDE_RESAMPLING_NOISE);
}

#[test]
fn sets_that_cancel_out_do_not_claim_certainty() {
    let (first, second) = ([1.0, 0.0].repeat(20), [0.0, 1.0].repeat(20));
    let groups = one_passage_each(40);
    let sets = [
        PairedScores::new(&first, &second, &groups),
        PairedScores::new(&second, &first, &groups),
    ];
    assert_estimate(
        mean_paired_gain(&sets).unwrap(),
        [-WILSON_OF_40, 0.0, WILSON_OF_40],
        EXACT,
    );
}

/// Each passage has one to five questions, and its own chance of a right answer, `u^power` for a
/// uniform `u`. So the true score is `1 / (1 + power)`: 50%, or 90% with most passages all right.
#[test]
fn intervals_cover_the_truth_with_few_passages() {
    const TRIALS: usize = 300;
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for (passages, power) in [2, 5, 10, 30]
        .into_iter()
        .flat_map(|count| [(count, 1.0), (count, 1.0 / 9.0)])
    {
        let (truth, mut covered) = (100.0 / (1.0 + power), [0, 0]);
        for _ in 0..TRIALS {
            let (mut model, mut baseline, mut groups) = (Vec::new(), Vec::new(), Vec::new());
            for passage in 0..passages {
                let [ease, baseline_ease] = [rng.random::<f64>().powf(power), rng.random()];
                for _ in 0..rng.random_range(1..=5) {
                    model.push(f64::from(rng.random_bool(ease)));
                    baseline.push(f64::from(rng.random_bool(baseline_ease)));
                    groups.push(passage);
                }
            }
            let mean = mean_with_interval(&model, &groups).unwrap();
            let gain = mean_paired_gain(&[PairedScores::new(&model, &baseline, &groups)]).unwrap();
            covered[0] += usize::from((mean.low..=mean.high).contains(&truth));
            covered[1] += usize::from((gain.low..=gain.high).contains(&(truth - 50.0)));
        }
        println!("{passages} passages, a true score of {truth:.0}: {covered:?} of {TRIALS}");
        assert!(covered.iter().all(|&count| 10 * count >= 9 * TRIALS));
    }
}

#[test]
fn intervals_cover_the_truth_when_passages_differ_in_difficulty() {
    const TRIALS: usize = 200;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let groups: Vec<usize> = (0..50 * 8).map(|example| example / 8).collect();
    let covered = (0..TRIALS)
        .filter(|_| {
            // Uniform difficulty makes the true accuracy 50%; ignoring passages would cover 72%.
            let ease: Vec<f64> = (0..50).map(|_| rng.random()).collect();
            let answer = |&passage: &usize| f64::from(rng.random_bool(ease[passage]));
            let scores: Vec<f64> = groups.iter().map(answer).collect();
            let estimate = mean_with_interval(&scores, &groups).unwrap();
            (estimate.low..=estimate.high).contains(&50.0)
        })
        .count();
    assert!(
        (180..=197).contains(&covered),
        "covered {covered} of {TRIALS}"
    );
}

#[test]
fn bad_input_is_refused() {
    assert_eq!(mean_with_interval(&[], &[]), Err(Error::Empty));
    assert_eq!(mean_paired_gain(&[]), Err(Error::Empty));
    let good = PairedScores::new(&[1.0], &[0.0], &[0]);
    assert_eq!(
        mean_paired_gain(&[good, PairedScores::new(&[], &[], &[])]),
        Err(Error::Empty)
    );

    let mismatch = Err(Error::LengthMismatch {
        scores: 2,
        groups: 1,
    });
    assert_eq!(mean_with_interval(&[1.0, 0.0], &[0]), mismatch);
    assert_eq!(
        mean_paired_gain(&[PairedScores::new(&[1.0], &[1.0, 0.0], &[0])]),
        mismatch
    );
    assert_eq!(
        mean_paired_gain(&[PairedScores::new(&[1.0, 0.0], &[1.0], &[0])]),
        mismatch
    );

    for score in [-0.1, 68.9, f64::NAN] {
        let result = mean_with_interval(&[1.0, score], &[0, 1]);
        assert!(
            matches!(result, Err(Error::ScoreOutOfRange { index: 1, .. })),
            "{result:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_interval_has_zero_width(examples in prop::collection::vec((0..=3u8, 0..4usize), 1..8)) {
        let (scores, groups): (Vec<f64>, Vec<usize>) =
            examples.into_iter().map(|(thirds, group)| (f64::from(thirds) / 3.0, group)).unzip();
        let estimate = mean_with_interval(&scores, &groups).unwrap();
        prop_assert!(estimate.high - estimate.low > 0.1, "{estimate:?}");
    }
}
