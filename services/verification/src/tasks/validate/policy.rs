//! Refuses a policy with an obligation that cannot fail (rail 6), or that cannot be checked.

use muster_common::{Error, Result};
use muster_proto::{faults::Faults, verification::v1 as pb};
use muster_verdict::falsifiable;
use tonic::Code;

use crate::tasks::check::CheckSpec;

const ALWAYS_SUCCEEDS: &str = "cannot fail: it exits with 0 whatever happens. \
                               Drop any `|| true`, or a pipe or command at its end";
const EXPECTS_NOTHING: &str = "cannot fail: it expects nothing";
const CONTAINS_EMPTY_TEXT: &str = "cannot fail: everything contains the empty text";
const ALLOWS_EVERYTHING: &str = "cannot fail: it protects nothing and allows everything";
const READS_NO_TABLE: &str = "cannot fail: it reads no table";
const ANY_ANSWER_PASSES: &str = "cannot fail: it expects nothing that the answer could miss";
const NO_CHECK: &str =
    "cannot fail: it has no check. Give it one, such as tests, command, review or external";

const NO_REPORT_PATH: &str = "is required: the path of the JUnit report, within the checkout";
const NO_REPO: &str = "needs the task to have a repo";
const BAD_GLOB: &str = "holds a glob with an unclosed bracket or brace";
const BAD_URL: &str = "must be an http or https URL with no password in it";
const BAD_POINTER: &str = "must begin with /, as in /version";

/// What is wrong with an obligation.
struct Flaw {
    /// The path to the field, from the obligation.
    field: &'static str,
    problem: &'static str,
}

/// Reports every obligation that cannot fail, or else every one that cannot be checked.
pub fn policy(policy: &pb::Policy) -> Result<()> {
    check_each(policy, |obligation| can_fail(CheckSpec::of(obligation)))
        .map_err(|error| error.with_reason(Code::InvalidArgument, "rail_6_cannot_fail"))?;

    check_each(policy, |obligation| {
        CheckSpec::all(obligation).try_for_each(|check| can_be_checked(check, policy))
    })
}

fn check_each(
    policy: &pb::Policy,
    rule: impl Fn(&pb::Obligation) -> Result<(), Flaw>,
) -> Result<()> {
    let mut faults = Faults::default();
    for (index, obligation) in policy.obligations.iter().enumerate() {
        if let Err(Flaw { field, problem }) = rule(obligation) {
            faults.add(format_args!("obligations[{index}]{field}"), problem);
        }
    }

    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::from(faults))
    }
}

fn require(condition: bool, field: &'static str, problem: &'static str) -> Result<(), Flaw> {
    if condition {
        Ok(())
    } else {
        Err(Flaw { field, problem })
    }
}

fn can_fail(check: CheckSpec<'_>) -> Result<(), Flaw> {
    match check {
        CheckSpec::Tests(tests) => command_can_fail(&tests.run, ".tests.run"),
        CheckSpec::Command(command) => command_can_fail(&command.run, ".command.run"),
        CheckSpec::Diff(diff) => diff_can_fail(diff),
        CheckSpec::Http(http) => http_can_fail(http),
        CheckSpec::Sql(sql) => sql_can_fail(sql),
        CheckSpec::Browser(browser) => browser_can_fail(browser),
        CheckSpec::Judgment(judgment) => says_something(&judgment.question, ".judgment.question"),
        CheckSpec::Review(review) => says_something(&review.question, ".review.question"),
        CheckSpec::External(external) => says_something(&external.expected, ".external.expected"),
        CheckSpec::Unknown => Err(Flaw {
            field: "",
            problem: NO_CHECK,
        }),
    }
}

fn command_can_fail(command: &str, field: &'static str) -> Result<(), Flaw> {
    require(
        falsifiable::command_can_fail(command),
        field,
        ALWAYS_SUCCEEDS,
    )
}

fn diff_can_fail(diff: &pb::DiffCheck) -> Result<(), Flaw> {
    let allows_everything = diff.allowed.is_empty()
        || diff
            .allowed
            .iter()
            .any(|glob| falsifiable::matches_everything(glob));
    let forbids_something = !allows_everything || !diff.protected.is_empty();
    require(forbids_something, ".diff", ALLOWS_EVERYTHING)
}

fn http_can_fail(http: &pb::HttpCheck) -> Result<(), Flaw> {
    let expects_something = http.status.is_some()
        || http.equals.is_some()
        || http.contains.is_some()
        || http.at_least.is_some();
    require(expects_something, ".http", EXPECTS_NOTHING)?;
    can_be_missing(http.contains.as_deref(), ".http.contains")
}

fn sql_can_fail(sql: &pb::SqlCheck) -> Result<(), Flaw> {
    let reads_a_table = falsifiable::reads_a_table(&sql.query);
    require(reads_a_table, ".sql.query", READS_NO_TABLE)?;

    // A count is never below zero.
    let can_miss_minimum = sql
        .at_least
        .is_some_and(|minimum| minimum > 0.0 || !falsifiable::only_counts(&sql.query));
    let can_miss = can_miss_minimum
        || sql.increases_by.is_some_and(|rise| rise > 0.0)
        || sql.at_most.is_some()
        || sql.equals.is_some();
    require(can_miss, ".sql", ANY_ANSWER_PASSES)
}

fn browser_can_fail(browser: &pb::BrowserCheck) -> Result<(), Flaw> {
    let expects_something =
        browser.contains.is_some() || !falsifiable::selects_any_page(browser.selector());
    require(expects_something, ".browser", EXPECTS_NOTHING)?;
    can_be_missing(browser.contains.as_deref(), ".browser.contains")
}

/// A text that a response must contain is one that a response could lack.
fn can_be_missing(text: Option<&str>, field: &'static str) -> Result<(), Flaw> {
    require(!text.is_some_and(is_blank), field, CONTAINS_EMPTY_TEXT)
}

fn says_something(text: &str, field: &'static str) -> Result<(), Flaw> {
    require(!is_blank(text), field, EXPECTS_NOTHING)
}

fn can_be_checked(check: CheckSpec<'_>, policy: &pb::Policy) -> Result<(), Flaw> {
    match check {
        CheckSpec::Tests(tests) => {
            let is_usable = is_within_checkout(&tests.report) && is_glob(&tests.report);
            require(is_usable, ".tests.report", NO_REPORT_PATH)
        }
        CheckSpec::Diff(diff) => {
            require(policy.repo.is_some(), ".diff", NO_REPO)?;
            let mut globs = diff.protected.iter().chain(&diff.allowed);
            require(globs.all(|glob| is_glob(glob)), ".diff", BAD_GLOB)
        }
        CheckSpec::Http(http) => {
            require(is_web_url(&http.url), ".http.url", BAD_URL)?;
            let is_pointer = is_json_pointer(http.json_pointer());
            require(is_pointer, ".http.json_pointer", BAD_POINTER)
        }
        CheckSpec::Browser(browser) => require(is_web_url(&browser.url), ".browser.url", BAD_URL),
        CheckSpec::Command(_)
        | CheckSpec::Sql(_)
        | CheckSpec::Judgment(_)
        | CheckSpec::Review(_)
        | CheckSpec::External(_)
        | CheckSpec::Unknown => Ok(()),
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn is_within_checkout(path: &str) -> bool {
    !is_blank(path) && !path.starts_with('/') && path.split('/').all(|part| part != "..")
}

fn is_glob(text: &str) -> bool {
    globset::Glob::new(text).is_ok()
}

fn is_web_url(text: &str) -> bool {
    url::Url::parse(text)
        .is_ok_and(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none())
}

fn is_json_pointer(text: &str) -> bool {
    text.is_empty() || text.starts_with('/')
}
