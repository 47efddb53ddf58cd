//! The terms in which the item rules are written, worked out for one item.

use crate::{
    event::Metric,
    numbers::{Compare, mean, ratio},
    summary::{
        Summary,
        item::{Item, Tally, UpdatedTally},
        latest::{LatestCheckIn, NorthStarValue},
    },
    thresholds::RULEBOOK,
};

/// All that is known about one item since its adoption, the latest check-in included.
#[derive(Default)]
pub(crate) struct ItemEvidence {
    pub tally: Tally,
    /// The mean change of the related metrics, among the check-ins that used the item.
    pub in_use_change: Option<f64>,
    /// The mean change of the related metrics, among all check-ins since the adoption.
    pub trend: Option<f64>,
    /// A check-in since the adoption has a verified value, or the item's own report is verified.
    pub verified: bool,
}

impl ItemEvidence {
    pub fn gather(summary: &Summary, id: &str, item: &Item) -> Self {
        let latest = summary
            .latest
            .as_ref()
            .filter(|latest| latest.position > item.adopted);

        let UpdatedTally { tally, was_used } = match latest {
            Some(latest) => item.tally_with(id, latest),
            None => UpdatedTally {
                tally: item.tally,
                was_used: false,
            },
        };
        let verified = tally.verified
            || summary.earlier.last_verified > item.adopted
            || latest.is_some_and(|latest| latest.value_count().verified > 0);

        let mut evidence = ItemEvidence {
            tally,
            in_use_change: None,
            trend: None,
            verified,
        };
        if tally.used.at_least(RULEBOOK.linked_used) {
            let metrics = ItemMetrics { summary, item };
            let latest_in_use = if was_used { latest } else { None };
            evidence.in_use_change = metrics.in_use_change(latest_in_use);
            evidence.trend = metrics.trend(latest);
        }
        evidence
    }

    pub fn attempts(&self) -> u64 {
        self.tally.successes + self.tally.failures
    }

    /// The share of attempts that succeeded, which is unknown with no attempts.
    pub fn rate(&self) -> Option<f64> {
        ratio(self.tally.successes, self.attempts())
    }

    pub fn saves_time(&self) -> bool {
        self.tally.minutes_saved.at_least(RULEBOOK.saves_minutes)
    }

    /// Whether the item helped in more than half of the check-ins that used it.
    pub fn is_helpful(&self) -> bool {
        self.tally.helped * 2 > self.tally.used
    }

    /// Whether more than half of the check-ins that used the item did so for a single task.
    pub fn is_mostly_task_scoped(&self) -> bool {
        self.tally.task_scoped * 2 > self.tally.used
    }
}

/// The declared metrics, as they bear on one item.
struct ItemMetrics<'a> {
    summary: &'a Summary,
    item: &'a Item,
}

impl ItemMetrics<'_> {
    /// The mean change of the related metrics while the item was in use.
    ///
    /// `latest` is the latest check-in, if it used the item.
    fn in_use_change(&self, latest: Option<&LatestCheckIn>) -> Option<f64> {
        let north_star = self.north_star_change(latest, self.item.north_star_in_use);
        let kpis = self.related_kpis().filter_map(|kpi| {
            let value = kpi_value(latest, kpi).or_else(|| self.earlier_value_in_use(kpi))?;
            Some(kpi.change(value))
        });

        mean(north_star.into_iter().chain(kpis))
    }

    /// The mean change of the related metrics since the adoption, or else that of all KPIs.
    ///
    /// `latest` is the latest check-in, if it came after the adoption.
    fn trend(&self, latest: Option<&LatestCheckIn>) -> Option<f64> {
        let kpi_change = |kpi: &Metric| {
            let value =
                kpi_value(latest, kpi).or_else(|| self.earlier_value_since_adoption(kpi))?;
            Some(kpi.change(value))
        };

        let north_star = self.north_star_change(latest, self.earlier_north_star_since_adoption());
        let related_kpis = self.related_kpis().filter_map(kpi_change);
        let all_kpis = self.summary.goals.kpis.iter().filter_map(kpi_change);

        mean(north_star.into_iter().chain(related_kpis)).or_else(|| mean(all_kpis))
    }

    /// The north star's change at its value in `latest`, or else at `earlier`.
    fn north_star_change(
        &self,
        latest: Option<&LatestCheckIn>,
        earlier: Option<NorthStarValue>,
    ) -> Option<f64> {
        let metric = self.summary.goals.north_star.as_ref()?;
        let value = latest.and_then(|latest| latest.north_star).or(earlier)?;
        let value = self.summary.of_current_version(value)?;

        Some(metric.change(value.reported.value))
    }

    /// The declared KPIs that share a tag with the item.
    fn related_kpis(&self) -> impl Iterator<Item = &Metric> {
        let kpis = self.summary.goals.kpis.iter();
        kpis.filter(|kpi| kpi.tags.iter().any(|tag| self.item.tags.contains(tag)))
    }

    fn earlier_value_in_use(&self, kpi: &Metric) -> Option<f64> {
        let slot = self.summary.earlier.kpis.get(&kpi.key)?.slot;
        self.item.kpis_in_use.get(&slot).copied()
    }

    fn earlier_value_since_adoption(&self, kpi: &Metric) -> Option<f64> {
        let last = self.summary.earlier.kpis.get(&kpi.key)?;
        (last.check_in_position > self.item.adopted).then_some(last.value)
    }

    fn earlier_north_star_since_adoption(&self) -> Option<NorthStarValue> {
        let last = self.summary.earlier.north_star?;
        (last.check_in_position > self.item.adopted).then_some(last.value)
    }
}

fn kpi_value(check_in: Option<&LatestCheckIn>, kpi: &Metric) -> Option<f64> {
    let reported = check_in?.kpis.block.get(&kpi.key)?;
    Some(reported.value)
}
