use std::{env, fs, path::PathBuf};

use super::*;

fn cases(file: impl AsRef<[u8]>) -> Result<Vec<Case>, String> {
    let mut cases = Vec::new();
    read(file.as_ref(), |_, case| {
        cases.push(case);
        Ok(())
    })?;
    Ok(cases)
}

/// The one case in a suite with this content.
fn case(content: &str) -> Case {
    let mut cases = cases(format!("<testsuite>{content}</testsuite>")).unwrap();
    assert_eq!(cases.len(), 1);
    cases.remove(0)
}

#[test]
fn a_case_has_the_worst_of_its_statuses() {
    let case = case("<testcase><failure/><error/><skipped/></testcase>");

    assert_eq!(case.status, Status::Failed);
}

#[test]
fn an_attribute_can_say_that_a_case_was_skipped() {
    assert_eq!(case("<testcase status='NotRun'/>").status, Status::Skipped);
    assert_eq!(case("<testcase status='run'/>").status, Status::Passed);
}

#[test]
fn a_past_attempt_is_no_failure() {
    let case = case("<testcase><flakyFailure><error/></flakyFailure></testcase>");

    assert_eq!(case.status, Status::Passed);
}

#[test]
fn a_message_is_said_once_and_its_references_are_resolved() {
    let case = case(
        "<testcase><failure message='1 &lt; 2'>Error: 1 &lt; 2&#10;<![CDATA[at a.js]]></failure>\
         </testcase>",
    );

    assert_eq!(case.message(), "Error: 1 < 2\nat a.js");
}

#[test]
fn a_failure_that_says_nothing_gives_what_the_test_printed() {
    let case = case("<testcase><failure/><system-out>panicked</system-out></testcase>");

    assert_eq!(case.message(), "panicked");
}

#[test]
fn a_failure_outside_any_case_is_the_suites() {
    let file = b"<testsuite><testcase/><error message='no class'/><skipped/></testsuite>";

    let errors = read(file, |_, _| Ok(())).unwrap();

    assert_eq!(errors.len(), 1);
    assert_eq!(errors[0].trim(), "no class");
}

#[test]
fn the_totals_in_a_header_are_ignored() {
    let cases = cases("<testsuite tests='9' failures='2'/>").unwrap();

    assert!(cases.is_empty());
}

#[test]
fn a_file_can_hold_several_documents() {
    let document = "<?xml version='1.0'?><testsuite><testcase/></testsuite>";

    assert_eq!(cases(document.repeat(2)).unwrap().len(), 2);
}

#[test]
fn a_file_that_ends_early_is_refused() {
    for file in [
        "<testsuite><testcase/>",
        "<testsuite/><testsuite>",
        "<testsuite/><?xml version='1.0'?>",
    ] {
        assert_eq!(cases(file).unwrap_err(), "it is cut short", "{file}");
    }
}

#[test]
fn another_kind_of_document_is_refused() {
    assert_eq!(cases("<html/>").unwrap_err(), "it is not a JUnit report");
}

#[test]
fn a_file_that_is_nested_too_deeply_is_refused() {
    let problem = cases("<testsuite>".repeat(MAX_DEPTH + 1)).unwrap_err();

    assert_eq!(problem, "it is nested more than 100 deep");
}

#[test]
fn control_characters_and_bytes_that_are_not_utf_8_are_tolerated() {
    let file = b"<testsuite>\
        <testcase name='a&#27;\x1b'><failure>\x00\x1b[31m \xff & </failure></testcase>\
        </testsuite>";

    assert_eq!(cases(file).unwrap()[0].status, Status::Failed);
}

#[test]
fn utf_16_with_a_byte_order_mark_is_read() {
    let xml = "\u{feff}<?xml version='1.0' encoding='UTF-16'?>\
        <testsuite><testcase name='é'/></testsuite>";
    let little_endian: Vec<_> = xml.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big_endian: Vec<_> = xml.encode_utf16().flat_map(u16::to_be_bytes).collect();

    assert_eq!(cases(little_endian).unwrap()[0].name, "é");
    assert_eq!(cases(big_endian).unwrap()[0].name, "é");
}

#[test]
fn the_declared_charset_is_used() {
    let file = b"<?xml version='1.0' encoding='ISO-8859-1'?>\
        <testsuite><testcase name='caf\xe9'/></testsuite>";

    assert_eq!(cases(file).unwrap()[0].name, "café");
}

/// The reports are other projects' fixtures, and are not part of this repository.
#[test]
#[ignore = "needs the public test data; see docs/testing.md"]
fn real_reports_give_their_counts() {
    let data_dir = env::var_os("TEST_DATA_DIR").expect("TEST_DATA_DIR must be set");
    let dir = PathBuf::from(data_dir).join("junit");
    let table = fs::read_to_string(dir.join("expected.tsv")).expect("the JUnit data is absent");
    assert!(table.lines().count() > 1, "expected.tsv lists no report");

    for row in table.lines().skip(1) {
        let columns: Vec<_> = row.split('\t').collect();
        let [name, tests, failures, errors, skips] = columns[..] else {
            panic!("a row of expected.tsv is malformed: {row}");
        };
        let cases = cases(fs::read(dir.join(name)).unwrap());
        if tests == "NA" {
            assert!(cases.is_err(), "{name}");
            continue;
        }

        let cases = cases.unwrap();
        let count = |status| cases.iter().filter(|case| case.status == status).count();
        let number = |column: &str| column.parse::<usize>().unwrap();
        let failing = number(failures) + number(errors);
        assert_eq!(cases.len(), number(tests), "{name}");
        assert_eq!(count(Status::Failed), failing, "{name}");
        assert_eq!(count(Status::Skipped), number(skips), "{name}");
    }
}
