//! What is wrong with a request, and where.

use std::fmt;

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
        let plain = |name: &str| {
            (1..=EXCERPT_CHARS).contains(&name.len())
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        match *self {
            Path::Root => Ok(()),
            Path::Field(Path::Root, name) if plain(name) => f.write_str(name),
            Path::Field(parent, name) if plain(name) => write!(f, "{parent}.{name}"),
            Path::Field(parent, name) => write!(f, "{parent}[{}]", excerpt(name)),
            Path::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

const EXCERPT_CHARS: usize = 60;

/// Quotes the start of a caller's text, escaped, for an error message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Fault {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(string, tag = "2")]
    pub problem: String,
}

/// All the faults of one request. It is a protobuf message so that the gateway can pass on those that it found.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Faults {
    #[prost(message, repeated, tag = "1")]
    listed: Vec<Fault>,
    #[prost(uint64, tag = "2")]
    unlisted: u64,
    #[prost(uint64, tag = "3")]
    bytes: u64,
}

impl Faults {
    /// Faults travel in gRPC metadata, which most clients cap at 8 KiB after base64.
    const MAX_BYTES: u64 = 4800;

    pub fn one(path: impl fmt::Display, problem: impl fmt::Display) -> Self {
        let mut faults = Self::default();
        faults.add(path, problem);
        faults
    }

    /// Records a fault, unless it lies at or inside a place that has one: that would only be its echo.
    pub fn add(&mut self, path: impl fmt::Display, problem: impl fmt::Display) {
        if self.bytes >= Self::MAX_BYTES {
            self.unlisted += 1;
            return;
        }
        let path = path.to_string();
        let encloses = |known: &Fault| {
            let inside = |rest: &str| {
                known.path.is_empty() || rest.is_empty() || rest.starts_with(['.', '['])
            };
            path.strip_prefix(&known.path).is_some_and(inside)
        };
        if !self.listed.iter().any(encloses) {
            let problem = problem.to_string();
            self.bytes += (path.len() + problem.len() + 8) as u64;
            self.listed.push(Fault { path, problem });
        }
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
}
