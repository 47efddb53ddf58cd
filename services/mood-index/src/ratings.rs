//! The summary of people's ratings, which are kept apart from the index.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use muster_proto::mood_index::v1::{CountryRatings, GetRatingsResponse, RatingsDay};

use crate::{figures::Tally, store::ratings::RatingTotal};

/// Adds the totals up overall, by country and by day. Each of `days` gets a point.
pub fn summarize(days: &[NaiveDate], totals: Vec<RatingTotal>) -> GetRatingsResponse {
    let mut overall = Tally::default();
    let mut by_country = BTreeMap::<String, Tally>::new();
    let mut by_day: BTreeMap<_, _> = days.iter().map(|day| (*day, Tally::default())).collect();

    for total in totals {
        let tally = Tally {
            count: total.count,
            sum: total.sum,
        };

        overall += tally;
        *by_day.entry(total.day).or_default() += tally;
        if !total.country.is_empty() {
            *by_country.entry(total.country).or_default() += tally;
        }
    }

    let countries = by_country
        .into_iter()
        .map(|(country, tally)| CountryRatings {
            country,
            count: tally.count,
            mean: tally.mean(),
        });
    let points = by_day.into_iter().map(|(day, tally)| RatingsDay {
        day: day.to_string(),
        count: tally.count,
        mean: tally.mean(),
    });

    GetRatingsResponse {
        count: overall.count,
        mean: overall.mean(),
        countries: countries.collect(),
        points: points.collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn march(day: u32) -> NaiveDate {
        NaiveDate::from_ymd_opt(2026, 3, day).unwrap()
    }

    fn one_rating(day: NaiveDate, country: &str, rating: i64) -> RatingTotal {
        RatingTotal {
            day,
            country: country.into(),
            count: 1,
            sum: rating,
        }
    }

    #[test]
    fn a_rating_without_a_country_counts_for_no_country() {
        let totals = vec![one_rating(march(1), "", 1), one_rating(march(1), "DE", 4)];

        let summary = summarize(&[march(1)], totals);

        assert_eq!(summary.count, 2);
        assert_eq!(summary.mean, Some(2.5));
        let germany = CountryRatings {
            country: "DE".into(),
            count: 1,
            mean: Some(4.0),
        };
        assert_eq!(summary.countries, [germany]);
    }

    #[test]
    fn a_day_without_ratings_has_a_point_without_a_mean() {
        let totals = vec![one_rating(march(2), "DE", 4)];

        let summary = summarize(&[march(1), march(2)], totals);

        let means: Vec<_> = summary.points.iter().map(|point| point.mean).collect();
        assert_eq!(means, [None, Some(4.0)]);
        assert_eq!(summary.points[0].day, "2026-03-01");
    }
}
