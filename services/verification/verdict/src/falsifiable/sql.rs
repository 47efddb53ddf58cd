//! Whether a query's answer can depend on the data.

/// Words and punctuation in lower case, without comments. A string literal is one `'`.
fn tokens(query: &str) -> Vec<String> {
    let (query, mut tokens) = (query.to_lowercase(), Vec::new());
    let mut rest = query.trim_start();
    while let Some(first) = rest.chars().next() {
        let through = |from: usize, end: &str| {
            rest[from..]
                .find(end)
                .map_or(rest.len(), |at| from + at + end.len())
        };
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let (length, token) = match first {
            '-' if rest.starts_with("--") => (through(2, "\n"), None),
            '/' if rest.starts_with("/*") => (through(2, "*/"), None),
            '\'' => (through(1, "'"), Some("'")),
            '"' => (through(1, "\""), Some(&rest[..through(1, "\"")])),
            _ => {
                let length = if is_word(first) {
                    rest.find(|c| !is_word(c)).unwrap_or(rest.len())
                } else {
                    first.len_utf8()
                };
                (length, Some(&rest[..length]))
            }
        };
        tokens.extend(token.map(String::from));
        rest = rest[length..].trim_start();
    }
    tokens
}

pub fn reads_a_table(query: &str) -> bool {
    let tokens = tokens(query);
    let at = |index: usize| tokens.get(index).map_or("", String::as_str);
    let defined_here = |name: &str| {
        (0..tokens.len())
            .any(|index| [at(index), at(index + 1), at(index + 2)] == [name, "as", "("])
    };
    // For each open parenthesis, whether it holds a query. In `extract(day from now())`, `from` names no table.
    let mut selects = vec![true];
    (0..tokens.len()).any(|index| {
        match at(index) {
            "(" => selects.push(false),
            ")" if selects.len() > 1 => drop(selects.pop()),
            "select" => selects
                .last_mut()
                .into_iter()
                .for_each(|selects| *selects = true),
            _ => {}
        }
        let name = at(index + 1);
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '"');
        let introduces = matches!(at(index), "join" | "table")
            || (at(index) == "from" && selects.last() == Some(&true));
        introduces && is_name && at(index + 2) != "(" && !defined_here(name)
    })
}

/// Whether the answer is a bare count, which is never under 0.
pub fn only_counts(query: &str) -> bool {
    let tokens = tokens(query);
    let close = tokens.iter().position(|token| token == ")").unwrap_or(0);
    tokens.iter().take(3).eq(["select", "count", "("])
        && tokens.get(close + 1).is_some_and(|next| next == "from")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_of_constants_is_told_from_one_that_reads() {
        let constant = [
            "select 10",
            "SELECT 10 -- from signups",
            "select 'from signups'",
            "select /* from t */ 1",
            "select n from (values (10)) v (n)",
            "select count(*) from generate_series(1, 10)",
            "with t as (select 10) select * from t",
            "select extract(day from current_date)",
        ];
        assert_eq!(
            Vec::from_iter(constant.into_iter().filter(|query| reads_a_table(query))),
            [""; 0]
        );
        let reading = [
            "select count(*) from signups",
            "SELECT(SELECT max(n) FROM\"T\")",
            "with t as (select * from a.b) select count(*) from t",
            "select 1 from generate_series(1, 2) g join t on true",
        ];
        assert!(reading.into_iter().all(reads_a_table));
        assert!(
            only_counts("SELECT count(*) FROM t") && !only_counts("select count(*) - 5 from t")
        );
    }
}
