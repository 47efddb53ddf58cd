//! The terms in which the item rules are written, worked out for one item.

use crate::{
    RULEBOOK,
    event::Metric,
    numbers::{Compare, mean, ratio},
    summary::{Item, Latest, NorthStarValue, Summary, Tally},
};

pub(crate) struct Evidence {
    pub tally: Tally,
    pub in_use_change: Option<f64>,
    pub trend: Option<f64>,
    pub verified: bool,
}

impl Evidence {
    pub fn of(summary: &Summary, id: &str, item: &Item) -> Self {
        let latest = summary
            .latest
            .as_ref()
            .filter(|latest| latest.position > item.adopted);
        let (tally, used_in_latest) =
            latest.map_or((item.tally, false), |latest| item.tally_with(id, latest));
        let metrics = Metrics { summary, item };
        let linked = tally.used.at_least(RULEBOOK.linked_used);
        Evidence {
            tally,
            in_use_change: linked
                .then(|| metrics.in_use_change(latest.filter(|_| used_in_latest)))
                .flatten(),
            trend: linked.then(|| metrics.trend(latest)).flatten(),
            verified: tally.verified
                || summary.earlier.last_verified > item.adopted
                || latest.is_some_and(|latest| latest.values().1 > 0),
        }
    }

    pub fn attempts(&self) -> u64 {
        self.tally.successes + self.tally.failures
    }

    pub fn rate(&self) -> Option<f64> {
        ratio(self.tally.successes, self.attempts())
    }

    pub fn saves(&self) -> bool {
        self.tally.minutes_saved.at_least(RULEBOOK.saves_minutes)
    }

    pub fn helpful(&self) -> bool {
        self.tally.helped * 2 > self.tally.used
    }

    pub fn task_scoped(&self) -> bool {
        self.tally.task_scoped * 2 > self.tally.used
    }
}

struct Metrics<'a> {
    summary: &'a Summary,
    item: &'a Item,
}

impl Metrics<'_> {
    /// `latest` is given when it used the item.
    fn in_use_change(&self, latest: Option<&Latest>) -> Option<f64> {
        let north_star = self.north_star_change(latest, self.item.north_star_in_use);
        let earlier = |key: &str| {
            self.item
                .kpis_in_use
                .get(&self.summary.earlier.kpis.get(key)?.slot)
                .copied()
        };
        mean(
            north_star.into_iter().chain(
                self.related_kpis()
                    .filter_map(|kpi| kpi_change(kpi, latest, earlier)),
            ),
        )
    }

    /// `latest` is given when it came since the adoption.
    fn trend(&self, latest: Option<&Latest>) -> Option<f64> {
        let (earlier, adopted) = (&self.summary.earlier, self.item.adopted);
        let since = earlier
            .north_star
            .filter(|(_, position, _)| *position > adopted)
            .map(|(value, ..)| value);
        let north_star = self.north_star_change(latest, since);
        let earlier = |key: &str| {
            earlier
                .kpis
                .get(key)
                .filter(|last| last.position > adopted)
                .map(|last| last.value)
        };
        let change = |kpi| kpi_change(kpi, latest, earlier);
        mean(
            north_star
                .into_iter()
                .chain(self.related_kpis().filter_map(change)),
        )
        .or_else(|| mean(self.summary.goals.kpis.iter().filter_map(change)))
    }

    fn north_star_change(
        &self,
        latest: Option<&Latest>,
        earlier: Option<NorthStarValue>,
    ) -> Option<f64> {
        let value = self
            .summary
            .current(latest.and_then(|latest| latest.north_star).or(earlier))?;
        Some(
            self.summary
                .goals
                .north_star
                .as_ref()?
                .change(value.reported.value),
        )
    }

    fn related_kpis(&self) -> impl Iterator<Item = &Metric> {
        self.summary
            .goals
            .kpis
            .iter()
            .filter(|kpi| kpi.tags.iter().any(|tag| self.item.tags.contains(tag)))
    }
}

fn kpi_change(
    kpi: &Metric,
    latest: Option<&Latest>,
    earlier: impl Fn(&str) -> Option<f64>,
) -> Option<f64> {
    let in_latest = latest
        .and_then(|latest| latest.kpis.block.get(&kpi.key))
        .map(|reported| reported.value);
    Some(kpi.change(in_latest.or_else(|| earlier(&kpi.key))?))
}
