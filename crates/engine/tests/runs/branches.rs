//! The log of each branch's loss and score, and training the shortcut branches first.

use std::fs;

use cvcqa_engine::Method;
use serde_json::Value;

use crate::fixture::Fixture;

fn log(fixture: &Fixture, run: &str) -> Vec<Value> {
    let text = fs::read_to_string(fixture.path(run).join("metrics.jsonl")).unwrap();
    let lines = text.lines().map(serde_json::from_str);
    lines.collect::<Result<_, _>>().unwrap()
}

#[test]
fn each_branch_has_a_loss_at_every_step_and_a_score_after_every_epoch() {
    let mut fixture = Fixture::new();
    fixture.train("cvc");
    let lines = log(&fixture, "cvc");
    let count = |pointer| lines.iter().flat_map(|it| it.pointer(pointer)).count();
    assert_eq!(count("/branch_losses/robust"), 16);
    assert_eq!(count("/branch_losses/without question"), 16);
    assert_eq!(count("/shortcut_scores/without question"), 4);

    // The first step has the same weights, batch and dropout in either method.
    fixture.settings.method = Method::Ct;
    fixture.train("ct");
    let conventional = &log(&fixture, "ct")[0];
    let losses = [&conventional["loss"], &lines[0]["branch_losses"]["robust"]];
    let [expected, found] = losses.map(|loss| loss.as_f64().unwrap());
    assert!((expected - found).abs() < 1e-5, "{found} for {expected}");
    assert!(conventional.get("branch_losses").is_none());
}

#[test]
fn shortcut_epochs_change_only_the_shortcut_branch_and_resume_exactly() {
    let mut fixture = Fixture::new();
    fixture.settings.shortcut_epochs = 2;
    fixture.settings.weight_decay = 0.0;
    fixture.train_until("early", 1);
    fixture.train_until("late", 8);
    let is_unchanged = |part: &str| {
        let [early, late] = ["early", "late"]
            .map(|run| fixture.numbers(&format!("{run}/resume.safetensors"), part));
        assert!(!early.is_empty(), "there are no weights called {part}");
        early == late
    };
    assert!(is_unchanged("shared.") && is_unchanged("robust."));
    assert!(!is_unchanged("shortcuts."));

    let summary = fixture.train("whole");
    assert_eq!(summary.steps, 8 + 16);
    assert!(summary.chosen_step > 8);
    for run in ["early", "late"] {
        fixture.resume(run).unwrap().run(&mut ()).unwrap();
        assert_eq!(log(&fixture, run), log(&fixture, "whole"));
    }
}
