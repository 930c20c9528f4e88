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
    let held_out = held_out(&members(&examples), fraction, seed);
    divide(examples, &held_out)
}

/// The indices of the examples that are held out.
pub(crate) fn held_out(examples: &[Member], fraction: f64, seed: u64) -> Vec<usize> {
    let wanted = fraction * examples.len() as f64;
    let mut groups = shuffled_passages(examples, seed, HOLD_OUT_STREAM);
    // One passage always stays.
    groups.pop();
    let mut held_out = Vec::new();
    for group in groups {
        let comes_closer = held_out.len() as f64 + group.len() as f64 / 2.0 <= wanted;
        if held_out.is_empty() || comes_closer {
            held_out.extend(group);
        }
    }
    held_out
}

/// Returns `limit` random examples, or all of them if there are no more, in their original order.
///
/// At most one passage loses some of its questions. A seed gives the same subset on every platform
/// and in every release.
pub fn sample(examples: Vec<Example>, limit: usize, seed: u64) -> Vec<Example> {
    let sampled = sampled(&members(&examples), limit, seed);
    divide(examples, &sampled).1
}

/// The indices of the examples that are sampled.
pub(crate) fn sampled(examples: &[Member], limit: usize, seed: u64) -> Vec<usize> {
    if examples.len() <= limit {
        return (0..examples.len()).collect();
    }
    let mut chosen = Vec::new();
    let mut first_too_large = None;
    for group in shuffled_passages(examples, seed, SAMPLE_STREAM) {
        if chosen.len() + group.len() <= limit {
            chosen.extend(group);
        } else {
            first_too_large.get_or_insert(group);
        }
    }
    let missing = limit - chosen.len();
    chosen.extend(first_too_large.into_iter().flatten().take(missing));
    chosen
}

/// What decides the group of an example.
pub(crate) struct Member<'a> {
    id: &'a str,
    /// As [`Example::group`] gives it.
    pub(crate) group: &'a str,
    variant_of: Option<&'a str>,
}

impl<'a> Member<'a> {
    pub(crate) fn new(example: &'a Example, passage: &'a str) -> Self {
        let id = example.id();
        Self {
            id,
            group: if passage.trim().is_empty() {
                id
            } else {
                passage
            },
            variant_of: example.variant_of(),
        }
    }
}

fn members(examples: &[Example]) -> Vec<Member<'_>> {
    examples
        .iter()
        .map(|example| Member::new(example, example.passage()))
        .collect()
}

/// Numbers the distinct texts in the order of their first use. A text at an address that has been
/// seen is not read again.
pub(crate) fn numbered<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let mut by_address = HashMap::new();
    let mut by_text = HashMap::new();
    let number = |text: &'a str| {
        *by_address
            .entry((text.as_ptr(), text.len()))
            .or_insert_with(|| {
                let next = by_text.len();
                *by_text.entry(text).or_insert(next)
            })
    };
    texts.map(number).collect()
}

/// The indices of the examples on each passage, with the passages in a seeded order. A variant
/// goes with its original, or without that with the original's other variants.
fn shuffled_passages(examples: &[Member], seed: u64, stream: u64) -> Vec<Vec<usize>> {
    let by_id: HashMap<_, _> = examples
        .iter()
        .map(|example| (example.id, example.group))
        .collect();
    let passages = examples.iter().map(|example| match example.variant_of {
        Some(id) => by_id.get(id).copied().unwrap_or(id),
        None => example.group,
    });
    let mut groups: Vec<(&str, Vec<usize>)> = Vec::new();
    for (index, (number, passage)) in numbered(passages.clone())
        .into_iter()
        .zip(passages)
        .enumerate()
    {
        if number == groups.len() {
            groups.push((passage, Vec::new()));
        }
        groups[number].1.push(index);
    }
    let key = mix(mix(seed) ^ stream);
    groups.sort_by_cached_key(|&(passage, _)| (mix(fnv1a(passage) ^ key), passage));
    groups.into_iter().map(|(_, indices)| indices).collect()
}

/// The examples that are not at `indices`, and those that are.
pub(crate) fn divide<T>(examples: Vec<T>, indices: &[usize]) -> (Vec<T>, Vec<T>) {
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
