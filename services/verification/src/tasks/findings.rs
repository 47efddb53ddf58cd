//! Takes a batch of findings into a verification.

use muster_common::{
    Error, Result,
    auth::{Actor, Role},
};
use muster_proto::verification::v1 as pb;
use muster_verdict::{Authority, Cause, Integrity, Refusal, Report, Said, Verifier};
use uuid::Uuid;

use crate::tasks::access::refused;
use crate::{calibrations, evidence, tasks::from_proto as intake, tasks::update::TaskUpdate};

/// Authority comes from the key, and never from the request.
pub fn verifier(actor: &Actor, boundary: Option<&str>) -> Result<Verifier> {
    let authority = match actor.role {
        Role::Runner => Authority::Deterministic,
        Role::Person => Authority::Human,
        Role::Judge => Authority::Semantic,
        Role::Platform => Authority::Imported,
        _ => {
            return Err(Error::forbidden(
                "findings take a runner's, person's, judge's or platform's key",
            ));
        }
    };
    let boundary = boundary
        .map(str::trim)
        .filter(|boundary| !boundary.is_empty());
    Ok(Verifier {
        id: actor.id.to_string(),
        authority,
        boundary: boundary.map(String::from),
        isolation: None,
    })
}

impl TaskUpdate<'_> {
    /// Adds the findings, and issues the receipt for them.
    pub async fn add_findings(
        &mut self,
        verification: Uuid,
        verifier: &Verifier,
        mut findings: Vec<pb::Finding>,
    ) -> Result<()> {
        if self.latest_id()? != verification {
            return Err(refused(Refusal::Closed));
        }
        let (mut reports, contents) = intake::reports(&mut findings, self.now)?;
        for (report, finding) in reports.iter_mut().zip(&findings) {
            self.weigh_judgment(verification, report, finding).await?;
        }
        let emails = self.git_emails(verifier, &findings).await?;
        let (policy, task) = (&self.case.policy, &mut self.case.task);
        task.find(policy, verifier, &emails, reports, self.now)
            .map_err(refused)?;
        self.writes
            .evidence
            .extend(contents.into_iter().map(|content| (verification, content)));

        let mut integrity = None;
        if let Some(passing) = task.latest().filter(|_| task.needs_integrity(policy)) {
            // The pieces that came with these findings were hashed a moment ago, and are stored by the same commit.
            let intact =
                evidence::are_intact(&self.service.db, verification, &self.stored_evidence).await?;
            integrity = Some(Integrity {
                pieces_rehashed: passing.digests().len(),
                intact,
            });
        }
        let accusation = task.conclude(policy, integrity);
        self.issue(Cause::Findings, accusation);
        Ok(())
    }

    /// The verifier's addresses, where rail 2 needs them.
    async fn git_emails(
        &self,
        verifier: &Verifier,
        findings: &[pb::Finding],
    ) -> Result<Vec<String>> {
        let has_authors = self
            .case
            .task
            .latest()
            .is_some_and(|latest| latest.history.is_some());
        if !has_authors
            || findings
                .iter()
                .all(|finding| finding.outcome() != pb::Outcome::Holds)
        {
            return Ok(Vec::new());
        }
        Ok(self
            .service
            .ingest
            .describe(verifier.id.parse().map_err(Error::internal)?)
            .await?
            .git_emails)
    }

    /// Looks up a model's calibration, and which of its citations are real.
    async fn weigh_judgment(
        &self,
        verification: Uuid,
        report: &mut Report,
        sent: &pb::Finding,
    ) -> Result<()> {
        let (
            Said::Judgment {
                model,
                calibrated,
                cited,
                ..
            },
            Some(judgment),
        ) = (&mut report.said, &sent.judgment)
        else {
            return Ok(());
        };
        *calibrated = calibrations::is_current(&self.service.db, model, self.now).await?;
        let citable: Vec<_> = self
            .case
            .task
            .latest()
            .into_iter()
            .flat_map(|latest| latest.citable())
            .collect();
        for citation in judgment
            .citations
            .iter()
            .filter(|citation| !citation.quote.trim().is_empty())
        {
            let named = citable
                .iter()
                .filter(|piece| piece.id == citation.evidence_id.trim());
            let digests: Vec<_> = named.map(|piece| piece.sha256.as_str()).collect();
            if evidence::contains(&self.service.db, verification, &digests, &citation.quote).await?
            {
                cited.push(citation.evidence_id.trim().into());
            }
        }
        Ok(())
    }
}
