//! A line chart in SVG, with the same figures as a table for those who cannot see it.

use maud::{Markup, Render, html};

// Positions, in the units of the view box. A greater y is further down.
const VIEW_BOX: &str = "0 0 460 172";
const PLOT_LEFT: f64 = 56.0;
const PLOT_WIDTH: f64 = 392.0;
const PLOT_BOTTOM: f64 = 140.0;
const PLOT_HEIGHT: f64 = 122.0;
const GRID_LEFT: f64 = 50.0;
const GRID_RIGHT: f64 = 454.0;
const VALUE_LABELS_RIGHT: f64 = 44.0;
const BASELINE_LABEL_RIGHT: f64 = 440.0;
const DAY_LABELS_Y: f64 = 166.0;

/// Only this many of the latest points get a marker. The line joins them all.
const MAX_MARKERS: usize = 60;
/// A figure of this size or more is written with an exponent.
const EXPONENT_FROM: f64 = 1e6;

pub struct LineChart<'a> {
    /// What a screen reader says in the chart's place.
    pub label: &'a str,
    /// The points, oldest first. There is at least one.
    pub points: &'a [Point],
    pub baseline: Option<f64>,
    /// Values that the scale covers, besides those of the points and the baseline.
    pub scale_covers: &'a [f64],
}

pub struct Point {
    /// The point's time, in any unit that all the points share.
    pub at: f64,
    pub day: String,
    pub value: f64,
    /// Whether its marker is filled, which shows that the value is verified.
    pub filled: bool,
}

impl Render for LineChart<'_> {
    fn render(&self) -> Markup {
        let scale = Scale::covering(self);
        let first_marked = self.points.len().saturating_sub(MAX_MARKERS);

        html! {
            svg viewBox=(VIEW_BOX) role="img" aria-label=(self.label) {
                (grid_line(&scale, scale.values.min))
                (grid_line(&scale, scale.values.max))
                @if let Some(baseline) = self.baseline {
                    (baseline_line(&scale, baseline))
                }
                (polyline(&scale, self.points))
                @for point in &self.points[first_marked..] {
                    (marker(&scale, point))
                }
                (day_labels(self.points))
            }
            (table(self.points))
        }
    }
}

/// Maps times and values to positions.
struct Scale {
    times: Interval,
    values: Interval,
}

impl Scale {
    fn covering(chart: &LineChart<'_>) -> Self {
        let times = Interval {
            min: chart.points.first().map_or(0.0, |point| point.at),
            max: chart.points.last().map_or(0.0, |point| point.at),
        };

        let values = chart
            .points
            .iter()
            .map(|point| point.value)
            .chain(chart.baseline)
            .chain(chart.scale_covers.iter().copied());
        let values = Interval {
            min: values.clone().fold(f64::MAX, f64::min),
            max: values.fold(f64::MIN, f64::max),
        };

        Scale { times, values }
    }

    fn x(&self, time: f64) -> f64 {
        (PLOT_LEFT + PLOT_WIDTH * self.times.fraction(time)).round()
    }

    fn y(&self, value: f64) -> f64 {
        (PLOT_BOTTOM - PLOT_HEIGHT * self.values.fraction(value)).round()
    }
}

struct Interval {
    min: f64,
    max: f64,
}

impl Interval {
    /// How far along the interval a value is, from 0 to 1. It is a half if there is no length.
    fn fraction(&self, value: f64) -> f64 {
        if self.max > self.min {
            // Each term is halved, so that no difference overflows.
            (value / 2.0 - self.min / 2.0) / (self.max / 2.0 - self.min / 2.0)
        } else {
            0.5
        }
    }
}

fn grid_line(scale: &Scale, value: f64) -> Markup {
    let y = scale.y(value);
    html! {
        line x1=(GRID_LEFT) x2=(GRID_RIGHT) y1=(y) y2=(y) {}
        text x=(VALUE_LABELS_RIGHT) y=(y + 4.0) text-anchor="end" { (abbreviate(value)) }
    }
}

fn baseline_line(scale: &Scale, baseline: f64) -> Markup {
    let y = scale.y(baseline);
    html! {
        line.baseline x1=(GRID_LEFT) x2=(GRID_RIGHT) y1=(y) y2=(y) {}
        text x=(BASELINE_LABEL_RIGHT) y=(y - 5.0) text-anchor="end" {
            "baseline " (abbreviate(baseline))
        }
    }
}

fn polyline(scale: &Scale, points: &[Point]) -> Markup {
    let positions: Vec<String> = points
        .iter()
        .map(|point| format!("{},{}", scale.x(point.at), scale.y(point.value)))
        .collect();

    html! {
        polyline points=(positions.join(" ")) {}
    }
}

fn marker(scale: &Scale, point: &Point) -> Markup {
    html! {
        circle.verified[point.filled] cx=(scale.x(point.at)) cy=(scale.y(point.value)) r="3.5" {
            title { (point.day) ": " (abbreviate(point.value)) }
        }
    }
}

fn day_labels(points: &[Point]) -> Markup {
    html! {
        @if let Some(first) = points.first() {
            text x=(GRID_LEFT) y=(DAY_LABELS_Y) { (first.day) }
        }
        @if let Some(last) = points.last() {
            text x=(GRID_RIGHT) y=(DAY_LABELS_Y) text-anchor="end" { (last.day) }
        }
    }
}

fn table(points: &[Point]) -> Markup {
    html! {
        details {
            summary { "As a table" }
            table {
                tr {
                    th { "Day" }
                    th { "Value" }
                }
                @for point in points.iter().rev() {
                    tr {
                        td { (point.day) }
                        td { (abbreviate(point.value)) }
                    }
                }
            }
        }
    }
}

/// A figure that is short enough for an axis.
fn abbreviate(value: f64) -> String {
    if value.abs() >= EXPONENT_FROM {
        format!("{value:.1e}")
    } else {
        let to_hundredths = (value * 100.0).round() / 100.0;
        to_hundredths.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The HTML of a chart with one value for each day.
    fn chart(values: &[f64], baseline: Option<f64>) -> String {
        let point = |(day, &value): (usize, &f64)| Point {
            at: day as f64,
            day: format!("day {day}"),
            value,
            filled: day == 0,
        };
        let points: Vec<Point> = values.iter().enumerate().map(point).collect();

        let chart = LineChart {
            label: "users",
            points: &points,
            baseline,
            scale_covers: &[],
        };
        chart.render().into_string()
    }

    #[test]
    fn a_chart_shows_its_points_against_the_baseline() {
        insta::assert_snapshot!(chart(&[15.0, 20.0], Some(10.0)).replace("><", ">\n<"));
    }

    #[test]
    fn a_lone_point_is_in_the_middle() {
        assert!(chart(&[7.0], None).contains(r#"<polyline points="252,79">"#));
    }

    #[test]
    fn the_largest_values_stay_within_the_plot() {
        let html = chart(&[f64::MIN, f64::MAX], None);
        assert!(html.contains(r#"<polyline points="56,140 448,18">"#));
    }

    #[test]
    fn a_long_series_has_few_markers_and_a_whole_table() {
        let html = chart(&[1.0; 100], None);

        assert_eq!(html.matches("<circle").count(), MAX_MARKERS);
        assert_eq!(html.matches("<td>day").count(), 100);
    }

    #[test]
    fn a_figure_has_two_decimals_at_most_or_an_exponent() {
        assert_eq!(abbreviate(12.0), "12");
        assert_eq!(abbreviate(0.126), "0.13");
        assert_eq!(abbreviate(-2_340_000.0), "-2.3e6");
    }
}
