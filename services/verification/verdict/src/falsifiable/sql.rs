//! Whether a query's answer can depend on the data.

/// The token that stands for any string literal.
const STRING_LITERAL: &str = "'";

/// Built-in functions that read no table. Any other function may.
#[rustfmt::skip]
const PLAIN_FUNCTIONS: &[&str] = &[
    "abs",
    "array_length",
    "avg",
    "cast",
    "ceil",
    "coalesce",
    "concat",
    "count",
    "date_part",
    "date_trunc",
    "extract",
    "floor",
    "generate_series",
    "greatest",
    "least",
    "length",
    "lower",
    "max",
    "min",
    "now",
    "nullif",
    "pg_sleep",
    "power",
    "random",
    "round",
    "sqrt",
    "substring",
    "sum",
    "trim",
    "unnest",
    "upper",
];

/// Keywords that can stand before a parenthesis, and are no functions.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "all",
    "and",
    "any",
    "array",
    "as",
    "between",
    "by",
    "case",
    "distinct",
    "else",
    "except",
    "exists",
    "filter",
    "from",
    "having",
    "in",
    "intersect",
    "join",
    "lateral",
    "limit",
    "materialized",
    "not",
    "on",
    "or",
    "over",
    "row",
    "select",
    "then",
    "union",
    "using",
    "values",
    "when",
    "where",
];

/// Keywords that end the list of tables after `from`.
const AFTER_TABLES: &[&str] = &["group", "order", "select", "window"];

/// Where the reader is, within the query or within one pair of parentheses.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// There is no `select`, so `from` names no table, as in `extract(day from now())`.
    Arguments,
    Query,
    /// After the `from` of a query, where a comma brings another table.
    Tables,
}

/// Whether a query reads a table or calls a function that may, and does not only use constants.
pub fn reads_a_table(query: &str) -> bool {
    let query = query.to_lowercase();
    let tokens = tokenize(&query);

    let mut scope = Scope::Query;
    let mut outer_scopes = Vec::new();

    for (index, &token) in tokens.iter().enumerate() {
        match token {
            "(" => {
                outer_scopes.push(scope);
                scope = Scope::Arguments;
            }
            ")" => scope = outer_scopes.pop().unwrap_or(scope),
            "select" => scope = Scope::Query,
            "from" if scope != Scope::Arguments => scope = Scope::Tables,
            _ if scope == Scope::Tables && AFTER_TABLES.contains(&token) => scope = Scope::Query,
            _ => {}
        }

        let brings_table = match token {
            "from" | "," => scope == Scope::Tables,
            "join" | "table" => true,
            _ => false,
        };
        let (before, rest) = tokens.split_at(index + 1);
        if (brings_table && starts_with_table(before, rest)) || starts_with_call(before, rest) {
            return true;
        }
    }
    false
}

/// Whether `rest` begins with a name that is neither a function's nor defined in `before`.
fn starts_with_table(before: &[&str], rest: &[&str]) -> bool {
    match rest {
        [] | [_, "(", ..] => false,
        [name, ..] => is_name(name) && !is_defined_by_with(name, before),
    }
}

/// Whether `rest` begins with the call of a function that may read a table.
fn starts_with_call(before: &[&str], rest: &[&str]) -> bool {
    let [name, "(", ..] = rest else {
        return false;
    };

    // In `(…) v (n)`, `as v (n)`, `with v (n)` and `::numeric(5)`, it is an alias or a type.
    let is_alias_or_type = matches!(before.last(), Some(&(")" | "as" | "with" | ":")));
    let is_known = KEYWORDS.contains(name) || PLAIN_FUNCTIONS.contains(name);
    is_name(name) && !is_alias_or_type && !is_known
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '"'))
}

/// Within its own definition a name is still the table's, unless that is recursive.
fn is_defined_by_with(name: &str, before: &[&str]) -> bool {
    let is_definition = |tokens: &[&str]| tokens == [name, "as", "("];
    let Some(start) = before.windows(3).position(is_definition) else {
        return false;
    };
    before.contains(&"recursive") || closes_its_parenthesis(&before[start + 2..])
}

/// Whether the parenthesis with which `tokens` begin is closed among them.
fn closes_its_parenthesis(tokens: &[&str]) -> bool {
    let mut depth = 0;
    tokens.iter().any(|&token| {
        match token {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        depth == 0
    })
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
    fn a_plain_function_is_no_table() {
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

    #[test]
    fn any_other_function_may_read_a_table() {
        assert!(reads_a_table("select n from f()"));
        assert!(reads_a_table("select signups_since('2026-01-01')"));
        assert!(reads_a_table("select coalesce(stats.signups(), 0)"));
        assert!(reads_a_table(
            "select 1 from unnest(array[1]), lateral f(1)"
        ));
    }

    #[test]
    fn keywords_types_and_aliases_are_no_functions() {
        assert!(!reads_a_table("select (1 in (1, 2))::numeric(5)"));
        assert!(!reads_a_table("select n from unnest(array[1]) as v (n)"));
    }

    #[test]
    fn a_table_is_read_anywhere_in_the_list() {
        assert!(reads_a_table("select 1 from generate_series(1, 2) g, t"));
        assert!(!reads_a_table(
            "select a, b from (select 1 a, 2 b) v order by a, b"
        ));
    }

    #[test]
    fn a_table_is_read_by_a_definition_of_the_same_name() {
        assert!(reads_a_table(
            "with users as (select * from users) select count(*) from users"
        ));
    }
}
