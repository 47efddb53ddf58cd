//! Splits a shell script into words and operators.

use std::{iter::Peekable, str::Chars};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A word without its quotes. A command substitution stays in it, marked by a `$`.
    Word(String),
    /// A redirection such as `<` or `>>`, without its descriptor. The next word is its target.
    Redirection(String),
    Operator(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    /// `;`, or the end of a line.
    Separator,
    /// `&`
    Background,
    /// `|` or `|&`
    Pipe,
    /// `&&`
    And,
    /// `||`
    Or,
    /// `(` or `{`
    OpenGroup,
    /// `)` or `}`
    CloseGroup,
}

pub(super) fn tokenize(script: &str) -> Vec<Token> {
    let mut lexer = Lexer {
        chars: script.chars().peekable(),
        word: None,
        tokens: Vec::new(),
    };

    while let Some(character) = lexer.chars.next() {
        lexer.read(character);
    }
    lexer.end_word();

    lexer.tokens
}

struct Lexer<'a> {
    chars: Peekable<Chars<'a>>,
    /// The word that is being read. Empty quotes make one that is empty.
    word: Option<String>,
    tokens: Vec<Token>,
}

impl Lexer<'_> {
    /// Reads whatever begins with `character`.
    fn read(&mut self, character: char) {
        match character {
            '\'' => self.read_until(character),
            '"' => self.read_double_quoted(),
            '`' => {
                self.word().push('$');
                self.read_until('`');
            }
            '(' if self.word_ends_with('$') => self.read_substitution(),
            '<' | '>' => self.read_redirection(character),
            '\\' => self.read_escape(),
            '#' if self.word.is_none() => self.skip_comment(),
            '&' => self.read_ampersand(),
            '|' => self.read_bar(),
            ';' | '\n' => self.push_operator(Operator::Separator),
            '(' => self.push_operator(Operator::OpenGroup),
            ')' => self.push_operator(Operator::CloseGroup),
            _ if character.is_whitespace() => self.end_word(),
            _ => self.word().push(character),
        }
    }

    /// Adds all that comes before `end` to the word, and skips `end`.
    fn read_until(&mut self, end: char) {
        let enclosed = self.chars.by_ref().take_while(|next| *next != end);
        self.word.get_or_insert_default().extend(enclosed);
    }

    /// Adds all that comes before the closing quote to the word. A backslash hides a quote.
    fn read_double_quoted(&mut self) {
        let word = self.word.get_or_insert_default();
        while let Some(character) = self.chars.next() {
            match character {
                '"' => return,
                '\\' => word.extend(self.chars.next()),
                _ => word.push(character),
            }
        }
    }

    /// Adds all that comes before the matching `)` to the word.
    fn read_substitution(&mut self) {
        let mut depth = 0_usize;
        while let Some(character) = self.chars.next() {
            match character {
                ')' if depth == 0 => return,
                ')' => depth -= 1,
                '(' => depth += 1,
                '\'' | '"' => {
                    self.read_until(character);
                    continue;
                }
                _ => {}
            }
            self.word().push(character);
        }
    }

    fn read_redirection(&mut self, first: char) {
        // `<(…)` is a substitution, which stands for a file.
        if self.eat('(') {
            self.word().push('$');
            self.read_substitution();
            return;
        }

        let _descriptor = self.word.take_if(|word| word.parse::<u8>().is_ok());
        self.end_word();

        let mut operator = String::from(first);
        while let Some(next) = self.chars.next_if(|next| "<>&|".contains(*next)) {
            operator.push(next);
        }
        self.tokens.push(Token::Redirection(operator));
    }

    /// Adds the character after a backslash to the word, unless it ends the line.
    fn read_escape(&mut self) {
        let word = self.word.get_or_insert_default();
        if let Some(escaped) = self.chars.next()
            && escaped != '\n'
        {
            word.push(escaped);
        }
    }

    fn skip_comment(&mut self) {
        while self.chars.next_if(|next| *next != '\n').is_some() {}
    }

    fn read_ampersand(&mut self) {
        if self.eat('&') {
            self.push_operator(Operator::And);
        } else if self.eat('>') {
            // `&> log` redirects both outputs.
            self.read_redirection('>');
        } else {
            self.push_operator(Operator::Background);
        }
    }

    fn read_bar(&mut self) {
        if self.eat('|') {
            self.push_operator(Operator::Or);
        } else {
            self.eat('&');
            self.push_operator(Operator::Pipe);
        }
    }

    /// Skips the next character if it is `expected`, and says whether it did.
    fn eat(&mut self, expected: char) -> bool {
        self.chars.next_if_eq(&expected).is_some()
    }

    /// The word that is being read, which begins here if there is none.
    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    fn word_ends_with(&self, ending: char) -> bool {
        self.word
            .as_ref()
            .is_some_and(|word| word.ends_with(ending))
    }

    fn push_operator(&mut self, operator: Operator) {
        self.end_word();
        self.tokens.push(Token::Operator(operator));
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else {
            return;
        };

        // A brace that stands alone groups as a parenthesis does.
        self.tokens.push(match word.as_str() {
            "{" => Token::Operator(Operator::OpenGroup),
            "}" => Token::Operator(Operator::CloseGroup),
            _ => Token::Word(word),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(text: &str) -> Token {
        Token::Word(text.into())
    }

    fn redirection(operator: &str) -> Token {
        Token::Redirection(operator.into())
    }

    #[test]
    fn an_operator_needs_no_space_around_it() {
        let operators = [
            (";", Operator::Separator),
            ("\n", Operator::Separator),
            ("&", Operator::Background),
            ("|", Operator::Pipe),
            ("&&", Operator::And),
            ("||", Operator::Or),
            ("(", Operator::OpenGroup),
            (")", Operator::CloseGroup),
        ];

        for (text, operator) in operators {
            let expected = [word("a"), Token::Operator(operator), word("b")];
            assert_eq!(tokenize(&format!("a{text}b")), expected);
        }
    }

    #[test]
    fn quotes_and_backslashes_hide_operators() {
        assert_eq!(tokenize(r#"'a || b'"; c"\&"#), [word("a || b; c&")]);
    }

    #[test]
    fn an_open_quote_runs_to_the_end() {
        assert_eq!(tokenize("'a; b"), [word("a; b")]);
    }

    #[test]
    fn empty_quotes_are_a_word() {
        assert_eq!(tokenize("''"), [word("")]);
    }

    #[test]
    fn a_substitution_is_one_word_with_a_dollar_sign() {
        assert_eq!(tokenize("$(a | b)"), [word("$a | b")]);
        assert_eq!(tokenize("`a | b`"), [word("$a | b")]);
    }

    #[test]
    fn an_ampersand_in_a_redirection_is_no_operator() {
        assert_eq!(
            tokenize("2>&1 &>log"),
            [redirection(">&"), word("1"), redirection(">"), word("log")]
        );
    }

    #[test]
    fn a_redirection_needs_no_space_around_it() {
        assert_eq!(tokenize("a<b"), [word("a"), redirection("<"), word("b")]);
    }

    #[test]
    fn a_comment_begins_only_between_words() {
        assert_eq!(tokenize("a#b # c"), [word("a#b")]);
    }

    #[test]
    fn only_a_brace_that_stands_alone_groups() {
        assert_eq!(
            tokenize("{ ${a}"),
            [Token::Operator(Operator::OpenGroup), word("${a}")]
        );
    }
}
