//! Plotting a run's metrics log.

use plotters::coord::Shift;
use plotters::prelude::*;
use serde_json::Value;

/// The approximate number of points that a long run's losses are averaged down to.
const POINTS: usize = 200;
const INK: RGBColor = RGBColor(0x1f, 0x66, 0xb3);

type Points = Vec<(f64, f64)>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

/// Draws an SVG of the loss, and below it each score on `valid` or on held-out pages.
pub(crate) fn draw(log: &[String]) -> Result<String, Box<dyn std::error::Error>> {
    let panels = panels(log);
    let steps = panels[0].1.last().map_or(1.0, |&(step, _)| step);
    let mut svg = String::new();
    let page =
        SVGBackend::with_string(&mut svg, (640, 260 * panels.len() as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, (title, points)) in page.split_evenly((panels.len(), 1)).iter().zip(&panels) {
        panel(area, title, points, steps)?;
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

fn panels(log: &[String]) -> Vec<(String, Points)> {
    let mut panels = vec![("loss".to_owned(), Points::new())];
    for entry in log
        .iter()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        let own = entry.as_object().into_iter().flatten();
        let own = own.filter(|(name, _)| *name == "loss" || name.starts_with("valid_"));
        let own = own.map(|(name, value)| (name.replace('_', " "), value));
        let held_out = entry["held_out"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|score| {
                let objective = score["objective"].as_str().unwrap_or_default();
                (format!("held-out {objective} accuracy"), &score["accuracy"])
            });
        for (title, value) in own.chain(held_out) {
            let point = entry["step"].as_f64().zip(value.as_f64());
            match panels.iter_mut().find(|(own, _)| *own == title) {
                Some((_, points)) => points.extend(point),
                None => panels.push((title, Vec::from_iter(point))),
            }
        }
    }
    let losses = &mut panels[0].1;
    let mean = |run: &[(f64, f64)]| {
        (
            run[run.len() - 1].0,
            run.iter().map(|(_, loss)| loss).sum::<f64>() / run.len() as f64,
        )
    };
    *losses = losses
        .chunks(losses.len().div_ceil(POINTS).max(1))
        .map(mean)
        .collect();
    panels
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, title: &str, points: &Points, steps: f64) -> Drawn {
    let is_loss = title == "loss";
    let highest = points.iter().map(|&(_, value)| value).fold(1e-6, f64::max);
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
        .y_desc(title)
        .draw()?;
    let line = LineSeries::new(points.iter().copied(), INK.filled().stroke_width(2));
    chart.draw_series(line.point_size(if is_loss { 0 } else { 4 }))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_log_is_averaged_and_each_score_gets_a_panel() {
        let mut log: Vec<_> = (1..=400)
            .map(|step| json!({"step": step, "loss": step}).to_string())
            .collect();
        log.push(json!({"step": 400, "valid_f1": 61.5}).to_string());
        let [(_, losses), valid] = &panels(&log)[..] else {
            panic!()
        };
        assert_eq!((losses.len(), losses[0]), (200, (2.0, 1.5)));
        assert_eq!(*valid, ("valid f1".into(), vec![(400.0, 61.5)]));
        assert!(draw(&log).unwrap().contains("valid f1") && draw(&[]).unwrap().contains("loss"));
    }
}
