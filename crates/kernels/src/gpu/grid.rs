//! How kernels divide their work: a unit for each element, or a line of units for each row.

use cubecl::prelude::*;

/// The units that share a row. They meet in shared memory, so this need not be a warp's width.
pub(super) const LANES: usize = 32;
/// The rows that one cube takes.
const ROWS: usize = 8;
/// The units of any cube.
pub(super) const UNITS: usize = LANES * ROWS;
/// wgpu allows no more cubes along one axis.
const MOST_CUBES: usize = 65_535;

pub(super) const BY_ELEMENT: CubeDim = CubeDim::new_1d(UNITS as u32);
pub(super) const BY_ROW: CubeDim = CubeDim::new_2d(LANES as u32, ROWS as u32);

/// At least this many cubes.
pub(super) fn cubes(count: usize) -> CubeCount {
    let height = count.div_ceil(MOST_CUBES).max(1);
    CubeCount::Static(count.div_ceil(height) as u32, height as u32, 1)
}

/// The cubes of [`BY_ELEMENT`] for this many elements.
pub(super) fn for_elements(count: usize) -> CubeCount {
    cubes(count.div_ceil(UNITS))
}

/// The cubes of [`BY_ROW`] for this many rows.
pub(super) fn for_rows(count: usize) -> CubeCount {
    cubes(count.div_ceil(ROWS))
}

/// This unit's element, which may lie past the last.
#[cube]
pub(super) fn own_element() -> usize {
    CUBE_POS * UNITS + UNIT_POS as usize
}

/// This unit's row, which may lie past the last.
#[cube]
pub(super) fn own_row() -> usize {
    CUBE_POS * ROWS + UNIT_POS_Y as usize
}

/// The first of this unit's columns. The others follow at intervals of [`LANES`].
#[cube]
pub(super) fn lane() -> usize {
    UNIT_POS_X as usize
}

/// The sum over a row's units. Every unit of the cube must call it, even one without a row.
#[cube]
pub(super) fn row_sum(own: f32) -> f32 {
    let mut shared = Shared::<[f32]>::new_slice(UNITS);
    shared[UNIT_POS as usize] = own;
    sync_cube();
    let mut total = f32::new(0.0f32);
    for other in 0..LANES {
        total += shared[UNIT_POS_Y as usize * LANES + other];
    }
    total
}

/// The maximum over a row's units, as [`row_sum`].
#[cube]
pub(super) fn row_max(own: f32) -> f32 {
    let mut shared = Shared::<[f32]>::new_slice(UNITS);
    shared[UNIT_POS as usize] = own;
    sync_cube();
    let mut largest = own;
    for other in 0..LANES {
        largest = largest.max(shared[UNIT_POS_Y as usize * LANES + other]);
    }
    largest
}
