//! Premises and hypotheses in which word overlap mostly means entailment.

use cvcqa_data::{Example, Label, PairExample};

use super::random::Random;

const PEOPLE: [&str; 10] = [
    "cousin", "neighbor", "farmer", "nurse", "coach", "captain", "doctor", "chef", "pilot", "judge",
];
const ACTS: [&str; 6] = ["helped", "called", "met", "thanked", "paid", "followed"];
const TIMES: [&str; 4] = ["on Monday", "on Friday", "at noon", "at night"];

/// Generates sentence pairs. With probability `shortcut_rate`, a neutral hypothesis has a new word.
/// Otherwise it has the premise's words with their roles swapped, as in HANS.
pub fn generate_pair_sample(count: usize, shortcut_rate: f64, seed: u64) -> Vec<Example> {
    let mut random = Random::new(seed);
    let pair = |index: usize| {
        let people = random.pick(&PEOPLE, 3);
        let [first, second, other] = [people[0], people[1], people[2]];
        let (act, time) = (random.pick(&ACTS, 1)[0], random.pick(&TIMES, 1)[0]);
        let label = Label::THREE[index % Label::THREE.len()];
        let hypothesis = match label {
            Label::Entailment => format!("The {first} {act} the {second}."),
            Label::Contradiction => format!("The {first} never {act} the {second}."),
            _ if random.happens(shortcut_rate) => format!("The {first} {act} the {other}."),
            _ => format!("The {second} {act} the {first}."),
        };
        let premise = format!("The {first} {act} the {second} {time}.");
        PairExample::new(format!("pair-{index}"), premise, hypothesis, Some(label)).into()
    };
    (0..count).map(pair).collect()
}
