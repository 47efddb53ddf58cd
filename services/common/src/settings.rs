//! Reads typed settings from the environment, and reports all their faults at once.

use std::{env, ffi::OsString, fmt::Display, fs, ops::RangeInclusive, str::FromStr};

use secrecy::SecretString;

/// The environment. A getter gives `None` for a setting that is unset or faulty, and
/// [`Env::finish`] reports the faults.
#[derive(Default)]
pub struct Env {
    faults: Vec<BadSetting>,
}

#[derive(Debug)]
struct BadSetting {
    name: String,
    problem: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the settings are not usable:{}", one_to_a_line(.0))]
pub struct BadSettings(Vec<BadSetting>);

impl Env {
    /// The value of `name`, or the contents of the file that `<name>_FILE` names.
    pub fn text(&mut self, name: &str) -> Option<String> {
        let file_variable = format!("{name}_FILE");
        let text = match (variable(name), variable(&file_variable)) {
            (None, None) => return None,
            (Some(_), Some(_)) => Err(format!("is set together with {file_variable}; keep one")),
            (Some(value), None) => value.into_string().map_err(|_| "is not UTF-8".into()),
            (None, Some(path)) => fs::read_to_string(&path)
                .map_err(|cause| format!("cannot be read from {path:?}: {cause}")),
        };
        let text = self.check(name, text)?;
        Some(text.trim().to_owned())
    }

    pub fn parse<T: FromStr<Err: Display>>(&mut self, name: &str) -> Option<T> {
        let text = self.text(name)?;
        let value = text
            .parse()
            .map_err(|cause| format!("cannot be {text:?}: {cause}"));
        self.check(name, value)
    }

    /// A whole number within `range`.
    pub fn within(&mut self, name: &str, range: RangeInclusive<u32>) -> Option<u32> {
        let number = self.parse(name)?;
        if !range.contains(&number) {
            self.refuse(
                name,
                format!("must be from {} to {}", range.start(), range.end()),
            );
            return None;
        }
        Some(number)
    }

    /// A comma-separated list.
    pub fn list<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let text = self.text(name).unwrap_or_default();
        text.split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
            .filter_map(|entry| self.check(name, parse(entry)))
            .collect()
    }

    /// A credential of at least `min_length` characters that can travel in a header.
    pub fn key(&mut self, name: &str, min_length: usize) -> Option<SecretString> {
        let key = self.text(name)?;
        if key.len() < min_length || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let problem = format!(
                "must be {min_length} or more ASCII characters, with no spaces; \
                 try `openssl rand -hex 32`"
            );
            self.refuse(name, problem);
            return None;
        }
        Some(key.into())
    }

    /// Records that a setting is missing, unless it has a fault already.
    pub fn require<T>(&mut self, name: &str, value: Option<T>) -> Option<T> {
        let has_fault = self.faults.iter().any(|fault| fault.name == name);
        if value.is_none() && !has_fault {
            self.refuse(name, "is required".into());
        }
        value
    }

    /// Records the error, if there is one, as the rest of a sentence that begins with `name`.
    pub fn check<T>(&mut self, name: &str, value: Result<T, String>) -> Option<T> {
        match value {
            Ok(value) => Some(value),
            Err(problem) => {
                self.refuse(name, problem);
                None
            }
        }
    }

    pub fn finish(self) -> Result<(), BadSettings> {
        if self.faults.is_empty() {
            Ok(())
        } else {
            Err(BadSettings(self.faults))
        }
    }

    pub(crate) fn refuse(&mut self, name: &str, problem: String) {
        self.faults.push(BadSetting {
            name: name.to_owned(),
            problem,
        });
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn one_to_a_line(faults: &[BadSetting]) -> String {
    faults
        .iter()
        .map(|fault| format!("\n  {} {}", fault.name, fault.problem))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_is_reported_once_with_its_own_fault() {
        let mut env = Env::default();
        let port = env.check::<u16>("PORT", Err("is not a number".into()));
        env.require("PORT", port);
        env.require("HOST", None::<String>);

        assert_eq!(
            env.finish().unwrap_err().to_string(),
            "the settings are not usable:\n  PORT is not a number\n  HOST is required"
        );
    }
}
