//! Reads JUnit reports as a stream. Only `testcase` elements count: the totals in headers are often wrong.

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};
use serde::{Deserialize, Serialize};

const MAX_CASES: usize = 1_000_000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub cases: Vec<Case>,
    /// Errors and failures that belong to no test case.
    pub suite_errors: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Case {
    /// Its class, if it has one, a dot, and its name.
    pub id: String,
    pub status: Status,
    /// It stands for a whole file or package that could not be loaded.
    pub is_load_error: bool,
}

/// A case with several is the last of them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    Passed,
    Skipped,
    Failed,
    Error,
}

impl Case {
    pub fn is_failing(&self) -> bool {
        self.status >= Status::Failed
    }
}

impl Report {
    pub fn count(&self, status: Status) -> usize {
        self.cases
            .iter()
            .filter(|case| case.status == status)
            .count()
    }

    /// Adds one file, which may hold several documents. An error says what is wrong with it.
    pub fn read(&mut self, file: impl Read) -> Result<(), String> {
        // A test's output can hold any bytes, so those that are not text are replaced.
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(file);
        let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(text)), Vec::new());
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        // For each open element, the case that it is.
        let (mut open, mut complete) = (Vec::<Option<usize>>::new(), false);
        loop {
            buffer.clear();
            match reader
                .read_event_into(&mut buffer)
                .map_err(|error| format!("it is not well-formed XML: {error}"))?
            {
                Event::Start(element)
                    if open.is_empty()
                        && !element.local_name().as_ref().starts_with("testsuite") =>
                {
                    return Err("it is not a JUnit report".into());
                }
                Event::Start(element) => {
                    open.push(self.enter(&element, open.last().copied().flatten()))
                }
                Event::End(_) => complete = open.pop().is_some() && open.is_empty(),
                Event::Decl(_) => complete = false,
                Event::Eof if complete && open.is_empty() => return Ok(()),
                Event::Eof => return Err("it is cut short".into()),
                _ => {}
            }
            if self.cases.len() > MAX_CASES || open.len() > 100 {
                return Err("it has too many tests, or is nested too deeply".into());
            }
        }
    }

    fn enter(&mut self, element: &BytesStart<'_>, parent: Option<usize>) -> Option<usize> {
        let attribute = |name: &str| {
            let found = element.try_get_attribute(name).ok()??;
            // A reference to a control character is not XML, and is common.
            Some(
                found
                    .normalized_value(XmlVersion::Implicit1_0)
                    .map_or_else(|_| found.value.to_string(), String::from),
            )
        };
        let status = match element.local_name().as_ref() {
            "testcase" => {
                let id = [attribute("classname"), attribute("name")]
                    .into_iter()
                    .flatten()
                    .filter(|part| !part.is_empty());
                let id = without_line(id.collect::<Vec<_>>().join("."));
                let status = match attribute("status")
                    .unwrap_or_default()
                    .to_lowercase()
                    .as_str()
                {
                    "disabled" | "notrun" | "skipped" => Status::Skipped,
                    _ => Status::Passed,
                };
                let is_load_error = [
                    "[build failed]",
                    "[setup failed]",
                    "Test suite failed to run",
                ]
                .iter()
                .any(|mark| id.contains(mark));
                self.cases.push(Case {
                    id,
                    status,
                    is_load_error,
                });
                return Some(self.cases.len() - 1);
            }
            "error" => Status::Error,
            "failure" => Status::Failed,
            "skipped" => Status::Skipped,
            _ => return None,
        };
        match parent.map(|index| &mut self.cases[index]) {
            Some(case) => {
                case.status = case.status.max(status);
                case.is_load_error |=
                    attribute("message").is_some_and(|message| message == "collection failure");
            }
            None => self.suite_errors += usize::from(status >= Status::Failed),
        }
        None
    }
}

/// Rust names a documentation test after its line, which any edit above it moves.
fn without_line(id: String) -> String {
    let Some((before, rest)) = id.split_once("(line ") else {
        return id;
    };
    format!(
        "{}{}",
        before.trim_end(),
        rest.split_once(')').map_or("", |(_, after)| after)
    )
}
