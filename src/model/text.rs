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
    String::from_utf8_lossy(&redacted_bytes(word)).into_owned()
}

fn redacted_bytes(word: &Word) -> Cow<'_, [u8]> {
    match (&word.taint.secret, word.known()) {
        (Some(name), _) => format!("<secret {name}>").into_bytes().into(),
        (None, Some(text)) => secret::redact(text),
        (None, None) => secret::redact(word.to_string().as_bytes()).into_owned().into(),
    }
}

/// Like [`redacted`], but each word is judged among the others.
pub fn redacted_words(words: &[Word]) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let are_secret = secret::by_context(words.iter().map(Word::prefix));
    words.iter().zip(are_secret).map(|(word, is_secret)| match &word.taint.secret {
        None if is_secret => secret::MARKER.as_bytes().into(),
        _ => redacted_bytes(word),
    })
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
        (operator, &redirection.path, redacted_bytes(&redirection.path))
    });
    let mut line = String::with_capacity(64);
    let argv = segment.argv.get(..most).unwrap_or(&segment.argv);
    let words = argv.iter().zip(redacted_words(argv)).map(|(word, clean)| ("", word, clean));
    for (operator, word, clean) in words.chain(redirections).take(most) {
        line.extend([if line.is_empty() { "" } else { " " }, operator]);
        push_quoted(&mut line, word, &as_visible(&clean));
    }
    if line.len() > most
        && let Some((end, _)) = line.char_indices().nth(most)
    {
        line.replace_range(end.., "…");
    }
    line
}

fn push_quoted(line: &mut String, word: &Word, text: &str) {
    let is_special = |byte| matches!(byte, b' ' | b'\'' | b'"');
    if word.known().is_some() && (text.is_empty() || text.bytes().any(is_special)) {
        line.push_str(&shlex::try_quote(text).unwrap_or_default());
    } else {
        line.push_str(text);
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
    fn a_word_is_redacted_among_the_others() {
        for (command, shown) in [
            ("curl -u me:hunter22 example.com", "curl -u [redacted] example.com"),
            ("mysql -phunter22 shop", "mysql [redacted] shop"),
            ("tool --password hunter22 go", "tool --password [redacted] go"),
        ] {
            let argv = command.split(' ').map(Into::into).collect();
            assert_eq!(super::command_line(&super::Segment { argv, ..Default::default() }), shown);
        }
    }

    #[test]
    fn nothing_reaches_the_terminal_as_a_control() {
        let shown = super::visible("é\x1b[2K\r\u{202e}x\n".as_bytes());
        assert_eq!(shown, r"é\u{1b}[2K\r\u{202e}x\n");
        assert_eq!(super::visible(b"a\xffb"), r"a\xffb");
    }
}
