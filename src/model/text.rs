//! Showing users' text without letting it act as anything but text.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Segment, Word, secret};

/// Escapes control characters, bidirectional and invisible marks, and bytes that are not UTF-8.
pub fn visible(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes)
        && bytes.iter().all(|byte| matches!(byte, b' '..=b'~'))
    {
        return text.to_owned();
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
    shown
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
    let quote = |word: &Word| {
        let text = visible(redacted(word).as_bytes());
        let plain = word.known().is_none() || !(text.is_empty() || text.contains([' ', '\'', '"']));
        if plain { text } else { shlex::try_quote(&text).map(Cow::into_owned).unwrap_or_default() }
    };
    let redirections = segment.redirections.iter().map(|redirection| {
        let operator = match redirection.access {
            super::Access::Read => "<",
            super::Access::Truncate => ">",
            super::Access::Append => ">>",
            super::Access::ReadWrite => "<>",
        };
        format!("{operator} {}", quote(&redirection.path))
    });
    segment.argv.iter().map(quote).chain(redirections).collect::<Vec<_>>().join(" ")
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
