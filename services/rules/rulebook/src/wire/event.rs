//! Events from their protobuf form.
//!
//! They were validated when they arrived, so their required fields are there.

use muster_proto::{rules::v1 as pb, time::datetime};

use crate::event::{Deliverable, Event, Gauge, Goals, Metric, What};

impl From<&pb::Event> for Event {
    fn from(event: &pb::Event) -> Self {
        Event {
            at: datetime(event.at.unwrap_or_default()),
            what: what_happened(event),
        }
    }
}

fn what_happened(event: &pb::Event) -> What {
    if let Some(goals) = &event.goals {
        What::Goals(goals.into())
    } else if let Some(update) = &event.items {
        let item_ids = update.item_ids.clone();
        match update.action() {
            pb::ItemAction::Unspecified | pb::ItemAction::Adopt => What::Adopt {
                item_ids,
                tags: update.tags.clone(),
            },
            pb::ItemAction::Remove => What::Remove { item_ids },
            pb::ItemAction::Decline | pb::ItemAction::NotRelevant => What::Pass { item_ids },
        }
    } else if let Some(check_in) = &event.check_in {
        What::CheckIn(Box::new(check_in.into()))
    } else if let Some(confirmation) = &event.removal_confirmed {
        What::ConfirmRemoval {
            item_ids: confirmation.item_ids.clone(),
        }
    } else if let Some(mismatch) = &event.mismatch {
        What::Mismatch {
            task_id: mismatch.task_id().into(),
        }
    } else if let Some(mismatch) = &event.mismatch_cleared {
        What::MismatchCleared {
            task_id: mismatch.task_id().into(),
        }
    } else {
        What::Unknown
    }
}

impl From<&pb::Goals> for Goals {
    fn from(goals: &pb::Goals) -> Self {
        Goals {
            north_star: goals.north_star.as_ref().map(Metric::from),
            kpis: goals.kpis.iter().map(Metric::from).collect(),
            deliverable: goals.deliverable.as_ref().map(Deliverable::from),
        }
    }
}

impl From<&pb::Metric> for Metric {
    fn from(metric: &pb::Metric) -> Self {
        Metric {
            key: metric.key.clone(),
            definition: metric.definition().into(),
            baseline: metric.baseline(),
            direction: metric.direction().into(),
            tags: metric.tags.clone(),
        }
    }
}

impl From<&pb::Deliverable> for Deliverable {
    fn from(deliverable: &pb::Deliverable) -> Self {
        let gauge = deliverable.kpi_key.clone().map(|kpi_key| Gauge {
            kpi_key,
            baseline: deliverable.baseline(),
            target: deliverable.target(),
        });

        Deliverable {
            name: deliverable.name.clone(),
            gauge,
        }
    }
}
