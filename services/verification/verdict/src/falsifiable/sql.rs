//! Whether a query's answer can depend on the data.

/// The token that stands for any string literal.
const STRING_LITERAL: &str = "'";

/// Whether a query reads a table, and not only constants and functions.
pub fn reads_a_table(query: &str) -> bool {
    let query = query.to_lowercase();
    let tokens = tokenize(&query);

    // For the query and each open parenthesis, whether it holds a `select`. In one that does not,
    // such as `extract(day from now())`, `from` names no table.
    let mut scopes = vec![true];

    for (index, &token) in tokens.iter().enumerate() {
        let is_followed_by_table = || starts_with_table(&tokens[index + 1..], &tokens);

        match token {
            "(" => scopes.push(false),
            ")" if scopes.len() > 1 => {
                scopes.pop();
            }
            "select" => {
                if let Some(holds_select) = scopes.last_mut() {
                    *holds_select = true;
                }
            }
            "from" if scopes.last() == Some(&true) && is_followed_by_table() => return true,
            "join" | "table" if is_followed_by_table() => return true,
            _ => {}
        }
    }
    false
}

/// Whether `rest` begins with a name that is neither a function's nor defined in `query`.
fn starts_with_table(rest: &[&str], query: &[&str]) -> bool {
    match rest {
        [] | [_, "(", ..] => false,
        [name, ..] => is_name(name) && !is_defined_by_with(name, query),
    }
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '"'))
}

fn is_defined_by_with(name: &str, query: &[&str]) -> bool {
    query.windows(3).any(|tokens| tokens == [name, "as", "("])
}

/// Whether the answer is a bare count, which is never under 0.
pub fn only_counts(query: &str) -> bool {
    let query = query.to_lowercase();
    let tokens = tokenize(&query);

    let ["select", "count", "(", rest @ ..] = &tokens[..] else {
        return false;
    };
    let Some(close) = rest.iter().position(|token| *token == ")") else {
        return false;
    };
    rest.get(close + 1) == Some(&"from")
}

/// Splits a query into words, quoted names, punctuation and [`STRING_LITERAL`]s, without comments.
fn tokenize(query: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = query.trim_start();

    while let Some(first) = rest.chars().next() {
        let (lexeme, after) = rest.split_at(lexeme_length(rest, first));
        rest = after.trim_start();

        let is_comment = lexeme.starts_with("--") || lexeme.starts_with("/*");
        if first == '\'' {
            tokens.push(STRING_LITERAL);
        } else if !is_comment {
            tokens.push(lexeme);
        }
    }
    tokens
}

/// The length in bytes of the token or comment at the start of `text`, which begins with `first`.
fn lexeme_length(text: &str, first: char) -> usize {
    let enclosed = |open: &str, close: &str| match text[open.len()..].find(close) {
        Some(inner_length) => open.len() + inner_length + close.len(),
        None => text.len(),
    };

    match first {
        '-' if text.starts_with("--") => enclosed("--", "\n"),
        '/' if text.starts_with("/*") => enclosed("/*", "*/"),
        '\'' => enclosed("'", "'"),
        '"' => enclosed("\"", "\""),
        _ if is_word_char(first) => text.find(|next| !is_word_char(next)).unwrap_or(text.len()),
        _ => first.len_utf8(),
    }
}

fn is_word_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_split_into_words_and_punctuation() {
        assert_eq!(
            tokenize("max(größe_1)-1"),
            ["max", "(", "größe_1", ")", "-", "1"]
        );
    }

    #[test]
    fn a_quoted_name_is_one_token() {
        assert_eq!(tokenize(r#"from"a b""#), ["from", r#""a b""#]);
    }

    #[test]
    fn an_open_quote_or_comment_runs_to_the_end() {
        assert_eq!(tokenize("a 'b c"), ["a", STRING_LITERAL]);
        assert_eq!(tokenize("a /* b c"), ["a"]);
    }

    #[test]
    fn from_join_and_table_each_read_a_table() {
        assert!(reads_a_table("select count(*) from signups"));
        assert!(reads_a_table(
            "select 1 from generate_series(1, 2) g join t on true"
        ));
        assert!(reads_a_table("table signups"));
    }

    #[test]
    fn a_table_in_a_subquery_is_read() {
        assert!(reads_a_table(r#"SELECT(SELECT max(n) FROM"T")"#));
        assert!(reads_a_table(
            "with t as (select * from a.b) select count(*) from t"
        ));
    }

    #[test]
    fn constants_are_no_table() {
        assert!(!reads_a_table("select 10"));
        assert!(!reads_a_table("select n from (values (10)) v (n)"));
        assert!(!reads_a_table("with t as (select 10) select * from t"));
    }

    #[test]
    fn a_function_is_no_table() {
        assert!(!reads_a_table(
            "select count(*) from generate_series(1, 10)"
        ));
    }

    #[test]
    fn comments_and_strings_name_no_table() {
        assert!(!reads_a_table("SELECT 10 -- from signups"));
        assert!(!reads_a_table("select /* from t */ 1"));
        assert!(!reads_a_table("select 'from signups'"));
    }

    #[test]
    fn from_among_arguments_names_no_table() {
        assert!(!reads_a_table("select extract(day from current_date)"));
    }

    #[test]
    fn a_broken_query_is_read_as_far_as_it_goes() {
        assert!(!reads_a_table("select 1 from"));
        assert!(reads_a_table(")) select 1 from t"));
    }

    #[test]
    fn a_bare_count_only_counts() {
        assert!(only_counts("SELECT count(*) FROM t"));
        assert!(only_counts("select count(distinct id) from t"));
    }

    #[test]
    fn anything_else_may_be_negative() {
        assert!(!only_counts("select count(*) - 5 from t"));
        assert!(!only_counts("select sum(n) from t"));
        assert!(!only_counts("select count("));
    }
}
