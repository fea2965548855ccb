//! Showing users' text without letting it act as anything but text.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Access, Segment, Word, secret};

/// Escapes control characters, bidirectional and invisible marks, and bytes that are not UTF-8.
pub fn visible(bytes: &[u8]) -> String {
    as_visible(bytes).into_owned()
}

/// [`visible`], without a copy of text that needs no escapes.
pub fn as_visible(bytes: &[u8]) -> Cow<'_, str> {
    // Without an early end, the loop takes many bytes at a time.
    if bytes.iter().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
        && let Ok(text) = str::from_utf8(bytes)
    {
        return text.into();
    }
    let mut shown = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_deceptive(character) {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02x}");
        }
    }
    shown.into()
}

fn is_deceptive(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
        || matches!(character, '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}')
}

/// A word for reports. A secret is shown by its name, never its value.
pub fn redacted(word: &Word) -> String {
    match &word.taint.secret {
        Some(name) => format!("<secret {name}>"),
        None => match word.known() {
            Some(text) => secret::redact_lossy(text),
            None => secret::redact_lossy(word.to_string().as_bytes()),
        },
    }
}

/// A segment's words on one line: quoted where needed, redacted, and safe for a terminal.
pub fn command_line(segment: &Segment) -> String {
    command_opening(segment, usize::MAX)
}

/// The first `most` characters of [`command_line`], and a mark if there are more.
pub fn command_opening(segment: &Segment, most: usize) -> String {
    let redirections = segment.redirections.iter().map(|redirection| {
        let operator = match redirection.access {
            Access::Read => "< ",
            Access::Truncate => "> ",
            Access::Append => ">> ",
            Access::ReadWrite => "<> ",
        };
        (operator, &redirection.path)
    });
    let mut line = String::with_capacity(64);
    for (operator, word) in
        segment.argv.iter().map(|word| ("", word)).chain(redirections).take(most)
    {
        line.extend([if line.is_empty() { "" } else { " " }, operator]);
        push_quoted(&mut line, word);
    }
    if line.len() > most
        && let Some((end, _)) = line.char_indices().nth(most)
    {
        line.replace_range(end.., "…");
    }
    line
}

fn push_quoted(line: &mut String, word: &Word) {
    let clean = match word.known().filter(|_| word.taint.secret.is_none()) {
        Some(text) => secret::redact(text),
        None => redacted(word).into_bytes().into(),
    };
    let text = as_visible(&clean);
    let is_special = |byte| matches!(byte, b' ' | b'\'' | b'"');
    if word.known().is_some() && (text.is_empty() || text.bytes().any(is_special)) {
        line.push_str(&shlex::try_quote(&text).unwrap_or_default());
    } else {
        line.push_str(&text);
    }
}

/// Serialises a path that may not be UTF-8, which serde's own implementation refuses.
pub mod lossy_path {
    use std::path::PathBuf;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
        path.as_ref().map(|path| path.to_string_lossy()).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<PathBuf>, D::Error> {
        Option::deserialize(input)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_reaches_the_terminal_as_a_control() {
        let shown = super::visible("é\x1b[2K\r\u{202e}x\n".as_bytes());
        assert_eq!(shown, r"é\u{1b}[2K\r\u{202e}x\n");
        assert_eq!(super::visible(b"a\xffb"), r"a\xffb");
    }
}
