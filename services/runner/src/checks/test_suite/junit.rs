//! Reads JUnit reports. Only `testcase` elements count: the totals in headers are often wrong.

use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};

use super::model::{Report, Status, TestCase};
use crate::text;

const MAX_CASES: usize = 1_000_000;
const MAX_DEPTH: usize = 100;

/// The values of a `testcase`'s `status` attribute that mean that it was skipped.
const SKIPPED_STATUSES: &[&str] = &[
    "disabled", // turned off in the source
    "notrun",   // not started
    "skipped",  // passed over at run time
];

/// A case whose id holds one of these stands for a file or package that could not be loaded.
const LOAD_ERROR_MARKERS: &[&str] = &[
    "[build failed]",           // Go
    "[setup failed]",           // Go
    "Test suite failed to run", // Jest
];

/// The message with which pytest marks such a case.
const LOAD_ERROR_MESSAGE: &str = "collection failure";

/// Adds one file, which may hold several documents, to `report`. The error says what is wrong with
/// the file.
pub fn read_into(report: &mut Report, file: &[u8]) -> Result<(), String> {
    // The XML reader's own decoding would refuse bytes that are not text, and a test's output can
    // hold any bytes.
    let xml = text::decode(file, declared_charset(file).as_deref());

    let mut reader = Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;

    let mut parser = Parser::new(report);
    loop {
        let event = reader
            .read_event()
            .map_err(|error| format!("it is not well-formed XML: {error}"))?;
        match event {
            Event::Decl(_) => parser.start_document(),
            Event::Start(element) => parser.start_element(&element)?,
            Event::End(_) => parser.end_element(),
            Event::Eof => return parser.finish(),
            _ => {}
        }
    }
}

/// The `encoding` in the XML declaration that the file starts with.
fn declared_charset(file: &[u8]) -> Option<String> {
    let Ok(Event::Decl(declaration)) = Reader::from_reader(file).read_event() else {
        return None;
    };
    let charset = declaration.encoding()?.ok()?;
    Some(charset.into_owned())
}

struct Parser<'a> {
    report: &'a mut Report,
    /// The elements that have started and not ended, outermost first.
    open: Vec<OpenElement>,
    /// Whether the last document that was begun has had its root element closed.
    is_complete: bool,
}

#[derive(Clone, Copy)]
enum OpenElement {
    /// A `testcase`, with its index in the report.
    Case(usize),
    Other,
}

impl<'a> Parser<'a> {
    fn new(report: &'a mut Report) -> Self {
        Parser {
            report,
            open: Vec::new(),
            is_complete: false,
        }
    }

    fn start_document(&mut self) {
        self.is_complete = false;
    }

    fn start_element(&mut self, element: &BytesStart<'_>) -> Result<(), String> {
        let name = element.local_name();
        let name: &str = name.as_ref();
        if self.open.is_empty() && !name.starts_with("testsuite") {
            return Err("it is not a JUnit report".into());
        }

        if name == "testcase" {
            self.open.push(OpenElement::Case(self.report.cases.len()));
            self.report.cases.push(test_case(element));
        } else {
            if let Some(status) = status_of_element(name) {
                self.record_status(status, element);
            }
            self.open.push(OpenElement::Other);
        }

        if self.report.cases.len() > MAX_CASES || self.open.len() > MAX_DEPTH {
            return Err("it has too many tests, or is nested too deeply".into());
        }
        Ok(())
    }

    /// Applies an `error`, a `failure` or a `skipped` to the element that it is directly in.
    fn record_status(&mut self, status: Status, element: &BytesStart<'_>) {
        if let Some(&OpenElement::Case(index)) = self.open.last() {
            let case = &mut self.report.cases[index];
            case.status = case.status.max(status);
            if attribute(element, "message") == LOAD_ERROR_MESSAGE {
                case.is_load_error = true;
            }
        } else if status != Status::Skipped {
            self.report.suite_errors += 1;
        }
    }

    fn end_element(&mut self) {
        let ended = self.open.pop();
        self.is_complete = ended.is_some() && self.open.is_empty();
    }

    fn finish(self) -> Result<(), String> {
        if self.is_complete && self.open.is_empty() {
            Ok(())
        } else {
            Err("it is cut short".into())
        }
    }
}

fn status_of_element(name: &str) -> Option<Status> {
    match name {
        "error" => Some(Status::Error),
        "failure" => Some(Status::Failed),
        "skipped" => Some(Status::Skipped),
        _ => None,
    }
}

/// A `testcase` as its attributes describe it. Its children can still change its status.
fn test_case(element: &BytesStart<'_>) -> TestCase {
    let mut id_parts = vec![attribute(element, "classname"), attribute(element, "name")];
    id_parts.retain(|part| !part.is_empty());
    let id = without_line_number(id_parts.join("."));

    let declared_status = attribute(element, "status").to_lowercase();
    let status = if SKIPPED_STATUSES.contains(&declared_status.as_str()) {
        Status::Skipped
    } else {
        Status::Passed
    };

    let is_load_error = LOAD_ERROR_MARKERS.iter().any(|marker| id.contains(marker));
    TestCase {
        id,
        status,
        is_load_error,
    }
}

/// The attribute's value, which is empty if the element has no such attribute.
fn attribute(element: &BytesStart<'_>, name: &str) -> String {
    let Ok(Some(attribute)) = element.try_get_attribute(name) else {
        return String::new();
    };

    match attribute.normalized_value(XmlVersion::Implicit1_0) {
        Ok(value) => value.into_owned(),
        // A reference to a control character is not XML, but is common. It is kept as written.
        Err(_) => attribute.value.to_string(),
    }
}

/// Rust names a documentation test after its line, which any edit above the test moves.
fn without_line_number(id: String) -> String {
    let Some((before, rest)) = id.split_once("(line ") else {
        return id;
    };

    let (_line, after) = rest.split_once(')').unwrap_or_default();
    format!("{}{after}", before.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(file: impl AsRef<[u8]>) -> Result<Report, String> {
        let mut report = Report::default();
        read_into(&mut report, file.as_ref())?;
        Ok(report)
    }

    /// The one case in a suite with this content.
    fn case(content: &str) -> TestCase {
        let mut report = read(format!("<testsuite>{content}</testsuite>")).unwrap();
        assert_eq!(report.cases.len(), 1);
        report.cases.remove(0)
    }

    #[test]
    fn an_id_is_the_class_and_the_name() {
        assert_eq!(case("<testcase classname='m' name='a&lt;'/>").id, "m.a<");
        assert_eq!(case("<testcase classname='' name='a'/>").id, "a");
    }

    #[test]
    fn a_documentation_test_loses_its_line_number() {
        let case = case("<testcase name='lib.rs - add (line 12) - compile'/>");

        assert_eq!(case.id, "lib.rs - add - compile");
    }

    #[test]
    fn a_case_has_the_worst_of_its_statuses() {
        let case = case("<testcase><failure/><error/><skipped/></testcase>");

        assert_eq!(case.status, Status::Error);
    }

    #[test]
    fn an_attribute_can_say_that_a_case_was_skipped() {
        assert_eq!(case("<testcase status='NotRun'/>").status, Status::Skipped);
        assert_eq!(case("<testcase status='run'/>").status, Status::Passed);
    }

    #[test]
    fn a_file_that_did_not_load_is_marked() {
        let go = case("<testcase name='[build failed]'><error/></testcase>");
        let pytest = case("<testcase><error message='collection failure'/></testcase>");
        let ordinary = case("<testcase><error message='boom'/></testcase>");

        assert!(go.is_load_error);
        assert!(pytest.is_load_error);
        assert!(!ordinary.is_load_error);
    }

    #[test]
    fn a_failure_outside_any_case_is_the_suites() {
        let report = read("<testsuite><testcase/><error/><skipped/></testsuite>").unwrap();

        assert_eq!(report.suite_errors, 1);
        assert_eq!(report.count(Status::Passed), 1);
    }

    #[test]
    fn the_totals_in_a_header_are_ignored() {
        let report = read("<testsuite tests='9' failures='2'/>").unwrap();

        assert!(report.cases.is_empty());
        assert_eq!(report.suite_errors, 0);
    }

    #[test]
    fn a_file_can_hold_several_documents() {
        let document = "<?xml version='1.0'?><testsuite><testcase/></testsuite>";

        assert_eq!(read(document.repeat(2)).unwrap().cases.len(), 2);
    }

    #[test]
    fn a_file_that_ends_early_is_refused() {
        for file in [
            "<testsuite><testcase/>",
            "<testsuite/><testsuite>",
            "<testsuite/><?xml version='1.0'?>",
        ] {
            assert_eq!(read(file).unwrap_err(), "it is cut short", "{file}");
        }
    }

    #[test]
    fn another_kind_of_document_is_refused() {
        assert_eq!(read("<html/>").unwrap_err(), "it is not a JUnit report");
    }

    #[test]
    fn a_file_that_is_nested_too_deeply_is_refused() {
        let problem = read("<testsuite>".repeat(MAX_DEPTH + 1)).unwrap_err();

        assert_eq!(problem, "it has too many tests, or is nested too deeply");
    }

    #[test]
    fn control_characters_and_bytes_that_are_not_utf_8_are_tolerated() {
        let file = b"<testsuite>\
            <testcase name='a&#27;\x1b'><failure>\x00\x1b[31m \xff & </failure></testcase>\
            </testsuite>";

        assert_eq!(read(file).unwrap().count(Status::Failed), 1);
    }

    #[test]
    fn utf_16_with_a_byte_order_mark_is_read() {
        let xml = "\u{feff}<?xml version='1.0' encoding='UTF-16'?>\
            <testsuite><testcase name='é'/></testsuite>";
        let little_endian: Vec<_> = xml.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big_endian: Vec<_> = xml.encode_utf16().flat_map(u16::to_be_bytes).collect();

        assert_eq!(read(little_endian).unwrap().cases[0].id, "é");
        assert_eq!(read(big_endian).unwrap().cases[0].id, "é");
    }

    #[test]
    fn the_declared_charset_is_used() {
        let file = b"<?xml version='1.0' encoding='ISO-8859-1'?>\
            <testsuite><testcase name='caf\xe9'/></testsuite>";

        assert_eq!(read(file).unwrap().cases[0].id, "café");
    }
}
