//! Replays a request's events through the rulebook.

use muster_common::{Error, Result};
use muster_proto::{
    rules::v1::{EvaluateRequest, EvaluateResponse, Step, StepResult},
    time::datetime,
};
use muster_rulebook::{Cached, Ledger, Summary, event::Event};

/// Assesses a whole history, after checking each event as if it had just arrived.
pub(crate) fn evaluate(request: EvaluateRequest) -> Result<EvaluateResponse> {
    if !request.next_page_token.is_empty() {
        return Err(Error::invalid(
            "next_page_token",
            "shows that the history goes on; send the events of every page",
        ));
    }

    let mut ledger = Ledger::default();
    let mut summary = Summary::default();
    for (index, event) in request.events.iter().map(Event::from).enumerate() {
        ledger
            .admit(&event)
            .map_err(|refusal| refusal.in_events(index))?;
        summary.apply(&event);
    }

    let last_at = ledger.last_at().unwrap_or_default();
    let now = request.now.map_or(last_at, datetime);
    if now < last_at {
        return Err(Error::invalid(
            "now",
            format_args!("is before the last event, at {last_at:?}"),
        ));
    }

    Ok(EvaluateResponse {
        assessment: Some(summary.assess(now).into()),
    })
}

/// Adds events to a stored summary, and assesses it if the step gives a time.
///
/// The result is empty when another version of the rulebook wrote the summary.
pub(crate) fn advance(step: Step) -> StepResult {
    let Some(mut summary) = Summary::from_bytes(&step.summary) else {
        return StepResult::default();
    };

    for event in &step.events {
        summary.apply(&event.into());
    }

    StepResult {
        assessment: step.now.map(|now| summary.assess(datetime(now)).into()),
        summary: summary.to_bytes(),
    }
}

#[cfg(test)]
mod tests {
    use muster_proto::{rules::v1 as pb, time::timestamp};
    use muster_rulebook::event::Time;

    use super::*;

    fn check_in_at(seconds: i64) -> pb::Event {
        pb::Event {
            at: Some(timestamp(Time::from_timestamp(seconds, 0).unwrap())),
            check_in: Some(Default::default()),
            ..pb::Event::default()
        }
    }

    #[test]
    fn advancing_from_nothing_equals_evaluating() {
        let events = vec![check_in_at(0), check_in_at(90_000)];
        let step = Step {
            events: events.clone(),
            now: events[1].at,
            ..Step::default()
        };
        let request = EvaluateRequest {
            events,
            ..EvaluateRequest::default()
        };

        let assessment = advance(step).assessment.unwrap();

        assert_eq!(assessment.check_in_count, 2);
        assert_eq!(evaluate(request).unwrap().assessment, Some(assessment));
    }

    #[test]
    fn a_summary_of_another_version_gives_an_empty_result() {
        let step = Step {
            summary: vec![0],
            events: vec![check_in_at(0)],
            now: check_in_at(0).at,
        };

        assert_eq!(advance(step), StepResult::default());
    }

    #[test]
    fn a_time_before_the_last_event_is_refused() {
        let request = EvaluateRequest {
            events: vec![check_in_at(10)],
            now: check_in_at(9).at,
            ..EvaluateRequest::default()
        };

        let error = evaluate(request).unwrap_err();

        assert!(
            error.message.contains("is before the last event"),
            "{error:?}"
        );
    }
}
