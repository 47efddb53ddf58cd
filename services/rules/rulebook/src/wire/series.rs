//! A report's series in their protobuf form.

use muster_proto::{ingest::v1 as pb, rules::v1 as rules, time::timestamp};

use crate::series::{NorthStarVersion, Points, Series};

impl Series {
    /// The north star's versions, numbered from 1, and the KPIs.
    pub fn into_proto(self) -> (Vec<pb::NorthStarSeries>, Vec<pb::KpiSeries>) {
        let versions = (1..)
            .zip(self.versions)
            .map(|(number, version)| north_star_series(number, version))
            .collect();
        let kpis = self
            .kpis
            .into_iter()
            .map(|(key, points)| kpi_series(key, &points))
            .collect();

        (versions, kpis)
    }
}

fn north_star_series(number: i32, version: NorthStarVersion) -> pb::NorthStarSeries {
    let baselines = version
        .baselines
        .into_iter()
        .map(|(at, baseline, direction)| pb::Baseline {
            at: Some(timestamp(at)),
            baseline,
            direction: rules::Direction::from(direction).into(),
        })
        .collect();

    pb::NorthStarSeries {
        version: number,
        key: version.metric.key,
        definition: version.metric.definition,
        began_at: Some(timestamp(version.began)),
        ended_at: version.ended.map(timestamp),
        baselines,
        points: kept_points(&version.points),
        earlier_points: version.points.earlier.cast_signed(),
    }
}

fn kpi_series(key: String, points: &Points) -> pb::KpiSeries {
    pb::KpiSeries {
        key,
        points: kept_points(points),
        earlier_points: points.earlier.cast_signed(),
    }
}

fn kept_points(points: &Points) -> Vec<pb::Point> {
    points
        .kept
        .iter()
        .map(|(at, reported)| pb::Point {
            at: Some(timestamp(*at)),
            value: reported.value,
            verified: reported.verified(),
        })
        .collect()
}
