//! Training through wgpu. Mesa's software Vulkan will do for a GPU.

use std::collections::HashSet;

use cvcqa_data::{ChoiceExample, Task};
use cvcqa_engine::cvcqa_models::{Backbone, BertConfig, Family};
use cvcqa_engine::{Compute, Event, Observer, Precision, Settings, Training, TrainingData};
use cvcqa_kernels::runtime::LaunchCounter;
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
    logged(sandbox, run)
}

fn logged(sandbox: &Sandbox, run: &str) -> Vec<f64> {
    let log = String::from_utf8(sandbox.read(&format!("{run}/metrics.jsonl"))).unwrap();
    let entries = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries
        .flat_map(|entry| ["loss", "gradient_norm"].map(|key| entry[key].as_f64()))
        .flatten()
        .collect()
}

/// The launches of each step, and the kernels that it was the first to use.
#[derive(Default)]
struct Launches {
    counter: Option<LaunchCounter>,
    known: HashSet<u128>,
    counts: Vec<usize>,
    compiled: Vec<usize>,
    tokens: HashSet<usize>,
}

impl Observer for Launches {
    fn notify(&mut self, event: Event) {
        if let Event::Stepped { tokens, .. } = event {
            let (count, kernels) = self.counter.take().unwrap().finish();
            self.counts.push(count);
            self.compiled.push(kernels.difference(&self.known).count());
            self.known.extend(kernels);
            self.tokens.insert(tokens);
        }
        if matches!(event, Event::Started { .. } | Event::Stepped { .. }) {
            self.counter = Some(LaunchCounter::start());
        }
    }
}

/// Trains a narrow BERT with CVC, on batches that all differ in length.
fn launches(layers: usize, steps: usize) -> Launches {
    let folder = tempfile::tempdir().unwrap();
    let config = BertConfig::new(layers, 32, 2);
    let words = ["who", "fed", "ann", "bob", "cy"];
    let backbone = Backbone::write_random(&folder.path().join("bert"), config, &words, 1).unwrap();
    let mut settings = Settings::new(&backbone, Task::Choice);
    settings.max_steps = Some(steps as u64);
    settings.batch_size = 2;
    settings.adaptor_examples = 1;
    let example = |index: usize| {
        let passage = "ann ".repeat(3 + index / 2) + &"fed ".repeat(index % 3);
        let options = ["ann", "bob", "cy fed"];
        ChoiceExample::new(
            index.to_string(),
            passage,
            "who fed",
            options,
            Some(index % 3),
        )
        .into()
    };
    let data = TrainingData::new((0..2 * steps).map(example).collect(), Vec::new());
    let compute = Compute::open("wgpu", Precision::F32).unwrap();
    let run = folder.path().join("run");
    let mut launches = Launches::default();
    let training = Training::start(&run, settings, &backbone, &data, &compute, false).unwrap();
    training.run(&mut launches).unwrap();
    launches.counter = None;
    eprintln!("launches: {:?}", launches.counts);
    eprintln!("compilations: {:?}", launches.compiled);
    launches
}

/// One test, since launches are counted over the whole process.
#[test]
fn new_shapes_compile_nothing_and_a_step_of_bert_takes_under_2000_launches() {
    let changing = launches(2, 50);
    assert!(changing.tokens.len() >= 40, "the shapes change");
    assert!(changing.compiled[0] > 10, "compilations are seen");
    assert_eq!(changing.compiled[5..], [0; 45]);

    // The first step also makes the optimiser's state.
    let step = launches(12, 2).counts[1];
    assert!((1000..2000).contains(&step), "{step} launches");
}

#[test]
fn wgpu_trains_deberta_and_modernbert_as_the_cpu_does() {
    for family in [Family::DebertaV2, Family::ModernBert] {
        let sandbox = Sandbox::new();
        let vocabulary = String::from_utf8(sandbox.read("bert/vocab.txt")).unwrap();
        let words = Vec::from_iter(vocabulary.lines().filter(|word| !word.starts_with('[')));
        let mut config = BertConfig::new(2, 32, 2);
        config.initializer_range *= 8.0;
        config.model_type = family;
        Backbone::write_random(&sandbox.path("bert"), config, &words, 1).unwrap();
        let [on_cpu, on_wgpu] = ["cpu", "wgpu"].map(|device| {
            losses_and_norms(&sandbox, device, &format!("--method ct --device {device}"))
        });
        assert_close(&on_wgpu[..2], &on_cpu[..2]);
        // Adam magnifies the rounding of gradients that are nearly 0.
        assert!(
            distance(&on_wgpu, &on_cpu) < 1e-3,
            "{family:?}: {on_wgpu:?} against {on_cpu:?}"
        );
    }
}

#[test]
fn the_cubek_route_takes_the_step_that_the_cpu_does_and_software_is_named_as_such() {
    let sandbox = Sandbox::new();
    let train = |device: &str, route: &str| {
        let flags = format!("--method ct --limit 4 --max-steps 1 --device {device} --out {device}");
        let mut command = sandbox.command(&format!("train --backbone bert --attacks none {flags}"));
        Output::of(command.env("CVCQA_MATMUL", route))
    };
    train("cpu", "").succeeded();
    let stderr = train("wgpu", "cubek").succeeded().stderr;
    assert_close(&logged(&sandbox, "wgpu"), &logged(&sandbox, "cpu"));
    assert_eq!(
        stderr.matches("Compiling kernels for").count(),
        1,
        "{stderr}"
    );
    assert_eq!(stderr.contains("llvmpipe"), stderr.contains("is not a GPU"));

    let Output { code, stderr, .. } = train("wgpu", "quick");
    assert!(
        code == Some(2) && stderr.contains("give cublas, cubek or tiled"),
        "{stderr}"
    );
}

#[test]
#[cfg(feature = "cuda")]
fn cuda_links_and_says_when_it_finds_no_gpu() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("{TRAIN} --device cuda"));
    let Output { code, stderr, .. } = Output::of(command.env("CUDA_VISIBLE_DEVICES", ""));
    assert!(
        code == Some(2) && stderr.contains("is NVIDIA's driver installed?"),
        "{stderr}"
    );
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
fn wgpu_trains_debiasing_methods_and_baselines_as_the_cpu_does() {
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
        // For a baseline, only the first step's loss and gradient, and the loss after it.
        let is_baseline = flags.starts_with(nodes);
        let compared = if is_baseline { 3 } else { on_cpu.len() };
        assert!(
            distance(&on_wgpu[..compared], &on_cpu[..compared]) < 1e-3,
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
