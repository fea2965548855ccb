//! The parser's place in the text: bytes, blanks, keywords, aliases and errors.

use std::ops::Range;

use super::redirects::PendingDocument;
use super::{Cause, Dialect, Error, Script};
use crate::model::{MAX_DEPTH, MAX_TEXT};

pub type Parsed<T> = Result<T, Error>;

/// Moving a byte is at least this many times cheaper than parsing it.
const MOVES_PER_READ: usize = 256;

pub struct Parser<'a> {
    pub script: &'a mut Script,
    pub dialect: Dialect<'a>,
    /// Here-documents whose bodies start after the next newline.
    pub pending: Vec<PendingDocument>,
    pub in_substitution: bool,
    /// Where an alias that ends in a blank ends: the word after it may be an alias too.
    pub alias_chain: Option<usize>,
    pub depth: usize,
}

pub fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    pub fn new(script: &'a mut Script, dialect: Dialect<'a>) -> Self {
        let pending = Vec::new();
        Self { script, dialect, pending, in_substitution: false, alias_chain: None, depth: 0 }
    }

    pub fn position(&self) -> usize {
        self.script.position
    }

    pub fn seek(&mut self, position: usize) {
        self.script.position = position;
    }

    pub fn advance(&mut self, count: usize) {
        self.script.position += count;
    }

    /// The text that is left, with its line continuations.
    pub fn rest(&self) -> &[u8] {
        self.script.text.get(self.script.position..).unwrap_or_default()
    }

    pub fn since(&self, start: usize) -> &[u8] {
        self.script.text.get(start..self.script.position).unwrap_or_default()
    }

    /// The next byte, after any line continuations.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest() {
                [b'\\', b'\n', after @ ..] => {
                    self.script.continued |= after.is_empty();
                    self.advance(2);
                }
                rest => return rest.first().copied(),
            }
        }
    }

    /// Consumes `text` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, text: &str) -> bool {
        self.peek() == text.bytes().next() && self.eat_across_continuations(text)
    }

    fn eat_across_continuations(&mut self, text: &str) -> bool {
        let start = self.position();
        for byte in text.bytes() {
            if self.peek() != Some(byte) {
                self.seek(start);
                return false;
            }
            self.advance(1);
        }
        true
    }

    pub fn at(&mut self, text: &str) -> bool {
        self.peek();
        let start = self.position();
        let found = self.eat(text);
        self.seek(start);
        found
    }

    pub fn expect(&mut self, text: &str, wanted: &'static str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    /// Consumes bytes while `accepts` does, across line continuations.
    pub fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> Vec<u8> {
        let mut taken = Vec::new();
        while self.peek().is_some_and(&accepts) {
            let run = self.run(|byte| byte == b'\\' || !accepts(byte));
            taken.extend_from_slice(run);
        }
        taken
    }

    /// Consumes one byte, and then all up to the first that `stops` accepts.
    pub fn run(&mut self, stops: impl Fn(u8) -> bool) -> &[u8] {
        let start = self.position();
        let rest = self.rest();
        let length = rest.iter().skip(1).position(|&byte| stops(byte));
        self.advance(length.map_or(rest.len(), |length| length + 1));
        self.since(start)
    }

    /// Skips blanks and a comment, and returns the next byte.
    pub fn skip_blanks(&mut self) -> Option<u8> {
        loop {
            match self.peek() {
                Some(b' ' | b'\t') => self.advance(1),
                Some(b'#') => drop(self.run(|byte| byte == b'\n')),
                next => return next,
            }
        }
    }

    pub fn skip_lines(&mut self) -> Option<u8> {
        while self.skip_blanks() == Some(b'\n') {
            self.newline();
        }
        self.peek()
    }

    pub fn newline(&mut self) {
        self.advance(1);
        self.read_documents();
    }

    pub fn at_process_substitution(&mut self) -> bool {
        self.at("<(") || self.at(">(")
    }

    pub fn at_word(&mut self) -> bool {
        self.peek().is_some_and(|byte| !ends_word(byte) || self.at_process_substitution())
    }

    /// Consumes `text` if it is the whole of the next word.
    pub fn eat_word(&mut self, text: &str) -> bool {
        self.skip_blanks();
        let start = self.position();
        let found = self.eat(text)
            && !self.at_word()
            && !(text == "!" && self.dialect.extglob && self.at("("));
        if !found {
            self.seek(start);
        }
        found
    }

    pub fn expect_word(&mut self, text: &str, wanted: &'static str) -> Parsed<()> {
        if self.eat_word(text) { Ok(()) } else { Err(self.unexpected(wanted)) }
    }

    /// The reserved word that comes next. It is not consumed.
    pub fn keyword(&mut self) -> Option<&'static str> {
        let first = self.skip_blanks()?;
        let start = self.position();
        let candidates: &[&str] = match first {
            b'c' => &["case", "coproc"],
            b'd' => &["do", "done"],
            b'e' => &["elif", "else", "esac"],
            b'f' => &["fi", "for", "function"],
            b'i' => &["if", "in"],
            b's' => &["select"],
            b't' => &["then", "time"],
            b'u' => &["until"],
            b'w' => &["while"],
            b'{' | b'}' | b'!' | b'[' | b']' => &["{", "}", "!", "[[", "]]"],
            _ => &[],
        };
        let found = candidates.iter().copied().find(|word| self.eat_word(word));
        self.seek(start);
        found
    }

    /// Replaces the next word for as long as it is an alias, and says whether it was one.
    pub fn expand_alias(&mut self) -> Parsed<bool> {
        let Some(aliases) = self.dialect.aliases else { return Ok(false) };
        let mut expanded = false;
        loop {
            self.skip_blanks();
            let start = self.position();
            let name = self.take_while(|byte| !ends_word(byte));
            let end = self.position();
            self.seek(start);
            self.script.open_aliases.retain(|(_, end)| *end > start);
            let is_open = self.script.open_aliases.iter().any(|(open, _)| *open == name);
            let Some(text) = aliases(&name).filter(|_| !is_open) else { return Ok(expanded) };
            if self.script.open_aliases.len() >= MAX_DEPTH {
                return Err(self.error(Cause::TooDeep));
            }
            self.replace(start..end, &text)?;
            self.script.open_aliases.push((name, start + text.len()));
            if text.ends_with(b" ") || text.ends_with(b"\t") {
                self.alias_chain = Some(start + text.len());
            }
            expanded = true;
        }
    }

    /// Changes text that has not been read yet.
    pub fn replace(&mut self, range: Range<usize>, new: &[u8]) -> Parsed<()> {
        self.spend(1 + new.len() + self.script.text.len() / MOVES_PER_READ)?;
        let before = self.script.text.get(..range.start).unwrap_or_default();
        let after = self.script.text.get(range.end..).unwrap_or_default();
        self.script.text = [before, new, after].concat().into();
        let ends = self.script.open_aliases.iter_mut().map(|(_, end)| end);
        for end in ends.chain(&mut self.alias_chain).filter(|end| **end >= range.end) {
            *end = *end - range.len() + new.len();
        }
        if self.script.text.len() > MAX_TEXT { Err(self.error(Cause::TooLong)) } else { Ok(()) }
    }

    /// Pays for work beyond the one pass.
    pub fn spend(&mut self, bytes: usize) -> Parsed<()> {
        let left = self.script.allowance.checked_sub(bytes);
        self.script.allowance = left.ok_or_else(|| self.error(Cause::TooIntricate))?;
        Ok(())
    }

    pub fn add_nodes(&mut self, count: usize) -> Parsed<()> {
        let left = self.script.nodes_left.checked_sub(count);
        self.script.nodes_left = left.ok_or_else(|| self.error(Cause::TooIntricate))?;
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.error(Cause::TooDeep));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    pub fn error(&self, cause: Cause) -> Error {
        let read = self.script.text.get(..self.position()).unwrap_or(&self.script.text);
        Error { line: 1 + memchr::memchr_iter(b'\n', read).count(), cause }
    }

    pub fn unexpected(&mut self, wanted: &'static str) -> Error {
        let Some(first) = self.peek() else { return self.error(Cause::Unfinished(wanted)) };
        let same_kind =
            |byte: &&u8| if ends_word(first) { **byte == first } else { !ends_word(**byte) };
        let token: Vec<u8> = self.rest().iter().take_while(same_kind).take(24).copied().collect();
        let found = match first {
            b'\n' => "newline".into(),
            _ => String::from_utf8_lossy(&token).escape_debug().to_string(),
        };
        self.error(Cause::Unexpected { found, wanted })
    }
}
