//! Whether a shell command can exit with anything but 0.

use std::{iter::Peekable, vec::IntoIter};

use super::shell_tokens::{Operator, Token, tokenize};

/// How deeply groups and `sh -c` are followed. Whatever lies deeper is taken to be able to fail.
const MAX_DEPTH: usize = 32;

/// Programs whose status says nothing about the work.
#[rustfmt::skip]
const ALWAYS_SUCCEED: &[&str] = &[
    ":",
    "date",
    "echo",
    "export",
    "printf",
    "pwd",
    "sleep",
    "tee",
    "true",
    "whoami",
];

/// Programs that fail only when a file that they are given is missing.
#[rustfmt::skip]
const FILE_READERS: &[&str] = &[
    "cat",
    "head",
    "ls",
    "sort",
    "tail",
    "wc",
];

/// The options of those programs that take a number, which is then no file.
const COUNT_OPTIONS: &[&str] = &["-c", "-k", "-n"];

/// The operators of `test` that compare two files.
const FILE_COMPARISONS: &[&str] = &["-ef", "-nt", "-ot"];

/// Programs that run the script after `-c`.
#[rustfmt::skip]
const SHELLS: &[&str] = &[
    "bash",
    "dash",
    "sh",
    "zsh",
];

/// Words that can stand before a program without changing its status.
#[rustfmt::skip]
const PREFIX_WORDS: &[&str] = &[
    "command",
    "do",
    "else",
    "env",
    "then",
];

/// Whether a script can exit with anything but 0.
pub fn can_fail(script: &str) -> bool {
    Parser::new(script, 0).list()
}

/// A recursive-descent parser. Each rule reads its part of the script, and says whether that part
/// can fail.
struct Parser {
    tokens: Peekable<IntoIter<Token>>,
    depth: usize,
    /// `set -e` is in force.
    errexit: bool,
    /// `set -o pipefail` is in force.
    pipefail: bool,
    /// Something so far may have ended the script with a failure.
    may_have_exited: bool,
}

/// What a command is made of, apart from the targets of its redirections.
#[derive(Default)]
struct Arguments {
    words: Vec<String>,
    /// Its input is a file, which may be missing.
    reads_a_file: bool,
}

impl Parser {
    fn new(script: &str, depth: usize) -> Self {
        Parser {
            tokens: tokenize(script).into_iter().peekable(),
            depth,
            errexit: false,
            pipefail: false,
            may_have_exited: false,
        }
    }

    /// Reads commands up to the end of the script or group.
    ///
    /// The status of a list is that of its last command, unless an earlier one can end it.
    fn list(&mut self) -> bool {
        let mut last_can_fail = false;

        while self.tokens.peek().is_some() && !self.eat(Operator::CloseGroup) {
            if self.eat(Operator::Separator) {
                continue;
            }

            let ends_script = self.depth == 0 && self.next_is_word("exit");
            let can_fail = self.and_or();
            let in_background = self.eat(Operator::Background);

            last_can_fail = can_fail && !in_background;
            if last_can_fail && self.errexit {
                self.may_have_exited = true;
            }
            if ends_script {
                break;
            }
        }

        last_can_fail || self.may_have_exited
    }

    /// Reads pipelines that are joined by `&&` and `||`.
    fn and_or(&mut self) -> bool {
        let mut can_fail = self.pipeline();
        loop {
            if self.eat(Operator::And) {
                can_fail |= self.pipeline();
            } else if self.eat(Operator::Or) {
                can_fail &= self.pipeline();
            } else {
                return can_fail;
            }
        }
    }

    /// Reads commands that are joined by `|`. Without `pipefail`, only the last one counts.
    fn pipeline(&mut self) -> bool {
        let mut can_fail = self.command();
        while self.eat(Operator::Pipe) {
            let next_can_fail = self.command();
            can_fail = next_can_fail || (can_fail && self.pipefail);
        }
        can_fail
    }

    /// Reads a group, or a program with its arguments.
    fn command(&mut self) -> bool {
        // A line may end after `&&`, `||` or `|`.
        while self.eat(Operator::Separator) {}

        if self.eat(Operator::OpenGroup) {
            let can_fail = self.group();
            let redirections = self.arguments();
            return can_fail || redirections.reads_a_file;
        }

        let Arguments {
            words,
            reads_a_file,
        } = self.arguments();
        if words.iter().any(|word| requires_a_variable(word)) {
            self.may_have_exited = true;
        }
        self.depth > MAX_DEPTH || self.simple_command(&words) || reads_a_file
    }

    fn group(&mut self) -> bool {
        self.depth += 1;
        let can_fail = self.depth > MAX_DEPTH || self.list();
        self.depth -= 1;
        can_fail
    }

    fn simple_command(&mut self, words: &[String]) -> bool {
        let words: Vec<_> = words
            .iter()
            .map(String::as_str)
            .skip_while(|word| is_assignment(word) || PREFIX_WORDS.contains(word))
            .collect();
        let Some((path, args)) = words.split_first() else {
            return false;
        };
        let program = path.rsplit('/').next().unwrap_or_default();

        match (program, args) {
            ("exit", ["0"]) | ("!", ["false"]) | ("exec", ["true"]) => false,
            ("exit" | "exec", _) => {
                self.may_have_exited = true;
                true
            }
            ("set", _) => {
                self.set_options(args);
                false
            }
            // A comparison of constants is decided before the work starts.
            ("test" | "[", _) => args.iter().any(|arg| can_vary_test(arg)),
            (shell, ["-c", script, ..]) if SHELLS.contains(&shell) => {
                Parser::new(script, self.depth + 1).list()
            }
            ("sort", _) if args.iter().any(|arg| checks_order(arg)) => true,
            ("date", _) => args.iter().any(|arg| reads_a_date(arg)),
            (reader, _) if FILE_READERS.contains(&reader) => names_a_file(args),
            (other, _) => !ALWAYS_SUCCEED.contains(&other),
        }
    }

    fn set_options(&mut self, args: &[&str]) {
        for &arg in args {
            let has_e_flag = arg.starts_with('-') && arg.contains('e');
            self.errexit |= has_e_flag || arg == "errexit";
            self.pipefail |= arg == "pipefail";
        }
    }

    /// Reads the words and redirections up to the next operator.
    fn arguments(&mut self) -> Arguments {
        let is_word = |token: &Token| matches!(token, Token::Word(_));
        let is_operator = |token: &Token| matches!(token, Token::Operator(_));

        let mut arguments = Arguments::default();
        while let Some(token) = self.tokens.next_if(|token| !is_operator(token)) {
            match token {
                Token::Word(word) => arguments.words.push(word),
                Token::Redirection(operator) => {
                    if let Some(Token::Word(target)) = self.tokens.next_if(is_word) {
                        arguments.reads_a_file |= operator == "<" && target != "/dev/null";
                    }
                }
                Token::Operator(_) => {}
            }
        }
        arguments
    }

    /// Skips the next token if it is `operator`, and says whether it did.
    fn eat(&mut self, operator: Operator) -> bool {
        self.tokens.next_if_eq(&Token::Operator(operator)).is_some()
    }

    fn next_is_word(&mut self, expected: &str) -> bool {
        matches!(self.tokens.peek(), Some(Token::Word(word)) if word == expected)
    }
}

/// Whether a word sets a variable to a constant. One with a substitution in it can fail.
fn is_assignment(word: &str) -> bool {
    word.contains('=') && !word.contains('$')
}

/// Whether a word holds `${NAME:?}`, which ends the script if the variable is empty.
fn requires_a_variable(word: &str) -> bool {
    word.split_once("${")
        .is_some_and(|(_, rest)| rest.contains(":?"))
}

/// Whether an argument of `test` is a substitution, a glob, or an operator on files such as `-f`.
fn can_vary_test(arg: &str) -> bool {
    let is_unary_operator = arg.len() == 2 && arg.starts_with('-');
    arg.contains(['$', '*', '?']) || is_unary_operator || FILE_COMPARISONS.contains(&arg)
}

/// Whether an argument of `sort` has it check its input's order, as `-c` and `-uC` do.
fn checks_order(arg: &str) -> bool {
    match arg.strip_prefix("--") {
        Some(long_option) => long_option.starts_with("check"),
        None => arg.starts_with('-') && arg.contains(['c', 'C']),
    }
}

/// Whether an argument of `date` has it read a date or a file, either of which may be bad.
fn reads_a_date(arg: &str) -> bool {
    ["-d", "-f", "-r", "--date", "--file", "--reference"]
        .iter()
        .any(|option| arg.starts_with(option))
}

/// Whether some argument is neither an option nor an option's number.
fn names_a_file(args: &[&str]) -> bool {
    let mut previous = "";
    for &arg in args {
        let is_count = COUNT_OPTIONS.contains(&previous) && arg.parse::<u32>().is_ok();
        if !arg.starts_with('-') && !is_count {
            return true;
        }
        previous = arg;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_can_fail(script: &str) {
        assert!(can_fail(script), "{script:?} was said to always succeed");
    }

    #[track_caller]
    fn assert_always_succeeds(script: &str) {
        assert!(!can_fail(script), "{script:?} was said to be able to fail");
    }

    #[test]
    fn an_empty_script_always_succeeds() {
        assert_always_succeeds("");
        assert_always_succeeds("  # nothing");
    }

    #[test]
    fn a_harmless_program_always_succeeds() {
        assert_always_succeeds("true");
        assert_always_succeeds("/bin/true");
        assert_always_succeeds(":");
        assert_always_succeeds("echo ok");
        assert_always_succeeds("echo $(pytest)");
        assert_always_succeeds("! false");
        assert_always_succeeds("exec true");
    }

    #[test]
    fn any_other_program_can_fail() {
        assert_can_fail("ruff check .");
        assert_can_fail("./true-north.sh");
        assert_can_fail("grep -q '|| true' Makefile");
        assert_can_fail("! grep -r TODO src");
    }

    #[test]
    fn assignments_and_prefixes_are_looked_past() {
        assert_always_succeeds("FOO=1 true");
        assert_always_succeeds("env FOO=1 true");
        assert_can_fail("FOO=1 pytest");
        assert_can_fail("FOO=$(pytest)");
    }

    #[test]
    fn a_redirection_of_output_changes_nothing() {
        assert_can_fail("pytest 2>&1");
        assert_can_fail("pytest &> log");
        assert_always_succeeds("ls > log");
    }

    #[test]
    fn or_fails_only_if_both_sides_can() {
        assert_always_succeeds("pytest || true");
        assert_always_succeeds("pytest||:");
        assert_always_succeeds("pytest || echo failed");
        assert_always_succeeds("pytest || exit 0");
        assert_always_succeeds("pytest ||\n  true");
        assert_can_fail("pytest || make");
    }

    #[test]
    fn and_fails_if_either_side_can() {
        assert_always_succeeds("true && echo ok");
        assert_can_fail("pytest && echo ok");
        assert_can_fail("true && make");
    }

    #[test]
    fn a_list_has_the_status_of_its_last_command() {
        assert_always_succeeds("pytest; true");
        assert_always_succeeds("pytest\nexit 0");
        assert_can_fail("echo start; pytest");
        assert_can_fail("rm -f x || true; pytest");
    }

    #[test]
    fn errexit_lets_an_earlier_command_fail_the_list() {
        assert_can_fail("set -e; pytest; echo done");
        assert_can_fail("set -o errexit; pytest; echo done");
        assert_always_succeeds("set -e; pytest || true");
    }

    #[test]
    fn an_exit_that_can_fail_counts_wherever_it_is() {
        assert_can_fail("pytest || exit 1; echo ok");
        assert_can_fail("if make; then echo ok; else exit 1; fi");
        assert_can_fail("pytest; code=$?; echo done; exit $code");
    }

    #[test]
    fn nothing_counts_after_an_unconditional_exit() {
        assert_always_succeeds("exit 0; pytest");
    }

    #[test]
    fn a_pipeline_has_the_status_of_its_last_command() {
        assert_always_succeeds("pytest 2>&1 | tee log");
        assert_can_fail("cat out.txt | grep ok");
    }

    #[test]
    fn pipefail_lets_any_command_fail_the_pipeline() {
        assert_can_fail("set -o pipefail; pytest | tee log");
        assert_can_fail("set -euo pipefail; pytest | tee log; echo done");
    }

    #[test]
    fn a_command_in_the_background_always_succeeds() {
        assert_always_succeeds("pytest &");
    }

    #[test]
    fn a_reader_can_fail_only_on_a_file() {
        assert_always_succeeds("pytest | tail -n 5");
        assert_can_fail("tail -n 5 out.txt");
    }

    #[test]
    fn a_test_of_constants_is_decided_in_advance() {
        assert_always_succeeds("[ 1 = 1 ]");
        assert_can_fail("test -f dist/app");
        assert_can_fail("test -z \"$(gofmt -l .)\"");
    }

    #[test]
    fn a_group_counts_as_one_command() {
        assert_always_succeeds("(pytest && ruff check .) || true");
        assert_always_succeeds("{ pytest || true; } > log");
        assert_can_fail("(true; pytest) > log");
    }

    #[test]
    fn the_script_of_an_inner_shell_is_read() {
        assert_always_succeeds("sh -c 'pytest || true'");
        assert_can_fail("sh -c 'make check'");
    }

    #[test]
    fn whatever_is_nested_too_deeply_gets_the_benefit_of_the_doubt() {
        let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));

        assert_always_succeeds(&nested(MAX_DEPTH));
        assert_can_fail(&nested(MAX_DEPTH + 1));
        assert_can_fail(&"(".repeat(4000));
    }

    #[test]
    fn a_file_that_is_read_as_input_may_be_missing() {
        assert_can_fail("sort -c < names.txt");
        assert_can_fail("wc -l<names.txt");
        assert_can_fail("{ cat; } < names.txt");
        assert_always_succeeds("cat < /dev/null");
        assert_always_succeeds("cat <<< text");
        assert_always_succeeds("sort -c < names.txt || true");
    }

    #[test]
    fn words_after_a_redirection_count() {
        assert_can_fail("2>/dev/null pytest");
        assert_can_fail("ls > /dev/null dist/app");
    }

    #[test]
    fn an_option_can_make_a_harmless_program_a_check() {
        assert_can_fail("cut -f1 names.txt | sort -c");
        assert_can_fail("cut -f1 names.txt | sort -uC");
        assert_can_fail("cut -f1 names.txt | sort --check=quiet");
        assert_can_fail("date -d \"$(cat released)\"");
        assert_always_succeeds("pytest | sort --numeric-sort");
        assert_always_succeeds("date +%s");
    }

    #[test]
    fn a_number_can_name_a_file() {
        assert_can_fail("ls 2026");
    }

    #[test]
    fn a_test_of_files_is_not_decided_in_advance() {
        assert_can_fail("test a -nt b");
        assert_can_fail("[ a -ot b ]");
        assert_can_fail("[ a -ef b ]");
        assert_can_fail("[ dist/*.whl = dist/app.whl ]");
        assert_always_succeeds("[ 1 -eq 1 ]");
    }

    #[test]
    fn a_pipeline_goes_on_after_the_end_of_a_line() {
        assert_can_fail("cat out.txt |\n  grep ok");
        assert_can_fail("set -o pipefail; pytest | # keep it\n\n  tee log");
        assert_can_fail("make |& grep ok");
        assert_always_succeeds("pytest |\n  tee log");
    }

    #[test]
    fn nothing_within_a_substitution_or_quotes_ends_the_command() {
        assert_can_fail("diff <(sort names.txt) <(echo a)");
        assert_can_fail("echo $((1 + 2)); pytest");
        assert_can_fail("echo $(dirname $(pwd)); pytest");
        assert_can_fail("echo $(echo ')'); pytest");
        assert_can_fail(r#"echo "a \" b"; pytest"#);
    }

    #[test]
    fn a_required_variable_may_be_missing() {
        assert_can_fail(": \"${TOKEN:?}\"; echo ok");
    }
}
