//! The literals of each language: strings, here-documents, patterns and word lists.

use std::rc::Rc;

use bstr::ByteSlice;

use super::Language::{
    AppleScript, Awk, JavaScript, Julia, Lua, Perl, Php, PowerShell, Python, R, Ruby,
};
use super::lexer::{Bracket, Lexer, Piece, Token, is_name_byte};
use crate::effects::language::HOLE;
use crate::model::Word;

#[derive(Clone, Copy, Default)]
struct Style {
    /// `\n` is a line break.
    escapes: bool,
    interpolates: bool,
    one_line: bool,
}

const SINGLE: Style = Style { escapes: false, interpolates: false, one_line: false };
const DOUBLE: Style = Style { escapes: true, interpolates: true, one_line: false };

impl Lexer<'_> {
    /// Reads a literal that starts with punctuation, if one starts here.
    pub(super) fn literal(&mut self, tokens: &mut Vec<Token>) -> bool {
        let is_operand = self.expects_operand(tokens.last())
            || matches!(
                tokens[..],
                [.., Token::Symbol("if" | "while" | "for"), Token::Group(Bracket::Round, _)]
            );
        let token = match (self.language, self.rest()) {
            (Python, [b'"' | b'\'', ..]) => self.python_string(""),
            (JavaScript, [b'"' | b'\'', ..]) | (Awk, [b'"', ..]) => {
                Token::Text(self.delimited(Style { escapes: true, one_line: true, ..SINGLE }))
            }
            (Lua | R, [b'"' | b'\'', ..]) | (AppleScript, [b'"', ..]) => {
                Token::Text(self.delimited(Style { escapes: true, ..SINGLE }))
            }
            (Lua, [b'[', ..]) if let Some(text) = self.long_brackets() => text,
            (PowerShell, &[b'@', quote @ (b'"' | b'\''), ..]) => {
                self.at += 2;
                Token::Text(self.pieces(
                    None,
                    &[b'\n', quote, b'@'],
                    if quote == b'"' { DOUBLE } else { SINGLE },
                ))
            }
            (JavaScript, [b'`', ..]) | (_, [b'"', ..]) => Token::Text(self.delimited(DOUBLE)),
            (Perl | Php | PowerShell | Ruby, [b'\'', ..]) => Token::Text(self.delimited(SINGLE)),
            (Julia | Perl | Php | Ruby, [b'`', ..]) => Token::Command(self.delimited(DOUBLE)),
            (Awk | JavaScript | Perl | Ruby, [b'/', ..]) if is_operand => self.pattern(),
            (Perl | Php | Ruby, [b'<', b'<', ..]) if let Some(text) = self.heredoc() => text,
            (Perl, [b'<', ..]) if is_operand => return self.angle_brackets(tokens),
            (Ruby, [b'%', kind, opener, ..]) if is_operand && opener.is_ascii_punctuation() => {
                let operator = match kind {
                    b'w' | b'W' | b'i' => "qw",
                    b'q' => "q",
                    b'Q' => "qq",
                    b'x' => "qx",
                    b'r' => "qr",
                    _ => return false,
                };
                self.at += 2;
                return self.quote_operator(operator, tokens);
            }
            _ => return false,
        };
        tokens.push(token);
        true
    }

    /// Reads the literal that `prefix`, just read, introduces, if it does.
    pub(super) fn prefixed_literal(&mut self, prefix: &str, tokens: &mut Vec<Token>) -> bool {
        match (self.language, self.rest()) {
            (Python, [b'"' | b'\'', ..]) if prefix.len() <= 2 => {
                let prefix = prefix.to_ascii_lowercase();
                let is_prefix = prefix.bytes().all(|letter| b"rbfut".contains(&letter));
                tokens.extend(is_prefix.then(|| self.python_string(&prefix)));
                is_prefix
            }
            (Perl, [opener, ..] | [b' ', opener, ..])
                if opener.is_ascii_punctuation() && !b",;)}=$_".contains(opener) =>
            {
                self.quote_operator(prefix, tokens)
            }
            (Perl, [b' ', b'(' | b'/' | b'{' | b'[', ..]) if prefix.starts_with('q') => {
                self.quote_operator(prefix, tokens)
            }
            _ => false,
        }
    }

    /// Lua's `[[text]]` and `[=[text]=]`.
    pub(super) fn long_brackets(&mut self) -> Option<Token> {
        let rest = self.rest().strip_prefix(b"[")?;
        let level = rest.iter().take_while(|&&byte| byte == b'=').count();
        rest.get(level).filter(|&&byte| byte == b'[')?;
        let closer = format!("]{}]", "=".repeat(level));
        let start = self.at + closer.len();
        let body = self.text.get(start..)?;
        let end = start + body.find(&closer).unwrap_or(body.len());
        self.at = end + closer.len();
        Some(text(self.source.word(start..end)))
    }

    /// An argument of PowerShell's that has no quotes.
    pub(super) fn bare_text(&mut self, length: usize) -> Token {
        self.at += length;
        Token::Text(self.within(self.at - length, self.at, |lexer| lexer.pieces(None, b"", DOUBLE)))
    }

    fn python_string(&mut self, prefix: &str) -> Token {
        let width = if matches!(self.rest(), [a, b, c, ..] if a == b && b == c) { 3 } else { 1 };
        let closer = self.rest().get(..width).unwrap_or_default();
        self.at += width;
        let (escapes, interpolates) = (!prefix.contains('r'), prefix.contains(['f', 't']));
        Token::Text(self.pieces(
            None,
            closer,
            Style { escapes, interpolates, one_line: width == 1 },
        ))
    }

    /// Perl's `q`, `s` and their kin.
    fn quote_operator(&mut self, operator: &str, tokens: &mut Vec<Token>) -> bool {
        if !matches!(operator, "q" | "qq" | "qx" | "qw" | "m" | "qr" | "s" | "y" | "tr") {
            return false;
        }
        self.take_while(|byte| byte == b' ');
        let opener = self.rest().first().copied().unwrap_or_default();
        let interpolates = matches!(operator, "qq" | "qx");
        let pieces = self.delimited(if interpolates { DOUBLE } else { SINGLE });
        tokens.push(match (operator, pieces.as_ref()) {
            ("q" | "qq", _) => Token::Text(pieces),
            ("qx", _) => Token::Command(pieces),
            ("qw", [Piece::Literal(words)]) => {
                let words = words.split(|byte| byte.is_ascii_whitespace());
                let words = words.into_iter().filter(|word| !word.is_empty());
                let items = words.flat_map(|word| [text(word), Token::Symbol(",")]);
                Token::Group(Bracket::Square, items.collect())
            }
            _ => Token::Pattern,
        });
        if matches!(operator, "s" | "y" | "tr") {
            if closer_of(opener) == opener {
                self.at = self.at.saturating_sub(1);
            }
            self.take_while(|byte| byte.is_ascii_whitespace());
            let start = self.at + 1;
            self.delimited(SINGLE);
            let end = self.at.saturating_sub(1);
            if self.take_while(|byte| byte.is_ascii_lowercase()).contains(&b'e') {
                let code = self.within(start, end, |lexer| lexer.group(None));
                tokens.push(Token::Group(Bracket::Curly, code));
            }
        } else if matches!(operator, "m" | "qr") {
            self.take_while(|byte| byte.is_ascii_lowercase());
        }
        true
    }

    fn pattern(&mut self) -> Token {
        let mut in_class = false;
        self.at += 1;
        while let Some(&byte) = self.rest().first().filter(|&&byte| byte != b'\n') {
            self.at += 1 + usize::from(byte == b'\\');
            match byte {
                b'[' | b']' => in_class = byte == b'[',
                b'/' if !in_class => break,
                _ => {}
            }
        }
        if self.language != Awk {
            self.take_while(|byte| byte.is_ascii_lowercase());
        }
        Token::Pattern
    }

    /// Perl's `<HANDLE>` and `<*.glob>`, as the calls that they stand for.
    fn angle_brackets(&mut self, tokens: &mut Vec<Token>) -> bool {
        let inside = self.rest().get(1..).unwrap_or_default();
        let Some(length) =
            inside.find_byteset(b"<>;\n").filter(|&at| inside.get(at) == Some(&b'>'))
        else {
            return false;
        };
        let name = inside.get(..length).unwrap_or_default();
        let (function, argument) = if name.iter().all(|&byte| is_name_byte(byte) || byte == b'$') {
            self.at += length + 2;
            let handle = if name.is_empty() { "STDIN".into() } else { name.to_str_lossy() };
            ("readline", Token::Name(handle.into()))
        } else {
            ("glob", Token::Text(self.delimited(DOUBLE)))
        };
        tokens.extend([
            Token::Name(function.into()),
            Token::Group(Bracket::Round, [argument].into()),
        ]);
        true
    }

    fn heredoc(&mut self) -> Option<Token> {
        let start = self.at;
        self.at += "<<".len();
        if matches!(self.rest(), [b'<' | b'~' | b'-', ..]) {
            self.at += 1;
        }
        let quote = self.rest().first().copied().filter(|byte| b"'\"".contains(byte));
        self.at += usize::from(quote.is_some());
        let label = self.take_while(is_name_byte);
        self.at += usize::from(quote.is_some());
        if !label.first().is_some_and(u8::is_ascii_uppercase) || self.in_string {
            self.at = start;
            return None;
        }
        let body = match self.after_heredocs {
            pending if pending > self.at => pending,
            _ => self.at + self.rest().find_byte(b'\n').map_or(self.rest().len(), |at| at + 1),
        };
        let mut end = body;
        self.after_heredocs = self.text.len();
        for line in self.text.get(body..)?.lines_with_terminator() {
            if let Some(after) = line.trim_ascii_start().strip_prefix(label)
                && !after.first().is_some_and(|&byte| is_name_byte(byte))
            {
                self.after_heredocs = end + line.len() - after.len();
                break;
            }
            end += line.len();
        }
        let style = if quote == Some(b'\'') { SINGLE } else { DOUBLE };
        Some(Token::Text(self.within(body, end, |lexer| lexer.pieces(None, b"", style))))
    }

    /// Reads a part of the text on its own.
    fn within<T>(&mut self, start: usize, end: usize, read: impl FnOnce(&mut Self) -> T) -> T {
        let (text, at) = (self.text, self.at);
        (self.text, self.at) = (text.get(..end).unwrap_or(text), start);
        let result = read(self);
        (self.text, self.at) = (text, at);
        result
    }

    /// A string whose delimiter is the next byte.
    fn delimited(&mut self, style: Style) -> Rc<[Piece]> {
        let opener = self.rest().first().copied().unwrap_or_default();
        self.at += 1;
        let closer = closer_of(opener);
        self.pieces((opener != closer).then_some(opener), &[closer], style)
    }

    fn pieces(&mut self, opener: Option<u8>, closer: &[u8], style: Style) -> Rc<[Piece]> {
        let mut pieces = Vec::new();
        let mut word = Word::default();
        let mut nested = 0_usize;
        while let Some(&byte) = self.rest().first() {
            if !closer.is_empty() && self.rest().starts_with(closer) {
                if nested == 0 {
                    self.at += closer.len();
                    break;
                }
                nested -= 1;
            }
            nested += usize::from(Some(byte) == opener);
            match *self.rest() {
                [b'\n', ..] if style.one_line => break,
                [HOLE, ..] => word.append(&self.source.word(self.at..self.at + 1)),
                // To PowerShell, a backslash parts the names in a path, and a backtick escapes.
                [b'\\', next, ..] if self.language == PowerShell => {
                    word.push_bytes(if is_name_byte(next) || b".*".contains(&next) {
                        b"/"
                    } else {
                        b"\\"
                    })
                }
                [b'`', next, ..]
                    if self.language == PowerShell && style.escapes && next != HOLE =>
                {
                    self.at += 2;
                    self.escape(next, &mut word);
                    continue;
                }
                [b'\\', next, ..] if next != HOLE => {
                    self.at += 2;
                    if style.escapes {
                        self.escape(next, &mut word);
                    } else if self.language != Python && (next == b'\\' || closer == [next]) {
                        word.push_bytes(&[next]);
                    } else {
                        word.push_bytes(&[byte, next]);
                    }
                    continue;
                }
                [b'{', b'{', ..] if style.interpolates && self.language == Python => {
                    word.push_bytes(b"{");
                    self.at += 1;
                }
                _ if style.interpolates
                    && let Some(code) = self.interpolation() =>
                {
                    pieces.extend([Piece::Literal(std::mem::take(&mut word)), Piece::Code(code)]);
                    continue;
                }
                _ => word.push_bytes(&[byte]),
            }
            self.at += 1;
        }
        pieces.push(Piece::Literal(word));
        pieces.into()
    }

    fn escape(&mut self, letter: u8, word: &mut Word) {
        let (radix, width) = match letter {
            b'x' => (16, 2),
            b'u' => (16, 4),
            b'0'..=b'7' => {
                self.at -= 1;
                (8, 3)
            }
            b'\n' => return,
            b'n' => return word.push_bytes(b"\n"),
            b't' => return word.push_bytes(b"\t"),
            b'r' => return word.push_bytes(b"\r"),
            _ if letter.is_ascii_alphabetic() => return word.push_bytes(&[b'\\', letter]),
            _ => return word.push_bytes(&[letter]),
        };
        let digits = self.rest().iter().take(width);
        let mut code = 0;
        for digit in digits.map_while(|&byte| char::from(byte).to_digit(radix)) {
            code = code * radix + digit;
            self.at += 1;
        }
        word.push_bytes(char::from_u32(code).unwrap_or_default().to_string().as_bytes());
    }

    /// The code that starts here, in a string that interpolates.
    fn interpolation(&mut self) -> Option<Rc<[Token]>> {
        let opener = match (self.language, self.rest()) {
            (Python, [b'{', ..]) | (Php, [b'{', b'$', ..]) => 1,
            (JavaScript, [b'$', b'{', ..]) | (Ruby, [b'#', b'{', ..]) => 2,
            (Julia, [b'$', next, ..]) if is_name_byte(*next) => {
                self.at += 1;
                return Some(
                    [Token::Name(self.take_while(is_name_byte).to_str_lossy().into())].into(),
                );
            }
            (Julia | PowerShell, [b'$', b'(', ..]) => return Some(self.embedded(2, b')')),
            (PowerShell, [b'$', next, ..]) if is_name_byte(*next) => {
                return Some(self.powershell_variable().into());
            }
            (Perl | Php | PowerShell, [b'$', b'{', ..]) => {
                self.at += 2;
                let name = format!("${}", self.take_while(is_name_byte).to_str_lossy());
                self.at += usize::from(self.rest().starts_with(b"}"));
                return Some([Token::Name(name.into())].into());
            }
            (Perl | Php, [b'$', next, ..]) | (Perl, [b'@', next, ..]) if is_name_byte(*next) => {
                let mut tokens = vec![self.variable(None)?];
                let (bracket, closer) = match self.rest() {
                    [b'{', ..] => (Bracket::Curly, b'}'),
                    [b'[', ..] => (Bracket::Square, b']'),
                    _ => return Some(tokens.into()),
                };
                tokens.push(Token::Group(bracket, self.embedded(1, closer)));
                return Some(tokens.into());
            }
            _ => return None,
        };
        Some(self.embedded(opener, b'}'))
    }

    fn embedded(&mut self, opener: usize, closer: u8) -> Rc<[Token]> {
        self.at += opener;
        let outer = std::mem::replace(&mut self.in_string, true);
        let code = self.group(Some(closer));
        self.in_string = outer;
        code
    }
}

fn text(word: Word) -> Token {
    Token::Text([Piece::Literal(word)].into())
}

fn closer_of(opener: u8) -> u8 {
    match opener {
        b'(' => b')',
        b'[' => b']',
        b'{' => b'}',
        b'<' => b'>',
        other => other,
    }
}
