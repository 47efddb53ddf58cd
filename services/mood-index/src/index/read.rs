//! The published figures. Each reading is one statement, and so sees whole batches.

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;
use muster_common::Result;
use muster_proto::mood_index::v1::{
    Distribution, GetMoodTodayResponse, Interval, ModelMood, MoodDay, ProviderMood,
};

use super::{Index, Tally, figures};
use crate::models;

impl Index {
    pub async fn today(&self) -> Result<GetMoodTodayResponse> {
        let rows: Vec<(i64, Option<String>, i64, i64, i64)> = sqlx::query_as(
            "SELECT waiting, model, coalesce(count, 0), coalesce(sum, 0), coalesce(withheld, 0)
             FROM (SELECT count(*) AS waiting FROM mood_index.entries) unpublished LEFT JOIN mood_index.today ON true
             ORDER BY model",
        )
        .fetch_all(&self.db)
        .await?;

        let min_group = self.policy.min_group;
        let mut today = GetMoodTodayResponse {
            min_group: min_group.cast_signed(),
            note: note(min_group),
            ..Default::default()
        };
        let (mut fleet, mut providers) = (Tally::default(), BTreeMap::<_, Tally>::new());
        for (waiting, model, count, sum, withheld) in rows {
            today.waiting = waiting;
            today.withheld += withheld;
            if let Some(model) = model.filter(|_| count > 0) {
                fleet.add(count, sum);
                providers
                    .entry(models::provider(&model))
                    .or_default()
                    .add(count, sum);
                today.models.push(ModelMood {
                    model,
                    count,
                    mean: Tally { count, sum }.mean(),
                });
            }
        }
        let provider = |(name, tally): (&str, Tally)| ProviderMood {
            provider: name.into(),
            count: tally.count,
            mean: tally.mean(),
        };
        today.providers = providers.into_iter().map(provider).collect();
        Ok(GetMoodTodayResponse {
            count: fleet.count,
            mean: fleet.mean(),
            ..today
        })
    }

    /// One point for each of `days`, which are in order.
    pub async fn trend(&self, days: &[NaiveDate]) -> Result<Vec<MoodDay>> {
        let sql = "SELECT day, answers, overrides, withheld, detailed IS TRUE FROM mood_index.days WHERE day >= $1";
        let rows: Vec<(NaiveDate, Vec<i64>, i64, i64, bool)> = sqlx::query_as(sql)
            .bind(days.first())
            .fetch_all(&self.db)
            .await?;
        let points = rows
            .into_iter()
            .map(|(day, answers, overrides, withheld, detailed)| {
                let tally = Tally::of(&answers);
                let mut point = MoodDay {
                    count: tally.count,
                    mean: tally.mean(),
                    withheld: Some(withheld),
                    ..Default::default()
                };
                if let (true, &[one, two, three, four, five]) = (detailed, &answers[..]) {
                    point.distribution = Some(Distribution {
                        one,
                        two,
                        three,
                        four,
                        five,
                    });
                    point.interval =
                        figures::interval(&answers).map(|(low, high)| Interval { low, high });
                    point.override_rate = Some(overrides as f64 / tally.count as f64);
                }
                (day, point)
            });
        Ok(every_day(
            days,
            points.collect(),
            &MoodDay {
                withheld: Some(0),
                ..Default::default()
            },
        ))
    }

    /// The same for one canonical model name.
    pub async fn model_trend(&self, model: &str, days: &[NaiveDate]) -> Result<Vec<MoodDay>> {
        let query = sqlx::query_as(
            "SELECT day, count, sum FROM mood_index.model_days WHERE model = $1 AND day >= $2",
        );
        let rows: Vec<(NaiveDate, i64, i64)> = query
            .bind(model)
            .bind(days.first())
            .fetch_all(&self.db)
            .await?;
        let point = |(day, count, sum)| {
            (
                day,
                MoodDay {
                    count,
                    mean: Tally { count, sum }.mean(),
                    ..Default::default()
                },
            )
        };
        Ok(every_day(
            days,
            rows.into_iter().map(point).collect(),
            &MoodDay::default(),
        ))
    }
}

fn every_day(
    days: &[NaiveDate],
    mut points: HashMap<NaiveDate, MoodDay>,
    empty: &MoodDay,
) -> Vec<MoodDay> {
    days.iter()
        .map(|day| MoodDay {
            day: day.to_string(),
            ..points.remove(day).unwrap_or_else(|| empty.clone())
        })
        .collect()
}

fn note(min_group: u32) -> String {
    let batches = match min_group {
        1 => "This server publishes moods one by one, so an answer is not hidden.".into(),
        _ => format!(
            "Moods are published in batches of at least {min_group}, so a fleet of fewer than {min_group} agents has no \
             index unless the operator lowers MUSTER_MOOD_MIN_GROUP."
        ),
    };
    format!("These figures are self-reported, and are no ranking of models. {batches}")
}
