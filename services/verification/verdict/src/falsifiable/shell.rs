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
        // A line may end after `&&` or `||`.
        while self.eat(Operator::Separator) {}

        let mut can_fail = self.command();
        while self.eat(Operator::Pipe) {
            let next_can_fail = self.command();
            can_fail = next_can_fail || (can_fail && self.pipefail);
        }
        can_fail
    }

    /// Reads a group, or a program with its arguments.
    fn command(&mut self) -> bool {
        if self.eat(Operator::OpenGroup) {
            let can_fail = self.group();
            let _redirections = self.words();
            return can_fail;
        }

        let words = self.words();
        self.depth > MAX_DEPTH || self.simple_command(&words)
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
            .take_while(|word| !is_redirection(word))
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
            (reader, _) if FILE_READERS.contains(&reader) => args.iter().any(|arg| is_file(arg)),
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

    /// Reads the words up to the next operator.
    fn words(&mut self) -> Vec<String> {
        let is_word = |token: &Token| matches!(token, Token::Word(_));

        let mut words = Vec::new();
        while let Some(Token::Word(word)) = self.tokens.next_if(is_word) {
            words.push(word);
        }
        words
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

fn is_redirection(word: &str) -> bool {
    word.trim_start_matches(['&', '1', '2'])
        .starts_with(['>', '<'])
}

/// Whether an argument of `test` is a substitution, or an operator such as `-f`.
fn can_vary_test(arg: &str) -> bool {
    arg.contains('$') || (arg.len() == 2 && arg.starts_with('-'))
}

/// Whether an argument is neither an option nor an option's number.
fn is_file(arg: &str) -> bool {
    !arg.starts_with('-') && arg.parse::<u32>().is_err()
}

#[cfg(test)]
mod tests {
    use super::can_fail;

    #[test]
    fn a_command_whose_status_is_always_0_is_spotted() {
        let always = [
            "",
            "  # nothing",
            "true",
            "/bin/true",
            ":",
            "echo ok",
            "exit 0",
            "FOO=1 true",
            "pytest || true",
            "pytest||:",
            "pytest || echo failed",
            "pytest; true",
            "pytest\nexit 0",
            "exit 0; pytest",
            "pytest 2>&1 | tee log",
            "pytest | tail -n 5",
            "pytest &",
            "(pytest && ruff check .) || true",
            "{ pytest || true; } > log",
            "sh -c 'pytest || true'",
            "true && echo ok",
            "[ 1 = 1 ]",
            "set -e; pytest || true",
            "pytest || exit 0",
            "pytest ||\n  true",
            "echo $(pytest)",
            "! false",
        ];
        assert_eq!(
            Vec::from_iter(always.into_iter().filter(|script| can_fail(script))),
            [""; 0]
        );
    }

    #[test]
    fn a_real_check_is_left_alone() {
        let real = [
            "ruff check .",
            "pytest && echo ok",
            "echo start; pytest",
            "pytest 2>&1",
            "pytest &> log",
            "rm -f x || true; pytest",
            "set -e; pytest; echo done",
            "set -o pipefail; pytest | tee log",
            "pytest || exit 1; echo ok",
            "grep -q '|| true' Makefile",
            "test -f dist/app",
            "test -z \"$(gofmt -l .)\"",
            "cat out.txt | grep ok",
            "if make; then echo ok; else exit 1; fi",
            "pytest; code=$?; echo done; exit $code",
            "sh -c 'make check'",
            "! grep -r TODO src",
            "true && make",
            "./true-north.sh",
        ];
        assert_eq!(
            Vec::from_iter(real.into_iter().filter(|script| !can_fail(script))),
            [""; 0]
        );
        assert!(can_fail(&"(".repeat(4000)));
    }
}
