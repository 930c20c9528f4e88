//! Whole runs on small generated problems, with an untrained backbone that needs no download.

mod baselines;
mod branches;
mod counterfactuals;
mod evaluation;
mod fixture;
mod folders;
mod methods;
mod nodes;
mod pretraining;
mod repeatability;
mod shortcut;
mod spans;
