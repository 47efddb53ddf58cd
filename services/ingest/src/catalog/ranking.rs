//! Ranks the catalog for one agent. No I/O.

use std::collections::BTreeSet;

use muster_proto::{
    ingest::v1::{CatalogItem, RecommendedItem},
    rules::v1::{Signal, SignalStatus},
};

const MOST: usize = 10;

/// How many agents' last verdict on an item was each of these.
pub struct FleetVerdicts {
    pub permanent: i64,
    pub promising: i64,
    pub removal: i64,
}

pub struct Needs<'a> {
    pub gaps: &'a [String],
    /// Those of its KPIs and adopted items, and its job type.
    pub tags: Vec<&'a str>,
    pub signals: &'a [Signal],
}

/// In lower case and the singular, without those that say nothing.
fn words(text: &str) -> BTreeSet<String> {
    let all = text
        .split(|c: char| !c.is_alphanumeric())
        .map(|word| word.to_lowercase().trim_end_matches('s').to_owned());
    all.filter(|word| {
        word.len() > 1
            && !"an and are at by for from how in my no not of on or the to with"
                .split(' ')
                .any(|it| it == word)
    })
    .collect()
}

pub fn rank(needs: &Needs<'_>, items: Vec<(CatalogItem, FleetVerdicts)>) -> Vec<RecommendedItem> {
    let mut ranked: Vec<_> = items
        .into_iter()
        .map(|(item, earned)| score(needs, item, &earned))
        .filter(|it| it.score > 0.0)
        .collect();
    let id = |it: &RecommendedItem| it.item.as_ref().map(|item| item.item_id.clone());
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| id(a).cmp(&id(b))));
    ranked.truncate(MOST);
    ranked
}

fn score(needs: &Needs<'_>, item: CatalogItem, earned: &FleetVerdicts) -> RecommendedItem {
    let (named, described) = (
        words(&format!("{} {}", item.item_id, item.tags.join(" "))),
        words(&item.description),
    );
    let mut parts = Vec::new();
    for (gap, wanted) in needs.gaps.iter().map(|gap| (gap, words(gap))) {
        let points = if wanted.is_disjoint(&named) {
            1.5 * f64::from(!wanted.is_disjoint(&described))
        } else {
            3.0
        };
        parts.push((points, format!("It fits your gap {gap:?}.")));
    }
    for signal in needs.signals {
        let (points, status) = match signal.status() {
            SignalStatus::Bad => (2.0, "bad"),
            SignalStatus::Warn => (1.0, "warn"),
            _ => continue,
        };
        let helps = item
            .tags
            .iter()
            .map(|tag| words(tag))
            .any(|tag| !tag.is_empty() && tag.is_subset(&words(&signal.id)));
        parts.push((
            points * f64::from(helps),
            format!("Your {} signal is {status}.", signal.id),
        ));
    }
    let shared = item.tags.iter().filter(|tag| {
        needs
            .tags
            .iter()
            .any(|own| own.to_lowercase() == tag.to_lowercase())
    });
    parts.extend(
        shared
            .take(2)
            .map(|tag| (1.0, format!("It shares your tag {tag:?}."))),
    );
    // The 2 keeps one agent's verdict from counting as much as a fleet's.
    let FleetVerdicts {
        permanent,
        promising,
        removal,
    } = *earned;
    let record = 3.0 * (permanent as f64 + promising as f64 / 2.0 - removal as f64)
        / (permanent + promising + removal + 2) as f64;
    parts.push((
        record,
        format!("Across the fleet: {permanent} permanent, {promising} promising, {removal} marked for removal."),
    ));

    parts.retain(|(points, _)| *points != 0.0);
    parts.extend(
        item.needs_owner_approval
            .then(|| (0.0, "Ask your owner before you adopt it.".into())),
    );
    let (points, reasons): (Vec<f64>, Vec<_>) = parts.into_iter().unzip();
    RecommendedItem {
        item: Some(item),
        score: points.iter().sum(),
        reason: reasons.join(" "),
    }
}
