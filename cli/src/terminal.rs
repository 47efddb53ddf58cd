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
