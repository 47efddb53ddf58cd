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
