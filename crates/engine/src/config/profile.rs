//! The defaults of each task, and what each allows.

use cvcqa_data::{Label, Task};
use cvcqa_models::Head;

use super::method::Bias;
use super::view::View;

/// The defaults and restrictions that depend on the task.
pub(crate) struct TaskProfile {
    pub(crate) head: Head,
    pub(crate) max_length: usize,
    /// The views of CVC's shortcut branches.
    pub(crate) shortcuts: &'static [View],
    /// The views of the CVC paper's Table 6 or 7.
    pub(crate) table_views: &'static [View],
    /// The views that an audit tries.
    pub(crate) audit_views: &'static [View],
    /// The cost of an audit, in passes over its examples.
    pub(crate) audit_passes: f64,
    /// Returns the reason why a view is invalid for the task, or `None` if it is valid.
    pub(crate) refuse_view: fn(View) -> Option<&'static str>,
    /// The default bias model of the debiasing baselines.
    pub(crate) bias: Bias,
    /// The default weight of Learned-Mixin+H's penalty.
    pub(crate) entropy_penalty: f64,
    /// The number of slots in a row, if each has a fixed meaning. The c-adaptor must not sort those.
    pub(crate) fixed_slots: Option<usize>,
    pub(crate) has_counterfactuals: bool,
}

const NO_CONTENT_WORDS: View = View::NO_ENTITIES.and(View::NO_VERBS);
const PAIR_VIEWS: &[View] = &[View::NO_PREMISE, View::NO_HYPOTHESIS, View::OVERLAP_ONLY];
const CHOICE_VIEWS: &[View] = &[View::NO_PASSAGE, View::NO_QUESTION, View::OPTIONS_ONLY];
const QUESTION_VIEWS: &[View] = &[
    View::NO_ENTITIES,
    View::NO_VERBS,
    NO_CONTENT_WORDS,
    View::NO_QUESTION,
];
const ALL_QUESTION_VIEWS: &[View] = &[
    View::NO_ENTITIES,
    View::NO_VERBS,
    View::NO_STOP_WORDS,
    NO_CONTENT_WORDS,
    View::NO_QUESTION,
];

impl TaskProfile {
    pub(crate) fn of(task: Task) -> Self {
        match task {
            Task::Choice => Self {
                head: Head::Sequence,
                max_length: 384,
                shortcuts: &[View::NO_QUESTION],
                table_views: CHOICE_VIEWS,
                audit_views: CHOICE_VIEWS,
                audit_passes: 6.0,
                refuse_view: |view| {
                    only_for_pairs(view).or(view
                        .divides_question()
                        .then_some("its question is not divided"))
                },
                bias: Bias::View(View::NO_QUESTION),
                entropy_penalty: 0.03,
                fixed_slots: None,
                has_counterfactuals: true,
            },
            Task::Span => Self {
                head: Head::Span,
                max_length: 384,
                shortcuts: &[View::NO_ENTITIES, View::NO_VERBS],
                table_views: QUESTION_VIEWS,
                audit_views: ALL_QUESTION_VIEWS,
                audit_passes: 12.0,
                refuse_view: |view| {
                    only_for_pairs(view).or(view
                        .covers(View::NO_PASSAGE)
                        .then_some("a span is a piece of the passage"))
                },
                bias: Bias::Tfidf,
                entropy_penalty: 2.0,
                fixed_slots: None,
                has_counterfactuals: true,
            },
            Task::Select => Self {
                head: Head::Nodes,
                max_length: 512,
                shortcuts: &[View::NO_QUESTION],
                table_views: QUESTION_VIEWS,
                audit_views: ALL_QUESTION_VIEWS,
                audit_passes: 9.0,
                refuse_view: |view| {
                    only_for_pairs(view).or(view
                        .covers(View::NO_PASSAGE)
                        .then_some("the nodes are the passage"))
                },
                bias: Bias::View(View::NO_QUESTION),
                entropy_penalty: 0.03,
                fixed_slots: Some(2),
                has_counterfactuals: true,
            },
            Task::Pair => Self {
                head: Head::Labels,
                max_length: 384,
                shortcuts: &[View::OVERLAP_ONLY],
                table_views: PAIR_VIEWS,
                audit_views: PAIR_VIEWS,
                audit_passes: 5.0,
                refuse_view: |view| {
                    (!View::NO_PAIR.covers(view))
                        .then_some("a pair has a premise, a hypothesis and their unshared tokens")
                },
                bias: Bias::Overlap,
                entropy_penalty: 0.03,
                fixed_slots: Some(Label::THREE.len()),
                has_counterfactuals: false,
            },
            other => unreachable!("the task {other} needs a profile"),
        }
    }
}

fn only_for_pairs(view: View) -> Option<&'static str> {
    (!View::OPTIONS_ONLY.covers(view)).then_some("only a pair has that")
}
