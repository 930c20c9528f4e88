//! Auditing anything that can answer a file: the file of probes, and the file of answers to it.
//!
//! A probe's id is a checksum of its text. Equal probes are therefore written once, and answers to
//! other data or other flags cannot pass for answers to these.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use cvcqa_data::atomic::write_atomically;
use cvcqa_data::{Answer, Example, Label, PredictionRecord, Task, read_predictions};
use cvcqa_engine::{Error as EngineError, Observer, Predictor, Response, View, check_answer};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::score::read_reply;
use crate::{AttackOptions, Data};

const ID_PREFIX: &str = "probe-";
/// The text between the whole example's id and the view in a muted probe's id.
const MUTED_INFIX: &str = "-without-";

/// Writes every question that an audit would ask as JSON lines, without gold answers, and returns
/// their number. [`Predictions`] reads the answers.
#[bon::builder(finish_fn = run)]
pub fn probes(
    #[builder(start_fn)] data: &Data,
    /// The file to write. It must not be one of the data's own.
    #[builder(into)]
    out: std::path::PathBuf,
    /// The attacks to include. The default is all of them.
    #[builder(default, into)]
    attacks: AttackOptions,
    /// Whether to write probes for every example, rather than a sample.
    #[builder(default)]
    all: bool,
) -> Result<usize> {
    let is_out =
        |input: &Path| input.is_file() && same_file::is_same_file(input, &out).unwrap_or(false);
    ensure!(
        !data.source().files().into_iter().any(is_out),
        "{} is an input of this command, and would be lost; write to another file",
        out.display()
    );
    let recorder = Recorder {
        task: task_of(data)?,
        recorded: RefCell::default(),
    };
    crate::audit(&recorder, data)
        .attacks(attacks)
        .all(all)
        .run()?;
    let groups = recorder.recorded.into_inner().groups;
    let lines = || groups.iter().flat_map(BTreeMap::values);
    let written = write_atomically(&out, |staged| -> io::Result<()> {
        let mut file = BufWriter::new(File::create(staged)?);
        lines().try_for_each(|line| writeln!(file, "{line}"))?;
        file.flush()
    });
    written.map_err(|cause| invalid!("cannot write {}: {cause}", out.display()))?;
    Ok(lines().count())
}

/// Finds the kind of question that some data holds.
pub fn task_of(data: &Data) -> Result<Task> {
    let task = data.quietly(None).read()?.task();
    task.ok_or_else(|| invalid!("{} has no examples", data.source().name()))
}

/// If `id` is a probe's id, returns the id of the whole example and the view that the probe mutes.
pub fn parse_probe_id(id: &str) -> Option<(&str, View)> {
    let (whole, view) = id.split_once(MUTED_INFIX).unwrap_or((id, "nothing"));
    let is_probe = whole.strip_prefix(ID_PREFIX)?.len() == 32;
    is_probe.then_some((whole, view.parse().ok()?))
}

/// Copies an example under another id, without anything that reveals its answer.
fn unlabelled(example: &Example, id: String) -> Example {
    let mut copy = example.clone();
    match &mut copy {
        Example::Choice(choice) => {
            choice.id = id;
            choice.answer = None;
        }
        Example::Span(span) => {
            span.id = id;
            span.answers = None;
            span.evidence.clear();
            span.variant_of = None;
        }
        Example::Select(page) => {
            page.id = id;
            page.selected = None;
        }
        Example::Pair(pair) => {
            pair.id = id;
            pair.label = None;
            pair.heuristic = None;
        }
        _ => unreachable!("the task {} needs its probes", example.task()),
    }
    copy
}

fn probe_id(example: &Example, view: View) -> String {
    let checksum = Sha256::digest(unlabelled(example, String::new()).to_json_line());
    let whole = format!("{ID_PREFIX}{}", hex::encode(&checksum[..16]));
    if view == View::FULL {
        whole
    } else {
        format!("{whole}{MUTED_INFIX}{view}")
    }
}

/// Returns a well-formed answer, for a predictor that only wants to learn what it would be asked.
pub(crate) fn placeholder(task: Task) -> Response {
    Response::from(match task {
        Task::Choice => Answer::Index(0),
        Task::Pair => Answer::Text(Label::Entailment.to_string()),
        _ => Answer::None,
    })
}

/// A predictor that records the questions that an audit asks.
struct Recorder {
    task: Task,
    recorded: RefCell<Recorded>,
}

#[derive(Default)]
struct Recorded {
    /// The lines of each example by id. That puts the whole example right before its muted copies,
    /// where `predict` looks for it.
    groups: Vec<BTreeMap<String, String>>,
    group_of: HashMap<String, usize>,
}

impl Predictor for Recorder {
    fn name(&self) -> String {
        "probes".into()
    }

    fn task(&self) -> Task {
        self.task
    }

    fn answer(
        &self,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, EngineError> {
        self.answer_muted(examples, View::FULL, observer)
    }

    fn answer_muted(
        &self,
        examples: &[Example],
        view: View,
        _: &mut dyn Observer,
    ) -> Result<Vec<Response>, EngineError> {
        let Recorded { groups, group_of } = &mut *self.recorded.borrow_mut();
        for example in examples {
            let whole = probe_id(example, View::FULL);
            let group = *group_of.entry(whole).or_insert_with_key(|whole| {
                let line = unlabelled(example, whole.clone()).to_json_line();
                groups.push([(whole.clone(), line)].into());
                groups.len() - 1
            });
            if view != View::FULL {
                let muted = unlabelled(&view.apply(example)?, probe_id(example, view));
                groups[group].insert(muted.id().into(), muted.to_json_line());
            }
        }
        Ok(vec![placeholder(self.task); examples.len()])
    }
}

/// A file of answers to [`probes`], which can be audited in place of the model that gave them. The audit
/// stops if a probe has no prediction. A file cannot say what a model was trained on, so the report
/// counts no training rows and recommends no command.
pub struct Predictions {
    name: String,
    task: Task,
    records: HashMap<String, PredictionRecord>,
    used: RefCell<HashSet<String>>,
}

impl Predictions {
    /// Reads a file in any form that [`score`](crate::score()) takes. `task` is that of the probes.
    pub fn open(path: impl AsRef<Path>, task: Task) -> Result<Self> {
        let path = path.as_ref();
        let records = read_predictions(path).map_err(|problem| invalid!("{problem}"))?;
        ensure!(
            records.keys().any(|id| parse_probe_id(id).is_some()),
            "{} answers no probes; write them with `probes`, and keep their ids in the answers",
            path.display()
        );
        Ok(Self {
            name: path.display().to_string(),
            task,
            records,
            used: RefCell::default(),
        })
    }

    /// Counts the predictions that nothing has asked for so far. If an audit leaves some, the probes
    /// were made with other flags.
    pub fn unused(&self) -> usize {
        self.records.len() - self.used.borrow().len()
    }

    fn response(&self, example: &Example, id: &str) -> Result<Response, EngineError> {
        let record = &self.records[id];
        let answer = record.answer.as_ref();
        let Some(answer) = answer.and_then(|answer| read_reply(example, answer)) else {
            return Ok(Response::default());
        };
        if let Err(EngineError::Example { cause, .. }) = check_answer(example, &answer) {
            let name = &self.name;
            return Err(EngineError::Predictor(format!(
                "{name}, id {id:?}: {cause}"
            )));
        }
        let mut response =
            Response::from(answer).with_probabilities(example, &record.probabilities);
        response.confidence = record.confidence.or(response.confidence);
        Ok(response)
    }
}

impl Predictor for Predictions {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn task(&self) -> Task {
        self.task
    }

    fn answer(
        &self,
        examples: &[Example],
        observer: &mut dyn Observer,
    ) -> Result<Vec<Response>, EngineError> {
        self.answer_muted(examples, View::FULL, observer)
    }

    fn answer_muted(
        &self,
        examples: &[Example],
        view: View,
        _: &mut dyn Observer,
    ) -> Result<Vec<Response>, EngineError> {
        let ids = Vec::from_iter(examples.iter().map(|example| probe_id(example, view)));
        let missing = Vec::from_iter(ids.iter().filter(|&id| !self.records.contains_key(id)));
        if let Some(first) = missing.first() {
            return Err(EngineError::Predictor(format!(
                "{} has no prediction for {} of a set of {} probes, such as {first}. Either it is \
                 incomplete, or the probes were made from other data or flags: `probes` and `audit` \
                 need the same --data, --split, --limit and attacks",
                self.name,
                missing.len(),
                ids.len(),
            )));
        }
        self.used.borrow_mut().extend(ids.iter().cloned());
        let pairs = examples.iter().zip(&ids);
        pairs
            .map(|(example, id)| self.response(example, id))
            .collect()
    }
}
