//! What each JavaScript test tool's module provides.

use super::scripts::Step;
use crate::{project::Project, run::Format, text::join_parts};

pub struct Tool {
    pub name: &'static str,
    /// The command that runs it when `scripts.test` does not.
    pub default_command: &'static str,
    /// The position of the word of a step after which the tool's own arguments come.
    pub find_in: fn(&Step) -> Option<usize>,
    /// The options that would keep it running, stop it early, or take its report away.
    pub dropped_flags: &'static [&'static str],
    /// Those of them that take a value.
    pub dropped_options: &'static [&'static str],
    /// The arguments that make it write a report, in place of `{report}`.
    pub report_arguments: &'static str,
    pub format: Format,
}

impl Tool {
    /// A step of the project's own, with the arguments for a report at this path.
    pub fn command(&self, step: &Step, report: &str) -> Option<String> {
        let position = (self.find_in)(step)?;
        let (launcher, arguments) = step.words.split_at(position + 1);

        let mut words = launcher.to_vec();
        words.push(self.report_arguments.replace("{report}", report));

        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let name = argument.split('=').next().unwrap_or_default();
            if self.dropped_options.contains(&name) {
                if !argument.contains('=') {
                    arguments.next();
                }
            } else if self.dropped_flags.contains(&name) {
                // `--bail` may be given a number.
                arguments.next_if(|next| next.parse::<u32>().is_ok());
            } else {
                words.push(argument.clone());
            }
        }
        Some(words.join(" "))
    }
}

/// A test's name: its file, its groups and its title.
pub fn full_name<'a>(
    project: &'a Project,
    file: &'a str,
    titles: impl IntoIterator<Item = &'a str>,
) -> String {
    join_parts([short_path(project, file)].into_iter().chain(titles), " > ")
}

/// A file's path from the project's folder, which is the same wherever the checkout lies.
pub fn short_path<'a>(project: &'a Project, file: &'a str) -> &'a str {
    match project.locate(file, "") {
        Some(tracked) => project.within_dir(tracked).unwrap_or(tracked),
        // A compiled test is not tracked.
        None => file.rsplit("/checkout/").next().unwrap_or(file),
    }
}

pub fn is_source_file(name: &str) -> bool {
    const EXTENSIONS: &[&str] = &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"];

    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
}
