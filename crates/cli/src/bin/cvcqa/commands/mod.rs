//! One module for each command: its flags, and what it does with them.

pub(crate) mod attack;
pub(crate) mod audit;
pub(crate) mod compare;
pub(crate) mod data;
pub(crate) mod eval;
pub(crate) mod explain;
pub(crate) mod export;
mod from_pages;
mod partition;
pub(crate) mod predict;
pub(crate) mod pretrain;
pub(crate) mod probes;
pub(crate) mod repair;
pub(crate) mod reproduce;
pub(crate) mod score;
pub(crate) mod segment;
pub(crate) mod serve;
pub(crate) mod train;
