//! A report's series in their protobuf form.

use muster_proto::{ingest::v1 as pb, rules::v1 as rules, time::timestamp};

use crate::{
    event::Direction,
    series::{Points, Series},
};

impl Series {
    pub fn into_proto(self) -> (Vec<pb::NorthStarSeries>, Vec<pb::KpiSeries>) {
        let versions =
            self.versions
                .into_iter()
                .zip(1..)
                .map(|(series, version)| pb::NorthStarSeries {
                    version,
                    key: series.metric.key,
                    definition: series.metric.definition,
                    began_at: Some(timestamp(series.began)),
                    ended_at: series.ended.map(timestamp),
                    baselines: Vec::from_iter(series.baselines.into_iter().map(
                        |(at, baseline, direction)| pb::Baseline {
                            at: Some(timestamp(at)),
                            baseline,
                            direction: i32::from(match direction {
                                Direction::Up => rules::Direction::Up,
                                Direction::Down => rules::Direction::Down,
                            }),
                        },
                    )),
                    points: points(&series.points),
                    earlier_points: series.points.earlier.cast_signed(),
                });
        let kpis = self.kpis.into_iter().map(|(key, series)| pb::KpiSeries {
            key,
            points: points(&series),
            earlier_points: series.earlier.cast_signed(),
        });
        (versions.collect(), kpis.collect())
    }
}

fn points(points: &Points) -> Vec<pb::Point> {
    let points = points.kept.iter();
    points
        .map(|(at, sent)| pb::Point {
            at: Some(timestamp(*at)),
            value: sent.value,
            verified: sent.verified(),
        })
        .collect()
}
