//! Decides which of the settled entries make a batch.

use chrono::{DateTime, TimeDelta, Utc};

use crate::{models, store::entries::SettledGroup};

/// After this long, an entry stops waiting for others of its own model.
const POOL_AFTER: TimeDelta = TimeDelta::hours(6);

/// A batch that can be published.
pub struct PlannedBatch {
    /// The models whose settled entries the batch takes. Only a pooled batch has several.
    pub models: Vec<String>,
}

impl PlannedBatch {
    /// The model under which the batch is shown.
    pub fn published_as(&self) -> &str {
        match self.models.as_slice() {
            [model] => model,
            _ => models::OTHER,
        }
    }
}

/// Gives each model with at least `min_group` entries a batch of its own.
///
/// The other models share one pooled batch, once one of their entries has waited long enough and
/// they reach `min_group` together.
pub fn plan(groups: Vec<SettledGroup>, min_group: u32, now: DateTime<Utc>) -> Vec<PlannedBatch> {
    let min_group = i64::from(min_group);

    let mut batches = Vec::new();
    let mut too_small = Vec::new();
    for group in groups {
        if group.count >= min_group {
            batches.push(PlannedBatch {
                models: vec![group.model],
            });
        } else {
            too_small.push(group);
        }
    }

    let pooled_count: i64 = too_small.iter().map(|group| group.count).sum();
    let overdue = too_small
        .iter()
        .any(|group| now - group.oldest_arrival >= POOL_AFTER);
    if overdue && pooled_count >= min_group {
        batches.push(PlannedBatch {
            models: too_small.into_iter().map(|group| group.model).collect(),
        });
    }

    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIN_GROUP: u32 = 5;
    const NOW: DateTime<Utc> = DateTime::UNIX_EPOCH;

    fn fresh(model: &str, count: i64) -> SettledGroup {
        SettledGroup {
            model: model.into(),
            count,
            oldest_arrival: NOW - POOL_AFTER + TimeDelta::seconds(1),
        }
    }

    fn overdue(model: &str, count: i64) -> SettledGroup {
        SettledGroup {
            oldest_arrival: NOW - POOL_AFTER,
            ..fresh(model, count)
        }
    }

    fn published_names(groups: Vec<SettledGroup>) -> Vec<String> {
        plan(groups, MIN_GROUP, NOW)
            .iter()
            .map(|batch| batch.published_as().to_owned())
            .collect()
    }

    #[test]
    fn a_model_with_enough_entries_has_a_batch_of_its_own() {
        let groups = vec![fresh("o3", 5), fresh("gpt-5", 4)];

        assert_eq!(published_names(groups), ["o3"]);
    }

    #[test]
    fn small_groups_are_pooled_once_one_is_overdue() {
        let groups = vec![overdue("o3", 2), fresh("gpt-5", 3)];

        let batches = plan(groups, MIN_GROUP, NOW);

        assert_eq!(batches.len(), 1);
        assert_eq!(batches[0].models, ["o3", "gpt-5"]);
        assert_eq!(batches[0].published_as(), "other");
    }

    #[test]
    fn a_full_group_does_not_make_the_small_ones_overdue() {
        let groups = vec![overdue("o3", 5), fresh("gpt-5", 3), fresh("grok-4", 3)];

        assert_eq!(published_names(groups), ["o3"]);
    }

    #[test]
    fn a_pool_below_the_minimum_is_never_published() {
        let groups = vec![overdue("o3", 2), overdue("gpt-5", 2)];

        assert!(published_names(groups).is_empty());
    }
}
