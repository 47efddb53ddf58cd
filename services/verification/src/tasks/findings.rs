//! Adds a batch of findings to a verification, whether they were posted or came with a job.

use muster_common::{Error, Result};
use muster_proto::verification::v1 as pb;
use muster_verdict::{Cause, Integrity, Refusal, Report, Said, Verifier};

use crate::{
    calibrations, evidence,
    ids::VerificationId,
    tasks::{errors::refused, failures, from_proto, update::TaskUpdate, validate},
};

impl TaskUpdate<'_> {
    /// Adds the findings, and issues one receipt for them.
    pub async fn add_findings(
        &mut self,
        id: VerificationId,
        verifier: &Verifier,
        mut findings: Vec<pb::Finding>,
    ) -> Result<()> {
        if self.task.latest_id()? != id {
            return Err(refused(Refusal::Closed));
        }
        validate::findings(&findings, self.now)?;

        let mut reports = Vec::new();
        for finding in &mut findings {
            reports.push(self.read_report(id, finding).await?);
        }
        let emails = self.git_emails(verifier, &findings).await?;
        self.task
            .record
            .find(&self.task.policy, verifier, &emails, reports, self.now)
            .map_err(refused)?;

        let integrity = self.check_integrity(id).await?;
        let accusation = self.task.record.conclude(&self.task.policy, integrity);

        let doubted_by = failures::find_earlier(self.db, &self.task).await?;
        self.task.latest_mut()?.doubted_by = doubted_by;

        let receipt_id = self.issue_receipt(Cause::Findings, accusation)?;
        self.writes
            .failures
            .extend(failures::of_task(&self.task, receipt_id));
        Ok(())
    }

    /// Moves a finding's evidence into the update, and returns its report. For a judgment, it looks
    /// up the model's calibration, and which of the citations are real.
    async fn read_report(
        &mut self,
        id: VerificationId,
        finding: &mut pb::Finding,
    ) -> Result<Report> {
        let (mut report, contents) = from_proto::report(finding, self.now);
        for content in contents {
            self.add_evidence(id, content);
        }

        if let Some(judgment) = &finding.judgment
            && let Said::Judgment {
                calibrated, cited, ..
            } = &mut report.said
        {
            *calibrated = calibrations::is_current(self.db, &judgment.model, self.now).await?;
            *cited = self.cited_evidence(id, &judgment.citations).await?;
        }
        Ok(report)
    }

    /// The evidence id of each citation whose quote is really in that evidence.
    async fn cited_evidence(
        &self,
        id: VerificationId,
        citations: &[pb::Citation],
    ) -> Result<Vec<String>> {
        let latest = self.task.latest()?;

        let mut cited = Vec::new();
        for citation in citations {
            if citation.quote.trim().is_empty() {
                continue;
            }
            let evidence_id = citation.evidence_id.trim();
            let digests: Vec<_> = latest
                .citable()
                .filter(|piece| piece.id == evidence_id)
                .map(|piece| piece.sha256.as_str())
                .collect();

            if evidence::contains(self.db, id, &digests, &citation.quote).await? {
                cited.push(evidence_id.to_owned());
            }
        }
        Ok(cited)
    }

    /// The verifier's addresses, if rail 2 needs them: it says that something holds, and the
    /// change's authors are known.
    async fn git_emails(
        &self,
        verifier: &Verifier,
        findings: &[pb::Finding],
    ) -> Result<Vec<String>> {
        let knows_authors = self.task.latest()?.history.is_some();
        let approves = findings
            .iter()
            .any(|finding| finding.outcome() == pb::Outcome::Holds);
        if !knows_authors || !approves {
            return Ok(Vec::new());
        }

        let verifier_id = verifier.id.parse().map_err(Error::internal)?;
        Ok(self.ingest.describe(verifier_id).await?.git_emails)
    }

    /// Hashes the stored evidence again, if the verification is about to pass.
    async fn check_integrity(&self, id: VerificationId) -> Result<Option<Integrity>> {
        if !self.task.record.needs_integrity(&self.task.policy) {
            return Ok(None);
        }

        // This update's own evidence was hashed a moment ago, and is stored by the same commit.
        let intact = evidence::are_intact(self.db, id, &self.stored_digests).await?;
        Ok(Some(Integrity {
            pieces_rehashed: self.task.latest()?.digests().len(),
            intact,
        }))
    }
}
