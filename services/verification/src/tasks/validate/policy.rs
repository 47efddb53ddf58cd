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

const NO_REPORT_PATH: &str = "is required: the path of the report, within the checkout";
const NO_TEST_FILES: &str = "needs test_files, to tell the tests from the code";
const SET_BY_SERVER: &str = "is set by the server, when a task is opened from a template";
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

    for (field, value) in [("template", &policy.template), ("branch", &policy.branch)] {
        if value.is_some() {
            return Err(Error::invalid(field, SET_BY_SERVER));
        }
    }

    if !policy.setup_inputs.iter().all(|glob| is_glob(glob)) {
        let mut faults = Faults::default();
        faults.add("setup_inputs", BAD_GLOB);
        return Err(Error::from(faults));
    }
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
            require(is_usable, ".tests.report", NO_REPORT_PATH)?;

            let is_crossed = !tests.test_files.is_empty();
            require(is_crossed || !tests.proof, ".tests.proof", NO_TEST_FILES)?;
            require(
                !is_crossed || policy.repo.is_some(),
                ".tests.test_files",
                NO_REPO,
            )?;
            let are_globs = tests.test_files.iter().all(|glob| is_glob(glob));
            require(are_globs, ".tests.test_files", BAD_GLOB)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(outcome: Result<(), Flaw>) -> Option<&'static str> {
        outcome.err().map(|flaw| flaw.problem)
    }

    fn refusal_of(obligations: Vec<pb::Obligation>) -> Error {
        let sent = pb::Policy {
            obligations,
            ..pb::Policy::default()
        };
        policy(&sent).unwrap_err()
    }

    fn command(run: &str) -> pb::Obligation {
        pb::Obligation {
            command: Some(pb::CommandCheck {
                run: run.into(),
                network: false,
            }),
            ..pb::Obligation::default()
        }
    }

    fn protect(glob: &str) -> pb::DiffCheck {
        pb::DiffCheck {
            protected: vec![glob.into()],
            allowed: Vec::new(),
        }
    }

    fn diff_obligation() -> pb::Obligation {
        pb::Obligation {
            diff: Some(protect("tests/**")),
            ..pb::Obligation::default()
        }
    }

    #[test]
    fn every_obligation_that_cannot_fail_is_named_before_other_faults() {
        let error = refusal_of(vec![
            diff_obligation(),
            command("make || true"),
            command("make"),
            pb::Obligation::default(),
        ]);

        let paths: Vec<_> = error.fields.iter().map(|fault| &fault.path).collect();
        assert_eq!(error.reason, "rail_6_cannot_fail");
        assert_eq!(paths, ["obligations[1].command.run", "obligations[3]"]);
    }

    #[test]
    fn a_diff_needs_a_repo() {
        let error = refusal_of(vec![diff_obligation()]);
        assert_eq!(error.reason, "invalid_argument");
        assert_eq!(error.fields[0].problem, NO_REPO);
    }

    #[test]
    fn a_diff_needs_well_formed_globs() {
        let policy = pb::Policy {
            repo: Some("https://example.com/app.git".into()),
            ..pb::Policy::default()
        };
        let with_glob = |glob| problem(can_be_checked(CheckSpec::Diff(&protect(glob)), &policy));
        assert_eq!(with_glob("tests/**"), None);
        assert_eq!(with_glob("tests/{a"), Some(BAD_GLOB));
    }

    #[test]
    fn a_diff_must_forbid_something() {
        let allowing = |glob: &str| {
            problem(diff_can_fail(&pb::DiffCheck {
                protected: Vec::new(),
                allowed: vec![glob.into()],
            }))
        };
        assert_eq!(allowing("src/**"), None);
        assert_eq!(allowing("**"), Some(ALLOWS_EVERYTHING));
    }

    #[test]
    fn a_request_must_expect_something() {
        let containing = |text: Option<&str>| {
            problem(http_can_fail(&pb::HttpCheck {
                contains: text.map(String::from),
                ..pb::HttpCheck::default()
            }))
        };
        assert_eq!(containing(Some("ok")), None);
        assert_eq!(containing(Some(" ")), Some(CONTAINS_EMPTY_TEXT));
        assert_eq!(containing(None), Some(EXPECTS_NOTHING));
    }

    #[test]
    fn a_page_must_show_something_that_not_every_page_has() {
        let selecting = |selector: &str| {
            problem(browser_can_fail(&pb::BrowserCheck {
                selector: Some(selector.into()),
                ..pb::BrowserCheck::default()
            }))
        };
        assert_eq!(selecting("#signup"), None);
        assert_eq!(selecting("body"), Some(EXPECTS_NOTHING));
    }

    #[test]
    fn a_query_must_be_able_to_miss_its_minimum() {
        let at_least = |minimum, query: &str| {
            problem(sql_can_fail(&pb::SqlCheck {
                query: query.into(),
                at_least: Some(minimum),
                ..pb::SqlCheck::default()
            }))
        };
        let count = "SELECT count(*) FROM users";

        assert_eq!(at_least(1.0, count), None);
        assert_eq!(at_least(0.0, count), Some(ANY_ANSWER_PASSES));
        assert_eq!(at_least(0.0, "SELECT sum(balance) FROM users"), None);
        assert_eq!(at_least(1.0, "SELECT 1"), Some(READS_NO_TABLE));
    }

    #[test]
    fn a_question_must_not_be_blank() {
        let review = pb::Question {
            question: " ".into(),
        };
        let outcome = can_fail(CheckSpec::Review(&review));
        assert_eq!(problem(outcome), Some(EXPECTS_NOTHING));
    }

    #[test]
    fn a_report_must_lie_within_the_checkout() {
        assert!(is_within_checkout("out/junit..xml"));
        for path in ["", " ", "/tmp/junit.xml", "out/../../junit.xml"] {
            assert!(!is_within_checkout(path), "{path:?}");
        }
    }

    #[test]
    fn a_url_must_be_on_the_web_and_hold_no_password() {
        assert!(is_web_url("https://example.com/health"));
        for url in [
            "example.com",
            "ftp://example.com",
            "https://a:b@example.com",
        ] {
            assert!(!is_web_url(url), "{url}");
        }
    }

    #[test]
    fn a_pointer_is_empty_or_begins_with_a_slash() {
        assert!(is_json_pointer(""));
        assert!(is_json_pointer("/version"));
        assert!(!is_json_pointer("version"));
    }
}
