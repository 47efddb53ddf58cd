//! Asks a model behind an OpenAI-compatible endpoint about `judgment` obligations.
//!
//! Whatever the model answers, the most that it can do is object.

mod endpoint;
mod prompt;
mod reply;

use muster_common::outbound::Guard;
use muster_proto::verification::v1::{
    EvidenceType, Finding, Job, Judgment, Obligation, ReportJobRequest, Stance,
};
use muster_suites::text::first_chars;

use self::{endpoint::Endpoint, prompt::ChatRequest, reply::Answer};
use crate::{
    config::Model,
    error::{CheckError, Result},
    evidence,
    queue::Lease,
};

/// How much of the model's message is kept as evidence.
const MAX_MESSAGE_CHARS: usize = 50_000;

pub struct Judge<'a> {
    model: &'a Model,
    endpoint: Endpoint<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(model: &'a Model, guard: &Guard) -> anyhow::Result<Self> {
        let endpoint = Endpoint::new(model, guard)?;
        Ok(Judge { model, endpoint })
    }

    /// Does one job: asks about each open obligation, and reports each answer as it comes.
    pub async fn run(&self, lease: Lease<'_>) -> anyhow::Result<()> {
        for obligation in lease.open_obligations() {
            let mut report = ReportJobRequest::default();
            match self.judge(&lease.job, obligation).await {
                Ok(finding) => report.findings.push(finding),
                Err(error) => {
                    report.findings.push(self.unanswered(obligation, error));
                    report.broken = true;
                }
            }
            lease.report(report).await?;
        }

        let done = ReportJobRequest {
            done: true,
            ..ReportJobRequest::default()
        };
        lease.report(done).await?;
        Ok(())
    }

    async fn judge(&self, job: &Job, obligation: &Obligation) -> Result<Finding> {
        let question = match &obligation.judgment {
            Some(judgment) => judgment.question.as_str(),
            None => "",
        };
        let request =
            ChatRequest::new(&self.model.model, job, question).map_err(CheckError::permanent)?;
        let message = self.endpoint.ask(&request).await?;
        let answer = Answer::find_in(&message)
            .ok_or_else(|| CheckError::transient("the model did not answer with a stance"))?;

        let mut finding = self.finding(obligation, answer);
        finding.evidence.push(evidence::text(
            "answer",
            EvidenceType::Model,
            &self.model.model,
            first_chars(&message, MAX_MESSAGE_CHARS).into(),
        ));
        Ok(finding)
    }

    /// The finding for a question that the model did not answer.
    fn unanswered(&self, obligation: &Obligation, error: CheckError) -> Finding {
        let answer = Answer {
            stance: Stance::Unknown,
            reason: error.message,
            citations: Vec::new(),
        };
        self.finding(obligation, answer)
    }

    fn finding(&self, obligation: &Obligation, answer: Answer) -> Finding {
        let judgment = Judgment {
            model: self.model.model.clone(),
            stance: answer.stance.into(),
            citations: answer.citations,
        };
        Finding {
            obligation_id: obligation.id.clone(),
            judgment: Some(judgment),
            detail: Some(evidence::clip(&answer.reason)),
            ..Finding::default()
        }
    }
}
