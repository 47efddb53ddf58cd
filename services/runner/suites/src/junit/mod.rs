//! Reads JUnit reports. Only `testcase` elements count: the totals in headers are often wrong.

use std::mem;

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesRef, BytesStart, Event},
};

use crate::{run::Status, text};

const MAX_DEPTH: usize = 100;
const MAX_SUITE_ERRORS: usize = 10_000;

/// How many of a suite's properties are kept. They only tell which tool wrote the report.
const MAX_PROPERTIES: usize = 1000;

/// How much of an element's text is kept.
const MAX_TEXT_BYTES: usize = 64 << 10;

/// The values of a `testcase`'s `status` attribute that mean that it was skipped.
const SKIPPED_STATUSES: &[&str] = &[
    "disabled", // turned off in the source
    "notrun",   // not started
    "skipped",  // passed over at run time
];

/// Where in a report a case stands.
#[derive(Default)]
pub struct Context {
    /// The name of the `testsuites` element.
    pub title: String,
    /// The names of the `testsuite` elements around the case, outermost first.
    pub suites: Vec<String>,
    /// The names of the properties of the outermost suite.
    pub properties: Vec<String>,
}

impl Context {
    pub fn outermost_suite(&self) -> &str {
        self.suites.first().map_or("", String::as_str)
    }
}

/// A `testcase`, as it is written. What it means is a matter of its tool's habits.
#[derive(Debug, Default)]
pub struct Case {
    pub class: String,
    pub name: String,
    pub file: String,
    /// The worst of its statuses.
    pub status: Status,
    /// The `type` of its `skipped` element.
    pub skip_type: String,
    /// The `message` of its first `failure`, `error` or `skipped`.
    pub summary: String,
    /// The text in those elements.
    pub details: String,
    /// What the test printed, if it failed.
    pub output: String,
}

impl Case {
    /// Why the case failed, with nothing said twice.
    pub fn message(&self) -> String {
        let summary = self.summary.trim();
        let details = self.details.trim();
        if details.is_empty() {
            return text::join_parts([summary, self.output.trim()], "\n");
        }

        let headline = summary.lines().next().unwrap_or_default();
        if details.contains(headline) {
            details.into()
        } else {
            format!("{summary}\n{details}")
        }
    }
}

/// Gives each case in a file, which may hold several documents, to `visit`, until that fails.
///
/// It returns the messages of the errors that belong to no case, or what is wrong with the file.
pub fn read(
    file: &[u8],
    mut visit: impl FnMut(&Context, Case) -> Result<(), String>,
) -> Result<Vec<String>, String> {
    // The XML reader's own decoding would refuse bytes that are not text, and a test's output can
    // hold any bytes.
    let xml = text::decode(file, declared_charset(file).as_deref());

    let mut reader = Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;

    let mut parser = Parser::default();
    loop {
        let event = reader
            .read_event()
            .map_err(|error| format!("it is not well-formed XML: {error}"))?;
        match event {
            Event::Decl(_) => parser.is_complete = false,
            Event::Start(element) => parser.start_element(&element)?,
            Event::End(_) => parser.end_element(&mut visit)?,
            Event::Text(content) => parser.add_text(&content),
            Event::CData(content) => parser.add_text(&content),
            Event::GeneralRef(reference) => parser.add_text(&resolve(&reference)),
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

fn resolve(reference: &BytesRef<'_>) -> String {
    if let Ok(Some(character)) = reference.resolve_char_ref() {
        return character.into();
    }
    match resolve_predefined_entity(reference) {
        Some(text) => text.into(),
        None => format!("&{};", &**reference),
    }
}

#[derive(Default)]
struct Parser {
    context: Context,
    /// The elements that have started and not ended, outermost first.
    open: Vec<Element>,
    /// The case that is open.
    case: Case,
    suite_errors: Vec<String>,
    /// Whether the last document that was begun has had its root element closed.
    is_complete: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Suite,
    Case,
    /// An `error`, a `failure` or a `skipped` of a case.
    Outcome,
    /// What a case printed.
    Output,
    /// An `error` or a `failure` outside any case.
    SuiteError,
    Other,
}

impl Parser {
    fn start_element(&mut self, element: &BytesStart<'_>) -> Result<(), String> {
        let name = element.local_name();
        let name: &str = name.as_ref();
        if self.open.is_empty() && !name.starts_with("testsuite") {
            return Err("it is not a JUnit report".into());
        }
        if self.open.len() == MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }

        let opened = if self.open.last() == Some(&Element::Case) {
            self.start_in_case(name, element)
        } else if self.open.contains(&Element::Case) {
            Element::Other
        } else {
            self.start_outside_case(name, element)
        };
        self.open.push(opened);

        if self.suite_errors.len() > MAX_SUITE_ERRORS {
            return Err(format!(
                "it has more than {MAX_SUITE_ERRORS} errors outside its tests"
            ));
        }
        Ok(())
    }

    fn start_outside_case(&mut self, name: &str, element: &BytesStart<'_>) -> Element {
        match name {
            "testsuites" => {
                self.context.title = attribute(element, "name");
                Element::Other
            }
            "testsuite" => {
                self.context.suites.push(attribute(element, "name"));
                Element::Suite
            }
            "property" if self.context.suites.len() == 1 => {
                if self.context.properties.len() < MAX_PROPERTIES {
                    self.context.properties.push(attribute(element, "name"));
                }
                Element::Other
            }
            "testcase" => {
                self.case = case_of(element);
                Element::Case
            }
            "error" | "failure" => {
                self.suite_errors.push(attribute(element, "message") + "\n");
                Element::SuiteError
            }
            _ => Element::Other,
        }
    }

    fn start_in_case(&mut self, name: &str, element: &BytesStart<'_>) -> Element {
        let status = match name {
            "error" | "failure" => Status::Failed,
            "skipped" => Status::Skipped,
            "system-out" | "system-err" => return Element::Output,
            // Surefire's `flakyFailure` and `rerunFailure` are among these: they are past attempts.
            _ => return Element::Other,
        };

        if status == Status::Skipped {
            self.case.skip_type = attribute(element, "type");
        }
        if status > self.case.status {
            self.case.status = status;
            self.case.summary = attribute(element, "message");
        }
        Element::Outcome
    }

    fn add_text(&mut self, text: &str) {
        let kept = match self.open.last() {
            Some(Element::Outcome) => Some(&mut self.case.details),
            Some(Element::Output) if self.case.status == Status::Failed => {
                Some(&mut self.case.output)
            }
            Some(Element::SuiteError) => self.suite_errors.last_mut(),
            _ => None,
        };
        if let Some(kept) = kept
            && kept.len() < MAX_TEXT_BYTES
        {
            kept.push_str(text::first_chars(text, MAX_TEXT_BYTES));
        }
    }

    fn end_element(
        &mut self,
        visit: &mut impl FnMut(&Context, Case) -> Result<(), String>,
    ) -> Result<(), String> {
        self.add_text("\n");
        let ended = self.open.pop();
        self.is_complete = ended.is_some() && self.open.is_empty();

        if ended == Some(Element::Case) {
            visit(&self.context, mem::take(&mut self.case))?;
        }
        if ended == Some(Element::Suite) {
            self.context.suites.pop();
            if self.context.suites.is_empty() {
                self.context.properties.clear();
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<String>, String> {
        if self.is_complete && self.open.is_empty() {
            Ok(self.suite_errors)
        } else {
            Err("it is cut short".into())
        }
    }
}

/// A `testcase` as its attributes describe it. Its children can still change its status.
fn case_of(element: &BytesStart<'_>) -> Case {
    let declared_status = attribute(element, "status").to_lowercase();
    let status = if SKIPPED_STATUSES.contains(&declared_status.as_str()) {
        Status::Skipped
    } else {
        Status::Passed
    };

    Case {
        class: attribute(element, "classname"),
        name: attribute(element, "name"),
        file: attribute(element, "file"),
        status,
        ..Case::default()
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

#[cfg(test)]
mod tests;
