//! Secrets that are known by their own form: providers' tokens, JWTs and private keys.

use std::ops::Range;

use bstr::ByteSlice;

use super::{before, from, is_word_byte, run};

const SHORTEST_TOKEN: usize = 16;
/// Each of these secrets starts with a dash, or with this many word bytes and dots.
pub const SHORTEST_RUN: usize = "discord.com".len();

/// Each provider's prefix, and the unbroken run of letters and digits that must follow it.
/// Together they are never shorter than [`has_long_run`] asks.
#[rustfmt::skip]
const PREFIXES: &[(&str, usize)] = &[
    ("AGE-SECRET-KEY-", 40), ("AIza", 12), ("ATATT", 16), ("GOCSPX-", 10), ("SG.", 10),
    ("dapi", 32), ("doo_v1_", 32), ("dop_v1_", 32), ("dckr_pat_", 10), ("dp.pt.", 20),
    ("dp.st.", 20), ("fo1_", 16), ("gho_", 16), ("ghp_", 16), ("ghr_", 16), ("ghs_", 16),
    ("ghu_", 16), ("github_pat_", 16), ("gldt-", 10), ("glpat-", 10), ("glrt-", 10), ("glsa_", 20),
    ("gsk_", 32), ("hf_", 30), ("hvb.", 16), ("hvs.", 16), ("lin_api_", 20), ("nfp_", 30),
    ("npm_", 30), ("ntn_", 30), ("pplx-", 30), ("pul-", 40), ("pypi-AgE", 12), ("r8_", 30),
    ("rk_live_", 16), ("rk_test_", 16), ("rubygems_", 32), ("sbp_", 32), ("shpat_", 32),
    ("shpss_", 32), ("sk-ant-", 8), ("sk-proj-", 8), ("sk-", 16), ("sk_live_", 12),
    ("sk_test_", 12), ("sntrys_", 20), ("sq0atp-", 12), ("tskey-", 16), ("whsec_", 16),
    ("xai-", 32), ("xapp-", 10), ("xoxa-", 8), ("xoxb-", 8), ("xoxp-", 8), ("xoxr-", 8),
    ("xoxs-", 8), ("ya29.", 16),
];

/// Addresses that are themselves the credential.
const WEBHOOKS: &[&str] = &["hooks.slack.com/services/", "discord.com/api/webhooks/"];

/// The secret that starts with this word, if one does.
pub fn at(text: &[u8], word: &Range<usize>) -> Option<Range<usize>> {
    // The end of `\n` or `%3D` is no part of the word that follows it.
    let escape = match before(text, word.start) {
        Some(b'\\') => 1,
        Some(b'%') => 2,
        _ => 0,
    };
    starting(text, word.start)
        .or_else(|| (escape > 0).then(|| starting(text, word.start + escape)).flatten())
}

fn starting(text: &[u8], start: usize) -> Option<Range<usize>> {
    let rest = from(text, start);
    let length = match rest.get(..SHORTEST_TOKEN)? {
        [b'-', b'-', b'-', b'-', b'-', b'B', ..] => private_key(rest)?,
        [b'e', b'y', b'J', ..] => web_token(rest)?,
        [b'A', b'K' | b'S', b'I', b'A', ..] => {
            let id = run(rest, 0, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
            (id.len() == 20).then_some(id.len())?
        }
        [first @ (b'h' | b'd'), ..] if let Some(path) = webhook(rest, *first) => {
            return Some(start + path.start..start + path.end);
        }
        _ if !has_long_run(rest) => return None,
        [first, second, ..] => prefixed(rest, [*first, *second])?,
        _ => return None,
    };
    Some(start..start + length)
}

/// Whether the word, and those joined to it by dots, could be as long as the shortest token.
fn has_long_run(text: &[u8]) -> bool {
    const SHORTEST: usize = "xoxb-".len() + 8;
    text.iter().take(SHORTEST).all(|&byte| is_word_byte(byte) || byte == b'.')
}

fn prefixed(text: &[u8], start: [u8; 2]) -> Option<usize> {
    let (prefix, needed) = PREFIXES.iter().find(|(prefix, _)| {
        prefix.as_bytes().first_chunk() == Some(&start) && text.starts_with_str(prefix)
    })?;
    let body = run(text, prefix.len(), is_word_byte);
    let is_real = |piece: &[u8]| {
        piece.len() >= *needed && !piece.iter().all(|byte| byte.eq_ignore_ascii_case(&b'x'))
    };
    if !body.split(|byte| !byte.is_ascii_alphanumeric()).any(is_real) {
        return None;
    }
    // These have a second part, and are common starts of ordinary names.
    let mut end = prefix.len() + body.len();
    if prefix.ends_with('.') {
        if !looks_random(body) {
            return None;
        }
        end += run(text, end, |byte| is_word_byte(byte) || byte == b'.').len();
    }
    Some(end)
}

fn webhook(text: &[u8], first: u8) -> Option<Range<usize>> {
    let mut candidates = WEBHOOKS.iter().filter(|known| known.as_bytes().first() == Some(&first));
    let start = candidates.find(|known| text.starts_with_str(known))?.len();
    let path = run(text, start, |byte| is_word_byte(byte) || byte == b'/');
    (path.len() >= 24).then_some(start..start + path.len())
}

fn web_token(text: &[u8]) -> Option<usize> {
    let mut end = run(text, 0, is_word_byte).len();
    for _ in ["claims", "signature"] {
        (text.get(end) == Some(&b'.')).then_some(())?;
        end += 1 + run(text, end + 1, is_word_byte).len();
    }
    (end >= 30).then_some(end)
}

/// A PEM block. A header with nothing after it is a pattern that someone is searching for.
fn private_key(text: &[u8]) -> Option<usize> {
    let label = run(text, "-----".len(), |byte| byte.is_ascii_alphanumeric() || byte == b' ');
    if !label.starts_with(b"BEGIN ") || !label.contains_str("PRIVATE KEY") {
        return None;
    }
    let header = "-----".len() * 2 + label.len();
    let rest = from(text, header);
    let dashes = rest.find("-----").unwrap_or(rest.len());
    let in_body = |byte: u8| is_word_byte(byte) || b"+/=\\:, \t\r\n".contains(&byte);
    let body = run(rest.get(..dashes)?, 0, in_body);
    if !body.iter().any(u8::is_ascii_alphanumeric) {
        return None;
    }
    let footer = from(rest, body.len());
    let footer = if footer.starts_with(b"-----END") {
        run(footer, 0, |byte| byte.is_ascii_uppercase() || b"- ".contains(&byte)).trim_ascii_end()
    } else {
        b""
    };
    Some(header + body.len() + footer.len())
}

/// Whether letters, digits and cases alternate more often than they do in a name.
pub fn looks_random(value: &[u8]) -> bool {
    let changes = |pair: &&[u8]| match **pair {
        [a, b] if a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() => {
            a.is_ascii_digit() != b.is_ascii_digit()
                || (a.is_ascii_lowercase() && b.is_ascii_uppercase())
        }
        _ => false,
    };
    value.iter().any(u8::is_ascii_digit)
        && !value.contains(&b' ')
        && value.windows(2).filter(changes).count() * 5 >= value.len()
}

/// Tells a key that happens to start with a slash from a path.
pub fn looks_like_base64(value: &[u8]) -> bool {
    value.len() >= 32
        && value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
        && looks_random(value)
}
