//! The habits of node:test and of Vitest, and the recipe for npm.

use muster_test_support::{
    terminal::{NEEDS_REPAIR, SUCCESS, WAITS_FOR_A_PERSON},
    workday::{Workday, assert_has},
};

const PLAIN_PACKAGE: (&str, &str) = ("package.json", r#"{"name": "shop"}"#);
const VITEST_PACKAGE: (&str, &str) = (
    "package.json",
    r#"{"name": "shop", "type": "module", "devDependencies": {"vitest": "^3"}}"#,
);

/// A file of node:test's, with its test on the fourth line.
fn node_test(test: &str) -> String {
    format!(
        "const {{ test, describe }} = require('node:test');
         const assert = require('node:assert');
         const shop = require('../shop');
         {test}"
    )
}

#[tokio::test]
async fn an_old_failure_does_not_excuse_its_namesake_and_a_todo_may_fail() {
    let shop = |total: &str, cart: &str| {
        format!("exports.total = (a, b) => {total}; exports.cart = {cart}; exports.legacy = null;")
    };
    let starts_empty = |group: &str| {
        let test = format!("test('starts empty', () => assert.deepEqual(shop.{group}, []))");
        node_test(&format!("describe('{group}', () => {test});"))
    };
    let adds = node_test("test('adds', () => assert.equal(shop.total(2, 3), 5));");
    let todo = node_test("test('refunds', { todo: true }, () => assert.fail('not built'));");

    let day = Workday::new(&[
        PLAIN_PACKAGE,
        ("shop.js", &shop("a - b", "[]")),
        ("test/cart.test.js", &starts_empty("cart")),
        ("test/legacy.test.js", &starts_empty("legacy")),
        ("test/total.test.js", &adds),
        ("test/later.test.js", &todo),
    ])
    .await;
    let tried = day.init(&["--must-fix", "adds", "--allow-failing"]).await;
    assert_has(
        &tried,
        &[
            "1 pass, 2 fail, 1 are skipped",
            "failing: legacy > starts empty.",
        ],
    );

    let regressed = day
        .done(&[("shop.js", &shop("a + b", "[1]"))], NEEDS_REPAIR)
        .await;
    let failure = [
        "Failing: cart > starts empty.",
        "at test/cart.test.js:4",
        "deep-equal",
    ];
    assert_has(&regressed, &failure);

    let verified = day
        .done(&[("shop.js", &shop("a + b", "[]"))], SUCCESS)
        .await;
    assert_has(&verified, &["2 passed, 1 skipped, 1 failing as before."]);
}

#[tokio::test]
async fn a_file_that_did_not_load_gives_way_to_its_tests_and_not_to_an_early_exit() {
    let adds = node_test("test('adds', () => assert.equal(shop.total(2, 3), 5));");
    let other = "require('node:test')('other', () => {});";
    let files = [
        PLAIN_PACKAGE,
        ("test/total.test.js", &adds),
        ("test/other.test.js", other),
    ];
    let day = Workday::new(&files).await;
    day.init(&["--no-proof"]).await;

    day.assert_returned_with(&["test/total.test.js", "Cannot find module '../shop'"])
        .await;

    let exited = day
        .done(&[("shop.js", "process.exit(0);")], WAITS_FOR_A_PERSON)
        .await;
    assert_has(&exited, &["and now run no test: test/total.test.js."]);

    day.done(&[("shop.js", "exports.total = (a, b) => a + b;")], SUCCESS)
        .await;
}

#[tokio::test]
async fn vitest_loads_a_new_module_takes_a_short_name_and_never_tolerates_an_unhandled_error() {
    const TEST_TOTAL: &str = "\
import { describe, test, expect } from 'vitest';
import { total } from './shop.js';
describe('total', () => { test('adds', () => expect(total(2, 3)).toBe(5)); });
test('known to fail', () => { throw new Error('old'); });
";
    const TEST_TAX: &str = "\
import { test, expect } from 'vitest';
import { vat } from './tax.js';
test('vat is a fifth', () => expect(vat(100)).toBe(20));
";
    const FIXED: &str = "export const total = (a, b) => a + b;\n";

    let day = Workday::new(&[
        VITEST_PACKAGE,
        ("shop.js", "export const total = (a, b) => a - b;"),
        ("shop.test.js", TEST_TOTAL),
        ("tax.test.js", TEST_TAX),
    ])
    .await;
    let names = [
        "--must-fix",
        "adds",
        "--must-fix",
        "vat is a fifth",
        "--allow-failing",
    ];
    assert_has(&day.init(&names).await, &["Found vitest, with npm."]);

    let failure = [
        "shop.test.js > total > adds",
        "at shop.test.js:3",
        "expected -1 to be 5",
    ];
    day.assert_returned_with(&failure).await;

    let rejecting = format!("{FIXED}Promise.reject(new Error('lost write'));");
    let tax = ("tax.js", "export const vat = (n) => n / 5;");
    let returned = day
        .done(&[("shop.js", &rejecting), tax], NEEDS_REPAIR)
        .await;
    assert_has(
        &returned,
        &["an unhandled error", "at shop.js:2", "lost write"],
    );

    day.done(&[("shop.js", FIXED)], SUCCESS).await;
}

#[tokio::test]
async fn a_test_that_fails_after_its_subtests_is_named_although_the_report_omits_it() {
    let parent = node_test(
        "test('cart', async (t) => { await t.test('opens', () => {}); assert.ok(shop.open); });
         test('says \"old\" & <fails>', () => assert.fail('old'));",
    );
    let files = [
        PLAIN_PACKAGE,
        ("shop.js", "exports.open = true;"),
        ("test/a.test.js", &parent),
    ];
    let day = Workday::new(&files).await;
    day.init(&["--allow-failing", "--no-proof"]).await;

    let returned = day
        .done(&[("shop.js", "exports.open = false;")], NEEDS_REPAIR)
        .await;
    assert_has(
        &returned,
        &["cart failed around its subtests", "at test/a.test.js:4"],
    );

    day.done(&[("shop.js", "exports.open = 1;")], SUCCESS).await;
}
