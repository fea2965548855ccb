//! The one detector of secrets, for the rules and for redaction alike.
//!
//! It runs on every command, so it is a single pass over the words of the text, with no regex.

mod context;
mod names;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;

use context::Client;
use names::Kind;

/// One plain word to a shell, so that a redacted command can still be judged.
pub const MARKER: &str = "[redacted]";

/// Whether a variable with this name and value holds a secret.
pub fn is_secret_variable(name: &[u8], value: &[u8]) -> bool {
    // Nearly every segment looks these up, and scanning them would cost more than judging it.
    if matches!(name, b"PATH" | b"HOME" | b"PWD") {
        return false;
    }
    let is_path = [b"/".as_slice(), b"~/", b"./", b"../"].iter().any(|p| value.starts_with(p))
        && !shapes::looks_like_base64(value);
    names::kind(name).is_some_and(|kind| !is_path && kind.accepts(value)) || !find(value).is_empty()
}

/// Whether a variable of this name would hold a secret, for when its value is not known.
pub fn is_secret_name(name: &[u8]) -> bool {
    names::kind(name).is_some_and(|kind| kind != Kind::Key || name.len() > "KEY".len())
}

/// Where `text` holds something shaped like a secret: in order, and without overlaps.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    if may_hold_secret(text) { scan(text) } else { Vec::new() }
}

fn scan(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut client = None;
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        if !is_word_byte(byte) {
            if matches!(byte, b'\n' | b';' | b'|') && before(text, at) != Some(b'\\') {
                client = None;
            }
            at += 1;
            continue;
        }
        let name = run(text, at, is_word_byte);
        let word = at..at + name.len();
        client = match Client::named(name) {
            // So common a word does not end the reach of a program's name.
            Some(Client::Settings) => client.or(Some(Client::Settings)),
            named => named.or(client),
        };
        let secret = shapes::at(text, &word).or_else(|| context::after(text, &word, client));
        at = secret.as_ref().map_or(word.end, |secret| secret.end.max(at + 1));
        found.extend(secret);
    }
    found
}

/// Rules out most paths and names at little cost. A secret needs a long run, or an option, or a
/// mark such as `=` or a blank.
fn may_hold_secret(text: &[u8]) -> bool {
    let (mut run, mut previous) = (0, b'/');
    text.iter().any(|&byte| {
        let starts_option = byte == b'-' && matches!(previous, b'/' | b'.');
        (run, previous) = (if byte == b'/' { 0 } else { run + 1 }, byte);
        starts_option
            || run >= shapes::SHORTEST_RUN
            || !(is_word_byte(byte) || b"/.".contains(&byte))
    })
}

/// For each argument, whether it is a secret only because of the others, as after `--password`.
pub fn by_context<'a>(
    arguments: impl Iterator<Item = &'a [u8]> + Clone,
) -> impl Iterator<Item = bool> {
    let mut secrets = find(&bstr::join(" ", arguments.clone())).into_iter().peekable();
    let mut start = 0;
    arguments.map(move |argument| {
        while secrets.next_if(|secret| secret.end <= start).is_some() {}
        start += argument.len() + 1;
        secrets.peek().is_some_and(|secret| secret.start + 1 < start) && find(argument).is_empty()
    })
}

/// `text` with each secret replaced by a marker.
pub fn redact(text: &[u8]) -> Cow<'_, [u8]> {
    let secrets = find(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut clean = Vec::with_capacity(text.len());
    let mut at = 0;
    for secret in secrets {
        clean.extend_from_slice(text.get(at..secret.start).unwrap_or_default());
        clean.extend_from_slice(MARKER.as_bytes());
        at = secret.end;
    }
    clean.extend_from_slice(from(text, at));
    Cow::Owned(clean)
}

/// [`redact`], for text that is shown or stored as UTF-8.
pub fn redact_lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(&redact(text)).into_owned()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn from(text: &[u8], at: usize) -> &[u8] {
    text.get(at..).unwrap_or_default()
}

fn before(text: &[u8], at: usize) -> Option<u8> {
    text.get(at.checked_sub(1)?).copied()
}

/// The bytes from `at` on, for as long as `accept` holds.
fn run(text: &[u8], at: usize, accept: impl Fn(u8) -> bool) -> &[u8] {
    let rest = from(text, at);
    rest.get(..rest.iter().take_while(|&&byte| accept(byte)).count()).unwrap_or_default()
}

fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|entry| word.eq_ignore_ascii_case(entry.as_bytes()))
}

#[cfg(test)]
mod tests;
