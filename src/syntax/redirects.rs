//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::ByteSlice;

use super::cursor::{Parsed, Parser};
use super::tree::*;
use super::words::Patterns;
use super::{escapes, name_length};

/// Longer ones first, since the first that matches is taken.
const OPERATORS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];

pub struct PendingDocument {
    delimiter: Vec<u8>,
    strips_tabs: bool,
    expands: bool,
    body: Rc<OnceCell<Vec<u8>>>,
}

impl Parser<'_> {
    /// The redirection whose operator comes next, if one does.
    pub fn redirect(&mut self, descriptor: Option<Descriptor>) -> Parsed<Option<Redirect>> {
        if !matches!(self.peek(), Some(b'<' | b'>' | b'&')) || self.at_process_substitution() {
            return Ok(None);
        }
        let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) else {
            return Ok(None);
        };
        let descriptor = descriptor.unwrap_or(match operator.bytes().next() {
            Some(b'<') => Descriptor::Number(0),
            Some(b'>') => Descriptor::Number(1),
            _ => Descriptor::Both,
        });
        self.skip_blanks();
        let start = self.position();
        let word = if operator.ends_with('&') && self.eat("-") {
            vec![Piece::Plain(b"-".into())]
        } else {
            self.required_word(Patterns::Always, "a word after the redirection")?
        };
        let target = match operator {
            "<" => Target::Read(word),
            "<>" => Target::ReadWrite(word),
            ">>" | "&>>" => Target::Append(word),
            "<&" | ">&" => Target::Duplicate(word),
            "<<<" => Target::HereString(word),
            "<<" | "<<-" => {
                let quotes = |piece: &Piece| matches!(piece, Piece::Quoted(_) | Piece::Double(_));
                let expands = !word.iter().any(quotes);
                let delimiter = delimiter(self.since(start), expands);
                let (strips_tabs, body) = (operator == "<<-", Rc::default());
                let target = Target::HereDocument { expands, body: Rc::clone(&body) };
                self.pending.push(PendingDocument { delimiter, strips_tabs, expands, body });
                target
            }
            _ => Target::Write(word),
        };
        Ok(Some(Redirect { descriptor, target }))
    }

    /// The redirection that `word`, just read, is the descriptor of, if it is one.
    pub fn redirect_after(&mut self, word: &Word) -> Parsed<Option<Redirect>> {
        if !matches!(self.peek(), Some(b'<' | b'>')) {
            return Ok(None);
        }
        descriptor(word).map_or(Ok(None), |descriptor| self.redirect(Some(descriptor)))
    }

    /// The redirections after a compound command.
    pub fn trailing_redirects(&mut self) -> Parsed<Vec<Redirect>> {
        let mut redirects = Vec::new();
        loop {
            let redirect = if matches!(self.skip_blanks(), Some(b'0'..=b'9' | b'{')) {
                let start = self.position();
                let word = self.word(Patterns::Always)?;
                let found = self.redirect_after(&word)?;
                Some(found.ok_or_else(|| {
                    self.seek(start);
                    self.unexpected("the end of the command")
                })?)
            } else {
                self.redirect(None)?
            };
            match redirect {
                Some(redirect) => redirects.push(redirect),
                None => return Ok(redirects),
            }
        }
    }

    pub fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.pending) {
            let body = self.document(&document);
            document.body.get_or_init(|| body);
        }
    }

    /// At the `)` of a substitution, bash takes the bodies that it still lacks from the next
    /// lines, and only then reads the rest of this one.
    pub fn read_documents_early(&mut self) -> Parsed<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let resume = self.position();
        let line = self.rest().find_byte(b'\n').map_or(self.rest().len(), |end| end + 1);
        self.advance(line);
        self.read_documents();
        let bodies = resume + line..self.position();
        self.seek(resume);
        self.spend(line)?;
        self.replace(bodies, b"")
    }

    fn document(&mut self, document: &PendingDocument) -> Vec<u8> {
        let mut body = Vec::new();
        while !self.rest().is_empty() {
            let (start, line_start) = (self.position(), body.len());
            self.document_line(&mut body, document.expands);
            let line = body.get(line_start..).unwrap_or_default();
            let tabs =
                line.iter().take_while(|&&byte| document.strips_tabs && byte == b'\t').count();
            let after = line.get(tabs..).and_then(|text| text.strip_prefix(&*document.delimiter));
            // Inside `$(...)`, the delimiter may share its line with the closing parenthesis.
            let shared = after.filter(|after| self.in_substitution && after.contains(&b')'));
            if shared.is_some() {
                self.seek(start);
                for _ in 0..tabs + document.delimiter.len() {
                    self.peek();
                    self.advance(1);
                }
            }
            if shared.is_some() || line == document.delimiter || after == Some(b"") {
                body.truncate(line_start);
                return body;
            }
            body.drain(line_start..line_start + tabs);
            body.push(b'\n');
        }
        self.script.open_document.get_or_insert_with(|| document.delimiter.clone());
        body
    }

    /// Adds one line to `body`, without its newline.
    fn document_line(&mut self, body: &mut Vec<u8>, joins: bool) {
        loop {
            let rest = self.rest();
            let Some(line) = rest.find_byte(b'\n').and_then(|end| rest.get(..end)) else {
                body.extend_from_slice(rest);
                return self.advance(rest.len());
            };
            body.extend_from_slice(line);
            let backslashes = line.iter().rev().take_while(|&&byte| byte == b'\\').count();
            self.advance(line.len() + 1);
            if !joins || backslashes % 2 == 0 {
                return;
            }
            body.pop();
        }
    }
}

/// `2` or `{name}`, written just before an operator.
fn descriptor(word: &Word) -> Option<Descriptor> {
    if let Some(digits) = plain(word).filter(|text| text.iter().all(u8::is_ascii_digit)) {
        let number: i32 = digits.to_str().ok()?.parse().ok()?;
        return Some(Descriptor::Number(number.unsigned_abs()));
    }
    let (Piece::Plain(first), Piece::Plain(last)) = (word.first()?, word.last()?) else {
        return None;
    };
    let inner = first.strip_prefix(b"{")?;
    let after = inner.get(name_length(inner)..).filter(|after| after.len() < inner.len())?;
    if !(after == b"}" && word.len() == 1 || after.starts_with(b"[") && last.ends_with(b"]}")) {
        return None;
    }
    let mut name = word.clone();
    if let Some(Piece::Plain(first)) = name.first_mut() {
        first.remove(0);
    }
    if let Some(Piece::Plain(last)) = name.last_mut() {
        last.pop();
    }
    Some(Descriptor::Variable(name))
}

/// A delimiter as it was written, less its quotes. Nothing in it is expanded.
fn delimiter(written: &[u8], unquoted: bool) -> Vec<u8> {
    if unquoted {
        return written.replace(b"\\\n", b"");
    }
    let mut text = Vec::new();
    let (mut rest, mut double) = (written, false);
    loop {
        rest = match rest {
            [] => return text,
            [b'\\', b'\n', after @ ..] => after,
            [b'\\', byte, after @ ..] if !double || b"$`\"\\".contains(byte) => {
                text.push(*byte);
                after
            }
            [b'$', b'$', after @ ..] => {
                text.extend_from_slice(b"$$");
                after
            }
            [b'$', b'\'', after @ ..] if !double => {
                let (inner, after) = escapes::split_ansi_c(after).unwrap_or((after, b""));
                text.extend(escapes::ansi_c(inner));
                after
            }
            [b'\'', after @ ..] if !double => {
                let (inner, after) = after.split_once_str("'").unwrap_or((after, b""));
                text.extend_from_slice(inner);
                after
            }
            [b'$', after @ ..] if !double && after.starts_with(b"\"") => after,
            [b'"', after @ ..] => {
                double = !double;
                after
            }
            [byte, after @ ..] => {
                text.push(*byte);
                after
            }
        };
    }
}
