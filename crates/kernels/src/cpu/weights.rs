//! A linear layer's weight, packed for products.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::matmul::View;
use super::product::{Operands, Right};

type Parts = Arc<[Right]>;

/// How a layer's products are computed. Clones belong to the same weight.
///
/// A `bf16` product is so fast that packing the weight would cost as much, so that is done only once.
#[derive(Clone)]
pub(crate) struct Products {
    pub(super) operands: Operands,
    /// For each kind of [`Division`].
    packed: Option<Arc<[OnceLock<Parts>; 3]>>,
}

/// How a right operand, `[terms, columns]`, is divided into [`Operands::parts`].
#[derive(Clone, Copy)]
pub(super) enum Division {
    Whole,
    ByColumns,
    ByTerms,
}

impl Products {
    pub(crate) fn new(operands: Operands) -> Self {
        Self {
            operands,
            packed: (operands != Operands::F32).then(Arc::default),
        }
    }

    /// The parts of the transpose of `weight`, which is the right operand of the forward pass.
    pub(super) fn forward(&self, weight: View, division: Division) -> Parts {
        let pack = || self.pack(weight.transposed(), division);
        match &self.packed {
            Some(packed) => {
                let slot = &packed[division as usize];
                // Not `get_or_init`: a thread that waits for its parts may steal a task that comes here too.
                slot.get().cloned().unwrap_or_else(|| {
                    let parts = pack();
                    slot.get_or_init(|| parts).clone()
                })
            }
            None => pack(),
        }
    }

    pub(super) fn pack(&self, right: View, division: Division) -> Parts {
        let parts = |length| self.operands.parts(length);
        let views: Vec<_> = match division {
            Division::Whole => vec![right],
            Division::ByColumns => parts(right.columns)
                .map(|part| right.columns(part))
                .collect(),
            Division::ByTerms => parts(right.rows).map(|part| right.rows(part)).collect(),
        };
        let packed: Vec<_> = views
            .into_par_iter()
            .map(|view| Right::of(view, self.operands))
            .collect();
        packed.into()
    }
}

impl Operands {
    /// The units of a feed-forward block's middle layer that are made and used together. Fast products
    /// take few, so that they stay in the cache.
    pub(super) fn parts(self, units: usize) -> impl Iterator<Item = Range<usize>> {
        let size = if self == Self::F32 { units.max(1) } else { 512 };
        (0..units)
            .step_by(size)
            .map(move |first| first..units.min(first + size))
    }
}

impl fmt::Debug for Products {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.operands.fmt(formatter)
    }
}
