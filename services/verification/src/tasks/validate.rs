//! A task's policy: whether it may be stored, and what the verdict needs of it.

use chrono::TimeDelta;
use muster_common::{Error, Result};
use muster_proto::{faults::Faults, scalar, verification::v1 as pb};
use muster_verdict::{Authority, Kind, Obligation, Policy, falsifiable};
use tonic::Code;

use crate::tasks::from_proto as intake;

pub fn read(policy: &pb::Policy) -> Policy {
    Policy {
        obligations: policy.obligations.iter().map(obligation).collect(),
        has_repo: policy.repo.is_some(),
        assignee: policy.assignee.clone(),
        held_out: policy.held_out,
        high_consequence: policy.high_consequence,
        deadline: policy
            .deadline_seconds
            .map(|seconds| TimeDelta::seconds(seconds.into())),
    }
}

fn obligation(sent: &pb::Obligation) -> Obligation {
    let (kind, expected) = describe(sent);
    let external_floor = sent.external.as_ref().map(pb::ExternalCheck::floor);
    let increases = sent
        .sql
        .as_ref()
        .is_some_and(|sql| sql.increases_by.is_some());
    let at_least = sent
        .sql
        .as_ref()
        .and_then(|sql| sql.at_least)
        .or(sent.http.as_ref().and_then(|http| http.at_least));
    Obligation {
        id: sent.id.clone(),
        kind,
        expected,
        floor: match external_floor {
            _ if kind.is_job() => Authority::Deterministic,
            Some(pb::Authority::Deterministic) => Authority::Deterministic,
            _ => Authority::Human,
        },
        tolerance: sent.tolerance(),
        lower_bound: increases || at_least.is_some(),
        before_and_after: increases,
        attests: sent.attests.clone(),
    }
}

fn describe(sent: &pb::Obligation) -> (Kind, String) {
    let all = |parts: &[Option<String>]| {
        parts
            .iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(", and ")
    };
    let list = |words: &str, entries: &[String]| {
        (!entries.is_empty()).then(|| format!("{words} {}", entries.join(", ")))
    };
    let number = |words: &str, value: Option<f64>| value.map(|value| format!("{words} {value}"));
    let equals =
        |value: &Option<scalar::Value>| Some(format!("is {}", intake::scalar(value.as_ref()?)?));
    match sent {
        pb::Obligation {
            tests: Some(it), ..
        } => {
            let which = if it.tolerate_baseline_failures {
                "no test newly fails"
            } else {
                "every test passes"
            };
            (
                Kind::Tests,
                all(&[
                    Some(format!(
                        "{which} in `{}`, none is removed or newly skipped",
                        it.run
                    )),
                    list("it fixes", &it.must_fix),
                ]),
            )
        }
        pb::Obligation {
            command: Some(it), ..
        } => (Kind::Command, format!("`{}` exits with 0", it.run)),
        pb::Obligation { diff: Some(it), .. } => (
            Kind::Diff,
            all(&[
                list("nothing changes in", &it.protected),
                list("changes stay within", &it.allowed),
            ]),
        ),
        pb::Obligation { http: Some(it), .. } => {
            let status = it.status.map_or("2xx".into(), |status| status.to_string());
            let value = all(&[
                equals(&it.equals),
                it.contains
                    .as_ref()
                    .map(|text| format!("contains {text:?}")),
                number("is at least", it.at_least),
            ]);
            let value = (!value.is_empty()).then(|| {
                format!(
                    "{} {value}",
                    it.json_pointer.as_deref().unwrap_or("the body")
                )
            });
            (
                Kind::Http,
                all(&[Some(format!("GET {} answers {status}", it.url)), value]),
            )
        }
        pb::Obligation { sql: Some(it), .. } => {
            let bounds = [
                number("is at least", it.at_least),
                number("is at most", it.at_most),
                number(
                    "has risen since the baseline (the rise is what is observed) by at least",
                    it.increases_by,
                ),
                equals(&it.equals),
            ];
            (
                Kind::Sql,
                format!("`{}` on {} {}", it.query, it.connection, all(&bounds)),
            )
        }
        pb::Obligation {
            browser: Some(it), ..
        } => {
            let text = it
                .contains
                .as_ref()
                .map(|text| format!(" with {text:?}"))
                .unwrap_or_default();
            (
                Kind::Browser,
                format!(
                    "{} shows {}{text}",
                    it.url,
                    it.selector.as_deref().unwrap_or("body")
                ),
            )
        }
        pb::Obligation {
            judgment: Some(it), ..
        } => (Kind::Judgment, it.question.clone()),
        pb::Obligation {
            review: Some(it), ..
        } => (Kind::Review, it.question.clone()),
        pb::Obligation {
            external: Some(it), ..
        } => (Kind::External, it.expected.clone()),
        // A kind that a later version stored. Only a runner that knows it can answer.
        _ => (
            Kind::Command,
            "a check that this version does not know".into(),
        ),
    }
}

/// Refuses an obligation that cannot fail (rail 6), and then one that cannot be checked.
pub fn admit(policy: &pb::Policy) -> Result<()> {
    let faults = |find: &dyn Fn(&pb::Obligation) -> Option<(&'static str, &'static str)>| {
        let mut faults = Faults::default();
        for (index, (field, problem)) in policy
            .obligations
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, find(it)?)))
        {
            faults.add(format_args!("obligations[{index}]{field}"), problem);
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Error::from(faults))
        }
    };
    faults(&cannot_fail)
        .map_err(|error| error.with_reason(Code::InvalidArgument, "rail_6_cannot_fail"))?;
    faults(&|obligation| cannot_be_checked(obligation, policy))
}

fn cannot_fail(obligation: &pb::Obligation) -> Option<(&'static str, &'static str)> {
    const ALWAYS_0: &str = "cannot fail: it exits with 0 whatever happens. Drop any `|| true`, or a pipe or command at its end";
    const NO_EXPECTATION: &str = "cannot fail: it expects nothing";
    const EMPTY: &str = "cannot fail: everything contains the empty text";
    let blank = |text: &str| text.trim().is_empty();
    let unless = |fine: bool, field, problem| (!fine).then_some((field, problem));
    match obligation {
        pb::Obligation {
            tests: Some(it), ..
        } => unless(
            falsifiable::command_can_fail(&it.run),
            ".tests.run",
            ALWAYS_0,
        ),
        pb::Obligation {
            command: Some(it), ..
        } => unless(
            falsifiable::command_can_fail(&it.run),
            ".command.run",
            ALWAYS_0,
        ),
        pb::Obligation { diff: Some(it), .. } => {
            let narrows = !it.allowed.is_empty()
                && !it
                    .allowed
                    .iter()
                    .any(|glob| falsifiable::matches_everything(glob));
            unless(
                narrows || !it.protected.is_empty(),
                ".diff",
                "cannot fail: it protects nothing and allows everything",
            )
        }
        pb::Obligation { http: Some(it), .. } => {
            let expects = it.status.is_some()
                || it.equals.is_some()
                || it.contains.is_some()
                || it.at_least.is_some();
            unless(expects, ".http", NO_EXPECTATION).or(unless(
                !it.contains.as_deref().is_some_and(blank),
                ".http.contains",
                EMPTY,
            ))
        }
        pb::Obligation { sql: Some(it), .. } => {
            let floor_bites = it
                .at_least
                .is_some_and(|least| least > 0.0 || !falsifiable::only_counts(&it.query));
            let expects = floor_bites
                || it.increases_by > Some(0.0)
                || it.at_most.is_some()
                || it.equals.is_some();
            unless(
                falsifiable::reads_a_table(&it.query),
                ".sql.query",
                "cannot fail: it reads no table",
            )
            .or(unless(
                expects,
                ".sql",
                "cannot fail: it expects nothing that the answer could miss",
            ))
        }
        pb::Obligation {
            browser: Some(it), ..
        } => {
            let expects = it.contains.is_some() || !falsifiable::selects_any_page(it.selector());
            unless(expects, ".browser", NO_EXPECTATION).or(unless(
                !it.contains.as_deref().is_some_and(blank),
                ".browser.contains",
                EMPTY,
            ))
        }
        pb::Obligation {
            judgment: Some(it), ..
        } => unless(!blank(&it.question), ".judgment.question", NO_EXPECTATION),
        pb::Obligation {
            review: Some(it), ..
        } => unless(!blank(&it.question), ".review.question", NO_EXPECTATION),
        pb::Obligation {
            external: Some(it), ..
        } => unless(!blank(&it.expected), ".external.expected", NO_EXPECTATION),
        _ => Some((
            "",
            "cannot fail: it has no check. Give it one, such as tests, command, review or external",
        )),
    }
}

fn cannot_be_checked(
    obligation: &pb::Obligation,
    policy: &pb::Policy,
) -> Option<(&'static str, &'static str)> {
    const NOT_WEB: &str = "must be an http or https URL with no password in it";
    let is_web = |url: &str| {
        url::Url::parse(url)
            .is_ok_and(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none())
    };
    let is_glob = |glob: &String| globset::Glob::new(glob).is_ok();
    let escapes = |path: &str| {
        path.trim().is_empty() || path.starts_with('/') || path.split('/').any(|part| part == "..")
    };
    match obligation {
        pb::Obligation {
            tests: Some(it), ..
        } if escapes(&it.report) || !is_glob(&it.report) => Some((
            ".tests.report",
            "is required: the path of the JUnit report, within the checkout",
        )),
        pb::Obligation { diff: Some(_), .. } if policy.repo.is_none() => {
            Some((".diff", "needs the task to have a repo"))
        }
        pb::Obligation { diff: Some(it), .. }
            if !it.protected.iter().chain(&it.allowed).all(is_glob) =>
        {
            Some((".diff", "holds a glob with an unclosed bracket or brace"))
        }
        pb::Obligation { http: Some(it), .. } if !is_web(&it.url) => Some((".http.url", NOT_WEB)),
        pb::Obligation { http: Some(it), .. }
            if !it.json_pointer().is_empty() && !it.json_pointer().starts_with('/') =>
        {
            Some((".http.json_pointer", "must begin with /, as in /version"))
        }
        pb::Obligation {
            browser: Some(it), ..
        } if !is_web(&it.url) => Some((".browser.url", NOT_WEB)),
        _ => None,
    }
}
