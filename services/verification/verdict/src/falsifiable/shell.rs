//! Whether a shell command can exit with anything but 0.

use std::{iter::Peekable, vec::IntoIter};

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Word(String),
    /// One of `;`, `&`, `|`, `&&`, `||`, `(` and `)`.
    Operator(&'static str),
}

pub fn can_fail(script: &str) -> bool {
    can_fail_within(script, 0)
}

fn can_fail_within(script: &str, depth: usize) -> bool {
    let mut reader = Reader {
        tokens: tokens(script).into_iter().peekable(),
        depth,
        errexit: false,
        pipefail: false,
        exits: false,
    };
    reader.list()
}

fn tokens(script: &str) -> Vec<Token> {
    let (mut tokens, mut word, mut chars) = (Vec::new(), None::<String>, script.chars().peekable());
    while let Some(c) = chars.next() {
        let operator = match c {
            '\'' | '"' | '`' => {
                let word = word.get_or_insert_default();
                word.extend(
                    (c == '`')
                        .then_some('$')
                        .into_iter()
                        .chain(chars.by_ref().take_while(|next| *next != c)),
                );
                continue;
            }
            '\\' => {
                word.get_or_insert_default()
                    .extend(chars.next().filter(|next| *next != '\n'));
                continue;
            }
            '(' if word.as_ref().is_some_and(|word| word.ends_with('$')) => {
                word.get_or_insert_default()
                    .extend(chars.by_ref().take_while(|next| *next != ')'));
                continue;
            }
            '#' if word.is_none() => {
                while chars.next_if(|next| *next != '\n').is_some() {}
                continue;
            }
            '&' if chars.next_if_eq(&'&').is_some() => Some("&&"),
            '|' if chars.next_if_eq(&'|').is_some() => Some("||"),
            '&' if !word.as_ref().is_some_and(|word| word.ends_with(['>', '<']))
                && chars.peek() != Some(&'>') =>
            {
                Some("&")
            }
            '|' => Some("|"),
            ';' | '\n' => Some(";"),
            '(' => Some("("),
            ')' => Some(")"),
            _ if c.is_whitespace() => None,
            _ => {
                word.get_or_insert_default().push(c);
                continue;
            }
        };
        tokens.extend(
            word.take()
                .map(grouping)
                .into_iter()
                .chain(operator.map(Token::Operator)),
        );
    }
    tokens.extend(word.map(grouping));
    tokens
}

/// Braces group as parentheses do.
fn grouping(word: String) -> Token {
    match word.as_str() {
        "{" => Token::Operator("("),
        "}" => Token::Operator(")"),
        _ => Token::Word(word),
    }
}

struct Reader {
    tokens: Peekable<IntoIter<Token>>,
    depth: usize,
    errexit: bool,
    pipefail: bool,
    /// Something so far may have ended the script with a failure.
    exits: bool,
}

impl Reader {
    fn eat(&mut self, operator: &'static str) -> bool {
        self.tokens.next_if_eq(&Token::Operator(operator)).is_some()
    }

    /// The status of a list is that of its last command, unless an earlier one can end it.
    fn list(&mut self) -> bool {
        let mut last = false;
        while self.tokens.peek().is_some() && !self.eat(")") {
            if !self.eat(";") {
                let unconditional_exit = self.tokens.peek() == Some(&Token::Word("exit".into()));
                last = self.and_or() & !self.eat("&");
                self.exits |= last && self.errexit;
                if unconditional_exit && self.depth == 0 {
                    break;
                }
            }
        }
        last || self.exits
    }

    fn and_or(&mut self) -> bool {
        let mut can_fail = self.pipeline();
        loop {
            match () {
                () if self.eat("&&") => can_fail |= self.pipeline(),
                () if self.eat("||") => can_fail &= self.pipeline(),
                () => return can_fail,
            }
        }
    }

    fn pipeline(&mut self) -> bool {
        while self.eat(";") {}
        let mut can_fail = self.command();
        while self.eat("|") {
            can_fail = self.command() | (can_fail && self.pipefail);
        }
        can_fail
    }

    fn command(&mut self) -> bool {
        const DEEPEST: usize = 32;
        let mut group = None;
        if self.eat("(") {
            self.depth += 1;
            group = Some(self.depth > DEEPEST || self.list());
            self.depth -= 1;
        }
        let mut words = Vec::new();
        while let Some(Token::Word(word)) =
            self.tokens.next_if(|token| matches!(token, Token::Word(_)))
        {
            words.push(word);
        }
        group.unwrap_or_else(|| self.depth > DEEPEST || self.simple(&words))
    }

    fn simple(&mut self, words: &[String]) -> bool {
        let is_preamble = |word: &&str| {
            word.contains('=') && !word.contains('$')
                || ["then", "else", "do", "env", "command"].contains(word)
        };
        let is_redirection = |word: &&str| {
            word.trim_start_matches(['&', '1', '2'])
                .starts_with(['>', '<'])
        };
        let words: Vec<_> = words
            .iter()
            .map(String::as_str)
            .skip_while(is_preamble)
            .take_while(|word| !is_redirection(word))
            .collect();
        let Some((program, args)) = words.split_first() else {
            return false;
        };
        let reads_a_file = args
            .iter()
            .any(|arg| !arg.starts_with('-') && arg.parse::<u32>().is_err());
        match (program.rsplit('/').next().unwrap_or_default(), args) {
            ("exit", ["0"]) | ("!", ["false"]) | ("exec", ["true"]) => false,
            ("exit" | "exec", _) => {
                self.exits = true;
                true
            }
            ("set", _) => {
                self.errexit |= args
                    .iter()
                    .any(|arg| *arg == "errexit" || (arg.starts_with('-') && arg.contains('e')));
                self.pipefail |= args.contains(&"pipefail");
                false
            }
            (
                "true" | ":" | "echo" | "printf" | "sleep" | "pwd" | "date" | "whoami" | "tee"
                | "export",
                _,
            ) => false,
            ("cat" | "head" | "tail" | "ls" | "sort" | "wc", _) => reads_a_file,
            // A comparison of constants is decided before the work starts.
            ("test" | "[", _) => args
                .iter()
                .any(|arg| arg.contains('$') || (arg.len() == 2 && arg.starts_with('-'))),
            ("sh" | "bash" | "dash" | "zsh", ["-c", script, ..]) => {
                can_fail_within(script, self.depth + 1)
            }
            _ => true,
        }
    }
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
