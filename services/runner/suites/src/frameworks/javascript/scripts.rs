//! Unfolds a script of `package.json` into the commands that it comes to.

use std::collections::BTreeMap;

use crate::project::file_name;

/// How deeply scripts may call each other.
const MAX_DEPTH: usize = 8;
/// How many commands are taken from one script.
const MAX_STEPS: usize = 64;

const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
/// The programs that run the scripts that they are given.
const SCRIPT_RUNNERS: &[&str] = &["run-s", "run-p", "npm-run-all", "npm-run-all2"];
/// The programs that run another from `node_modules`.
const LAUNCHERS: &[&str] = &["npx", "bunx"];
/// The words between a package manager and what it is to run.
const FILLERS: &[&str] = &[
    "run",
    "run-script",
    "exec",
    "-s",
    "--silent",
    "--if-present",
];

pub type Scripts = BTreeMap<String, String>;

/// One command. Its words keep their quotes, so that joining them gives the same command.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub words: Vec<String>,
}

impl Step {
    pub fn text(&self) -> String {
        self.words.join(" ")
    }

    /// The name of the program, after any variables that are set for it.
    pub fn program(&self) -> &str {
        let sets_variables = |word: &&String| word.contains('=') || *word == "cross-env";
        let mut words = self.words.iter().skip_while(sets_variables);
        words.next().map_or("", |word| program_name(word))
    }

    /// The position of the first word that is one of these programs, by any path.
    pub fn position_of(&self, programs: &[&str]) -> Option<usize> {
        self.words.iter().position(|word| {
            let is_program_path = !word.contains('/') || word.contains("bin/");
            is_program_path && programs.contains(&program_name(word))
        })
    }
}

fn program_name(word: &str) -> &str {
    let name = file_name(word);
    name.trim_end_matches(".js").trim_end_matches(".mjs")
}

/// The commands of a script, with those of its `pre` and `post` scripts and of any that it calls.
pub fn unfold(scripts: &Scripts, name: &str) -> Vec<Step> {
    unfold_script(scripts, name, &[], 0)
}

fn unfold_script(scripts: &Scripts, name: &str, arguments: &[String], depth: usize) -> Vec<Step> {
    let commands_of = |name: &str| scripts.get(name).map_or_else(Vec::new, |text| split(text));

    let mut own = commands_of(name);
    if let Some(last) = own.last_mut() {
        last.words.extend_from_slice(arguments);
    }
    let before = commands_of(&format!("pre{name}"));
    let after = commands_of(&format!("post{name}"));

    let mut steps = Vec::new();
    for step in [before, own, after].concat() {
        if steps.len() < MAX_STEPS {
            steps.extend(unfold_step(scripts, step, depth + 1));
        }
    }
    steps
}

fn unfold_step(scripts: &Scripts, mut step: Step, depth: usize) -> Vec<Step> {
    if depth > MAX_DEPTH {
        return vec![step];
    }

    if SCRIPT_RUNNERS.contains(&step.program()) {
        let patterns = step.words.iter().skip(1);
        let names = patterns.flat_map(|pattern| scripts_matching(scripts, pattern));
        return names
            .flat_map(|name| unfold_script(scripts, name, &[], depth))
            .collect();
    }
    if let Some(position) = step.position_of(LAUNCHERS) {
        let flags = step.words[position + 1..].iter();
        let flag_count = flags.take_while(|word| word.starts_with('-')).count();
        step.words.drain(position..=position + flag_count);
        return vec![step];
    }

    match step.position_of(PACKAGE_MANAGERS) {
        Some(position) => unfold_call(scripts, &step, position, depth).unwrap_or(vec![step]),
        None => vec![step],
    }
}

/// Unfolds a call of the package manager at `position`, if that runs a script or a program.
fn unfold_call(scripts: &Scripts, step: &Step, position: usize, depth: usize) -> Option<Vec<Step>> {
    let (wrapper, call) = step.words.split_at(position);
    let (manager, call) = call.split_first()?;
    if manager == "bun" && call.first()? == "test" {
        return None;
    }

    let mut rest = call
        .iter()
        .skip_while(|word| FILLERS.contains(&word.as_str()));
    let target = rest.next()?;
    let arguments: Vec<_> = rest
        .filter(|word| !matches!(word.as_str(), "--" | "--silent"))
        .cloned()
        .collect();

    let is_exec = call.first()? == "exec";
    let mut steps = if scripts.contains_key(target) && !is_exec {
        unfold_script(scripts, target, &arguments, depth)
    } else if is_exec || (matches!(manager.as_str(), "yarn" | "pnpm") && is_program(target)) {
        let words = [vec![target.clone()], arguments].concat();
        vec![Step { words }]
    } else {
        return None;
    };

    for step in &mut steps {
        step.words.splice(0..0, wrapper.iter().cloned());
    }
    Some(steps)
}

/// Whether a word after `yarn` or `pnpm` names a program, and not something of their own.
fn is_program(word: &str) -> bool {
    const OWN_COMMANDS: &[&str] = &["install", "workspace", "workspaces", "audit", "pack", "dlx"];

    !word.starts_with('-') && !OWN_COMMANDS.contains(&word)
}

/// The scripts that a name means, which may end in `*`.
fn scripts_matching<'a>(scripts: &'a Scripts, pattern: &str) -> Vec<&'a str> {
    let pattern = pattern.trim_matches(['"', '\'']);
    let matches = |name: &&str| match pattern.split_once('*') {
        // One star stays within a part of the name, and two do not.
        Some((start, more)) => name
            .strip_prefix(start)
            .is_some_and(|rest| more == "*" || !rest.contains(':')),
        None => *name == pattern,
    };
    scripts.keys().map(String::as_str).filter(matches).collect()
}

/// Splits a script into commands at `&&` and `;`, and those into words.
pub fn split(script: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    let mut brackets = 0_usize;

    let mut characters = script.chars().chain([';']).peekable();
    while let Some(character) = characters.next() {
        let is_bare = quote.is_none() && brackets == 0;
        let ends_step = is_bare
            && (character == ';' || (character == '&' && characters.next_if_eq(&'&').is_some()));

        if ends_step || (is_bare && character.is_whitespace()) {
            if !word.is_empty() {
                words.push(std::mem::take(&mut word));
            }
            if ends_step && !words.is_empty() {
                let words = std::mem::take(&mut words);
                steps.push(Step { words });
            }
            continue;
        }

        word.push(character);
        match (quote, character) {
            (None | Some('"'), '\\') => word.extend(characters.next()),
            (None, '"' | '\'') => quote = Some(character),
            (None, '(') => brackets += 1,
            (None, ')') => brackets = brackets.saturating_sub(1),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unfolded(scripts: &[(&str, &str)]) -> Vec<String> {
        let scripts = scripts
            .iter()
            .map(|&(name, text)| (name.into(), text.into()));
        let steps = unfold(&scripts.collect(), "test");
        steps.iter().map(Step::text).collect()
    }

    #[test]
    fn quotes_and_brackets_keep_a_command_whole() {
        let steps = unfolded(&[("test", r#"a "x && y"&&(cd b; c) ; d 'z;'"#)]);

        assert_eq!(steps, [r#"a "x && y""#, "(cd b; c)", "d 'z;'"]);
    }

    #[test]
    fn called_scripts_are_unfolded_with_their_arguments_and_wrappers() {
        let steps = unfolded(&[
            ("pretest", "yarn lint"),
            ("lint", "npx --no eslint ."),
            ("test", "TZ=UTC npm run -s unit -- --slow 5 && pnpm tsd"),
            ("unit", "mocha"),
        ]);

        assert_eq!(steps, ["eslint .", "TZ=UTC mocha --slow 5", "tsd"]);
    }

    #[test]
    fn a_star_runs_each_script_that_it_matches() {
        let steps = unfolded(&[
            ("test", "run-s 'test:*'"),
            ("test:unit", "jest"),
            ("test:unit:watch", "jest --watch"),
        ]);

        assert_eq!(steps, ["jest"]);
    }

    #[test]
    fn a_script_that_calls_itself_comes_to_an_end() {
        assert_eq!(unfolded(&[("test", "npm test")]), ["npm test"]);
    }
}
