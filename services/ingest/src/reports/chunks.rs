//! Cuts series into chunks of points, and puts their ends together again. No I/O.

use std::collections::HashMap;

use muster_proto::ingest::v1::{KpiSeries, NorthStarSeries, Point};
use muster_rulebook::series::Series;

/// So a report reads fewer than this many points of a series that it does not return.
const MAX_CHUNK_POINTS: usize = 100;

/// Consecutive points of one series.
pub struct Chunk {
    pub series: String,
    /// The number of its last point in the series, counted from 1.
    pub last_point: i64,
    pub points: Vec<Point>,
}

/// The points of a series that have numbers above `after`, and up to `last`.
pub struct PointRange {
    pub series: String,
    pub after: i64,
    pub last: i64,
}

/// Some of the chunks of a series were not found.
#[derive(Debug)]
pub struct MissingChunks;

/// Every series of one agent.
#[derive(Debug, PartialEq)]
pub struct AllSeries {
    pub north_star: Vec<NorthStarSeries>,
    pub kpis: Vec<KpiSeries>,
}

/// The latest points of a series of either kind.
struct Tail<'a> {
    /// The name under which the series' chunks are stored.
    series: String,
    points: &'a mut Vec<Point>,
    earlier_points: &'a mut i64,
}

impl Tail<'_> {
    /// How many earlier points it takes to have `max_points`, or all that there are.
    fn shortfall(&self, max_points: usize) -> i64 {
        let room = max_points.saturating_sub(self.points.len());
        (*self.earlier_points).min(room as i64)
    }
}

impl From<Series> for AllSeries {
    fn from(series: Series) -> Self {
        let (north_star, kpis) = series.into_proto();
        AllSeries { north_star, kpis }
    }
}

impl AllSeries {
    pub fn into_chunks(mut self) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        for tail in self.tails() {
            let mut last_point = *tail.earlier_points;
            for points in tail.points.chunks(MAX_CHUNK_POINTS) {
                last_point += points.len() as i64;
                chunks.push(Chunk {
                    series: tail.series.clone(),
                    last_point,
                    points: points.to_vec(),
                });
            }
        }
        chunks
    }

    /// The stored points that would bring each series to `max_points`.
    pub fn wanted_points(&mut self, max_points: usize) -> Vec<PointRange> {
        self.tails()
            .filter(|tail| tail.shortfall(max_points) > 0)
            .map(|tail| PointRange {
                after: *tail.earlier_points - tail.shortfall(max_points),
                last: *tail.earlier_points,
                series: tail.series,
            })
            .collect()
    }

    /// Brings each series to `max_points`, from the chunks that end within its wanted points.
    pub fn fill(&mut self, max_points: usize, mut chunks: Vec<Chunk>) -> Result<(), MissingChunks> {
        chunks.sort_by_key(|chunk| chunk.last_point);
        let mut stored = HashMap::<String, Vec<Point>>::new();
        for chunk in chunks {
            stored.entry(chunk.series).or_default().extend(chunk.points);
        }

        for tail in self.tails() {
            let shortfall = tail.shortfall(max_points);
            let earlier = stored.remove(&tail.series).unwrap_or_default();
            let surplus = earlier
                .len()
                .checked_sub(shortfall as usize)
                .ok_or(MissingChunks)?;

            tail.points.splice(..0, earlier.into_iter().skip(surplus));
            *tail.earlier_points -= shortfall;
        }
        Ok(())
    }

    fn tails(&mut self) -> impl Iterator<Item = Tail<'_>> {
        let north_star = self.north_star.iter_mut().map(|series| Tail {
            series: format!("north_star/{}", series.version),
            points: &mut series.points,
            earlier_points: &mut series.earlier_points,
        });
        let kpis = self.kpis.iter_mut().map(|series| Tail {
            series: format!("kpi/{}", series.key),
            points: &mut series.points,
            earlier_points: &mut series.earlier_points,
        });
        north_star.chain(kpis)
    }
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, TimeDelta};
    use muster_proto::{
        rules::v1::{CheckIn, Event, Goals, Measurement, Metric},
        time::timestamp,
    };
    use muster_rulebook::{Cached, series::Builder};

    use super::*;
    use crate::reports::outline::Outline;

    /// Three events a day, so that check-ins merge. The north star is edited, dropped and replaced,
    /// and one KPI is rare.
    fn history() -> Vec<Event> {
        (0..900).map(event).collect()
    }

    fn event(number: i32) -> Event {
        let at = DateTime::UNIX_EPOCH + TimeDelta::hours(8) * number;
        let mut event = Event {
            at: Some(timestamp(at)),
            ..Event::default()
        };

        if number % 70 == 1 {
            let north_star = Metric {
                key: format!("star{}", number / 500),
                baseline: Some(number.into()),
                ..Metric::default()
            };
            event.goals = Some(Goals {
                north_star: (number != 701).then_some(north_star),
                ..Goals::default()
            });
            return event;
        }

        let value = Measurement {
            value: Some(number.into()),
            ..Measurement::default()
        };
        let key = if number % 50 == 2 { "rare" } else { "usual" };
        event.check_in = Some(CheckIn {
            north_star: Some(value.clone()),
            kpis: [(key.to_owned(), value)].into(),
            ..CheckIn::default()
        });
        event
    }

    fn replayed(max_points: usize) -> AllSeries {
        let mut builder = Builder::keeping(max_points);
        for event in &history() {
            builder.apply(&event.into());
        }
        builder.finish().into()
    }

    /// The series without their stored points, and those points.
    fn stored_in_steps(step: usize) -> (AllSeries, Vec<Chunk>) {
        let mut outline = Outline::of_no_events();
        let mut chunks = Vec::new();
        for events in history().chunks(step) {
            chunks.extend(outline.extend(events.to_vec()));
            outline.builder = Builder::from_bytes(&outline.builder.to_bytes()).unwrap();
        }
        (outline.builder.finish().into(), chunks)
    }

    #[test]
    fn chunks_give_what_a_replay_of_the_whole_history_gives() {
        for step in [1, 7, 1000] {
            for max_points in [1, 2, 100, 101, 102, 10_000] {
                let (mut series, mut chunks) = stored_in_steps(step);
                let wanted = series.wanted_points(max_points);
                chunks.retain(|chunk| {
                    wanted.iter().any(|range| {
                        range.series == chunk.series
                            && (range.after + 1..=range.last).contains(&chunk.last_point)
                    })
                });

                series.fill(max_points, chunks).unwrap();

                assert_eq!(series, replayed(max_points), "{step} {max_points}");
            }
        }
    }

    #[test]
    fn missing_chunks_are_noticed() {
        let (mut series, _) = stored_in_steps(1000);

        assert!(series.fill(2, Vec::new()).is_err());
    }
}
