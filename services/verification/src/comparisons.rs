//! `ComparisonService`.

use std::collections::BTreeMap;

use muster_common::{
    Error,
    grpc::call::{Reply, accept},
};
use muster_proto::verification::v1::{comparison_service_server::ComparisonService, *};
use muster_verdict::{
    Time, Verdict,
    comparison::{self, Answer, Attempt},
};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::{Service, tasks::store as tasks, tasks::to_proto as view, tasks::update::StoredTask};

#[derive(Clone, Copy)]
struct First {
    claimed_at: Time,
    task: Uuid,
    attempt: Attempt,
}

fn first_attempt(case: &StoredTask, candidate: &str) -> Option<First> {
    let first = case
        .task
        .verifications
        .iter()
        .find(|it| it.claim.candidate.as_deref() == Some(candidate))?;
    // A pass on files that failed before is luck.
    let doubtful = case.task.disagreement(&case.policy, first).is_some();
    let verdict = first.verdict(&case.policy).min(if doubtful {
        Verdict::Unknown
    } else {
        Verdict::Pass
    });
    Some(First {
        claimed_at: first.claim.at,
        task: case.id,
        attempt: Attempt {
            verdict,
            cost_usd: first.claim.cost_usd,
        },
    })
}

#[tonic::async_trait]
impl ComparisonService for Service {
    async fn compare(&self, request: Request<CompareRequest>) -> Reply<CompareResponse> {
        let asked = accept(request)?.message;
        let (names, mut by_title) = (
            [&asked.baseline, &asked.candidate],
            BTreeMap::<String, [Option<First>; 2]>::new(),
        );
        let visit = |case: StoredTask| {
            for (earliest, name) in by_title
                .entry(case.stored_policy.title.clone())
                .or_default()
                .iter_mut()
                .zip(names)
            {
                *earliest = earliest
                    .take()
                    .into_iter()
                    .chain(first_attempt(&case, name))
                    .min_by_key(|first| first.claimed_at);
            }
        };
        tasks::of_suite(&self.db, &asked.suite, visit).await?;
        if by_title.is_empty() {
            return Err(Error::not_found("no task belongs to this suite").into());
        }
        for (side, field) in ["baseline", "candidate"].into_iter().enumerate() {
            if by_title.values().all(|firsts| firsts[side].is_none()) {
                return Err(Error::invalid(field, "has claimed no task of this suite").into());
            }
        }

        let rows = Vec::from_iter(by_title);
        let found = comparison::compare(&Vec::from_iter(
            rows.iter()
                .map(|(_, firsts)| firsts.map(|it| Some(it?.attempt))),
        ));
        let regressions =
            found
                .regressions
                .iter()
                .map(|at| &rows[*at])
                .map(|(title, [old, new])| Regression {
                    title: title.clone(),
                    task_id: new
                        .or(*old)
                        .map(|first| first.task.to_string())
                        .unwrap_or_default(),
                    verdict: view::verdict(
                        new.map_or(Verdict::NotRun, |first| first.attempt.verdict),
                    ),
                });
        let [baseline, candidate] = [0, 1].map(|side| {
            let score = &found.scores[side];
            Some(Score {
                name: names[side].clone(),
                passed: score.passed as i32,
                not_checked: score.not_checked as i32,
                pass_rate: score.rate,
                pass_rate_low: score.interval.0,
                pass_rate_high: score.interval.1,
                cost_per_pass_usd: score.cost_per_pass,
            })
        });
        let (answer, verdict) = match found.answer {
            Answer::Promote => (
                Recommendation::Promote,
                "The candidate is better; read each regression before you promote it.",
            ),
            Answer::Keep => (Recommendation::Keep, "The baseline is better."),
            Answer::NotEnoughEvidence => (
                Recommendation::NotEnoughEvidence,
                "Chance, or tasks that were not checked, could explain that.",
            ),
        };
        let (improved, regressed) = (found.improved, found.regressions.len());
        Ok(Response::new(CompareResponse {
            answer: answer.into(),
            reason: format!(
                "{improved} improved and {regressed} regressed (p = {:.4}). {verdict}",
                found.p_value
            ),
            tasks: rows.len() as i32,
            baseline,
            candidate,
            improved: improved as i32,
            regressions: regressions.collect(),
            p_value: found.p_value,
        }))
    }
}
