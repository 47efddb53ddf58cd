//! Prints text that may have come from someone else.

use std::io::Write;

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

/// Replaces every character that a terminal would take as a command.
fn printable(text: &str) -> String {
    let is_command = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    text.replace(is_command, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_replaced() {
        assert_eq!(printable("a\x1b[2J\rb"), "a\u{fffd}[2J\u{fffd}b");
    }

    #[test]
    fn newlines_and_tabs_are_kept() {
        assert_eq!(printable("é\n\tb"), "é\n\tb");
    }
}
