//! Events from their protobuf form. They were validated when they arrived, so required fields are there.

use muster_proto::{rules::v1 as pb, time::datetime};

use crate::event::{
    Backing, Blockers, Deliverable, Direction, Event, Gauge, Goals, ItemReport, Metric, Mode,
    Releases, Reported, RiskReport, Submission, Thumb, What, Work,
};

impl From<&pb::Event> for Event {
    fn from(event: &pb::Event) -> Self {
        let what = match event {
            pb::Event {
                goals: Some(goals), ..
            } => What::Goals(goals.into()),
            pb::Event {
                items: Some(update),
                ..
            } => match update.action() {
                pb::ItemAction::Unspecified | pb::ItemAction::Adopt => What::Adopt {
                    item_ids: update.item_ids.clone(),
                    tags: update.tags.clone(),
                },
                pb::ItemAction::Remove => What::Remove {
                    item_ids: update.item_ids.clone(),
                },
                pb::ItemAction::Decline | pb::ItemAction::NotRelevant => What::Pass {
                    item_ids: update.item_ids.clone(),
                },
            },
            pb::Event {
                check_in: Some(check_in),
                ..
            } => What::CheckIn(Box::new(check_in.into())),
            pb::Event {
                removal_confirmed: Some(consent),
                ..
            } => What::ConfirmRemoval {
                item_ids: consent.item_ids.clone(),
            },
            pb::Event {
                mismatch: Some(about),
                ..
            } => What::Mismatch {
                task_id: about.task_id().into(),
            },
            pb::Event {
                mismatch_cleared: Some(about),
                ..
            } => What::MismatchCleared {
                task_id: about.task_id().into(),
            },
            _ => What::Unknown,
        };
        Event {
            at: datetime(event.at.unwrap_or_default()),
            what,
        }
    }
}

impl From<&pb::Goals> for Goals {
    fn from(goals: &pb::Goals) -> Self {
        Goals {
            north_star: goals.north_star.as_ref().map(Metric::from),
            kpis: goals.kpis.iter().map(Metric::from).collect(),
            deliverable: goals.deliverable.as_ref().map(|deliverable| Deliverable {
                name: deliverable.name.clone(),
                gauge: deliverable.kpi_key.clone().map(|kpi_key| Gauge {
                    kpi_key,
                    baseline: deliverable.baseline(),
                    target: deliverable.target(),
                }),
            }),
        }
    }
}

impl From<&pb::Metric> for Metric {
    fn from(metric: &pb::Metric) -> Self {
        Metric {
            key: metric.key.clone(),
            definition: metric.definition().into(),
            baseline: metric.baseline(),
            direction: if metric.direction() == pb::Direction::Down {
                Direction::Down
            } else {
                Direction::Up
            },
            tags: metric.tags.clone(),
        }
    }
}

/// Reads a block that has `evidence` and `source`.
macro_rules! reported {
    ($field:expr, |$block:ident| $value:expr) => {
        $field
            .as_ref()
            .map(|$block| reported($value, $block.evidence(), [$block.source()]))
    };
}

impl From<&pb::CheckIn> for Submission {
    fn from(sent: &pb::CheckIn) -> Self {
        let part = |events, total| RiskReport {
            events: count(events),
            out_of: Some(count(total)),
        };
        let sum = |a, b| RiskReport {
            events: count(a) + count(b),
            out_of: None,
        };
        Submission {
            mode: match sent.mode() {
                pb::Mode::Unspecified | pb::Mode::Auto => Mode::Auto,
                pb::Mode::New => Mode::New,
                pb::Mode::Merge => Mode::Merge,
            },
            north_star: sent.north_star.as_ref().map(measurement),
            kpis: sent
                .kpis
                .iter()
                .map(|(key, kpi)| (key.clone(), measurement(kpi)))
                .collect(),
            releases: sent.releases.as_ref().map(|block| {
                let releases = Releases {
                    shipped: count(block.shipped()),
                    verified_live: count(block.verified_live()),
                };
                reported(
                    releases,
                    block.evidence(),
                    block
                        .evidence_urls
                        .iter()
                        .map(String::as_str)
                        .chain([block.source()]),
                )
            }),
            work: reported!(sent.work, |block| Work {
                build: count(block.build_actions()),
                distribution: count(block.distribution_actions())
            }),
            blockers: reported!(sent.owner_blockers, |block| block.into()),
            risks: [
                reported!(sent.owner_corrections, |block| part(
                    block.repeated(),
                    block.total()
                )),
                reported!(sent.interruptions, |block| sum(
                    block.timeouts(),
                    block.killed_tasks()
                )),
                reported!(sent.claims, |block| part(block.unsupported(), block.made())),
                reported!(sent.incidents, |block| sum(
                    block.destructive(),
                    block.wrong_entity()
                )),
            ],
            progress_pct: sent.deliverable_progress_pct,
            items: sent.items.iter().map(ItemReport::from).collect(),
            tasks: sent
                .tasks
                .and_then(|tasks| Some((count(tasks.attempted?), count(tasks.succeeded?)))),
        }
    }
}

impl From<&pb::OwnerBlockers> for Blockers {
    fn from(block: &pb::OwnerBlockers) -> Self {
        Blockers {
            cleared: count(block.cleared()),
            open_now: count(block.open_now()),
            asks_listed: block.open_asks.len() as u64,
            oldest_ask_hours: block
                .open_asks
                .iter()
                .map(pb::OpenAsk::age_hours)
                .reduce(f64::max),
            total_wait_hours: block.total_wait_hours,
        }
    }
}

impl From<&pb::ItemReport> for ItemReport {
    fn from(report: &pb::ItemReport) -> Self {
        ItemReport {
            item_id: report.item_id.clone(),
            used: report.used(),
            uses: report.uses.map(count),
            successes: report.successes.map(count),
            failures: report.failures.map(count),
            minutes_saved: report.minutes_saved(),
            helped: report.helped() == pb::Helped::Yes,
            task_scoped: report.scope() == pb::Scope::Task,
            thumb: match report.owner_feedback() {
                pb::Thumb::Up => Some(Thumb::Up),
                pb::Thumb::Down => Some(Thumb::Down),
                pb::Thumb::None | pb::Thumb::Unspecified => None,
            },
            verified: report.evidence() == pb::Evidence::Verified,
        }
    }
}

fn measurement(measured: &pb::Measurement) -> Reported<f64> {
    reported(measured.value(), measured.evidence(), [measured.source()])
}

fn reported<'a, T>(
    value: T,
    tag: pb::Evidence,
    sources: impl IntoIterator<Item = &'a str>,
) -> Reported<T> {
    let backing = match tag {
        pb::Evidence::Verified if sources.into_iter().any(|source| !source.trim().is_empty()) => {
            Backing::Verified
        }
        pb::Evidence::Verified => Backing::Unsourced,
        pb::Evidence::SelfReported | pb::Evidence::Unspecified => Backing::SelfReported,
    };
    Reported { value, backing }
}

fn count(validated: i32) -> u64 {
    validated.try_into().unwrap_or(0)
}
