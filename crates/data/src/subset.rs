//! Seeded subsets that keep the questions on a passage together.

use std::collections::HashMap;

use crate::Example;

// Each use has its own order, so that one seed does not sample just the passages it holds out.
const HOLD_OUT_STREAM: u64 = 1;
const SAMPLE_STREAM: u64 = 2;

/// Divides `examples` by passage into `(rest, held_out)`, with about `fraction` of them held out.
///
/// Both parts keep their order, and neither is empty if there are two distinct passages. With only
/// one, nothing is held out. A seed gives the same division on every platform and in every release.
pub fn hold_out(examples: Vec<Example>, fraction: f64, seed: u64) -> (Vec<Example>, Vec<Example>) {
    let wanted = fraction * examples.len() as f64;
    let mut groups = shuffled_passages(&examples, seed, HOLD_OUT_STREAM);
    // One passage always stays.
    groups.pop();
    let mut held_out = Vec::new();
    for group in groups {
        let comes_closer = held_out.len() as f64 + group.len() as f64 / 2.0 <= wanted;
        if held_out.is_empty() || comes_closer {
            held_out.extend(group);
        }
    }
    divide(examples, &held_out)
}

/// A random `limit` of the examples, or all if there are no more, in their original order.
///
/// At most one passage loses some of its questions. A seed gives the same subset on every platform
/// and in every release.
pub fn sample(examples: Vec<Example>, limit: usize, seed: u64) -> Vec<Example> {
    if examples.len() <= limit {
        return examples;
    }
    let mut chosen = Vec::new();
    let mut first_too_large = None;
    for group in shuffled_passages(&examples, seed, SAMPLE_STREAM) {
        if chosen.len() + group.len() <= limit {
            chosen.extend(group);
        } else {
            first_too_large.get_or_insert(group);
        }
    }
    let missing = limit - chosen.len();
    chosen.extend(first_too_large.into_iter().flatten().take(missing));
    divide(examples, &chosen).1
}

/// The indices of the examples on each passage, with the passages in a seeded order. A variant
/// goes with its original, or without that with the original's other variants.
fn shuffled_passages(examples: &[Example], seed: u64, stream: u64) -> Vec<Vec<usize>> {
    let mut groups: HashMap<&str, Vec<usize>> = HashMap::new();
    let by_id: HashMap<_, _> = examples
        .iter()
        .map(|example| (example.id(), example.group()))
        .collect();
    for (index, example) in examples.iter().enumerate() {
        let of_original = example
            .variant_of()
            .map(|id| by_id.get(id).copied().unwrap_or(id));
        groups
            .entry(of_original.unwrap_or(example.group()))
            .or_default()
            .push(index);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    let key = mix(mix(seed) ^ stream);
    groups.sort_by_cached_key(|&(passage, _)| (mix(fnv1a(passage) ^ key), passage));
    groups.into_iter().map(|(_, indices)| indices).collect()
}

/// The examples that are not at `indices`, and those that are.
fn divide(examples: Vec<Example>, indices: &[usize]) -> (Vec<Example>, Vec<Example>) {
    let mut is_chosen = vec![false; examples.len()];
    for &index in indices {
        is_chosen[index] = true;
    }
    let (mut rest, mut chosen) = (Vec::new(), Vec::new());
    for (example, is_chosen) in examples.into_iter().zip(is_chosen) {
        if is_chosen { &mut chosen } else { &mut rest }.push(example);
    }
    (rest, chosen)
}

/// A fixed hash: the standard library's may change between releases.
pub(crate) fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// One step of SplitMix64.
pub(crate) fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
