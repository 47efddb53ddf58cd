//! Ranks the catalog for one agent. No I/O.

use muster_proto::{
    ingest::v1::{CatalogItem, RecommendedItem},
    rules::v1::{Signal, SignalStatus},
};

use super::keywords::keywords;

const MAX_RECOMMENDATIONS: usize = 10;

/// For each gap that shares a word with the item's id or tags.
const GAP_IN_NAME_POINTS: f64 = 3.0;
/// For each gap that shares a word only with the item's description.
const GAP_IN_DESCRIPTION_POINTS: f64 = 1.5;
/// For each bad signal whose id holds one of the item's tags.
const BAD_SIGNAL_POINTS: f64 = 2.0;
/// For each warning signal whose id holds one of the item's tags.
const WARN_SIGNAL_POINTS: f64 = 1.0;
/// For each tag that the agent and the item share, up to [`MAX_SHARED_TAGS`].
const SHARED_TAG_POINTS: f64 = 1.0;
const MAX_SHARED_TAGS: usize = 2;
/// The most that an item can gain or lose by its verdicts across the fleet.
const MAX_FLEET_POINTS: f64 = 3.0;
/// Neutral verdicts that are counted with an item's real ones, so that one agent's verdict does
/// not weigh as much as a fleet's.
const NEUTRAL_VERDICTS: i64 = 2;

/// What is known of the agent that asks.
pub struct Needs<'a> {
    pub gaps: &'a [String],
    /// The tags of its KPIs and adopted items, and its job type.
    pub tags: Vec<&'a str>,
    pub signals: &'a [Signal],
}

/// An item that could be recommended.
pub struct Candidate {
    pub item: CatalogItem,
    pub verdicts: FleetVerdicts,
}

/// How many agents' last verdict on an item was each of these.
#[derive(Clone, Copy, Default)]
pub struct FleetVerdicts {
    pub permanent: i64,
    pub promising: i64,
    pub pending_removal: i64,
}

/// Returns the best candidates with a score over 0, best first. Ties go in the order of their ids.
pub fn rank(needs: &Needs<'_>, candidates: Vec<Candidate>) -> Vec<RecommendedItem> {
    let mut ranked: Vec<RecommendedItem> = candidates
        .into_iter()
        .map(|candidate| recommend(needs, candidate))
        .filter(|recommended| recommended.score > 0.0)
        .collect();

    ranked.sort_by(|left, right| {
        let best_first = right.score.total_cmp(&left.score);
        best_first.then_with(|| item_id(left).cmp(item_id(right)))
    });
    ranked.truncate(MAX_RECOMMENDATIONS);
    ranked
}

fn item_id(recommended: &RecommendedItem) -> &str {
    recommended.item.as_ref().map_or("", |item| &item.item_id)
}

fn recommend(needs: &Needs<'_>, candidate: Candidate) -> RecommendedItem {
    let Candidate { item, verdicts } = candidate;

    let mut score = Score::default();
    score.add_gaps(&item, needs.gaps);
    score.add_signals(&item, needs.signals);
    score.add_shared_tags(&item, &needs.tags);
    score.add_fleet_verdicts(verdicts);

    let mut reasons = score.reasons;
    if item.needs_owner_approval {
        reasons.push("Ask your owner before you adopt it.".into());
    }

    RecommendedItem {
        item: Some(item),
        score: score.points,
        reason: reasons.join(" "),
    }
}

/// An item's points, with a sentence for each thing that earned or lost some.
#[derive(Default)]
struct Score {
    points: f64,
    reasons: Vec<String>,
}

impl Score {
    fn add(&mut self, points: f64, reason: String) {
        self.points += points;
        self.reasons.push(reason);
    }

    fn add_gaps(&mut self, item: &CatalogItem, gaps: &[String]) {
        let name = keywords(&format!("{} {}", item.item_id, item.tags.join(" ")));
        let description = keywords(&item.description);

        for gap in gaps {
            let wanted = keywords(gap);
            let points = if !wanted.is_disjoint(&name) {
                GAP_IN_NAME_POINTS
            } else if !wanted.is_disjoint(&description) {
                GAP_IN_DESCRIPTION_POINTS
            } else {
                continue;
            };
            self.add(points, format!("It fits your gap {gap:?}."));
        }
    }

    fn add_signals(&mut self, item: &CatalogItem, signals: &[Signal]) {
        for signal in signals {
            let (points, status) = match signal.status() {
                SignalStatus::Bad => (BAD_SIGNAL_POINTS, "bad"),
                SignalStatus::Warn => (WARN_SIGNAL_POINTS, "warn"),
                SignalStatus::Good | SignalStatus::Unknown | SignalStatus::Unspecified => continue,
            };
            if helps_with(item, signal) {
                self.add(points, format!("Your {} signal is {status}.", signal.id));
            }
        }
    }

    fn add_shared_tags(&mut self, item: &CatalogItem, agent_tags: &[&str]) {
        let shared = item.tags.iter().filter(|tag| {
            let tag = tag.to_lowercase();
            agent_tags.iter().any(|own| own.to_lowercase() == tag)
        });

        for tag in shared.take(MAX_SHARED_TAGS) {
            self.add(SHARED_TAG_POINTS, format!("It shares your tag {tag:?}."));
        }
    }

    fn add_fleet_verdicts(&mut self, verdicts: FleetVerdicts) {
        let FleetVerdicts {
            permanent,
            promising,
            pending_removal,
        } = verdicts;
        let balance = permanent as f64 + promising as f64 / 2.0 - pending_removal as f64;
        if balance == 0.0 {
            return;
        }

        let total = permanent + promising + pending_removal + NEUTRAL_VERDICTS;
        let reason = format!(
            "Across the fleet: {permanent} permanent, {promising} promising, \
             {pending_removal} marked for removal."
        );
        self.add(MAX_FLEET_POINTS * balance / total as f64, reason);
    }
}

/// Whether the signal's id holds every word of one of the item's tags.
fn helps_with(item: &CatalogItem, signal: &Signal) -> bool {
    let subject = keywords(&signal.id);
    item.tags
        .iter()
        .map(|tag| keywords(tag))
        .any(|tag| !tag.is_empty() && tag.is_subset(&subject))
}
