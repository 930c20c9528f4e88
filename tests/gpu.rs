//! Training through wgpu. Mesa's software Vulkan will do for a GPU.

use serde_json::Value;

use crate::sandbox::{Output, Sandbox};

const TRAIN: &str = "train --backbone bert --limit 4 --batch-size 4 --max-steps 4 --learning-rate 0.002 --attacks none";

fn distance(actual: &[f64], expected: &[f64]) -> f64 {
    assert!(!expected.is_empty() && actual.len() == expected.len());
    actual
        .iter()
        .zip(expected)
        .map(|(a, b)| (a - b).abs())
        .fold(0.0, f64::max)
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    assert!(
        distance(actual, expected) < 1e-4,
        "{actual:?} against {expected:?}"
    );
}

/// Trains a run, and reads its log.
fn losses_and_norms(sandbox: &Sandbox, run: &str, flags: &str) -> Vec<f64> {
    sandbox.run(&format!("{TRAIN} {flags} --out {run}"));
    let log = String::from_utf8(sandbox.read(&format!("{run}/metrics.jsonl"))).unwrap();
    let entries = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries
        .flat_map(|entry| ["loss", "gradient_norm"].map(|key| entry[key].as_f64()))
        .flatten()
        .collect()
}

#[test]
fn wgpu_trains_the_graph_layers_as_the_cpu_does() {
    let sandbox = Sandbox::new();
    let [on_cpu, on_wgpu] = ["cpu", "wgpu"].map(|device| {
        let flags = format!("--task select --hops 2 --max-length 32 --device {device}");
        losses_and_norms(&sandbox, device, &flags)
    });
    assert_close(&on_wgpu, &on_cpu);
}

#[test]
fn wgpu_takes_the_steps_that_the_cpu_does_and_runs_move_between_them() {
    let sandbox = Sandbox::new();
    let log = |run, flags| losses_and_norms(&sandbox, run, flags);
    let probabilities = |run: &str, device: &str| -> Vec<f64> {
        let lines = sandbox
            .run(&format!(
                "predict --model {run} --device {device} --data sample --limit 4"
            ))
            .json_lines();
        lines
            .into_iter()
            .flat_map(|line| {
                serde_json::from_value::<Vec<f64>>(line["probabilities"].clone()).unwrap()
            })
            .collect()
    };

    let on_cpu = log("cpu", "");
    assert_close(&log("wgpu", "--device wgpu"), &on_cpu);
    assert_close(&log("replicas", "--device wgpu,wgpu"), &on_cpu);
    let undropped = log("undropped", "--dropout 0");
    assert!(
        distance(&undropped, &on_cpu) > 1e-2,
        "even a wrong dropout mask would show"
    );
    let expected = probabilities("cpu", "cpu");
    assert_close(&probabilities("cpu", "wgpu"), &expected);
    assert_close(&probabilities("wgpu", "cpu"), &expected);
}

#[test]
fn wgpu_trains_rival_methods_and_baselines_as_the_cpu_does() {
    let sandbox = Sandbox::new();
    let nodes = "--task select --width 8 --max-length 32 --architecture";
    for flags in [
        "--task pair --method learned-mixin-h".into(),
        "--task span --method qainfomax".into(),
        format!("{nodes} bidaf"),
        format!("{nodes} qanet"),
    ] {
        let [on_cpu, on_wgpu] = ["cpu", "wgpu"].map(|device| {
            let flags = format!("{flags} --train-fraction 0.5 --force --device {device}");
            losses_and_norms(&sandbox, device, &flags)
        });
        // The first step's loss and gradient, and the loss after it.
        assert!(
            distance(&on_wgpu[..3], &on_cpu[..3]) < 1e-3,
            "{flags}: {on_wgpu:?} against {on_cpu:?}"
        );
    }
}

#[test]
fn wgpu_pretrains_as_the_cpu_does() {
    let sandbox = Sandbox::new();
    let page = |day| {
        format!(
            "{{\"title\":\"Who fed horse {day}?\",\"text\":\"The farmer did. It was day {day}.\"}}\n"
        )
    };
    sandbox.write("pages.jsonl", String::from_iter((0..40).map(page)));
    let [on_cpu, on_wgpu] = ["cpu", "wgpu"].map(|device| {
        let flags = format!("--steps 3 --batch-size 4 --hops 1 --out {device} --device {device}");
        let summary = sandbox
            .run(&format!(
                "pretrain --corpus pages.jsonl --backbone bert --json {flags}"
            ))
            .json();
        let scores = summary["held_out"].as_array().unwrap().iter();
        Vec::from_iter(scores.map(|score| score["loss"].as_f64().unwrap()))
    });
    assert_close(&on_wgpu, &on_cpu);
}

#[test]
fn a_missing_device_is_a_clear_error() {
    Sandbox::new().assert_refuses(
        &format!("{TRAIN} --device wgpu:99"),
        "the GPUs are numbered from 0",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_driver_is_a_clear_error() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("{TRAIN} --device wgpu"));
    for variable in [
        "VK_DRIVER_FILES",
        "VK_ICD_FILENAMES",
        "__EGL_VENDOR_LIBRARY_FILENAMES",
    ] {
        command.env(variable, sandbox.path("no-driver.json"));
    }
    let Output { code, stderr, .. } = Output::of(&mut command);
    assert!(
        code == Some(2) && stderr.contains("no GPU was found"),
        "{stderr}"
    );
}
