//! Reads typed settings from the environment, and reports all their faults at once.

use std::{env, fmt, fs, ops::RangeInclusive, str::FromStr};

use secrecy::SecretString;

#[derive(Default)]
pub struct Env {
    faults: Vec<String>,
}

impl Env {
    /// The value of `name`, or the contents of the file that `<name>_FILE` names. An empty one is unset.
    pub fn text(&mut self, name: &str) -> Option<String> {
        let set = |name: &str| env::var_os(name).filter(|value| !value.is_empty());
        let text = match (set(name), set(&format!("{name}_FILE"))) {
            (None, None) => return None,
            (Some(_), Some(_)) => Err(format!("is set together with {name}_FILE; keep one")),
            (Some(value), None) => value.into_string().map_err(|_| "is not UTF-8".into()),
            (None, Some(path)) => {
                fs::read_to_string(&path).map_err(|e| format!("cannot be read from {path:?}: {e}"))
            }
        };
        self.check(name, text).map(|text| text.trim().to_owned())
    }

    pub fn parse<T: FromStr<Err: fmt::Display>>(&mut self, name: &str) -> Option<T> {
        let text = self.text(name)?;
        self.check(
            name,
            text.parse()
                .map_err(|error| format!("cannot be {text:?}: {error}")),
        )
    }

    pub fn within(&mut self, name: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let number = Some(self.parse(name)?).filter(|number| range.contains(number));
        self.check(
            name,
            number.ok_or_else(|| format!("must be from {} to {}", range.start(), range.end())),
        )
    }

    /// A comma-separated list.
    pub fn list<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let text = self.text(name).unwrap_or_default();
        let entries = text
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty());
        entries
            .filter_map(|entry| self.check(name, parse(entry)))
            .collect()
    }

    /// A credential of at least `least` characters that can travel in a header.
    pub fn key(&mut self, name: &str, least: usize) -> Option<SecretString> {
        let key = self.text(name)?;
        let usable = key.len() >= least && key.bytes().all(|byte| byte.is_ascii_graphic());
        let problem = || {
            format!(
                "must be {least} or more ASCII characters, with no spaces; try `openssl rand -hex 32`"
            )
        };
        self.check(
            name,
            usable
                .then_some(SecretString::from(key))
                .ok_or_else(problem),
        )
    }

    /// Records that a setting is missing, unless it has a fault already.
    pub fn require<T>(&mut self, name: &str, value: Option<T>) -> Option<T> {
        if value.is_none()
            && !self
                .faults
                .iter()
                .any(|fault| fault.split(' ').next() == Some(name))
        {
            self.faults.push(format!("{name} is required"));
        }
        value
    }

    pub fn check<T>(&mut self, name: &str, value: Result<T, String>) -> Option<T> {
        value
            .map_err(|problem| self.faults.push(format!("{name} {problem}")))
            .ok()
    }

    pub fn finish(self) -> Result<(), BadSettings> {
        if self.faults.is_empty() {
            Ok(())
        } else {
            Err(BadSettings(self.faults))
        }
    }
}

#[derive(Debug)]
pub struct BadSettings(Vec<String>);

impl fmt::Display for BadSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the settings are not usable:\n  {}", self.0.join("\n  "))
    }
}

impl std::error::Error for BadSettings {}
