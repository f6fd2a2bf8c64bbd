//! Makes text safe to print. Reports, errors and warnings all pass through here, so a name or a
//! value from a file cannot move the cursor, reorder a line or pose as a line of its own.

use std::{
    env,
    io::{self, Write},
    process,
};

use clap::Parser;
use warpfuse::cuda;

/// `text` on one line, with each character that a terminal would obey or hide written as in
/// `\u{1b}`.
pub fn escape(text: &str) -> String {
    replace_unprintable(text, |c| c.escape_default().collect())
}

/// The same for a line of JSON, whose value does not change.
pub fn escape_json(json: &str) -> String {
    replace_unprintable(json, |c| {
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
    })
}

pub fn print_error(error: &anyhow::Error) {
    // Only the GPU's errors are meant to have several lines, such as those of a compiler's log.
    let is_from_gpu = error.chain().any(|cause| {
        cause.is::<cuda::Error>() || matches!(cause.downcast_ref(), Some(warpfuse::Error::Cuda(_)))
    });
    let message = format!("{error:#}");
    let message = if is_from_gpu { escape_lines(&message, "\n  ") } else { escape(&message) };
    writeln!(io::stderr(), "error: {message}").ok();
}

/// Parses the arguments, or prints help or their mistake and exits. A mistake quotes its argument,
/// which a shell may have taken from a file's name.
pub fn parse_arguments<P: Parser>() -> P {
    let error = match P::try_parse() {
        Ok(parsed) => return parsed,
        Err(error) => error,
    };
    let arguments: Vec<_> = env::args_os().map(|it| it.to_string_lossy().into_owned()).collect();
    if arguments.iter().all(|argument| argument.chars().all(is_printable)) {
        error.exit();
    }
    // Parsing the escaped arguments nearly always fails in the same way. That message is safe for
    // clap to print itself, in its usual layout.
    if let Err(escaped) = P::try_parse_from(arguments.iter().map(|argument| escape(argument))) {
        escaped.exit();
    }
    writeln!(io::stderr(), "{}", escape_lines(&error.to_string(), "\n")).ok();
    process::exit(error.exit_code())
}

/// Stderr, for the log. Each write must be one whole message.
pub struct Log;

impl Write for Log {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        writeln!(
            io::stderr(),
            "{}",
            escape_lines(&String::from_utf8_lossy(message), "\n        ")
        )?;
        Ok(message.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

fn escape_lines(text: &str, separator: &str) -> String {
    text.lines().map(escape).collect::<Vec<_>>().join(separator)
}

fn replace_unprintable(text: &str, replacement: impl Fn(char) -> String) -> String {
    let mut replaced = String::with_capacity(text.len());
    for c in text.chars() {
        if is_printable(c) { replaced.push(c) } else { replaced.push_str(&replacement(c)) }
    }
    replaced
}

fn is_printable(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // The standard library escapes control, format and separator characters. It also escapes an
    // accent that starts a string, so a letter goes first.
    String::from_iter(['a', c]).escape_debug().count() == 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_terminal_would_obey_or_hide_is_escaped() {
        let ordinary = "e\u{301} °C 温度 वर्षा 🌧 \"a\\b\"";
        assert_eq!(escape(ordinary), ordinary);
        assert_eq!(
            escape("\x1b[2J\r\n\x7f\u{9b}\u{202e}\u{2066}\u{2028}\u{200b}"),
            r"\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}\u{2066}\u{2028}\u{200b}"
        );
        assert_eq!(escape_json("\"é\u{9b}\u{e0041}\""), r#""é\u009b\udb40\udc41""#);
    }
}
