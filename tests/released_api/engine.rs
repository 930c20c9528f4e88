//! The released interface of `cvcqa-engine`. It is frozen: see the parent module.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{AddAssign, Range};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use cvcqa_attacks::{Attack, Attacker, WordNet};
use cvcqa_cvc::{AdaptorError, AdaptorKind, Fusion, Loss, LossKind};
use cvcqa_data::text::Part;
use cvcqa_data::{Answer, Example, Label, Problem, Task};
use cvcqa_engine::{
    AdaptorOrder, Answering, Architecture, AttackCoverage, AttackScore, Audit, Bias, BiasTraining,
    Bin, Calibration, Candidate, Case, Cell, Change, ChoicePrediction, Comparison, Compute,
    DEFAULT_BACKBONE, DataAudit, Duplicates, Edge, Error, Evaluation, Event, Explanation, Figure,
    Finding, FindingKind, Fit, Gain, GraphStart, HeldOutScore, Heuristic, Inference, Leak, Merge,
    Method, Metrics, Model, MutedScore, Observer, PairPrediction, Precision, Prediction,
    Pretraining, PretrainingObjective, PretrainingSettings, PretrainingSummary, Reply, Report, Row,
    Rule, RunFolder, SelectPrediction, Series, SeriesKind, Settings, Size, Slice, Slicing, Slot,
    SpanPrediction, Spread, Stage, Summary, TaggerKind, Training, TrainingData, View, Word,
    score_answers,
};
#[allow(unused_imports)]
use cvcqa_engine::{cvcqa_attacks as _, cvcqa_cvc as _, cvcqa_data as _, cvcqa_models as _};
use cvcqa_models::{Aggregation, Backbone, Readout};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AutoTraits, any};

structs! {
    Answering {
        max_length: Option<usize>, overlap: Option<usize>, max_answer_tokens: Option<usize>,
        abstains: Option<bool>, candidates: Option<usize>, threshold: Option<f32>,
        keep: Option<usize>, task: Option<Task>, ..
    }
    AttackCoverage { attack: String, attacked: usize, skipped: BTreeMap<String, usize>, .. }
    AttackScore {
        set: String, n: usize, score: Figure, clean: Option<Figure>, drop: Figure,
        seen_in_training: bool, ..
    }
    Audit {
        task: Task, inference: Inference, metric: &'static str, n: usize, clean: Figure,
        chance: f64, muted: Vec<MutedScore>, attacks: Vec<AttackScore>,
        coverage: Vec<AttackCoverage>, slices: Vec<Slicing>, calibration: Option<Calibration>,
        findings: Vec<Finding>, ..
    }
    Bin { n: usize, confidence: f64, accuracy: Figure, .. }
    Calibration { bins: Vec<Bin>, overconfidence: Figure, error: Figure, .. }
    Candidate { range: Option<Range<usize>>, score: f32, probability: f32, .. }
    Case {
        id: String, passage: String, question: String, options: Vec<String>, added: Vec<String>,
        gold: Option<String>, answers: Vec<Reply>, ..
    }
    Cell { heuristic: String, label: Label, n: usize, metrics: Metrics, .. }
    Change {
        set: String, n: usize, worst_case: bool, a: Figure, b: Figure, difference: Figure,
        seen_in_training: bool, mended: Vec<String>, broken: Vec<String>, mended_cases: Vec<Case>,
        broken_cases: Vec<Case>, ..
    }
    ChoicePrediction { index: usize, probabilities: Vec<f32>, .. }
    Comparison {
        metric: &'static str, sets: Vec<Change>, gain: Option<Figure>,
        coverage: Vec<AttackCoverage>, ..
    }
    DataAudit {
        task: Task, n: usize, heuristics: Vec<Heuristic>, duplicates: Duplicates, leaks: Vec<Leak>,
        findings: Vec<Finding>, ..
    }
    Duplicates { pairs: Vec<[String; 2]>, conflicting: usize, .. }
    Evaluation<'a> {
        set: String, published: Vec<(String, Vec<Example>)>, attacks: Vec<Attack>,
        attacker: Attacker, muted: Vec<View>, baseline: Option<&'a Model>, merge: Merge, ..
    }
    Explanation {
        id: String, task: Task, passage: String, question: Vec<Word>, gold: Option<String>,
        slots: Vec<Slot>, series: Vec<Series>, ..
    }
    Figure { value: f64, low: f64, high: f64, .. }
    Finding {
        kind: FindingKind, subject: String, title: String, text: String, points: Figure,
        cases: Vec<Case>, train_flags: Vec<String>, ..
    }
    Fit {
        examples: usize, max_length: usize, cut: usize, emptied: usize, windowed: usize,
        questions_cut: usize, inexact: usize, unplaced: usize, ..
    }
    Gain { inference: Inference, metrics: Metrics, .. }
    HeldOutScore {
        objective: PretrainingObjective, n: usize, loss: f64, trivial_loss: f64, accuracy: f64,
        trivial_accuracy: f64, ..
    }
    Heuristic {
        name: &'static str, title: &'static str, n: usize, score: Figure, chance: f64,
        over_chance: Figure, ..
    }
    Leak { from: String, into: String, n: usize, ids: Vec<String>, .. }
    Metrics { values: BTreeMap<String, f64>, intervals: BTreeMap<String, [f64; 2]>, .. }
    MutedScore { muted: View, score: Figure, over_chance: Figure, .. }
    PairPrediction { label: Label, probabilities: Vec<f32>, .. }
    PretrainingSettings {
        corpus: PathBuf, backbone: Option<String>, size: Size, vocab_size: usize,
        objectives: Vec<PretrainingObjective>, hops: usize, aggregation: Aggregation,
        readout: Readout, max_length: usize, steps: u64, batch_size: usize,
        micro_batch_tokens: usize, learning_rate: f64, warmup_steps: Option<u64>, weight_decay: f64,
        clip_norm: f64, dropout: f64, seed: u64, keep_every: Option<u64>, ..
    }
    PretrainingSummary {
        steps: u64, epochs: u64, pages: u64, broken_pages: u64, held_out: Vec<HeldOutScore>, ..
    }
    Reply { by: String, answer: Option<String>, right: bool, .. }
    Report {
        results: Vec<Row>, baseline: Vec<Row>, gains: Vec<Gain>, attacks: Vec<AttackCoverage>,
        chance: Option<f64>, unlabelled: usize, ..
    }
    Row {
        set: String, inference: Inference, n: usize, questions: Option<usize>,
        scorer: Option<&'static str>, metrics: Metrics, clean: Option<Metrics>, muted: Option<View>,
        method: Option<Method>, seen_in_training: bool, cells: Vec<Cell>, marks: Vec<f64>,
        passages: Vec<usize>, ..
    }
    SelectPrediction { selected: Vec<usize>, scores: Vec<f32>, .. }
    Series {
        kind: SeriesKind, muted: View, values: Vec<f32>, ends: Vec<f32>, logits: Vec<Vec<f32>>,
        c: Vec<f32>, answer: Option<String>, ..
    }
    Settings {
        data: String, format: Option<String>, map: Option<Vec<String>>, answers: Option<String>,
        label_names: Option<String>, encoding: Option<String>, skip_invalid: bool,
        limit: Option<usize>, attacks: String, attack_seed: u64, backbone: String, task: Task,
        method: Method, mute: View, shortcuts: Vec<View>, tagger: TaggerKind, shared_layers: usize,
        loss: LossKind, fusion: Fusion, bias: Option<Bias>, bias_training: BiasTraining,
        teacher: Option<PathBuf>, entropy_penalty: Option<f64>, augment: String,
        train_fraction: f64, architecture: Architecture, width: Option<usize>, hops: usize,
        aggregation: Aggregation, edges: Vec<Edge>, graph_residual: bool, graph_start: GraphStart,
        readout: Readout, epochs: Option<u64>, max_steps: Option<u64>, batch_size: usize,
        micro_batch_tokens: usize, max_length: usize, question_first: bool, overlap: Option<usize>,
        max_answer_tokens: usize, learning_rate: f64, warmup: f64, weight_decay: f64,
        clip_norm: f64, dropout: Option<f64>, seed: u64, adaptor: AdaptorKind,
        adaptor_input: AdaptorOrder, adaptor_start: Option<f64>, adaptor_examples: usize,
        adaptor_epochs: u64, adaptor_learning_rate: Option<f64>, ..
    }
    Slice { label: String, n: usize, score: Figure, .. }
    Slicing { by: &'static str, title: &'static str, slices: Vec<Slice>, .. }
    Slot { text: String, bytes: Option<Range<usize>>, .. }
    Spread { min: f32, median: f32, max: f32, .. }
    Summary {
        steps: u64, chosen_step: u64, valid_score: Option<f64>, c: Vec<Spread>,
        threshold: Option<f32>, mv_threshold: Option<f32>, ..
    }
    Word { text: String, part: Option<Part>, .. }
}

non_exhaustive_enums! {
    AdaptorOrder { Sorted = 0, Positional = 1 }
    Architecture { Hgnn = 0, Bilstm = 1, Bidaf = 2, Qanet = 3, BilstmTagger = 4, BertTagger = 5 }
    Bias { View(View), Tfidf, Overlap, Cbow, Hand, File(PathBuf) }
    BiasTraining { Frozen = 0, Joint = 1 }
    Edge { Intra = 0, Inter = 1, Global = 2 }
    Error {
        Setting(String), Device { name: String, cause: String },
        Example { id: String, cause: String }, NoLabels(String),
        Run { path: PathBuf, cause: String }, RunExists(PathBuf), RunFinished(PathBuf),
        Changed(String), Diverged(u64), AdaptorDiverged, NotFinite, Stopped(u64),
        Model(cvcqa_models::Error), Data(cvcqa_data::Error), Adaptor(AdaptorError),
        Metrics(cvcqa_metrics::Error)
    }
    Event<'a> {
        Encoded { set: &'a str, fit: Fit, .. }, Augmented { examples: usize, .. },
        Skipped { problem: &'a Problem, .. }, Preparing { model: &'static str, .. },
        FellBack { cause: &'a str, .. }, Started { step: u64, steps: u64, .. },
        Stepped { step: u64, loss: f32, tokens: usize, time: Duration, .. },
        Scoring { stage: Stage, done: usize, total: usize, .. },
        Validated { step: u64, metric: &'static str, score: f64, best: bool, .. }
    }
    FindingKind {
        Chance = 0, Muted = 1, Attack = 2, Slice = 3, Calibration = 4, Heuristic = 5,
        Duplicates = 6, Leak = 7
    }
    GraphStart { Random = 0, Identity = 1 }
    Inference {
        Ct = 0, Iv = 1, Mv = 2, Main = 3, Given = 4, FirstK = 5, Bm25 = 6, CrossEncoder = 7
    }
    Merge { Argmax = 0, Sum = 1 }
    Method {
        Ct = 0, Cvc = 1, Reweight = 2, BiasProduct = 3, Drift = 4, LearnedMixin = 5,
        LearnedMixinH = 6, ConfidenceRegularization = 7, Qainfomax = 8, Custom = 9
    }
    Precision { F32 = 0, Bf16 = 1 }
    Prediction {
        Choice(ChoicePrediction), Span(SpanPrediction), Select(SelectPrediction),
        Pair(PairPrediction)
    }
    PretrainingObjective { Mlm = 0, Qs = 1, Ns = 2 }
    Rule { FirstK = 0, Bm25 = 1 }
    SeriesKind {
        Model = 0, Muted = 1, Shortcut = 2, Normal = 3, Counterfactual = 4, Difference = 5
    }
    Size { Tiny = 0, Small = 1, Base = 2, Large = 3 }
    Stage { Validation = 0, Adaptor = 1, Frozen = 2, Evaluation = 3, Prediction = 4 }
    TaggerKind { BuiltIn = 0, Nlprule = 1 }
}

implements! {
    AdaptorOrder: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Answering: AutoTraits, Clone, Copy, Debug, Default;
    Architecture:
        AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, PartialEq, Serialize;
    AttackCoverage: AutoTraits, Clone, Debug, PartialEq, Serialize;
    AttackScore: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Audit: AutoTraits, Clone, Debug, PartialEq, Serialize;
    String: From<Bias>;
    Bias:
        AutoTraits, Clone, Debug, DeserializeOwned, Display, Eq, FromStr<Err = Error>, PartialEq,
        Serialize, TryFrom<String, Error = Error>;
    BiasTraining: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Bin: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Calibration: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Candidate: AutoTraits, Clone, Debug, PartialEq;
    Case: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Cell: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Change: AutoTraits, Clone, Debug, PartialEq, Serialize;
    ChoicePrediction: AutoTraits, Clone, Debug, PartialEq;
    Comparison: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Compute: AutoTraits, Clone, Debug;
    DataAudit: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Duplicates: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Edge: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Error:
        Send, Sync, Unpin, Debug, Display, From<AdaptorError>, From<cvcqa_data::Error>,
        From<cvcqa_metrics::Error>, From<cvcqa_models::Error>, std::error::Error;
    Evaluation<'a>: Send, Sync, Unpin, Clone, Debug;
    Event<'a>: AutoTraits, Clone, Copy, Debug;
    Explanation: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Figure: AutoTraits, Clone, Copy, Debug, Display, PartialEq, Serialize;
    Finding: AutoTraits, Clone, Debug, PartialEq, Serialize;
    FindingKind: AutoTraits, Clone, Copy, Debug, Eq, PartialEq, Serialize;
    Fit: AutoTraits, AddAssign, Clone, Copy, Debug, Default, Eq, PartialEq;
    Gain: AutoTraits, Clone, Debug, PartialEq, Serialize;
    GraphStart: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    HeldOutScore: AutoTraits, Clone, Debug, DeserializeOwned, PartialEq, Serialize;
    Heuristic: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Inference: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, PartialEq, Serialize;
    Leak: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Merge: AutoTraits, Clone, Copy, Debug, Default, Eq, PartialEq;
    Method: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, PartialEq, Serialize;
    Metrics: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Model: Send, Sync, Unpin, Clone, Debug;
    MutedScore: AutoTraits, Clone, Debug, PartialEq, Serialize;
    PairPrediction: AutoTraits, Clone, Debug, PartialEq;
    Precision: AutoTraits, Clone, Copy, Debug, Default, Eq, PartialEq;
    Prediction: AutoTraits, Clone, Debug, PartialEq;
    Pretraining: AutoTraits, Debug;
    PretrainingObjective:
        AutoTraits, Clone, Copy, Debug, DeserializeOwned, Display, Eq, PartialEq, Serialize;
    PretrainingSettings: AutoTraits, Clone, Debug, DeserializeOwned, PartialEq, Serialize;
    PretrainingSummary: AutoTraits, Clone, Debug, DeserializeOwned, PartialEq, Serialize;
    Reply: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Report: AutoTraits, Clone, Debug, Default, PartialEq, Serialize;
    Row: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Rule: AutoTraits, Clone, Copy, Debug, Eq, PartialEq;
    RunFolder: AutoTraits, Clone, Debug;
    SelectPrediction: AutoTraits, Clone, Debug, PartialEq;
    Series: AutoTraits, Clone, Debug, PartialEq, Serialize;
    SeriesKind: AutoTraits, Clone, Copy, Debug, Eq, PartialEq, Serialize;
    Settings: AutoTraits, Clone, Debug, DeserializeOwned, PartialEq, Serialize;
    Size: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Slice: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Slicing: AutoTraits, Clone, Debug, PartialEq, Serialize;
    Slot: AutoTraits, Clone, Debug, PartialEq, Serialize;
    SpanPrediction: AutoTraits, Clone, Debug, PartialEq;
    Spread: AutoTraits, Clone, Copy, Debug, DeserializeOwned, PartialEq, Serialize;
    Stage: AutoTraits, Clone, Copy, Debug, Eq, PartialEq;
    Summary: AutoTraits, Clone, Debug, DeserializeOwned, PartialEq, Serialize;
    TaggerKind: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Training: Send, Sync, Unpin, Debug;
    TrainingData: AutoTraits, Clone, Debug;
    String: From<View>;
    View:
        AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq,
        FromStr<Err = Error>, Hash, PartialEq, Serialize, TryFrom<String, Error = Error>;
    Word: AutoTraits, Clone, Debug, PartialEq, Serialize;
    (): Observer;
}

constants! {
    DEFAULT_BACKBONE: &str;
    View::FULL: View;
    View::NO_PASSAGE: View;
    View::NO_ENTITIES: View;
    View::NO_VERBS: View;
    View::NO_STOP_WORDS: View;
    View::NO_QUESTION: View;
    View::OPTIONS_ONLY: View;
    View::NO_PREMISE: View;
    View::NO_HYPOTHESIS: View;
    View::OVERLAP_ONLY: View;
}

functions! {
    Audit::sample_size: fn(&Model, &[Example]) -> Result<usize, Error>;
    Compute::cpu: fn() -> Compute;
    Compute::open: fn(&str, Precision) -> Result<Compute, Error>;
    Compute::is_gpu: fn(&Compute) -> bool;
    DataAudit::new: fn(&[(&str, &[Example])]) -> Result<DataAudit, Error>;
    Evaluation::audit: fn(
        &Evaluation<'a>, &Model, &[Example], &mut dyn Observer
    ) -> Result<Audit, Error>;
    Evaluation::compare: fn(
        &Evaluation<'a>, [(&Model, Inference); 2], &[Example], &mut dyn Observer
    ) -> Result<Comparison, Error>;
    Evaluation::run: fn(
        &Evaluation<'a>, &Model, &[Example], &mut dyn Observer
    ) -> Result<Report, Error>;
    Method::title: fn(Method) -> &'static str;
    Model::explain: fn(&Model, &Example) -> Result<Explanation, Error>;
    Model::open: fn(&Path, &Compute) -> Result<Model, Error>;
    Model::fine_tuned: fn(&Backbone, &Compute) -> Result<Model, Error>;
    Model::from_rule: fn(Rule) -> Model;
    Model::answering: fn(Model, Answering) -> Result<Model, Error>;
    Model::run: fn(&Model) -> Option<&RunFolder>;
    Model::settings: fn(&Model) -> &Settings;
    Model::task: fn(&Model) -> Task;
    Model::abstains: fn(&Model) -> bool;
    Model::inferences: fn(&Model) -> &'static [Inference];
    Model::predict: fn(
        &Model, &[Example], Inference, &mut dyn Observer
    ) -> Result<Vec<Prediction>, Error>;
    Prediction::as_choice: fn(&Prediction) -> Option<&ChoicePrediction>;
    Prediction::as_span: fn(&Prediction) -> Option<&SpanPrediction>;
    Prediction::as_select: fn(&Prediction) -> Option<&SelectPrediction>;
    Prediction::as_pair: fn(&Prediction) -> Option<&PairPrediction>;
    Pretraining::start: fn(
        &Path, PretrainingSettings, Option<&Backbone>, &Compute
    ) -> Result<Pretraining, Error>;
    Pretraining::settings_in: fn(&Path) -> Result<Option<PretrainingSettings>, Error>;
    Pretraining::resume: fn(&Path, PretrainingSettings, &Compute) -> Result<Pretraining, Error>;
    Pretraining::settings: fn(&Pretraining) -> &PretrainingSettings;
    Pretraining::save_every: fn(Pretraining, Duration) -> Pretraining;
    Pretraining::run: fn(Pretraining, &mut dyn Observer) -> Result<PretrainingSummary, Error>;
    RunFolder::exists: fn(&Path) -> bool;
    RunFolder::open: fn(&Path) -> Result<RunFolder, Error>;
    RunFolder::path: fn(&RunFolder) -> &Path;
    RunFolder::settings: fn(&RunFolder) -> &Settings;
    RunFolder::summary: fn(&RunFolder) -> Option<&Summary>;
    RunFolder::was_trained_on: fn(&RunFolder, &TrainingData) -> bool;
    RunFolder::export: fn(&RunFolder, &Path, Option<&str>) -> Result<(), Error>;
    Settings::augmenting_attacks: fn(&Settings) -> Result<Vec<Attack>, Error>;
    Settings::has_shortcut_branches: fn(&Settings) -> bool;
    Settings::new: fn(&Backbone, Task) -> Settings;
    Settings::keeps_graph_of: fn(&Settings, &Backbone) -> bool;
    SpanPrediction::best: fn(&SpanPrediction) -> &Candidate;
    SpanPrediction::candidates: fn(&SpanPrediction) -> &[Candidate];
    Training::start: fn(
        &Path, Settings, &Backbone, &TrainingData, &Compute, bool
    ) -> Result<Training, Error>;
    Training::resume: fn(&Path, &Settings, &TrainingData, &Compute) -> Result<Training, Error>;
    Training::refit: fn(
        &RunFolder, &Path, &Settings, &TrainingData, &Compute, bool, &mut dyn Observer
    ) -> Result<Summary, Error>;
    Training::save_every: fn(Training, Duration) -> Training;
    Training::run: fn(Training, &mut dyn Observer) -> Result<Summary, Error>;
    TrainingData::new: fn(Vec<Example>, Vec<Example>) -> TrainingData;
    TrainingData::to_be_asked: fn(TrainingData, Vec<Example>) -> TrainingData;
    TrainingData::with_tagger_data: fn(TrainingData, PathBuf) -> TrainingData;
    TrainingData::with_wordnet: fn(TrainingData, WordNet) -> TrainingData;
    View::for_audit: fn(Task) -> Vec<View>;
    View::in_words: fn(View) -> String;
    score_answers: fn(&str, &[Example], &[Option<Answer>]) -> Result<Report, Error>;
}

fn evaluation_new<'a>(set: impl Into<String>) -> Evaluation<'a> {
    Evaluation::new(set)
}

fn pretraining_settings_new(
    corpus: impl Into<PathBuf>,
    backbone: Option<&Backbone>,
) -> PretrainingSettings {
    PretrainingSettings::new(corpus, backbone)
}

fn run_folder_save_report(this: &RunFolder, report: &impl Serialize) -> Result<(), Error> {
    RunFolder::save_report(this, report)
}

fn run_folder_report<T: DeserializeOwned>(this: &RunFolder) -> Result<Option<T>, Error> {
    RunFolder::report(this)
}

fn training_with_loss(this: Training, loss: impl Loss + 'static) -> Result<Training, Error> {
    Training::with_loss(this, loss)
}

const fn view_and(this: View, other: View) -> View {
    View::and(this, other)
}

/// The pointer makes it neither `Send` nor `Sync`, which an observer need not be.
struct MinimalObserver(*const ());

impl Observer for MinimalObserver {
    fn notify(&mut self, _: Event) {}
}

struct FullObserver;

impl Observer for FullObserver {
    fn notify(&mut self, _: Event) {}

    fn wants_to_stop(&mut self) -> bool {
        any()
    }
}
