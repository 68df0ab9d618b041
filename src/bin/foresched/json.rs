//! JSON that is safe to show in a terminal.

use std::io::{self, Write};

use serde::Serialize;

/// Writes `value`, indented if `is_pretty` and otherwise on one line, with no line break after it.
pub(crate) fn write(
    mut output: impl Write,
    value: &impl Serialize,
    is_pretty: bool,
) -> io::Result<()> {
    let text = if is_pretty {
        serde_json::to_string_pretty(value)?
    } else {
        serde_json::to_string(value)?
    };
    // These can only be inside strings, where an escape means the same.
    let mut written = 0;
    for (at, found) in text.char_indices().filter(|&(_, c)| steers_terminal(c)) {
        write!(output, "{}\\u{:04x}", &text[written..at], u32::from(found))?;
        written = at + found.len_utf8();
    }
    output.write_all(&text.as_bytes()[written..])
}

/// Appends `value` as one line.
pub(crate) fn push_line(output: &mut Vec<u8>, value: &impl Serialize) {
    // Our types always serialize, and a vector takes all that it is given.
    let _ = write(&mut *output, value, false);
    output.push(b'\n');
}

/// DEL, the C1 controls and the bidirectional overrides. serde_json escapes the C0 controls itself.
fn steers_terminal(c: char) -> bool {
    matches!(c, '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    #[test]
    fn escaped_text_reads_back_the_same() {
        let (name, mut json) = ("é\u{1b}\u{7f}\u{9b}2J\u{202e}x", Vec::new());
        super::write(&mut json, &[name], false).unwrap();
        assert_eq!(json, r#"["é\u001b\u007f\u009b2J\u202ex"]"#.as_bytes());
        assert_eq!(serde_json::from_slice::<[String; 1]>(&json).unwrap(), [name]);
    }
}
