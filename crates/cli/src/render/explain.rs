//! An explanation as the panels that both the terminal and the page show.
//!
//! Options and labels get bars, spans and nodes get shading over the passage, and the question is
//! coloured by its parts. A terminal without colour lists the three best tokens or nodes instead.

use std::fmt::Write;

use anstyle::{AnsiColor, RgbColor, Style};
use askama::Template;
use cvcqa_data::Task;
use cvcqa_data::text::Part;
use cvcqa_engine::{Explanation, Series, SeriesKind, View};

use super::chart::Chart;
use super::sealed::Html;
use super::terminal::{or_none, printable, shortened};

const BAR_WIDTH: f32 = 30.0;
/// The number of tokens or nodes that a terminal lists for each panel.
const LISTED: usize = 3;

#[derive(Template)]
#[template(path = "explanation.html")]
struct Page<'a> {
    explanation: &'a Explanation,
    panels: Vec<Panel>,
}

impl Html for Explanation {
    fn html(&self) -> askama::Result<String> {
        Page {
            explanation: self,
            panels: panels(self),
        }
        .render()
    }
}

pub(crate) struct Panel {
    pub(crate) title: String,
    pub(crate) remarks: Vec<String>,
    /// One value for each slot. A token has the mean of its start value and its end value.
    pub(crate) values: Vec<f32>,
    /// The value of a full bar, or of the deepest shade.
    scale: f32,
    pub(crate) answer: Option<String>,
}

/// A piece of the passage.
pub(crate) struct Shaded<'a> {
    pub(crate) text: &'a str,
    pub(crate) value: f32,
    /// The depth of the shade, from -1 to 1, and 0 where it would be too faint to see.
    pub(crate) depth: f32,
}

pub(crate) fn is_shaded(explanation: &Explanation) -> bool {
    matches!(explanation.task, Task::Span | Task::Select)
}

pub(crate) fn legend(explanation: &Explanation) -> &'static str {
    let is_cvc = explanation
        .series
        .iter()
        .any(|series| series.kind == SeriesKind::Difference);
    match (explanation.task, is_cvc) {
        (Task::Span, _) => {
            "A token's value is the mean of those for starting and ending the answer there. Each panel has its own scale."
        }
        (Task::Select, true) => {
            "A node's value is that for yes, and in the last three panels yes less no. Each panel has its own scale."
        }
        (Task::Select, false) => "Each panel has its own scale.",
        (_, true) => {
            "The branches' bars are probabilities. The last three panels share a scale of their own."
        }
        (_, false) => "The bars are probabilities.",
    }
}

pub(crate) fn panels(explanation: &Explanation) -> Vec<Panel> {
    use SeriesKind::{Counterfactual, Difference, Normal};
    let all = &explanation.series;
    let is_effect = |series: &&Series| matches!(series.kind, Normal | Counterfactual | Difference);
    let largest = |values: &[f32]| {
        values
            .iter()
            .fold(f32::EPSILON, |most, value| most.max(value.abs()))
    };
    let of_effects = all
        .iter()
        .filter(is_effect)
        .map(|series| largest(&series.values))
        .reduce(f32::max);
    let panel = |series: &Series| {
        let mut values = series.values.clone();
        values
            .iter_mut()
            .zip(&series.ends)
            .for_each(|(start, end)| *start = (*start + end) / 2.0);
        let (title, meaning) = title(series, of_effects.is_some());
        let none = values
            .first()
            .filter(|none| !series.ends.is_empty() && none.abs() >= 0.01);
        let none = none.map(|none| format!("No answer has {none:.3}."));
        Panel {
            title,
            remarks: [meaning.map(String::from), describe_c(series), none]
                .into_iter()
                .flatten()
                .collect(),
            scale: match of_effects {
                _ if is_shaded(explanation) => largest(&values),
                Some(scale) if is_effect(&series) => scale,
                _ => 1.0,
            },
            values,
            answer: (!matches!(series.kind, Normal | Counterfactual))
                .then(|| or_none(&series.answer).into()),
        }
    };
    all.iter().map(panel).collect()
}

fn title(series: &Series, is_cvc: bool) -> (String, Option<&'static str>) {
    let lacking = series.muted.in_words();
    match series.kind {
        SeriesKind::Model if is_cvc => (
            "The robust branch, r".into(),
            Some("It sees everything. This is CVC-IV."),
        ),
        SeriesKind::Shortcut => (format!("The shortcut branch without {lacking}, s"), None),
        SeriesKind::Muted => (format!("Without {lacking}"), None),
        SeriesKind::Normal => (
            "The normal prediction, s·r".into(),
            Some("What the branches say together."),
        ),
        SeriesKind::Counterfactual => (
            "The counterfactual prediction, s·c".into(),
            Some("What the shortcuts would say if the robust branch knew nothing."),
        ),
        SeriesKind::Difference => (
            "Their difference, s·(r − c)".into(),
            Some("This is CVC-MV."),
        ),
        _ if series.muted != View::FULL => (format!("The model, which never sees {lacking}"), None),
        _ => ("The model".into(), None),
    }
}

fn describe_c(series: &Series) -> Option<String> {
    Some(match series.c[..] {
        [] => return None,
        [c] => format!("c is {c:.3}."),
        [start, end] if !series.ends.is_empty() => {
            format!("c is {start:.3} for the start, and {end:.3} for the end.")
        }
        _ => {
            let each = series.c.iter().copied();
            let (least, most) = (each.clone().fold(1.0, f32::min), each.fold(0.0, f32::max));
            format!("c is from {least:.3} to {most:.3}, by node.")
        }
    })
}

impl Panel {
    pub(crate) fn chart(&self) -> Chart {
        Chart::Bars {
            values: self.values.clone(),
            scale: self.scale,
        }
    }

    /// Splits the whole passage into shaded pieces.
    pub(crate) fn shaded<'a>(&self, explanation: &'a Explanation) -> Vec<Shaded<'a>> {
        let passage = &explanation.passage;
        let plain = |text| Shaded {
            text,
            value: 0.0,
            depth: 0.0,
        };
        let (mut pieces, mut end) = (Vec::new(), 0);
        for (slot, &value) in explanation.slots.iter().zip(&self.values) {
            let depth = value / self.scale;
            // Several tokens may share a character.
            if let Some(bytes) = slot
                .bytes
                .clone()
                .filter(|bytes| bytes.start >= end && depth.abs() >= 0.02)
                .filter(|bytes| passage.get(bytes.clone()).is_some())
            {
                pieces.push(plain(&passage[end..bytes.start]));
                end = bytes.end;
                pieces.push(Shaded {
                    text: &passage[bytes],
                    value,
                    depth,
                });
            }
        }
        pieces.push(plain(&passage[end..]));
        pieces
    }

    fn bars(&self, explanation: &Explanation) -> Vec<String> {
        let mut slots: Vec<_> = explanation.slots.iter().zip(&self.values).collect();
        if is_shaded(explanation) {
            slots.retain(|(slot, _)| slot.bytes.is_some());
            slots.sort_by(|(_, a), (_, b)| b.total_cmp(a));
            slots.truncate(LISTED);
        }
        let bar = |(slot, &value): (&cvcqa_engine::Slot, &f32)| {
            let length = (BAR_WIDTH * value.abs() / self.scale).round() as usize;
            let bar = if value < 0.0 { "░" } else { "█" }.repeat(length);
            format!(
                "  {value:6.3} {bar:width$} {}",
                shortened(&slot.text),
                width = BAR_WIDTH as usize
            )
        };
        slots.into_iter().map(bar).collect()
    }
}

/// Renders an explanation for a terminal, with or without colour.
pub fn explanation(explanation: &Explanation, colour: bool) -> String {
    let panels = &panels(explanation);
    let styled = |text: &str, style: Style| {
        if colour {
            format!("{style}{}{style:#}", printable(text))
        } else {
            printable(text)
        }
    };
    let style = |part| match part {
        Some(Part::Entity) => AnsiColor::Blue.on_default(),
        Some(Part::Verb) => AnsiColor::Red.on_default(),
        _ => Style::new().dimmed(),
    };
    let words = explanation.question.iter();
    let question: String = words
        .clone()
        .map(|word| styled(&word.text, style(word.part)))
        .collect();
    let mut text = format!(
        "{}\n\nPassage: {}\nQuestion: {question}",
        printable(&explanation.summary),
        printable(&explanation.passage)
    );
    for part in [Part::Entity, Part::Verb, Part::Stop] {
        let own: Vec<_> = words
            .clone()
            .filter(|word| word.part == Some(part))
            .map(|word| &*word.text)
            .collect();
        write!(
            text,
            "\n  {part}: {}",
            styled(&own.join(" "), style(Some(part)))
        )
        .ok();
    }
    text.extend(
        explanation
            .gold
            .iter()
            .map(|gold| format!("\nGold: {}", printable(gold))),
    );

    for panel in panels {
        let mut lines = vec![styled(&panel.title, Style::new().bold())];
        lines.extend(panel.remarks.iter().map(|remark| format!("  {remark}")));
        if colour && is_shaded(explanation) {
            let pieces = panel.shaded(explanation).into_iter();
            lines.push(
                pieces
                    .map(|piece| styled(piece.text, shade(piece.depth)))
                    .collect(),
            );
        }
        lines.extend(panel.bars(explanation));
        lines.extend(
            panel
                .answer
                .iter()
                .map(|answer| format!("  Answer: {}", printable(answer))),
        );
        write!(text, "\n\n{}", lines.join("\n")).ok();
    }
    format!("{text}\n\n{}", legend(explanation))
}

/// Returns black text on a tint, which is legible in both light and dark terminals.
fn shade(depth: f32) -> Style {
    let [less, least] = [90.0, 180.0].map(|fall| (255.0 - fall * depth.abs()) as u8);
    match depth {
        0.0 => Style::new(),
        0.0.. => RgbColor(0, 0, 0).on(RgbColor(least, less, 255)),
        _ => RgbColor(0, 0, 0).on(RgbColor(255, less, least)),
    }
}
