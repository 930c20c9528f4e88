//! One module for each command: its flags, and what it does with them.

pub(crate) mod attack;
pub(crate) mod data;
pub(crate) mod eval;
mod partition;
pub(crate) mod predict;
pub(crate) mod pretrain;
pub(crate) mod reproduce;
pub(crate) mod score;
pub(crate) mod segment;
pub(crate) mod train;
mod train_settings;
