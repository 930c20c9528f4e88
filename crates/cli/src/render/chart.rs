//! Charts as SVG, narrow enough for a phone. The style sheet replaces their black, blue and red.

use std::error::Error;

use cvcqa_engine::Estimate;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: u32 = 340;
const FONT: (&str, u32) = ("sans-serif", 15);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error + Send + Sync>>;

pub(crate) enum Chart {
    /// Percentages with their intervals, each beside a red line at the value that it is compared with.
    Scores(Vec<(String, Estimate, Option<f64>)>),
    /// Accuracy against confidence.
    Reliability(Vec<(f64, Estimate)>),
    /// Numbered bars. `scale` is the size of one that fills the chart.
    Bars { values: Vec<f32>, scale: f32 },
}

impl Chart {
    pub(crate) fn svg(&self) -> Result<String, Box<dyn Error + Send + Sync>> {
        let height = match self {
            Self::Scores(rows) => 36 * rows.len() + 34,
            Self::Reliability(_) => 260,
            Self::Bars { values, .. } => 24 * values.len() + 4,
        };
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (WIDTH, height as u32)).into_drawing_area();
        match self {
            Self::Scores(rows) => scores(&area, rows)?,
            Self::Reliability(bins) => reliability(&area, bins)?,
            Self::Bars { values, scale } => bars(&area, values, *scale)?,
        }
        area.present()?;
        drop(area);
        Ok(svg)
    }
}

fn label(text: String, at: (i32, i32), side: HPos) -> Text<'static, (i32, i32), String> {
    Text::new(
        text,
        at,
        TextStyle::from(FONT).pos(Pos::new(side, VPos::Center)),
    )
}

fn scores(area: &Area, rows: &[(String, Estimate, Option<f64>)]) -> Drawn {
    let mut chart = ChartBuilder::on(area)
        .margin_left(8)
        .margin_right(16)
        .margin_top(6)
        .x_label_area_size(24)
        .build_cartesian_2d(0.0..100.0, 0.0..rows.len() as f64)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh()
        .x_labels(6)
        .x_label_formatter(&|score| format!("{score:.0}"));
    mesh.label_style(FONT).draw()?;
    for (place, (name, score, mark)) in rows.iter().rev().enumerate() {
        let (y, plot) = (place as f64 + 0.3, chart.plotting_area());
        plot.draw(&(EmptyElement::at((0.0, y + 0.45)) + label(name.clone(), (0, 0), HPos::Left)))?;
        plot.draw(&Rectangle::new(
            [(0.0, y - 0.17), (score.value, y + 0.17)],
            BLUE.mix(0.35).filled(),
        ))?;
        plot.draw(&PathElement::new(
            [(score.low, y), (score.high, y)],
            BLUE.stroke_width(2),
        ))?;
        plot.draw(&Circle::new((score.value, y), 3, BLUE.filled()))?;
        if let &Some(mark) = mark {
            plot.draw(&PathElement::new(
                [(mark, y - 0.24), (mark, y + 0.24)],
                RED.stroke_width(2),
            ))?;
        }
    }
    Ok(())
}

fn reliability(area: &Area, bins: &[(f64, Estimate)]) -> Drawn {
    let mut chart = ChartBuilder::on(area)
        .margin(4)
        .margin_top(10)
        .margin_right(16)
        .x_label_area_size(40)
        .y_label_area_size(48)
        .build_cartesian_2d(0.0..100.0, 0.0..100.0)?;
    let (whole, mut mesh) = (|score: &f64| format!("{score:.0}"), chart.configure_mesh());
    mesh.disable_mesh()
        .x_labels(6)
        .y_labels(6)
        .label_style(FONT);
    mesh.x_label_formatter(&whole).y_label_formatter(&whole);
    mesh.x_desc("confidence").y_desc("accuracy").draw()?;
    let plot = chart.plotting_area();
    plot.draw(&PathElement::new([(0.0, 0.0), (100.0, 100.0)], RED))?;
    for &(x, accuracy) in bins {
        plot.draw(&PathElement::new(
            [(x, accuracy.low), (x, accuracy.high)],
            BLUE.stroke_width(2),
        ))?;
        plot.draw(&Circle::new((x, accuracy.value), 4, BLUE.filled()))?;
    }
    Ok(())
}

fn bars(area: &Area, values: &[f32], scale: f32) -> Drawn {
    let least = if values.iter().any(|&value| value < 0.0) {
        -scale
    } else {
        0.0
    };
    let chart = ChartBuilder::on(area)
        .margin(2)
        .margin_left(88)
        .build_cartesian_2d(least..scale, 0.0..values.len() as f32)?;
    let plot = chart.plotting_area();
    for (index, &value) in values.iter().enumerate() {
        let y = (values.len() - index) as f32 - 0.5;
        let colour = if value < 0.0 { RED } else { BLUE };
        let texts = EmptyElement::at((least, y))
            + label(format!("{}.", index + 1), (-66, 0), HPos::Right)
            + label(format!("{value:.3}"), (-10, 0), HPos::Right);
        plot.draw(&texts)?;
        plot.draw(&Rectangle::new(
            [(0.0, y - 0.33), (value, y + 0.33)],
            colour.filled(),
        ))?;
    }
    Ok(plot.draw(&PathElement::new(
        [(0.0, 0.0), (0.0, values.len() as f32)],
        BLACK,
    ))?)
}
