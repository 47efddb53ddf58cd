//! What a check expects, in words. Replies show these words, and receipts sign them.

use muster_proto::verification::v1 as pb;

use crate::tasks::{check::CheckSpec, from_proto::scalar::scalar};

/// Joins the parts of an expectation.
const AND: &str = ", and ";

pub fn describe(check: CheckSpec<'_>) -> String {
    match check {
        CheckSpec::Tests(check) => tests(check),
        CheckSpec::Command(check) => format!("`{}` exits with 0", check.run),
        CheckSpec::Diff(check) => diff(check),
        CheckSpec::Http(check) => http(check),
        CheckSpec::Sql(check) => sql(check),
        CheckSpec::Browser(check) => browser(check),
        CheckSpec::Judgment(check) | CheckSpec::Review(check) => check.question.clone(),
        CheckSpec::External(check) => check.expected.clone(),
        CheckSpec::Unknown => "a check that this version does not know".into(),
    }
}

fn tests(check: &pb::TestsCheck) -> String {
    let run = &check.run;
    let outcome = if check.tolerate_baseline_failures {
        "no test newly fails"
    } else {
        "every test passes"
    };

    let old_tests = if check.test_files.is_empty() {
        "none is removed or newly skipped"
    } else {
        "the baseline's tests pass too"
    };

    let mut parts = vec![format!("{outcome} in `{run}`, {old_tests}")];
    if check.proof && check.must_fix.is_empty() {
        parts.push("a test fails without the change".into());
    }
    if !check.must_fix.is_empty() {
        parts.push(format!("it fixes {}", check.must_fix.join(", ")));
    }
    parts.join(AND)
}

fn diff(check: &pb::DiffCheck) -> String {
    let mut parts = Vec::new();
    if !check.protected.is_empty() {
        parts.push(format!("nothing changes in {}", check.protected.join(", ")));
    }
    if !check.allowed.is_empty() {
        parts.push(format!("changes stay within {}", check.allowed.join(", ")));
    }
    parts.join(AND)
}

fn http(check: &pb::HttpCheck) -> String {
    let response = match check.status {
        Some(status) => format!("GET {} answers {status}", check.url),
        None => format!("GET {} answers 2xx", check.url),
    };

    let mut conditions = Vec::new();
    if let Some(value) = check.equals.as_ref().and_then(scalar) {
        conditions.push(format!("is {value}"));
    }
    if let Some(text) = &check.contains {
        conditions.push(format!("contains {text:?}"));
    }
    if let Some(minimum) = check.at_least {
        conditions.push(format!("is at least {minimum}"));
    }
    if conditions.is_empty() {
        return response;
    }

    let subject = check.json_pointer.as_deref().unwrap_or("the body");
    format!("{response}{AND}{subject} {}", conditions.join(AND))
}

fn sql(check: &pb::SqlCheck) -> String {
    let mut conditions = Vec::new();
    if let Some(minimum) = check.at_least {
        conditions.push(format!("is at least {minimum}"));
    }
    if let Some(maximum) = check.at_most {
        conditions.push(format!("is at most {maximum}"));
    }
    if let Some(rise) = check.increases_by {
        conditions.push(format!(
            "has risen since the baseline (the rise is what is observed) by at least {rise}"
        ));
    }
    if let Some(value) = check.equals.as_ref().and_then(scalar) {
        conditions.push(format!("is {value}"));
    }

    let conditions = conditions.join(AND);
    format!("`{}` on {} {conditions}", check.query, check.connection)
}

fn browser(check: &pb::BrowserCheck) -> String {
    let selector = check.selector.as_deref().unwrap_or("body");
    match &check.contains {
        Some(text) => format!("{} shows {selector} with {text:?}", check.url),
        None => format!("{} shows {selector}", check.url),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_suite_lists_what_it_must_fix() {
        let check = pb::TestsCheck {
            run: "pytest".into(),
            must_fix: vec!["a".into(), "b".into()],
            tolerate_baseline_failures: true,
            ..pb::TestsCheck::default()
        };
        assert_eq!(
            tests(&check),
            "no test newly fails in `pytest`, none is removed or newly skipped, and it fixes a, b"
        );
    }

    #[test]
    fn a_diff_names_only_the_lists_that_it_has() {
        let mut check = pb::DiffCheck {
            protected: Vec::new(),
            allowed: vec!["src/**".into()],
        };
        assert_eq!(diff(&check), "changes stay within src/**");

        check.protected.push("ci/**".into());
        assert_eq!(
            diff(&check),
            "nothing changes in ci/**, and changes stay within src/**"
        );
    }

    #[test]
    fn a_request_with_no_status_expects_any_success() {
        let check = pb::HttpCheck {
            url: "https://example.com".into(),
            ..pb::HttpCheck::default()
        };
        assert_eq!(http(&check), "GET https://example.com answers 2xx");
    }

    #[test]
    fn a_request_names_the_value_that_its_conditions_are_about() {
        let check = pb::HttpCheck {
            url: "https://example.com".into(),
            status: Some(200),
            json_pointer: Some("/version".into()),
            equals: Some("1.2".into()),
            contains: Some("1.".into()),
            at_least: Some(1.0),
            credential: None,
        };
        assert_eq!(
            http(&check),
            "GET https://example.com answers 200, and /version is \"1.2\", and contains \"1.\", \
             and is at least 1"
        );
    }

    #[test]
    fn a_query_lists_all_its_bounds() {
        let check = pb::SqlCheck {
            connection: "prod".into(),
            query: "SELECT n FROM t".into(),
            at_least: Some(1.0),
            at_most: Some(9.5),
            increases_by: Some(2.0),
            equals: Some(4.0.into()),
        };
        assert_eq!(
            sql(&check),
            "`SELECT n FROM t` on prod is at least 1, and is at most 9.5, and has risen since the \
             baseline (the rise is what is observed) by at least 2, and is 4"
        );
    }

    #[test]
    fn a_page_with_no_selector_is_about_its_body() {
        let check = pb::BrowserCheck {
            url: "https://example.com".into(),
            selector: None,
            contains: Some("Hi".into()),
        };
        assert_eq!(
            browser(&check),
            r#"https://example.com shows body with "Hi""#
        );
    }
}
