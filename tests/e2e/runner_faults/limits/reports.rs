//! Test reports that hold too much.

use muster_test_support::reply::assert_verdict;
use serde_json::json;

use super::{assert_serves_under_the_cap, capped_app};

struct Case {
    format: &'static str,
    /// A script that prints the report.
    script: &'static str,
    detail: &'static str,
}

const CASES: &[Case] = &[
    Case {
        format: "junit",
        script: "truncate -s 268435457 report",
        detail: "over the cap of 256 MiB",
    },
    Case {
        format: "junit",
        script: "yes '<testsuite>' | head -n 101",
        detail: "nested more than 100 deep",
    },
    Case {
        format: "junit",
        script: "echo '<testsuite>'; yes '<error/>' | head -n 10001",
        detail: "more than 10000 errors outside its tests",
    },
    Case {
        format: "junit",
        script: "echo '<testsuite>'; yes '<testcase/>' | head -n 1000001",
        detail: "more than 1000000 tests",
    },
    // Half a megabyte, whose tests would take 6 GB.
    Case {
        format: "junit",
        script: r#"printf '<testsuite name="%0200000d">' 0; yes '<testcase/>' | head -n 30000"#,
        detail: "more than 512 MiB",
    },
    Case {
        format: "jest",
        script: r#"echo '{"testResults":[{"assertionResults":['
                   yes '{},' | head -n 1000000
                   echo '{}]}]}'"#,
        detail: "more than 1000000 tests",
    },
    Case {
        format: "cargo",
        script: "yes '' | head -n 5000001",
        detail: "more than 5000000 lines",
    },
];

#[tokio::test]
async fn a_report_that_holds_too_much_gives_no_verdict() {
    let app = capped_app().await;

    for case in CASES {
        let run = format!("({}) > report && test -s report", case.script);
        let tests = json!({"run": run, "report": "report", "format": case.format});
        let check = app.run_check(json!({"tests": tests})).await;
        assert_verdict(&check, "UNKNOWN", case.detail);
    }

    assert_serves_under_the_cap(&app).await;
}

#[tokio::test]
async fn a_report_is_found_thirty_two_levels_deep_and_no_deeper() {
    let app = capped_app().await;
    let at_depth = async |depth: usize| {
        let dir = "d/".repeat(depth - 1);
        let report = r#"<testsuite><testcase name="a"/></testsuite>"#;
        let run = format!("mkdir -p {dir} && echo '{report}' > {dir}report.xml && test -d d");
        let tests = json!({"run": run, "report": "**/report.xml"});
        app.run_check(json!({"tests": tests})).await
    };

    assert_verdict(&at_depth(32).await, "PASS", "");
    assert_verdict(&at_depth(33).await, "UNKNOWN", "report");

    assert_serves_under_the_cap(&app).await;
}
