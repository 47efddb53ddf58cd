//! A line chart in SVG, with the same figures as a table for those who cannot see it.

use maud::{Markup, html};

pub struct Point {
    /// In seconds.
    pub at: f64,
    pub day: String,
    pub value: f64,
    /// Drawn filled.
    pub verified: bool,
}

fn short(value: f64) -> String {
    if value.abs() >= 1e6 {
        format!("{value:.1e}")
    } else {
        ((value * 100.0).round() / 100.0).to_string()
    }
}

/// The scale covers the points, the baseline and `scale`. `points` is not empty.
pub fn line(label: &str, points: &[Point], baseline: Option<f64>, scale: &[f64]) -> Markup {
    let values = || {
        points
            .iter()
            .map(|point| point.value)
            .chain(baseline)
            .chain(scale.iter().copied())
    };
    let (low, high) = (
        values().fold(f64::MAX, f64::min),
        values().fold(f64::MIN, f64::max),
    );
    let (start, end) = points
        .first()
        .zip(points.last())
        .map_or((0.0, 0.0), |(first, last)| (first.at, last.at));
    // Halved, so that no difference overflows.
    let share = |value: f64, from: f64, to: f64| {
        if to > from {
            (value / 2.0 - from / 2.0) / (to / 2.0 - from / 2.0)
        } else {
            0.5
        }
    };
    let (x, y) = (
        |at| (56.0 + 392.0 * share(at, start, end)).round(),
        |value| (140.0 - 122.0 * share(value, low, high)).round(),
    );
    let path: Vec<_> = points
        .iter()
        .map(|point| format!("{},{}", x(point.at), y(point.value)))
        .collect();
    html! {
        svg viewBox="0 0 460 172" role="img" aria-label=(label) {
            @for value in [low, high] { line x1="50" x2="454" y1=(y(value)) y2=(y(value)) {} text x="44" y=(y(value) + 4.0) text-anchor="end" { (short(value)) } }
            @if let Some(baseline) = baseline {
                line.baseline x1="50" x2="454" y1=(y(baseline)) y2=(y(baseline)) {} text x="440" y=(y(baseline) - 5.0) text-anchor="end" { "baseline " (short(baseline)) }
            }
            polyline points=(path.join(" ")) {}
            @for point in &points[points.len().saturating_sub(60)..] {
                circle.verified[point.verified] cx=(x(point.at)) cy=(y(point.value)) r="3.5" { title { (point.day) ": " (short(point.value)) } }
            }
            @if let Some((first, last)) = points.first().zip(points.last()) { text x="50" y="166" { (first.day) } text x="454" y="166" text-anchor="end" { (last.day) } }
        }
        details { summary { "As a table" } table { tr { th { "Day" } th { "Value" } } @for point in points.iter().rev() { tr { td { (point.day) } td { (short(point.value)) } } } } }
    }
}
