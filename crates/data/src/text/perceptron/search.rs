//! Beam search for a sentence's best tags.

use super::features::{Context, History, TAGS};

const BEAM: usize = 6;

/// A score for each tag. Integers give the same tags on every machine.
pub(crate) type Scores = [i32; TAGS.len()];

#[derive(Clone, Copy, Default)]
struct Path {
    score: i64,
    history: History,
    /// The index of its predecessor in the previous word's beam.
    parent: usize,
}

/// Returns each word's tag, as a position in `TAGS`. `start` gives the scores that the word at a
/// position starts with, and `add` adds a feature's weights.
pub(crate) fn best_tags(
    contexts: &[Context],
    start: impl Fn(usize) -> Scores,
    add: impl Fn(u32, &mut Scores),
) -> Vec<u8> {
    let mut beams = vec![vec![Path::default()]];
    for (position, context) in contexts.iter().enumerate() {
        let mut shared = start(position);
        for &feature in &context.features {
            add(feature, &mut shared);
        }
        let mut beam: Vec<Path> = Vec::with_capacity(BEAM + 1);
        for (parent, path) in beams[position].iter().enumerate() {
            let mut scores = shared;
            for feature in path.history.features(context) {
                add(feature, &mut scores);
            }
            for (tag, score) in (0..).zip(scores) {
                let score = path.score + i64::from(score);
                if beam.get(BEAM - 1).is_none_or(|worst| score > worst.score) {
                    let history = path.history.after(context, tag);
                    offer(
                        &mut beam,
                        Path {
                            score,
                            history,
                            parent,
                        },
                    );
                }
            }
        }
        beams.push(beam);
    }
    let mut tags = vec![0; contexts.len()];
    let mut place = 0;
    for (tag, beam) in tags.iter_mut().zip(&beams[1..]).rev() {
        *tag = beam[place].history.last;
        place = beam[place].parent;
    }
    tags
}

/// Keeps the beam sorted, best first. Of two paths with one history, the worse can never catch up.
fn offer(beam: &mut Vec<Path>, path: Path) {
    if let Some(same) = beam.iter().position(|other| other.history == path.history) {
        if beam[same].score >= path.score {
            return;
        }
        beam.remove(same);
    }
    beam.insert(
        beam.partition_point(|other| other.score >= path.score),
        path,
    );
    beam.truncate(BEAM);
}
