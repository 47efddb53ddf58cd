//! Go, by its own events and through gotestsum.

use muster_test_support::{
    terminal::{NEEDS_REPAIR, SUCCESS},
    workday::{Workday, assert_has},
};
use serde_json::json;

const MODULE: (&str, &str) = ("go.mod", "module example.com/shop\n\ngo 1.19\n");

const UNWRITTEN: (&str, &str) = ("shop.go", "package shop\n");
const BROKEN: (&str, &str) = (
    "shop.go",
    "package shop\nfunc Total(a, b int) int { return a - b }",
);
const FIXED: (&str, &str) = (
    "shop.go",
    "package shop\nfunc Total(a, b int) int { return a + b }",
);

const TEST_TOTAL: (&str, &str) = (
    "shop_test.go",
    r#"package shop
import "testing"
func TestTotal(t *testing.T) {
    if got := Total(2, 3); got != 5 {
        t.Fatalf("the total is %d", got)
    }
}"#,
);

const GOTESTSUM: &str = "gotestsum --junitfile junit.xml --packages ./...";

#[tokio::test]
async fn a_test_that_was_written_first_is_made_to_build_and_then_to_pass() {
    let day = Workday::new(&[MODULE, UNWRITTEN, TEST_TOTAL]).await;
    assert_has(
        &day.init(&["--must-fix", "TestTotal"]).await,
        &["Found Go."],
    );

    day.assert_returned_with(&["at shop_test.go:4", "undefined: Total"])
        .await;

    let failing = day.done(&[BROKEN], NEEDS_REPAIR).await;
    assert_has(
        &failing,
        &["shop.TestTotal", "at shop_test.go:5", "the total is -1"],
    );

    day.done(&[FIXED], SUCCESS).await;
}

#[tokio::test]
async fn gotestsums_entry_for_a_failed_build_gives_way() {
    let day = Workday::new(&[MODULE, UNWRITTEN, TEST_TOTAL]).await;
    let check = json!({"run": GOTESTSUM, "report": "junit.xml"});
    day.start_check("tests", check).await;

    day.done(&[FIXED], SUCCESS).await;
}

#[tokio::test]
async fn gotestsums_reruns_are_one_test_and_a_pass_on_its_retry_is_a_pass() {
    const FAILS_ONCE: &str = r#"package shop
import ("os"; "testing")
func TestWarm(t *testing.T) {
    if _, err := os.Stat("warm"); err != nil {
        os.WriteFile("warm", nil, 0o644)
        t.Fatal("cold start")
    }
}"#;
    let day = Workday::new(&[MODULE, BROKEN, TEST_TOTAL, ("warm_test.go", FAILS_ONCE)]).await;
    let run = format!("{GOTESTSUM} --rerun-fails");
    let check = json!({"run": run, "report": "junit.xml", "must_fix": ["TestTotal"]});
    day.start_check("tests", check).await;

    assert_has(&day.done(&[FIXED], SUCCESS).await, &["2 passed"]);
}
