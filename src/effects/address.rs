//! Finding the host in a URL or a remote path.

use std::net::IpAddr;

use bstr::ByteSlice;

use crate::model::{Part, Unknown, Word};

/// The host of a URL or of `[user@]host[:port]`, in lower case. `None` if it cannot be known,
/// or if programs would disagree about it. Addresses are canonical, and IPv6 has no brackets.
pub fn host(address: &Word) -> Option<String> {
    let (text, is_whole) = readable(address);
    let (has_scheme, rest) = match text.split_once_str("://") {
        Some((scheme, rest)) if is_scheme(scheme) => (true, rest),
        _ => (false, text.trim_prefix(b"//")),
    };
    let end = rest.find_byteset(b"/?#");
    // Until the authority ends, unknown text can add `.evil.example` or `@evil.example`.
    if end.is_none() && !is_whole {
        return None;
    }
    let authority = rest.get(..end.unwrap_or(rest.len()))?;
    if authority.iter().any(|&byte| byte == b'\\' || byte <= b' ') {
        return None;
    }
    if !has_scheme && let Ok(address) = authority.to_str().ok()?.parse::<IpAddr>() {
        return Some(address.to_string());
    }
    let (user, place) = authority.rsplit_once_str("@").unwrap_or((b"", authority));
    // curl splits at the first `@` and browsers at the last; scp ends the host at the first colon.
    let is_ambiguous =
        (has_scheme && user.contains(&b'@')) || (!has_scheme && user.contains(&b':'));
    // curl expands these into several URLs.
    if is_ambiguous || user.find_byteset(b"{}").is_some() {
        return None;
    }
    let name_end = match place.first()? {
        b'[' => place.find_byte(b']')? + 1,
        _ => place.find_byte(b':').unwrap_or(place.len()),
    };
    let (name, port) = place.split_at_checked(name_end)?;
    // `http:/host` and `http:host` are URLs to some programs.
    let is_loose_url = !has_scheme && matches!(name, b"http" | b"https" | b"ftp");
    if is_loose_url || port.first().is_some_and(|&byte| byte != b':') {
        return None;
    }
    canonical(name.to_str().ok()?)
}

/// Stands for an unknown plain name, which may be a port or part of a path, but never a host.
const PLAIN_NAME: u8 = b'*';

/// The text up to the first part that could be anything, and whether that is all of it.
fn readable(address: &Word) -> (Vec<u8>, bool) {
    let mut text = Vec::new();
    let mut parts = address.parts().iter().peekable();
    while let Some(part) = parts.next() {
        match part {
            Part::Bytes(bytes) | Part::Glob(bytes) => text.extend_from_slice(bytes),
            Part::Unknown(Unknown::Name | Unknown::Fresh(_)) => text.push(PLAIN_NAME),
            // What a script puts after `host:` is a port or a path, unless an attacker chose it.
            Part::Unknown(_) if text.ends_with(b":") && !address.taint.downloaded => {
                text.push(PLAIN_NAME);
                if !matches!(parts.peek(), Some(Part::Bytes(_))) {
                    return (text, true);
                }
            }
            Part::Unknown(_) => return (text, false),
        }
    }
    (text, true)
}

fn is_scheme(text: &[u8]) -> bool {
    !text.is_empty()
        && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

fn canonical(name: &str) -> Option<String> {
    match url::Host::parse(name).ok()? {
        url::Host::Domain(domain) => {
            let domain = domain.trim_suffix('.');
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
            (!domain.is_empty() && domain.bytes().all(is_plain)).then(|| domain.to_owned())
        }
        url::Host::Ipv4(address) => Some(address.to_string()),
        url::Host::Ipv6(address) => Some(address.to_canonical().to_string()),
    }
}

/// Whether a host, as [`host`] returns it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => {
            matches!(host, "localhost" | "localhost.localdomain" | "ip6-localhost")
                || host.ends_with(".localhost")
        }
    }
}

/// The `[user@]host[:port]` and the path of an operand of rsync or scp, if it is remote.
pub fn remote_path(operand: &Word) -> Option<(Word, Word)> {
    if let Some((scheme, _)) = operand.prefix().split_once_str("://")
        && is_scheme(scheme)
    {
        let rest = operand.skip(scheme.len() + "://".len());
        let pieces = rest.split(|byte| byte == b'/');
        let (host, path) = pieces.split_first()?;
        return Some((host.clone(), Word::join(path, b"/")));
    }
    let mut host = Word::default().tainted(&operand.taint);
    let mut in_brackets = false;
    let mut parts = operand.parts().iter();
    while let Some(part) = parts.next() {
        let (Part::Bytes(bytes) | Part::Glob(bytes)) = part else {
            host.push(part.clone());
            continue;
        };
        for (index, &byte) in bytes.iter().enumerate() {
            match byte {
                b'/' => return None,
                b'[' | b']' => in_brackets = byte == b'[',
                b':' if !in_brackets => {
                    let rest = bytes.get(index + 1..)?;
                    let mut path = Word::from(rest.trim_prefix(b":"));
                    parts.for_each(|part| path.push(part.clone()));
                    return (!host.is_empty()).then(|| (host, path.tainted(&operand.taint)));
                }
                _ => {}
            }
            host.push_bytes(&[byte]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `§` is unknown text, and `¤` an unknown plain name.
    fn word(text: &str) -> Word {
        let mut word = Word::default();
        for character in text.chars() {
            match character {
                '§' => word.push(Part::Unknown(Unknown::Any)),
                '¤' => word.push(Part::Unknown(Unknown::Name)),
                _ => word.push_bytes(character.to_string().as_bytes()),
            }
        }
        word
    }

    #[test]
    fn hosts_are_parsed() {
        for (address, expected) in [
            ("https://GitHub.com./a", "github.com"),
            ("https://github.com@evil.example/x", "evil.example"),
            ("https://github.com:pw@evil.example", "evil.example"),
            ("https://evil.example#@github.com", "evil.example"),
            ("https://evil.example?@github.com", "evil.example"),
            ("evil.example/https://github.com", "evil.example"),
            ("https://gіthub.com", "xn--gthub-n2e.com"),
            ("http://%67ithub.com", "github.com"),
            ("http://2130706433/", "127.0.0.1"),
            ("http://0x7f.1:80", "127.0.0.1"),
            ("http://[::ffff:10.0.0.1]:80/", "10.0.0.1"),
            ("http://[0:0::1]", "::1"),
            ("::1", "::1"),
            ("localhost:3000/health", "localhost"),
            ("git@github.com:a/b.git", "github.com"),
            ("git+ssh://git@github.com:22/a", "github.com"),
            ("https://github.com/§", "github.com"),
            ("http://localhost:§/health", "localhost"),
            ("http://localhost:§", "localhost"),
            ("http://localhost:¤", "localhost"),
            ("https://me:§@github.com/a", "github.com"),
            ("http://localhost:§@evil.example/", "evil.example"),
        ] {
            assert_eq!(host(&word(address)).as_deref(), Some(expected), "{address}");
        }
    }

    #[test]
    fn doubtful_hosts_are_unknown() {
        for address in [
            "",
            "§",
            "https://github.com§",
            "https://github.com¤/",
            "https://§.github.com/",
            "http://localhost:80§",
            "https://github.com\\@evil.example/",
            "https://a@evil.example@github.com/",
            "https://github.com @evil.example/",
            "https://{evil.example/,}github.com/",
            "https://{github.com,evil.example}/",
            "evil.example:a@github.com",
            "http:/evil.example",
            "http://[::1]evil.example",
            "file:///etc/passwd",
        ] {
            assert_eq!(host(&word(address)), None, "{address}");
        }
    }

    #[test]
    fn loopback_is_not_a_matter_of_spelling() {
        for host in ["localhost", "app.localhost", "127.9.9.9", "::1", "0.0.0.0"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["localhost.evil.example", "127.0.0.1.evil.example", "10.0.0.1"] {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn a_colon_before_any_slash_makes_an_operand_remote() {
        for (operand, expected) in [
            ("me@host:/srv/a:b", Some(("me@host", "/srv/a:b"))),
            ("host:", Some(("host", ""))),
            ("host::module/a", Some(("host", "module/a"))),
            ("me@[::1]:a", Some(("me@[::1]", "a"))),
            ("rsync://host:873/module/a", Some(("host:873", "module/a"))),
            ("§:a/§", Some(("§", "a/§"))),
            ("./a:b", None),
            (":a", None),
            ("notes.txt", None),
            ("§", None),
        ] {
            let expected = expected.map(|(host, path)| (word(host), word(path)));
            assert_eq!(remote_path(&word(operand)), expected, "{operand}");
        }
    }
}
