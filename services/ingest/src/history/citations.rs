//! Checks a check-in's citations against the receipts that they name. No I/O.
//!
//! A value cites a receipt by giving `receipt:<id>` as its source. If the citation holds, the value
//! is stored as verified. If not, it is stored as self-reported, and the agent is told why.

use std::{collections::BTreeSet, fmt::Display};

use chrono::{DateTime, TimeDelta, Utc};
use muster_proto::{
    faults::Path,
    ingest::v1::Warning,
    rules::v1::{CheckIn, Evidence, Measurement, Releases},
};

use crate::{
    ids::{ReceiptId, TaskId},
    settings::EvidencePolicy,
};

/// How long after it was issued a receipt can be cited.
const MAX_RECEIPT_AGE: TimeDelta = TimeDelta::hours(48);

/// How far a reported value may be from the one that a check observed.
const VALUE_TOLERANCE: f64 = 1e-9;

/// The key under which a receipt attests a release, where other keys are those of metrics.
const RELEASE_KEY: &str = "release";

/// A passing receipt that attests something.
pub struct CitableReceipt {
    pub receipt_id: ReceiptId,
    pub task_id: TaskId,
    pub issued_at: DateTime<Utc>,
    /// The keys of what it attests.
    pub keys: Vec<String>,
    /// For each key, the number that the check observed, if it observed one.
    pub observed: Vec<Option<f64>>,
    /// Whether the task still stands as verified.
    pub task_verified: bool,
    /// The number of the check-in in which the task attested a release, which it can do once.
    pub release_check_in: Option<i64>,
}

impl CitableReceipt {
    fn attests(&self, key: &str) -> bool {
        self.keys.iter().any(|attested| attested == key)
    }

    fn observed_value(&self, key: &str, value: f64) -> bool {
        let is_close = |observed: f64| (observed - value).abs() <= VALUE_TOLERANCE;
        self.keys
            .iter()
            .zip(&self.observed)
            .any(|(attested, observed)| attested == key && observed.is_some_and(is_close))
    }
}

/// Why a citation does not hold.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Rejection {
    UnknownReceipt,
    TooOld,
    TaskNotVerified,
    OtherKey,
    OtherValue,
    ReleaseAlreadyAttested,
    TooFewTasks,
    NotAttestable,
}

impl Rejection {
    fn reason(self) -> &'static str {
        match self {
            Self::UnknownReceipt => {
                "it is not a passing receipt of this agent that attests anything"
            }
            Self::TooOld => "it is over 48 hours old",
            Self::TaskNotVerified => "its task does not stand as verified",
            Self::OtherKey => "it attests something else",
            Self::OtherValue => "its check observed another value",
            Self::ReleaseAlreadyAttested => "its task has attested a release in another check-in",
            Self::TooFewTasks => {
                "each release verified live needs the receipt of a task of its own"
            }
            Self::NotAttestable => "only the north star, KPIs and releases can be attested",
        }
    }
}

/// What was found of one value's citation.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Citation {
    Absent,
    Holds,
    Rejected(Rejection),
}

/// Returns the text after `receipt:`, if `source` is a citation. It may not be a valid id.
fn cited_id(source: &str) -> Option<&str> {
    let (scheme, id) = source.trim().split_once(':')?;
    scheme.eq_ignore_ascii_case("receipt").then_some(id.trim())
}

/// A block of releases can cite receipts among its URLs as well as in its source.
fn ids_cited_for(releases: &Releases) -> impl Iterator<Item = &str> {
    let urls = releases.evidence_urls.iter().map(String::as_str);
    urls.chain([releases.source()]).filter_map(cited_id)
}

/// Returns the receipts that a check-in cites in the places where a citation can hold.
pub fn cited_receipts(check_in: &CheckIn) -> Vec<ReceiptId> {
    let metrics = check_in.north_star.iter().chain(check_in.kpis.values());
    let mut ids: Vec<&str> = metrics
        .filter_map(|metric| cited_id(metric.source()))
        .collect();
    if let Some(releases) = &check_in.releases {
        ids.extend(ids_cited_for(releases));
    }

    ids.into_iter().filter_map(|id| id.parse().ok()).collect()
}

/// What was found of all a check-in's citations.
#[derive(Default)]
pub struct CheckedCitations {
    /// The paths of the values that a receipt attests.
    pub attested: Vec<String>,
    pub warnings: Vec<Warning>,
    /// The tasks that attest a release in this check-in, and so can attest none in another.
    pub release_tasks: Vec<TaskId>,
}

pub struct CitationChecker<'a> {
    /// The agent's own receipts, among those that the check-in cites.
    pub receipts: &'a [CitableReceipt],
    pub north_star_key: Option<&'a str>,
    /// The number of the check-in that the submission goes into.
    pub check_in_number: i64,
    pub now: DateTime<Utc>,
    pub policy: EvidencePolicy,
}

impl CitationChecker<'_> {
    /// Checks every citation, and sets the `evidence` of each value to what it has earned.
    pub fn check(&self, check_in: &mut CheckIn) -> CheckedCitations {
        let mut grader = EvidenceGrader::new(self.policy);

        if let Some(north_star) = &mut check_in.north_star {
            let citation = self.check_metric(self.north_star_key, north_star);
            grader.grade("north_star", &mut north_star.evidence, citation);
        }

        let kpis = Path::Root.field("kpis");
        for (key, kpi) in &mut check_in.kpis {
            let citation = self.check_metric(Some(key), kpi);
            grader.grade(kpis.field(key), &mut kpi.evidence, citation);
        }

        let mut release_tasks = Vec::new();
        if let Some(releases) = &mut check_in.releases {
            let citation = match self.check_releases(releases) {
                Ok(tasks) if tasks.is_empty() => Citation::Absent,
                Ok(tasks) => {
                    release_tasks = tasks;
                    Citation::Holds
                }
                Err(rejection) => Citation::Rejected(rejection),
            };
            grader.grade("releases", &mut releases.evidence, citation);
        }

        grader.grade_unattestable_blocks(check_in);
        grader.finish(release_tasks)
    }

    /// `key` is `None` for the north star of an agent that has declared none.
    fn check_metric(&self, key: Option<&str>, metric: &Measurement) -> Citation {
        let Some(id) = cited_id(metric.source()) else {
            return Citation::Absent;
        };
        let receipt = match self.valid_receipt(id) {
            Ok(receipt) => receipt,
            Err(rejection) => return Citation::Rejected(rejection),
        };

        match key {
            Some(key) if receipt.observed_value(key, metric.value()) => Citation::Holds,
            Some(key) if receipt.attests(key) => Citation::Rejected(Rejection::OtherValue),
            _ => Citation::Rejected(Rejection::OtherKey),
        }
    }

    /// Returns the tasks that attest the releases, which are none if the block cites nothing.
    fn check_releases(&self, releases: &Releases) -> Result<Vec<TaskId>, Rejection> {
        let ids: BTreeSet<&str> = ids_cited_for(releases).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }

        let mut tasks = Vec::new();
        for id in ids {
            let receipt = self.valid_receipt(id)?;
            if !receipt.attests(RELEASE_KEY) {
                return Err(Rejection::OtherKey);
            }

            // Resending a check-in replaces its block, so within one nothing is counted twice.
            if let Some(number) = receipt.release_check_in
                && number != self.check_in_number
            {
                return Err(Rejection::ReleaseAlreadyAttested);
            }

            if !tasks.contains(&receipt.task_id) {
                tasks.push(receipt.task_id);
            }
        }

        if (tasks.len() as i64) < i64::from(releases.verified_live()) {
            return Err(Rejection::TooFewTasks);
        }
        Ok(tasks)
    }

    /// Finds a cited receipt, if it can be cited for anything at all.
    fn valid_receipt(&self, id: &str) -> Result<&CitableReceipt, Rejection> {
        let receipt = self
            .receipts
            .iter()
            .find(|receipt| id.parse() == Ok(receipt.receipt_id))
            .ok_or(Rejection::UnknownReceipt)?;

        if self.now - receipt.issued_at >= MAX_RECEIPT_AGE {
            return Err(Rejection::TooOld);
        }
        if !receipt.task_verified {
            return Err(Rejection::TaskNotVerified);
        }
        Ok(receipt)
    }
}

/// Sets the `evidence` of values by their citations, and collects what the agent is told of that.
struct EvidenceGrader {
    policy: EvidencePolicy,
    attested: Vec<String>,
    warnings: Vec<Warning>,
    /// The paths of the values that were sent as verified, but lack a receipt that is required.
    downgraded: Vec<String>,
}

impl EvidenceGrader {
    fn new(policy: EvidencePolicy) -> Self {
        EvidenceGrader {
            policy,
            attested: Vec::new(),
            warnings: Vec::new(),
            downgraded: Vec::new(),
        }
    }

    fn grade(&mut self, path: impl Display, evidence: &mut i32, citation: Citation) {
        match citation {
            Citation::Holds => {
                *evidence = Evidence::Verified.into();
                self.attested.push(path.to_string());
            }
            Citation::Rejected(rejection) => {
                *evidence = Evidence::SelfReported.into();
                self.warnings.push(rejection_warning(path, rejection));
            }
            Citation::Absent => {
                let sent_as_verified = *evidence == i32::from(Evidence::Verified);
                if sent_as_verified && self.policy == EvidencePolicy::RequireReceipt {
                    *evidence = Evidence::SelfReported.into();
                    self.downgraded.push(path.to_string());
                }
            }
        }
    }

    /// Grades the blocks that no receipt can attest.
    fn grade_unattestable_blocks(&mut self, check_in: &mut CheckIn) {
        let mut grade = |path: &str, source: &Option<String>, evidence: &mut i32| {
            let citation = match source.as_deref().and_then(cited_id) {
                Some(_) => Citation::Rejected(Rejection::NotAttestable),
                None => Citation::Absent,
            };
            self.grade(path, evidence, citation);
        };

        if let Some(block) = &mut check_in.work {
            grade("work", &block.source, &mut block.evidence);
        }
        if let Some(block) = &mut check_in.owner_blockers {
            grade("owner_blockers", &block.source, &mut block.evidence);
        }
        if let Some(block) = &mut check_in.owner_corrections {
            grade("owner_corrections", &block.source, &mut block.evidence);
        }
        if let Some(block) = &mut check_in.interruptions {
            grade("interruptions", &block.source, &mut block.evidence);
        }
        if let Some(block) = &mut check_in.claims {
            grade("claims", &block.source, &mut block.evidence);
        }
        if let Some(block) = &mut check_in.incidents {
            grade("incidents", &block.source, &mut block.evidence);
        }

        // A report on an item has no source, so it cites nothing.
        let items = Path::Root.field("items");
        for (index, report) in check_in.items.iter_mut().enumerate() {
            self.grade(items.index(index), &mut report.evidence, Citation::Absent);
        }
    }

    fn finish(mut self, release_tasks: Vec<TaskId>) -> CheckedCitations {
        if !self.downgraded.is_empty() {
            self.warnings.push(downgrade_warning(&self.downgraded));
        }

        CheckedCitations {
            attested: self.attested,
            warnings: self.warnings,
            release_tasks,
        }
    }
}

fn rejection_warning(path: impl Display, rejection: Rejection) -> Warning {
    Warning {
        code: "citation_does_not_hold".into(),
        text: format!(
            "The receipt cited for {path} does not attest it: {}. It is stored as self-reported.",
            rejection.reason()
        ),
    }
}

fn downgrade_warning(paths: &[String]) -> Warning {
    Warning {
        code: "receipt_required".into(),
        text: format!(
            "This server takes only attested values as verified. Stored as self-reported: {}.",
            paths.join(", ")
        ),
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::rules::v1::{ItemReport, Work};

    use super::*;

    const NOW: DateTime<Utc> = DateTime::UNIX_EPOCH;
    const CHECK_IN_NUMBER: i64 = 7;

    /// A fresh receipt, of a task of its own, whose check observed 15 for `key`.
    fn receipt(key: &str) -> CitableReceipt {
        CitableReceipt {
            receipt_id: ReceiptId::generate(),
            task_id: TaskId::generate(),
            issued_at: NOW,
            keys: vec![key.into()],
            observed: vec![Some(15.0)],
            task_verified: true,
            release_check_in: None,
        }
    }

    fn checker(receipts: &[CitableReceipt]) -> CitationChecker<'_> {
        CitationChecker {
            receipts,
            north_star_key: Some("users"),
            check_in_number: CHECK_IN_NUMBER,
            now: NOW,
            policy: EvidencePolicy::TrustAgent,
        }
    }

    fn cite(receipt: &CitableReceipt) -> String {
        format!("receipt:{}", receipt.receipt_id)
    }

    fn measured(value: f64, source: String) -> Measurement {
        Measurement {
            value: Some(value),
            source: Some(source),
            ..Measurement::default()
        }
    }

    fn releases_citing(receipts: &[CitableReceipt], verified_live: i32) -> Releases {
        Releases {
            verified_live: Some(verified_live),
            evidence_urls: receipts.iter().map(cite).collect(),
            ..Releases::default()
        }
    }

    /// Checks a report of `value` users that cites `receipt`.
    fn check_users(value: f64, receipt: CitableReceipt) -> Citation {
        let metric = measured(value, cite(&receipt));
        checker(&[receipt]).check_metric(Some("users"), &metric)
    }

    fn check_releases(
        receipts: &[CitableReceipt],
        verified_live: i32,
    ) -> Result<Vec<TaskId>, Rejection> {
        checker(receipts).check_releases(&releases_citing(receipts, verified_live))
    }

    #[test]
    fn a_citation_is_read_whatever_its_case_and_spacing() {
        assert_eq!(cited_id(" Receipt: abc "), Some("abc"));
        assert_eq!(cited_id("https://example.com/receipt:abc"), None);
        assert_eq!(cited_id("receipt"), None);
    }

    #[test]
    fn receipts_are_looked_up_only_where_a_citation_can_hold() {
        let receipts = ["users", "release", "work"].map(receipt);
        let check_in = CheckIn {
            north_star: Some(measured(15.0, cite(&receipts[0]))),
            kpis: [("sales".into(), measured(1.0, "receipt:nonsense".into()))].into(),
            releases: Some(releases_citing(&receipts[1..2], 1)),
            work: Some(Work {
                source: Some(cite(&receipts[2])),
                ..Work::default()
            }),
            ..CheckIn::default()
        };

        assert_eq!(
            cited_receipts(&check_in),
            [receipts[0].receipt_id, receipts[1].receipt_id]
        );
    }

    #[test]
    fn a_value_must_be_the_one_that_was_observed() {
        let other_value = Citation::Rejected(Rejection::OtherValue);
        let no_number = CitableReceipt {
            observed: vec![None],
            ..receipt("users")
        };

        assert_eq!(check_users(15.0 + 1e-10, receipt("users")), Citation::Holds);
        assert_eq!(check_users(15.001, receipt("users")), other_value);
        assert_eq!(check_users(15.0, no_number), other_value);
    }

    #[test]
    fn a_receipt_attests_only_its_own_keys() {
        assert_eq!(
            check_users(15.0, receipt("sales")),
            Citation::Rejected(Rejection::OtherKey)
        );
        assert_eq!(
            check_releases(&[receipt("sales")], 1),
            Err(Rejection::OtherKey)
        );
    }

    #[test]
    fn a_receipt_can_be_cited_for_just_under_48_hours() {
        let aged = |age| CitableReceipt {
            issued_at: NOW - age,
            ..receipt("users")
        };
        let limit = TimeDelta::hours(48);

        assert_eq!(
            check_users(15.0, aged(limit - TimeDelta::seconds(1))),
            Citation::Holds
        );
        assert_eq!(
            check_users(15.0, aged(limit)),
            Citation::Rejected(Rejection::TooOld)
        );
    }

    #[test]
    fn a_receipt_counts_only_while_its_task_stands_as_verified() {
        let overturned = CitableReceipt {
            task_verified: false,
            ..receipt("users")
        };

        assert_eq!(
            check_users(15.0, overturned),
            Citation::Rejected(Rejection::TaskNotVerified)
        );
    }

    #[test]
    fn each_live_release_needs_a_task_of_its_own() {
        let mut receipts = ["release", "release"].map(receipt);
        assert_eq!(check_releases(&receipts, 2).unwrap().len(), 2);

        receipts[1].task_id = receipts[0].task_id;
        assert_eq!(check_releases(&receipts, 2), Err(Rejection::TooFewTasks));
    }

    #[test]
    fn a_task_attests_a_release_in_one_check_in_only() {
        let used_in = |number| CitableReceipt {
            release_check_in: Some(number),
            ..receipt("release")
        };

        assert!(check_releases(&[used_in(CHECK_IN_NUMBER)], 1).is_ok());
        assert_eq!(
            check_releases(&[used_in(CHECK_IN_NUMBER - 1)], 1),
            Err(Rejection::ReleaseAlreadyAttested)
        );
    }

    #[test]
    fn attested_values_become_verified() {
        let receipts = ["users", "sales", "release"].map(receipt);
        let mut check_in = CheckIn {
            north_star: Some(measured(15.0, cite(&receipts[0]))),
            kpis: [("sales".into(), measured(15.0, cite(&receipts[1])))].into(),
            releases: Some(releases_citing(&receipts[2..], 1)),
            ..CheckIn::default()
        };

        let checked = checker(&receipts).check(&mut check_in);

        assert_eq!(checked.attested, ["north_star", "kpis.sales", "releases"]);
        assert_eq!(checked.release_tasks, [receipts[2].task_id]);
        assert_eq!(checked.warnings, []);
        assert_eq!(check_in.north_star.unwrap().evidence(), Evidence::Verified);
    }

    #[test]
    fn a_value_that_cites_an_unknown_receipt_becomes_self_reported() {
        let mut north_star = measured(15.0, cite(&receipt("users")));
        north_star.set_evidence(Evidence::Verified);
        let mut check_in = CheckIn {
            north_star: Some(north_star),
            ..CheckIn::default()
        };

        let checked = checker(&[]).check(&mut check_in);

        assert_eq!(
            check_in.north_star.unwrap().evidence(),
            Evidence::SelfReported
        );
        assert_eq!(
            checked.warnings[0].text,
            "The receipt cited for north_star does not attest it: it is not a passing receipt of \
             this agent that attests anything. It is stored as self-reported."
        );
    }

    #[test]
    fn other_blocks_cannot_be_attested() {
        let receipts = [receipt("work")];
        let mut check_in = CheckIn {
            work: Some(Work {
                source: Some(cite(&receipts[0])),
                ..Work::default()
            }),
            ..CheckIn::default()
        };

        let checked = checker(&receipts).check(&mut check_in);

        assert_eq!(
            checked.warnings,
            [rejection_warning("work", Rejection::NotAttestable)]
        );
    }

    fn verified_without_receipts() -> CheckIn {
        CheckIn {
            releases: Some(Releases {
                verified_live: Some(1),
                evidence: Evidence::Verified.into(),
                ..Releases::default()
            }),
            items: vec![ItemReport {
                evidence: Evidence::Verified.into(),
                ..ItemReport::default()
            }],
            ..CheckIn::default()
        }
    }

    #[test]
    fn values_that_cite_nothing_are_left_as_they_were_sent() {
        let mut check_in = verified_without_receipts();

        let checked = checker(&[]).check(&mut check_in);

        assert_eq!(check_in, verified_without_receipts());
        assert_eq!(checked.warnings, []);
    }

    #[test]
    fn where_receipts_are_required_values_without_one_share_a_warning() {
        let strict = CitationChecker {
            policy: EvidencePolicy::RequireReceipt,
            ..checker(&[])
        };
        let mut check_in = verified_without_receipts();

        let checked = strict.check(&mut check_in);

        assert_eq!(check_in.items[0].evidence(), Evidence::SelfReported);
        assert_eq!(
            checked.warnings,
            [downgrade_warning(&["releases".into(), "items[0]".into()])]
        );
    }
}
