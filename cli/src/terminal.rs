//! Prints text that may have come from someone else.

use std::{io::Write, ops::RangeInclusive};

/// The characters, beside the controls, that reorder or break a line, or that cannot be seen.
const LAYOUT_CHARACTERS: [RangeInclusive<char>; 6] = [
    '\u{061c}'..='\u{061c}', // the Arabic letter mark
    '\u{200b}'..='\u{200b}', // the space of no width
    '\u{200e}'..='\u{200f}', // the marks of direction
    '\u{2028}'..='\u{202e}', // separators of lines, embeddings and overrides
    '\u{2060}'..='\u{206f}', // invisible operators and isolates
    '\u{feff}'..='\u{feff}', // the byte order mark
];

/// Begins each line after the first, in a text that is to be one line of output.
const CONTINUATION: &str = "\n    | ";

/// Prints a line on standard output, with the arguments of `format!`.
macro_rules! say {
    ($($arguments:tt)*) => {
        $crate::terminal::print_line(&format!($($arguments)*))
    };
}
pub(crate) use say;

/// Prints a line on standard output.
pub fn print_line(line: &str) {
    // A reader that has gone away is no reason to change the exit status.
    let _ = writeln!(std::io::stdout(), "{}", printable(line));
}

/// Prints a line on standard error.
pub fn print_notice(line: &str) {
    eprintln!("{}", printable(line));
}

/// Asks a question that is answered with yes or no. No answer is a no.
pub fn confirm(question: &str) -> bool {
    eprint!("{} [y/N] ", printable(question));

    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Marks the later lines of a text as quoted, so that none can pose as the command's own.
pub fn quote_later_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', CONTINUATION)
}

/// Spells out every character that a terminal would act on. It does so as JSON does, so that
/// printed JSON keeps its value.
fn printable(text: &str) -> String {
    let mut printed = String::with_capacity(text.len());
    for character in text.chars() {
        if is_acted_on(character) {
            printed += &format!("\\u{:04x}", u32::from(character));
        } else {
            printed.push(character);
        }
    }
    printed
}

fn is_acted_on(character: char) -> bool {
    let is_command = character.is_control() && !matches!(character, '\n' | '\t');
    is_command
        || LAYOUT_CHARACTERS
            .iter()
            .any(|range| range.contains(&character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_and_overrides_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\rb\u{202e}"), r"a\u001b[2J\u000db\u202e");
    }

    #[test]
    fn printed_json_keeps_its_value() {
        let value = "a\u{202e}\u{9b}\u{2028}";

        let printed = printable(&serde_json::to_string(value).unwrap());

        assert!(printed.is_ascii());
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), value);
    }

    #[test]
    fn newlines_and_tabs_are_kept() {
        assert_eq!(printable("é\n\tb"), "é\n\tb");
    }
}
