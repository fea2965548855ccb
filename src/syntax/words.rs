//! Words: quotes, substitutions and arithmetic.

use std::mem;

use bstr::ByteSlice;

use super::cursor::{Parsed, Parser, ends_word};
use super::tree::*;
use super::{Cause, Script, escapes};

/// Which parentheses are part of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patterns {
    /// Those of `@(...)` and its kind.
    Always,
    /// The same, but only under `extglob`: here they could also define a function.
    IfEnabled,
    /// All, and `|` too.
    Regex,
}

const ANGLE_PAIRS: [&str; 4] = ["<<", ">>", "<>", "><"];

pub fn is_special(byte: u8) -> bool {
    matches!(byte, b'\\' | b'\'' | b'"' | b'`' | b'$')
}

impl Parser<'_> {
    pub fn name(&mut self) -> Vec<u8> {
        if self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            return Vec::new();
        }
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    pub fn word(&mut self, patterns: Patterns) -> Parsed<Word> {
        let mut word = Word::with_capacity(1);
        self.word_into(&mut word, patterns)?;
        Ok(word)
    }

    pub fn required_word(&mut self, patterns: Patterns, wanted: &'static str) -> Parsed<Word> {
        self.skip_blanks();
        let word = self.word(patterns)?;
        if word.is_empty() { Err(self.unexpected(wanted)) } else { Ok(word) }
    }

    pub fn word_into(&mut self, word: &mut Word, patterns: Patterns) -> Parsed<()> {
        self.add_nodes(1)?;
        while let Some(byte) = self.peek() {
            match byte {
                b'(' if self.opens_group(word, patterns) => {
                    let (start, mut group) = (self.position(), Word::new());
                    self.advance(1);
                    push_plain(&mut group, b"(");
                    self.balanced(&mut group, b'(', b')', true)?;
                    push_plain(&mut group, b")");
                    push_all(word, self.with_hidden_substitutions(start, group)?);
                }
                b'|' if patterns == Patterns::Regex => push_plain(word, self.run(|_| true)),
                _ if self.special(word)? => {}
                _ if ends_word(byte) => break,
                _ => push_plain(word, self.run(|byte| ends_word(byte) || is_special(byte))),
            }
        }
        Ok(())
    }

    fn opens_group(&self, word: &Word, patterns: Patterns) -> bool {
        let last = match word.last() {
            Some(Piece::Plain(text)) => text.last(),
            Some(Piece::Parameter(parameter)) => parameter.name.last(),
            _ => None,
        };
        let enabled = patterns == Patterns::Always || self.dialect.extglob;
        patterns == Patterns::Regex || enabled && last.is_some_and(|byte| b"?*+@!".contains(byte))
    }

    /// Reads up to the `close` that matches an `open` just read, and consumes it. Unless `blanks`
    /// are allowed, it gives up at the end of the word and returns false.
    pub fn balanced(&mut self, word: &mut Word, open: u8, close: u8, blanks: bool) -> Parsed<bool> {
        let mut depth = 0_usize;
        loop {
            let next = self.peek();
            if !blanks && !self.at_word() {
                return Ok(false);
            }
            match next {
                None => return Err(self.unexpected(if close == b']' { "`]`" } else { "`)`" })),
                Some(byte) if byte == close && depth == 0 => return Ok(self.eat_one()),
                Some(_) if self.angle_pair(word) || self.special(word)? => {}
                Some(byte) => {
                    depth = depth + usize::from(byte == open) - usize::from(byte == close);
                    self.advance(1);
                    push_plain(word, &[byte]);
                }
            }
        }
    }

    /// Bash looks for the end of a subscript or an operand as if `<<(` started no process
    /// substitution.
    pub fn angle_pair(&mut self, word: &mut Word) -> bool {
        let found = ANGLE_PAIRS.into_iter().find(|operator| self.eat(operator));
        found.inspect(|operator| push_plain(word, operator.as_bytes())).is_some()
    }

    /// But outside arithmetic, it then runs one. So `word`, just read from `start`, is read again if
    /// it has such a pair.
    pub fn with_hidden_substitutions(&mut self, start: usize, mut word: Word) -> Parsed<Word> {
        let text = self.since(start);
        let hides =
            |joined: Vec<u8>| ANGLE_PAIRS.iter().any(|it| joined.contains_str([it, "("].concat()));
        if !text.contains(&b'(') || !hides(text.replace(b"\\\n", b"")) {
            return Ok(word);
        }
        let mut script = Script::new(text)?;
        self.spend(script.remaining())?;
        script.allowance = self.script.allowance;
        let mut inner = Parser::new(&mut script, self.dialect);
        inner.depth = self.depth;
        let mut again = Word::new();
        let result = inner.all_as_one_word(&mut again);
        self.script.allowance = script.allowance;
        match result {
            Ok(()) => word = again,
            Err(error) if error.is_limit() => return Err(error),
            // Bash fails too, once it has expanded what comes before.
            Err(_) => word.append(&mut again),
        }
        Ok(word)
    }

    fn all_as_one_word(&mut self, word: &mut Word) -> Parsed<()> {
        while self.peek().is_some() {
            if !self.special(word)? {
                push_plain(word, self.run(|byte| is_special(byte) || b"<>".contains(&byte)));
            }
        }
        Ok(())
    }

    fn eat_one(&mut self) -> bool {
        self.advance(1);
        true
    }

    /// Reads the quote or expansion that comes next outside quotes, if one does.
    pub fn special(&mut self, word: &mut Word) -> Parsed<bool> {
        match self.peek() {
            Some(b'\\') => {
                self.advance(1);
                match self.rest().first() {
                    None => push_quoted(word, b"\\"),
                    // The mark of unknown text stays in one piece.
                    Some(0) => {}
                    Some(_) => push_quoted(word, self.run(|_| true)),
                }
            }
            Some(b'\'') => push_quoted(word, self.single_quoted()?),
            Some(b'"') => self.double_quoted(word)?,
            Some(b'`') => self.backquoted(word, false)?,
            Some(b'$') if self.eat("$'") => push_quoted(word, &self.ansi_c()?),
            Some(b'$') if self.at("$\"") => self.advance(1),
            Some(b'$') => self.dollar(word, false)?,
            Some(byte @ (b'<' | b'>')) if self.eat("<(") || self.eat(">(") => {
                word.push(Piece::Process { writes: byte == b'>', body: self.substitution()? });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn single_quoted(&mut self) -> Parsed<&[u8]> {
        let unfinished = || self.error(Cause::Unfinished("the closing `'`"));
        let inner = self.rest().get(1..).unwrap_or_default();
        let length = inner.find_byte(b'\'').ok_or_else(unfinished)?;
        let start = self.position() + 1;
        self.advance(length + 2);
        Ok(self.since(start).get(..length).unwrap_or_default())
    }

    /// The text of `$'...'`, after its opening.
    pub fn ansi_c(&mut self) -> Parsed<Vec<u8>> {
        let unfinished = || self.error(Cause::Unfinished("the closing `'`"));
        let (inner, _) = escapes::split_ansi_c(self.rest()).ok_or_else(unfinished)?;
        let text = escapes::ansi_c(inner);
        self.advance(inner.len() + 1);
        Ok(text)
    }

    pub fn double_quoted(&mut self, word: &mut Word) -> Parsed<()> {
        let start = self.position();
        self.advance(1);
        let mut inner = Word::new();
        self.quoted(&mut inner, Quoting::Double)?;
        if !self.eat("\"") {
            self.seek(start);
            return Err(self.error(Cause::Unfinished("the closing `\"`")));
        }
        word.push(Piece::Double(inner));
        Ok(())
    }

    pub fn quoted(&mut self, word: &mut Word, quoting: Quoting) -> Parsed<()> {
        while let Some(byte) = self.peek() {
            match byte {
                b'"' if quoting == Quoting::Double => break,
                b'"' if quoting == Quoting::Operand => self.advance(1),
                b'\\' => self.quoted_backslash(word, quoting),
                b'`' => self.backquoted(word, quoting == Quoting::Double)?,
                b'$' => self.dollar(word, true)?,
                _ => push_quoted(word, self.run(|byte| byte != b'\'' && is_special(byte))),
            }
        }
        Ok(())
    }

    pub fn quoted_backslash(&mut self, word: &mut Word, quoting: Quoting) {
        self.advance(1);
        match self.rest().first() {
            Some(b'$' | b'`' | b'\\') => {}
            Some(b'"') if quoting != Quoting::Document => {}
            Some(b'}') if quoting == Quoting::Operand => {}
            None | Some(0) => return push_quoted(word, b"\\"),
            Some(_) => push_quoted(word, b"\\"),
        }
        push_quoted(word, self.run(|_| true));
    }

    pub fn backquoted(&mut self, word: &mut Word, in_double: bool) -> Parsed<()> {
        let start = self.position();
        self.advance(1);
        let mut text = Vec::new();
        while !self.eat("`") {
            match *self.rest() {
                [] => {
                    self.seek(start);
                    return Err(self.error(Cause::Unfinished("the closing backquote")));
                }
                [b'\\', byte, ..] => {
                    if !(matches!(byte, b'$' | b'`' | b'\\') || in_double && byte == b'"') {
                        text.push(b'\\');
                    }
                    text.push(byte);
                    self.advance(2);
                }
                _ => text.extend_from_slice(self.run(|byte| byte == b'`' || byte == b'\\')),
            }
        }
        word.push(Piece::LateCommand(text));
        Ok(())
    }

    pub fn dollar(&mut self, word: &mut Word, quoted: bool) -> Parsed<()> {
        self.add_nodes(2)?;
        self.advance(1);
        let piece = if self.eat("{") {
            Piece::Parameter(Box::new(self.nested(|parser| parser.braced_parameter(quoted))?))
        } else if self.eat("[") {
            let expression = self.nested(|parser| parser.arithmetic(b'[', b']'))?;
            self.advance(1);
            Piece::Arithmetic(expression)
        } else if self.at("((") {
            self.nested(Self::arithmetic_or_command)?
        } else if self.eat("(") {
            Piece::Command(self.substitution()?)
        } else if let Some(parameter) = self.bare_parameter() {
            Piece::Parameter(Box::new(parameter))
        } else {
            if quoted {
                push_quoted(word, b"$")
            } else {
                push_plain(word, b"$")
            };
            return Ok(());
        };
        word.push(piece);
        Ok(())
    }

    /// The commands of `$(...)` or `<(...)`, after the opening.
    fn substitution(&mut self) -> Parsed<List> {
        let outer = (mem::take(&mut self.pending), mem::replace(&mut self.in_substitution, true));
        let body = self.nested(Self::optional_list)?;
        self.expect(")", "the `)` of a substitution")?;
        self.read_documents_early()?;
        (self.pending, self.in_substitution) = outer;
        Ok(body)
    }

    /// Bash finds the end of `$((` by counting parentheses, and only then sees what it holds.
    fn arithmetic_or_command(&mut self) -> Parsed<Piece> {
        self.eat("(");
        let start = self.position();
        self.eat("(");
        let expression = self.arithmetic(b'(', b')')?;
        if self.eat("))") {
            return Ok(Piece::Arithmetic(expression));
        }
        self.advance(1);
        self.arithmetic(b'(', b')')?;
        let text = self.since(start).to_vec();
        self.advance(1);
        Ok(Piece::LateCommand(text))
    }

    /// An expression, up to an unmatched `close`, which is not consumed.
    pub fn arithmetic(&mut self, open: u8, close: u8) -> Parsed<Word> {
        self.arithmetic_part((open, close), b"", &mut 0)
    }

    /// Also ends at one of `stops`, even within brackets; `depth` counts those that are open.
    /// Single quotes stay in the text, since they do not stop bash from expanding it.
    pub fn arithmetic_part(
        &mut self,
        (open, close): (u8, u8),
        stops: &[u8],
        depth: &mut usize,
    ) -> Parsed<Word> {
        let mut word = Word::new();
        loop {
            match self.peek() {
                None => return Err(self.unexpected("the end of an arithmetic expression")),
                Some(byte) if *depth == 0 && byte == close || stops.contains(&byte) => {
                    return Ok(word);
                }
                Some(b'\'') => {
                    push_quoted(&mut word, &[b"'", self.single_quoted()?, b"'"].concat())
                }
                Some(b'$') if self.eat("$'") => push_quoted(&mut word, &self.ansi_c()?),
                Some(b'$') => self.dollar(&mut word, true)?,
                Some(b'\\') => self.quoted_backslash(&mut word, Quoting::Double),
                Some(b'"') => self.double_quoted(&mut word)?,
                Some(b'`') => self.backquoted(&mut word, false)?,
                Some(byte) => {
                    *depth = *depth + usize::from(byte == open) - usize::from(byte == close);
                    self.advance(1);
                    push_quoted(&mut word, &[byte]);
                }
            }
        }
    }
}
