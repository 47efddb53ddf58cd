//! What is wrong with a request, and where.

use std::fmt;

/// How much of a caller's text an error message quotes.
const EXCERPT_CHARS: usize = 60;

/// How many bytes of faults are listed. They travel in gRPC metadata, which most clients cap at
/// 8 KiB after base64.
const MAX_LISTED_BYTES: u64 = 4800;
/// What the encoding of a fault adds to its text.
const FAULT_OVERHEAD_BYTES: usize = 8;

/// A place in a request. It lives on the stack, and becomes text only when there is a fault.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub fn field(&'a self, name: &'a str) -> Path<'a> {
        Path::Field(self, name)
    }

    pub fn index(&'a self, index: usize) -> Path<'a> {
        Path::Index(self, index)
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Path::Root => Ok(()),
            Path::Field(Path::Root, name) if is_plain_name(name) => f.write_str(name),
            Path::Field(parent, name) if is_plain_name(name) => write!(f, "{parent}.{name}"),
            Path::Field(parent, name) => write!(f, "{parent}[{}]", excerpt(name)),
            Path::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Whether a name can stand in a path without quotes. A map's key is a caller's text, and may not.
fn is_plain_name(name: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    (1..=EXCERPT_CHARS).contains(&name.len()) && name.chars().all(is_plain)
}

/// Quotes the start of a caller's text, escaped, for an error message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// One thing that is wrong with a request.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Fault {
    /// Empty for the request as a whole.
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(string, tag = "2")]
    pub problem: String,
}

impl Fault {
    /// Whether `path` is this fault's place, or a place inside it.
    fn encloses(&self, path: &str) -> bool {
        let Some(rest) = path.strip_prefix(&self.path) else {
            return false;
        };
        self.path.is_empty() || rest.is_empty() || rest.starts_with(['.', '['])
    }
}

/// All the faults of one request.
///
/// It is a protobuf message so that the gateway can pass on those that it found.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Faults {
    #[prost(message, repeated, tag = "1")]
    listed: Vec<Fault>,
    /// How many faults came after the list was full.
    #[prost(uint64, tag = "2")]
    unlisted: u64,
    /// Roughly the encoded size of the list.
    #[prost(uint64, tag = "3")]
    bytes: u64,
}

impl Faults {
    pub fn one(path: impl fmt::Display, problem: impl fmt::Display) -> Self {
        let mut faults = Self::default();
        faults.add(path, problem);
        faults
    }

    /// Records a fault, unless its place is, or lies inside, one that has a fault already. Such a
    /// fault would only follow from the earlier one.
    pub fn add(&mut self, path: impl fmt::Display, problem: impl fmt::Display) {
        if self.bytes >= MAX_LISTED_BYTES {
            self.unlisted += 1;
            return;
        }

        let path = path.to_string();
        if self.listed.iter().any(|known| known.encloses(&path)) {
            return;
        }

        let problem = problem.to_string();
        self.bytes += (path.len() + problem.len() + FAULT_OVERHEAD_BYTES) as u64;
        self.listed.push(Fault { path, problem });
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn listed(&self) -> &[Fault] {
        &self.listed
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.listed.first() else {
            return Ok(());
        };

        let subject = if first.path.is_empty() {
            "the request"
        } else {
            &first.path
        };
        write!(f, "{subject} {}", first.problem)?;

        match (self.listed.len() - 1, self.unlisted) {
            (0, 0) => Ok(()),
            (more, 0) => write!(f, " (and {more} more in `fields`)"),
            (more, unlisted) => write!(
                f,
                " (and {more} more in `fields`, and up to {unlisted} that did not fit)"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unusual_key_is_quoted_in_a_path() {
        let kpis = Path::Root.field("kpis");
        assert_eq!(kpis.field("leads").to_string(), "kpis.leads");
        assert_eq!(kpis.field("a.b\n").to_string(), r#"kpis["a.b\n"]"#);
    }

    #[test]
    fn a_fault_inside_a_faulty_place_is_dropped_and_a_neighbour_is_kept() {
        let mut faults = Faults::one("items[1]", "must be an object");
        faults.add("items[1].used", "is required");
        faults.add("items[10].used", "is required");
        let paths: Vec<_> = faults
            .listed()
            .iter()
            .map(|fault| fault.path.as_str())
            .collect();
        assert_eq!(paths, ["items[1]", "items[10].used"]);
    }

    #[test]
    fn a_fault_of_the_whole_request_encloses_all_others() {
        let mut faults = Faults::one(Path::Root, "must be an object");
        faults.add("title", "is required");
        assert_eq!(faults.to_string(), "the request must be an object");
    }

    #[test]
    fn the_message_states_the_first_fault_and_counts_the_rest() {
        let mut faults = Faults::one("title", "is required");
        faults.add("ref", "needs a repo");
        assert_eq!(
            faults.to_string(),
            "title is required (and 1 more in `fields`)"
        );
    }

    #[test]
    fn faults_that_do_not_fit_in_metadata_are_only_counted() {
        let mut faults = Faults::default();
        for index in 0..1000 {
            faults.add(Path::Root.field("items").index(index), "is required");
        }

        assert!(prost::Message::encoded_len(&faults) * 4 / 3 < 8 * 1024);
        assert_eq!(faults.listed().len() as u64 + faults.unlisted, 1000);
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        let start = "é".repeat(EXCERPT_CHARS);
        assert_eq!(excerpt(&format!("{start}é")), format!("{start:?}…"));
    }
}
