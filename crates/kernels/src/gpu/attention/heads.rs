//! Between packed rows, `[rows, width]`, and a group's padded heads, `[heads, sequences, length, head width]`.

use cubecl::prelude::*;

use super::groups::{Group, SPAN};
use crate::gpu::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use crate::gpu::matrix::Matrix;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Queries,
    Keys,
}

impl Side {
    /// The padded length of each of the group's sequences.
    pub(super) fn length(self, group: &Group) -> usize {
        match self {
            Self::Queries => group.queries,
            Self::Keys => group.keys,
        }
    }
}

/// Lays out one or two matrices by head, with zeros for padding.
pub(super) fn split<const N: usize>(
    group: &Group,
    side: Side,
    packed: [&Matrix; N],
) -> [Matrix; N] {
    let shape = [
        group.batch() * side.length(group),
        packed[0].columns() / group.heads,
    ];
    let padded = packed.map(|matrix| matrix.empty(shape, matrix.dtype()));
    launch(group, side, packed, padded.each_ref(), false);
    padded
}

/// Writes the group's rows of one or two packed matrices.
pub(super) fn merge<const N: usize>(
    group: &Group,
    side: Side,
    padded: [&Matrix; N],
    packed: [&Matrix; N],
) {
    launch(group, side, padded, packed, true);
}

fn launch<const N: usize>(
    group: &Group,
    side: Side,
    from: [&Matrix; N],
    to: [&Matrix; N],
    merges: bool,
) {
    let padded = if merges { from[0] } else { to[0] };
    let second = to
        .get(1)
        .map_or_else(|| padded.empty_like_if(false), |&second| second.clone());
    move_heads::launch(
        padded.client(),
        for_rows(padded.rows()),
        BY_ROW,
        from[0].arg(),
        from[N - 1].arg(),
        to[0].arg(),
        second.arg(),
        padded.upload_once(&group.spans).arg(),
        u32::from(merges),
        u32::from(N == 2),
        if side == Side::Keys { SPAN / 2 } else { 0 },
        group.heads,
        group.sequences(),
        side.length(group),
        padded.columns(),
        padded.element(),
    );
}

/// `side` is where a sequence's span has its first row and its number of rows.
#[cube(launch)]
fn move_heads<F: Float>(
    from: &[F],
    second_from: &[F],
    to: &mut [F],
    second_to: &mut [F],
    spans: &[u32],
    merges: u32,
    has_second: u32,
    side: usize,
    heads: usize,
    sequences: usize,
    length: usize,
    head_width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    let head = row / (sequences * length);
    if head < heads {
        let position = row % length;
        let span = row / length % sequences * SPAN + side;
        let is_real = position < spans[span + 1] as usize;
        let packed = ((spans[span] as usize + position) * heads + head) * head_width;
        let padded = row * head_width;
        let source = select(merges != 0, padded, packed);
        let target = select(merges != 0, packed, padded);
        let end = select(is_real || merges == 0, head_width, 0usize);
        for column in range_stepped(lane(), end, LANES) {
            let mut value = F::new(0.0f32);
            let mut second = F::new(0.0f32);
            if is_real {
                value = from[source + column];
                second = second_from[source + column];
            }
            to[target + column] = value;
            if has_second != 0 {
                second_to[target + column] = second;
            }
        }
    }
}
