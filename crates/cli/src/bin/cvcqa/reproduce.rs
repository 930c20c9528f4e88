//! From a recipe to its tables: plan the jobs, do those that have no result yet, and gather.
//!
//! The tables' files end in `-part` if `--table` or `--run` chose only a part of the recipe.

pub(crate) mod check;
pub(crate) mod estimate;
pub(crate) mod plan;
pub(crate) mod recipe;
pub(crate) mod render;
mod seeds;
pub(crate) mod slurm;
mod smoke;
pub(crate) mod store;
pub(crate) mod summary;
