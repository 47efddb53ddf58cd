//! Holds a check-in's citations to the receipts that they name. One that does not hold is stored as self-reported.

use chrono::{DateTime, TimeDelta, Utc};
use muster_proto::{
    faults::Path,
    ingest::v1::Warning,
    rules::v1::{CheckIn, Evidence, Measurement, Releases},
};
use uuid::Uuid;

use crate::receipts::store::CitableReceipt;

const CITABLE_FOR: TimeDelta = TimeDelta::hours(48);
const RELEASE: &str = "release";

/// What follows `receipt:`.
fn citation(source: &str) -> Option<&str> {
    let (scheme, id) = source.trim().split_once(':')?;
    scheme.eq_ignore_ascii_case("receipt").then_some(id.trim())
}

fn release_citations(releases: &Releases) -> impl Iterator<Item = &str> {
    releases
        .evidence_urls
        .iter()
        .chain(&releases.source)
        .filter_map(|source| citation(source))
}

/// The receipts that a check-in cites where a citation can hold.
pub fn cited(check_in: &CheckIn) -> Vec<Uuid> {
    let metrics = check_in
        .north_star
        .iter()
        .chain(check_in.kpis.values())
        .filter_map(|value| citation(value.source()));
    metrics
        .chain(check_in.releases.iter().flat_map(release_citations))
        .filter_map(|id| id.parse().ok())
        .collect()
}

pub struct CitationChecker<'a> {
    /// This agent's, among those that it cites.
    pub receipts: &'a [CitableReceipt],
    pub north_star_key: Option<&'a str>,
    /// The number of the check-in that the submission goes into.
    pub check_in: i64,
    pub now: DateTime<Utc>,
    /// Only attested values are verified.
    pub receipts_required: bool,
}

#[derive(Default)]
pub struct CheckedCitations {
    /// The paths of the values that a receipt attests.
    pub attested: Vec<String>,
    pub warnings: Vec<Warning>,
    /// The tasks that now attest a release.
    pub releases: Vec<Uuid>,
    unreceipted: Vec<String>,
}

/// For a value that cites something, whether the citation holds.
type Holds = Option<Result<(), &'static str>>;

impl CitationChecker<'_> {
    /// Sets each value's `evidence` to what it has earned.
    pub fn check(&self, sent: &mut CheckIn) -> CheckedCitations {
        let mut found = CheckedCitations::default();
        if let Some(value) = &mut sent.north_star {
            let holds = self.metric(self.north_star_key, value);
            self.mark(&mut found, "north_star", &mut value.evidence, holds);
        }
        for (key, value) in &mut sent.kpis {
            let holds = self.metric(Some(key), value);
            self.mark(
                &mut found,
                Path::Root.field("kpis").field(key),
                &mut value.evidence,
                holds,
            );
        }
        if let Some(block) = &mut sent.releases {
            let holds = self
                .releases(block)
                .map(|tasks| tasks.map(|tasks| found.releases = tasks));
            self.mark(&mut found, "releases", &mut block.evidence, holds);
        }
        macro_rules! unattestable {
            ($($field:ident),*) => {$(
                if let Some(block) = &mut sent.$field {
                    let holds = citation(block.source()).map(|_| Err("only the north star, KPIs and releases can be attested"));
                    self.mark(&mut found, stringify!($field), &mut block.evidence, holds);
                }
            )*};
        }
        unattestable!(
            work,
            owner_blockers,
            owner_corrections,
            interruptions,
            claims,
            incidents
        );
        for (index, report) in sent.items.iter_mut().enumerate() {
            self.mark(
                &mut found,
                Path::Root.field("items").index(index),
                &mut report.evidence,
                None,
            );
        }
        if !found.unreceipted.is_empty() {
            let text = format!(
                "This server takes only attested values as verified. Stored as self-reported: {}.",
                found.unreceipted.join(", ")
            );
            found.warnings.push(Warning {
                code: "receipt_required".into(),
                text,
            });
        }
        found
    }

    fn mark(
        &self,
        found: &mut CheckedCitations,
        path: impl std::fmt::Display,
        evidence: &mut i32,
        holds: Holds,
    ) {
        *evidence = i32::from(match holds {
            Some(Ok(())) => {
                found.attested.push(path.to_string());
                Evidence::Verified
            }
            Some(Err(why)) => {
                let text = format!(
                    "The receipt cited for {path} does not attest it: {why}. It is stored as self-reported."
                );
                found.warnings.push(Warning {
                    code: "citation_does_not_hold".into(),
                    text,
                });
                Evidence::SelfReported
            }
            None if self.receipts_required && *evidence == i32::from(Evidence::Verified) => {
                found.unreceipted.push(path.to_string());
                Evidence::SelfReported
            }
            None => return,
        });
    }

    fn receipt(&self, id: &str, key: Option<&str>) -> Result<&CitableReceipt, &'static str> {
        match self
            .receipts
            .iter()
            .find(|receipt| id.parse() == Ok(receipt.receipt_id))
        {
            None => Err("it is not a passing receipt of this agent that attests anything"),
            Some(receipt) if self.now - receipt.issued_at >= CITABLE_FOR => {
                Err("it is over 48 hours old")
            }
            Some(receipt) if !receipt.verified => Err("its task does not stand as verified"),
            Some(receipt)
                if !receipt
                    .keys
                    .iter()
                    .any(|attested| Some(attested.as_str()) == key) =>
            {
                Err("it attests something else")
            }
            Some(receipt) => Ok(receipt),
        }
    }

    fn metric(&self, key: Option<&str>, value: &Measurement) -> Holds {
        Some(
            self.receipt(citation(value.source())?, key)
                .and_then(|receipt| {
                    let mut observed = receipt
                        .keys
                        .iter()
                        .zip(&receipt.observed)
                        .filter(|(attested, _)| Some(attested.as_str()) == key);
                    let agrees = observed.any(|(_, seen)| {
                        seen.is_some_and(|seen| (seen - value.value()).abs() <= 1e-9)
                    });
                    if agrees {
                        Ok(())
                    } else {
                        Err("its check observed another value")
                    }
                }),
        )
    }

    fn releases(&self, block: &Releases) -> Option<Result<Vec<Uuid>, &'static str>> {
        release_citations(block).next()?;
        let mut tasks = Vec::new();
        for id in release_citations(block).collect::<std::collections::BTreeSet<_>>() {
            match self.receipt(id, Some(RELEASE)) {
                Err(why) => return Some(Err(why)),
                // A resend of the same check-in replaces the block, so it counts nothing twice.
                Ok(receipt)
                    if receipt
                        .release_check_in
                        .is_some_and(|spent| spent != self.check_in) =>
                {
                    return Some(Err("its task has attested a release in another check-in"));
                }
                Ok(receipt) => {
                    tasks.extend(Some(receipt.task_id).filter(|task| !tasks.contains(task)))
                }
            }
        }
        let enough = i32::try_from(tasks.len()).is_ok_and(|cited| cited >= block.verified_live());
        Some(if enough {
            Ok(tasks)
        } else {
            Err("each release verified live needs the receipt of a task of its own")
        })
    }
}
