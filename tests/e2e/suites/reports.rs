//! Reports that are committed as files, in the shapes of tools that are not run here.

use std::{
    fmt::Write,
    fs,
    time::{Duration, Instant},
};

use muster_test_support::{
    files::temp_dir,
    repo::Repo,
    terminal::{SUCCESS, WAITS_FOR_A_PERSON},
    workday::{Workday, assert_has},
};
use serde_json::{Value, json};

/// Gives `saved.xml` as its report, and fails if anything in that does.
const RUN: &str = "cp saved.xml junit.xml && ! grep -q -e '<failure' -e '<error' junit.xml";

fn suite(cases: &str) -> String {
    format!("<testsuite name='s'>{cases}</testsuite>")
}

fn check(must_fix: Value) -> Value {
    json!({"run": RUN, "report": "junit.xml", "must_fix": must_fix})
}

#[tokio::test]
async fn a_class_that_was_not_set_up_gives_way_and_a_hash_code_may_change() {
    let before = suite(
        "<testcase classname='ShopTest' name=''><error/></testcase>
         <testcase classname='RuleTest' name='applies[rule=shop.Rule@1b6d3586]'/>",
    );
    let after = suite(
        "<testcase classname='ShopTest' name='adds'/>
         <testcase classname='RuleTest' name='applies[rule=shop.Rule@74a14482]'/>",
    );
    let day = Workday::new(&[("saved.xml", &before)]).await;
    day.start_check("tests", check(json!(["ShopTest#adds"])))
        .await;

    day.done(&[("saved.xml", &after)], SUCCESS).await;
}

#[tokio::test]
async fn an_outcome_that_differs_between_two_runs_of_the_baseline_goes_to_a_person() {
    let outside = temp_dir();
    let set_report = |cases: &str| fs::write(outside.join("report"), suite(cases)).unwrap();
    let repo = Repo::new(&[]);
    let day = Workday::in_repo(repo, &format!("mounts = [{outside:?}]")).await;

    set_report("<testcase name='order[1f]'/><testcase name='flaky'><failure/></testcase>");
    let run = format!("cp {}/report junit.xml", outside.display());
    day.start_check("tests", json!({"run": run, "report": "junit.xml"}))
        .await;

    set_report("<testcase name='order[2e]'/><testcase name='flaky'/>");
    let doubted = day.done(&[("NOTES", "")], WAITS_FOR_A_PERSON).await;
    assert_has(&doubted, &["another outcome: flaky."]);
}

const MANY_TESTS: usize = 200_000;
const MUST_FIX: usize = 100;

fn large_report(failure: &str) -> String {
    let mut cases = String::new();
    for number in 0..MANY_TESTS {
        let is_named = number % (MANY_TESTS / MUST_FIX) == 0;
        let outcome = if is_named { failure } else { "" };
        let module = number / 100;
        writeln!(
            cases,
            "<testcase classname='tests.unit.test_{module}' name='test_{number}[a]' time='0.01'>\
             {outcome}</testcase>"
        )
        .unwrap();
    }
    suite(&cases)
}

/// The bound is loose, because the runner is unoptimised and shares its cores with other tests.
#[tokio::test]
async fn a_very_large_suite_is_judged_without_holding_up_another_job() {
    let day = Workday::new(&[("saved.xml", &large_report("<failure message='no'/>"))]).await;
    let numbers = (0..MANY_TESTS).step_by(MANY_TESTS / MUST_FIX);
    let names: Vec<_> = numbers.map(|number| format!("test_{number}")).collect();
    let tried = day.start_check("tests", check(json!(names))).await;
    assert_has(&tried, &["199900 pass, 100 fail"]);

    let fixed = large_report("");
    let started = Instant::now();
    let mut longest_wait = Duration::ZERO;
    let other_jobs = async {
        loop {
            let asked = Instant::now();
            day.app
                .run_check(json!({"command": {"run": "test -d ."}}))
                .await;
            longest_wait = longest_wait.max(asked.elapsed());
        }
    };
    let files = [("saved.xml", fixed.as_str())];
    let verified = tokio::select! {
        verified = day.done(&files, SUCCESS) => verified,
        () = other_jobs => unreachable!(),
    };

    assert_has(&verified, &["200000 passed"]);
    let whole_time = started.elapsed();
    assert!(longest_wait > Duration::ZERO, "no other job ended");
    assert!(
        longest_wait < whole_time / 2,
        "{longest_wait:?} of {whole_time:?}"
    );
}
