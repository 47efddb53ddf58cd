//! Refuses findings whose evidence is dated in the future.

use chrono::TimeDelta;
use muster_common::{Error, Result};
use muster_proto::{time::datetime, verification::v1 as pb};
use muster_verdict::Time;

/// How far ahead of ours a verifier's clock may be.
const MAX_CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

pub fn findings(findings: &[pb::Finding], now: Time) -> Result<()> {
    for (finding_index, finding) in findings.iter().enumerate() {
        for (index, piece) in finding.evidence.iter().enumerate() {
            if let Some(observed_at) = piece.observed_at
                && datetime(observed_at) > now + MAX_CLOCK_SKEW
            {
                let field = format!("findings[{finding_index}].evidence[{index}].observed_at");
                return Err(Error::invalid(field, "is in the future"));
            }
        }
    }
    Ok(())
}
