//! Backslash escapes, as `$'...'`, `echo -e` and `printf` each read them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `$'...'`
    AnsiC,
    /// The format of `printf`.
    Format,
    /// `echo -e`
    Echo,
    /// The argument of `printf %b`.
    Argument,
}

/// What follows `$'`, cut at the quote that closes it.
pub fn split_ansi_c(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut index = 0;
    loop {
        match text.get(index)? {
            b'\'' => return Some((text.get(..index)?, text.get(index + 1..)?)),
            b'\\' => index += 2,
            _ => index += 1,
        }
    }
}

pub fn ansi_c(text: &[u8]) -> Vec<u8> {
    decode(text, Style::AnsiC).0
}

/// The text, and whether an escape ended it early: `\c`, or a NUL in `$'...'`.
pub fn decode(mut text: &[u8], style: Style) -> (Vec<u8>, bool) {
    let mut out = Vec::with_capacity(text.len());
    while let Some((&byte, rest)) = text.split_first() {
        text = rest;
        if byte != b'\\' {
            out.push(byte);
        } else if !escape(&mut text, style, &mut out) {
            return (out, true);
        }
    }
    (out, false)
}

/// Decodes the escape whose backslash has just been read. False means that the text ends here.
pub fn escape(text: &mut &[u8], style: Style, out: &mut Vec<u8>) -> bool {
    let start = *text;
    let echoes = matches!(style, Style::Echo | Style::Argument);
    let value = match text.split_off_first() {
        Some(b'a') => Some(7),
        Some(b'b') => Some(8),
        Some(b'e' | b'E') => Some(27),
        Some(b'f') => Some(12),
        Some(b'n') => Some(10),
        Some(b'r') => Some(13),
        Some(b't') => Some(9),
        Some(b'v') => Some(11),
        Some(b'\\') => Some(92),
        Some(&byte @ (b'\'' | b'"' | b'?')) if !echoes => Some(byte.into()),
        Some(b'0') if echoes => Some(digits(text, 8, 3).unwrap_or(0)),
        Some(b'0'..=b'7') if style != Style::Echo => {
            *text = start;
            digits(text, 8, 3)
        }
        Some(b'x') if style == Style::AnsiC && text.starts_with(b"{") => {
            text.split_off_first();
            let value = digits(text, 16, usize::MAX);
            *text = text.trim_prefix(b"}");
            Some(value.unwrap_or(0))
        }
        Some(b'x') => digits(text, 16, 2),
        Some(&letter @ (b'u' | b'U')) => match digits(text, 16, if letter == b'u' { 4 } else { 8 })
        {
            Some(code @ 128..) => {
                let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                return true;
            }
            ascii => ascii,
        },
        Some(b'c') if echoes => return false,
        Some(b'c') if style == Style::AnsiC => text.split_off_first().map(|&byte| {
            if byte == b'\\' {
                *text = text.trim_prefix(b"\\");
            }
            if byte == b'?' { 127 } else { u32::from(byte & 31) }
        }),
        _ => None,
    };
    match value.map(|value| value as u8) {
        Some(0) if style == Style::AnsiC => return false,
        Some(byte) => out.push(byte),
        None => {
            *text = start;
            out.push(b'\\');
        }
    }
    true
}

fn digits(text: &mut &[u8], radix: u32, most: usize) -> Option<u32> {
    let mut value = None;
    for _ in 0..most {
        let Some(digit) = text.first().and_then(|&byte| char::from(byte).to_digit(radix)) else {
            break;
        };
        value = Some(value.unwrap_or(0_u32).wrapping_mul(radix).wrapping_add(digit));
        text.split_off_first();
    }
    value
}
