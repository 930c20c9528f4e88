//! Plotting a run's metrics log.

use plotters::coord::Shift;
use plotters::prelude::*;
use serde_json::Value;

/// The approximate number of points that a long run's losses are averaged down to.
const POINTS: usize = 200;
/// Colours that differ for colour-blind readers too.
const INKS: [RGBColor; 4] = [
    RGBColor(0x1f, 0x66, 0xb3),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
];
const LOSS: &str = "loss";
const BRANCH_LOSSES: &str = "loss of each branch";

type Points = Vec<(f64, f64)>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

/// One chart, with a line for each branch.
#[derive(Debug, PartialEq)]
struct Panel {
    title: String,
    lines: Vec<(String, Points)>,
}

impl Panel {
    fn shows_losses(&self) -> bool {
        [LOSS, BRANCH_LOSSES].contains(&&*self.title)
    }

    fn points(&self) -> impl Iterator<Item = &(f64, f64)> {
        self.lines.iter().flat_map(|(_, points)| points)
    }
}

/// Draws an SVG of the losses, and below them each score on `valid` or on held-out pages.
pub(crate) fn draw(log: &[String]) -> Result<String, Box<dyn std::error::Error>> {
    let panels = panels(log);
    let steps = panels[0].points().last().map_or(1.0, |&(step, _)| step);
    let mut svg = String::new();
    let page =
        SVGBackend::with_string(&mut svg, (640, 260 * panels.len() as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, panel) in page.split_evenly((panels.len(), 1)).iter().zip(&panels) {
        draw_panel(area, panel, steps)?;
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

/// Lists the values of one entry of the log, each with its panel's title and its line's name.
fn values(entry: &Value) -> Vec<(String, &str, &Value)> {
    let members = |value| Value::as_object(value).into_iter().flatten();
    let mut values = Vec::new();
    for (name, value) in members(entry) {
        let title = name.replace('_', " ");
        if name == LOSS {
            values.push((title, "", value));
        } else if name.starts_with("valid_") {
            values.push((title.clone(), "robust", value));
            let shortcuts = members(&entry["shortcut_scores"]);
            values.extend(shortcuts.map(|(branch, score)| (title.clone(), &**branch, score)));
        }
    }
    let branches = members(&entry["branch_losses"]);
    values.extend(branches.map(|(branch, loss)| (BRANCH_LOSSES.into(), &**branch, loss)));
    for score in entry["held_out"].as_array().into_iter().flatten() {
        let objective = score["objective"].as_str().unwrap_or_default();
        let title = format!("held-out {objective} accuracy");
        values.push((title, "", &score["accuracy"]));
    }
    values
}

fn panels(log: &[String]) -> Vec<Panel> {
    let mut panels = vec![(LOSS.to_owned(), Vec::new())];
    for entry in log
        .iter()
        .flat_map(|line| serde_json::from_str::<Value>(line))
    {
        for (title, line, value) in values(&entry) {
            let points: &mut Points = named(named(&mut panels, &title), line);
            points.extend(entry["step"].as_f64().zip(value.as_f64()));
        }
    }
    let mut panels = Vec::from_iter(
        panels
            .into_iter()
            .map(|(title, lines)| Panel { title, lines }),
    );
    let mean = |run: &[(f64, f64)]| {
        let sum: f64 = run.iter().map(|(_, loss)| loss).sum();
        (run[run.len() - 1].0, sum / run.len() as f64)
    };
    for panel in &mut panels {
        // A branch has the same colour in every panel.
        panel.lines.sort_by(|a, b| a.0.cmp(&b.0));
        if panel.shows_losses() {
            for (_, losses) in &mut panel.lines {
                let run = losses.len().div_ceil(POINTS).max(1);
                *losses = losses.chunks(run).map(mean).collect();
            }
        }
    }
    panels
}

/// Returns the item with this name, which is added at the end if there is none.
fn named<'a, T: Default>(items: &'a mut Vec<(String, T)>, name: &str) -> &'a mut T {
    let found = items.iter().position(|(own, _)| own == name);
    let index = found.unwrap_or_else(|| {
        items.push((name.into(), T::default()));
        items.len() - 1
    });
    &mut items[index].1
}

fn draw_panel(area: &DrawingArea<SVGBackend, Shift>, panel: &Panel, steps: f64) -> Drawn {
    let is_loss = panel.shows_losses();
    let highest = panel.points().map(|&(_, value)| value).fold(1e-6, f64::max);
    let mut chart = ChartBuilder::on(area)
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(56)
        .build_cartesian_2d(
            0.0..steps,
            0.0..if is_loss { 1.05 * highest } else { 100.0 },
        )?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels((steps as usize).clamp(2, 8))
        .y_labels(6)
        .x_label_formatter(&|step| format!("{step}"))
        .label_style(("sans-serif", 15))
        .x_desc("step")
        .y_desc(&panel.title)
        .draw()?;
    for ((name, points), ink) in panel.lines.iter().zip(INKS.iter().cycle()) {
        let style = ink.filled().stroke_width(2);
        let line = LineSeries::new(points.iter().copied(), style);
        chart
            .draw_series(line.point_size(if is_loss { 0 } else { 4 }))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], style));
    }
    if panel.lines.len() > 1 {
        let corner = if is_loss {
            SeriesLabelPosition::UpperRight
        } else {
            SeriesLabelPosition::UpperLeft
        };
        chart
            .configure_series_labels()
            .position(corner)
            .background_style(WHITE.mix(0.8))
            .label_font(("sans-serif", 15))
            .draw()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_log_is_averaged_and_each_branch_gets_a_line() {
        let step = |step| json!({"step": step, "loss": step, "branch_losses": {"robust": 1, "without verbs": 2}});
        let mut log = Vec::from_iter((1..=400).map(|it| step(it).to_string()));
        let valid =
            json!({"step": 400, "valid_f1": 61.5, "shortcut_scores": {"without verbs": 40}});
        log.push(valid.to_string());

        let [loss, branches, valid] = &panels(&log)[..] else {
            panic!("there are not three panels")
        };

        let losses = &loss.lines[0].1;
        assert_eq!((losses.len(), losses[0]), (200, (2.0, 1.5)));
        assert_eq!(branches.lines[1].1[199], (400.0, 2.0));
        let expected = [("robust", 61.5), ("without verbs", 40.0)];
        let expected = expected.map(|(name, score)| (name.to_owned(), vec![(400.0, score)]));
        assert_eq!(
            (&*valid.title, &valid.lines[..]),
            ("valid f1", &expected[..])
        );
        assert!(draw(&log).unwrap().contains("without verbs"));
        assert!(draw(&[]).unwrap().contains("loss"));
    }
}
