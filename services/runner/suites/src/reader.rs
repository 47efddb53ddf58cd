//! Turns what a suite's command left behind into a [`SuiteRun`].

use crate::{
    attempts::{self, Entry},
    budget::{self, Budget},
    frameworks, junit,
    project::{Project, file_name},
    run::{Format, OutsideError, Report, SuiteRun, Test},
    signs, text,
};

/// How much of a long message's start is kept, and how much of its end.
const MESSAGE_HEAD_BYTES: usize = 4000;
const MESSAGE_TAIL_BYTES: usize = 2000;

/// How many failures are searched for what they lack, or get their message from the output.
const MAX_FAILURES_SEARCHED: usize = 2000;

pub struct RunReader<'a> {
    format: Format,
    project: &'a Project,
    budget: Budget,
    entries: Vec<Entry>,
    outside_errors: Vec<OutsideError>,
    has_report: bool,
    stopped_early: bool,
}

impl<'a> RunReader<'a> {
    pub fn new(format: Format, project: &'a Project) -> Self {
        RunReader {
            format,
            project,
            budget: Budget::default(),
            entries: Vec::new(),
            outside_errors: Vec::new(),
            has_report: false,
            stopped_early: false,
        }
    }

    /// Adds one report file. The error says what is wrong with it.
    pub fn add_file(&mut self, name: &str, file: &[u8]) -> Result<(), String> {
        let first_new = self.entries.len();
        match self.format {
            Format::Junit => self.add_junit(file)?,
            Format::Jest => {
                let json = text::decode(file, None);
                let entries = frameworks::read_jest(&json, self.project, &mut self.budget)?;
                self.entries.extend(entries);
            }
            Format::Cargo => {
                let output = text::decode(file, None);
                budget::check_lines(&output)?;
                let entries = frameworks::read_cargo(&output, &mut self.budget)?;
                self.entries.extend(entries);
            }
            Format::Go => {
                let output = text::decode(file, None);
                budget::check_lines(&output)?;
                let read = frameworks::read_go(&output, self.project, &mut self.budget)?;
                self.entries.extend(read.entries);
                self.outside_errors.extend(read.outside_errors);
                self.stopped_early |= read.stopped_early;
            }
        }

        for Entry { test, .. } in &mut self.entries[first_new..] {
            test.report = name.into();
            test.message = shorten(&text::without_colours(&test.message));
        }

        // A tool's redirected output is a report only if the tool got as far as reporting.
        let is_redirected = matches!(self.format, Format::Cargo | Format::Go);
        if !is_redirected || !self.entries.is_empty() || !self.outside_errors.is_empty() {
            self.has_report = true;
        }
        Ok(())
    }

    fn add_junit(&mut self, file: &[u8]) -> Result<(), String> {
        let suite_errors = junit::read(file, |context, case| {
            let entry = frameworks::read_case(context, &case, self.project);
            self.budget.add(&entry.test)?;
            self.entries.push(entry);
            Ok(())
        })?;

        for message in suite_errors {
            self.outside_errors.push(OutsideError {
                kind: "an error of the suite's".into(),
                message: shorten(&text::without_colours(&message)),
            });
        }
        Ok(())
    }

    /// `output` is what the command printed, without colours.
    pub fn finish(mut self, exit: i32, output: &str) -> SuiteRun {
        let mut entries = attempts::fold(self.entries, exit);
        let mut run = SuiteRun {
            exit,
            ..SuiteRun::default()
        };

        if exit != 0 {
            self.outside_errors.extend(signs::outside_errors(output));
            self.outside_errors
                .extend(frameworks::unreported_failures(output, &entries));
            run.stopped_early = self.stopped_early
                || signs::stopped_early(output)
                || frameworks::omits_a_file(output, &entries);
            run.lacks = signs::lacks(output);
        }

        let errors = signs::errors(output);
        let failures = entries.iter_mut().filter(|entry| entry.is_failing());
        for failure in failures.take(MAX_FAILURES_SEARCHED) {
            if failure.message.is_empty() {
                failure.message = error_about(failure, &errors);
            }
            run.stopped_early |= signs::stopped_early(&failure.message);
            run.lacks.extend(signs::lacks(&failure.message));
        }

        run.first_error = errors.first().map(|error| shorten(error));
        if self.has_report {
            run.report = Some(Report {
                entries,
                outside_errors: self.outside_errors,
            });
        }
        run
    }
}

/// The error in the output that belongs to a failure whose report gives no message.
fn error_about(failure: &Test, errors: &[String]) -> String {
    let error = if failure.is_test() {
        // The name follows the error, so the last error that reaches it is the nearest.
        let title = failure.name.rsplit(" > ").next().unwrap_or_default();
        errors.iter().rfind(|error| error.contains(title))
    } else {
        let file = file_name(&failure.name);
        errors
            .iter()
            .find(|error| error.contains(file))
            .or(errors.first())
    };
    shorten(error.map_or("", String::as_str))
}

fn shorten(message: &str) -> String {
    let message = message.trim_matches('\n').trim_end();
    if message.len() <= MESSAGE_HEAD_BYTES + MESSAGE_TAIL_BYTES {
        return message.into();
    }

    let head = &message[..message.floor_char_boundary(MESSAGE_HEAD_BYTES)];
    let tail = &message[message.floor_char_boundary(message.len() - MESSAGE_TAIL_BYTES)..];
    format!("{head}\n…\n{tail}")
}
