//! Element-wise functions and sums, written without branches or calls so that they vectorise.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// Sums keep this many partial results, whatever the vector width, which fixes their order.
pub(super) const LANES: usize = 16;

/// Compiles a block for each instruction set and runs the best that the processor has.
/// Only code that is inlined into the block gains.
macro_rules! vectorised {
    ($body:block) => {
        $crate::cpu::math::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use vectorised;

/// The bound makes the closure an `FnOnce` itself. Handed straight to pulp, it would be called
/// through a shim that is not inlined, and so compiled for no vector instructions at all.
#[inline(always)]
pub(super) fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// Below this, `exp` is taken as 0. It is e⁻⁶⁰ of the largest term of a softmax, and keeping
/// smaller ones would lead to subnormal products, which some processors compute very slowly.
const EXP_FLOOR: f32 = -60.0;

/// eˣ for x ≤ 0, to about one part in ten million (the polynomial is Cephes').
#[inline(always)]
#[expect(clippy::excessive_precision, reason = "the constants are as published")]
pub(super) fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
    const ROUND: f32 = (3 << 22) as f32 + 127.0;
    let shifted = x.mul_add(LOG2_E, ROUND);
    let power = shifted - ROUND;
    let rest = power.mul_add(2.121_944_4e-4, power.mul_add(-0.693_359_375, x));
    let mut series = 1.987_569_15e-4_f32;
    for factor in [
        1.398_199_95e-3,
        8.333_451_9e-3,
        4.166_579_6e-2,
        0.166_666_655,
        0.5,
        1.0,
        1.0,
    ] {
        series = series.mul_add(rest, factor);
    }
    let value = series * f32::from_bits(shifted.to_bits() << 23);
    if x < EXP_FLOOR { 0.0 } else { value }
}

/// GELU and its derivative, by Abramowitz and Stegun's 7.1.26 for erf (error below 1.5e-7).
#[inline(always)]
pub(super) fn gelu(x: f32) -> (f32, f32) {
    const FRAC_1_SQRT_2PI: f32 = 0.398_942_3;
    let t = 1.0 / x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0);
    let mut series = 0.5 * 1.061_405_4_f32;
    for factor in [-1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6] {
        series = series.mul_add(t, 0.5 * factor);
    }
    let bell = exp(-0.5 * x * x);
    let tail = series * t * bell;
    let cumulative = if x < 0.0 { tail } else { 1.0 - tail };
    (
        x * cumulative,
        (x * FRAC_1_SQRT_2PI).mul_add(bell, cumulative),
    )
}

/// Σ term(aᵢ, bᵢ) over two slices of one length.
#[inline(always)]
pub(super) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    fold_lanes(sums, |a, b| a + b) + rest
}

#[inline(always)]
pub(super) fn sum(values: &[f32]) -> f32 {
    sum_pairs(values, values, |value, _| value)
}

#[inline(always)]
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

/// `target += values`
#[inline(always)]
pub(super) fn add_to(target: &mut [f32], values: &[f32]) {
    for (target, value) in target.iter_mut().zip(values) {
        *target += value;
    }
}

/// The softmax of `scale` times the first `live` scores, in place; the rest become 0.
/// The slice's length is a multiple of [`LANES`].
#[inline(always)]
pub(super) fn softmax(scores: &mut [f32], live: usize, scale: f32) {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    scores[live..].fill(f32::NEG_INFINITY);
    let mut largest = [f32::NEG_INFINITY; LANES];
    for chunk in scores.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            largest[lane] = larger(largest[lane], chunk[lane]);
        }
    }
    let largest = fold_lanes(largest, larger);
    for score in scores.iter_mut() {
        *score = exp((*score - largest) * scale);
    }
    let share = 1.0 / sum(scores);
    for score in scores {
        *score *= share;
    }
}

/// Out of line, or the compiler vectorises for this tree and not for the loop that feeds it.
#[inline(never)]
pub(super) fn fold_lanes(mut lanes: [f32; LANES], combine: impl Fn(f32, f32) -> f32) -> f32 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for x in (0..6000).map(|step| step as f32 * -0.01) {
            let exact = f64::from(x).exp();
            assert!((f64::from(exp(x)) / exact - 1.0).abs() < 3e-7, "exp({x})");
        }
        assert_eq!(exp(f32::NEG_INFINITY), 0.0);
        assert!(exp(f32::NAN).is_nan());
    }

    #[test]
    fn gelu_matches_tables_of_the_normal_distribution() {
        // x, Φ(x), φ(x)
        let table = [
            (-3.0, 0.001_349_898, 0.004_431_848),
            (0.0, 0.5, 0.398_942_3),
            (1.0, 0.841_344_7, 0.241_970_72),
            (50.0, 1.0, 0.0),
        ];
        for (x, cumulative, density) in table {
            let (value, slope) = gelu(x);
            assert!((value - x * cumulative).abs() < 5e-7, "gelu({x})");
            assert!(
                (slope - (cumulative + x * density)).abs() < 5e-7,
                "gelu'({x})"
            );
        }
    }
}
