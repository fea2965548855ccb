//! `$name` and `${...}`.

use super::cursor::{Parsed, Parser};
use super::tree::*;
use super::words::is_special;

const SPECIAL_NAMES: &[u8] = b"@*#?-$!";

impl Parser<'_> {
    pub fn bare_parameter(&mut self) -> Option<Parameter> {
        let name = match self.peek()? {
            byte if byte.is_ascii_digit() || SPECIAL_NAMES.contains(&byte) => {
                self.run(|_| true).to_vec()
            }
            _ => Some(self.name()).filter(|name| !name.is_empty())?,
        };
        Some(Parameter {
            name,
            subscript: None,
            braced: false,
            indirect: false,
            operation: Operation::Value,
        })
    }

    /// What follows `${`.
    pub fn braced_parameter(&mut self, quoted: bool) -> Parsed<Parameter> {
        let length = self.eat_prefix("#");
        let indirect = !length && self.eat_prefix("!");
        let name = self.parameter_name();
        let mut parameter = Parameter {
            name,
            subscript: None,
            braced: true,
            indirect,
            operation: Operation::Value,
        };
        let mut valid = !parameter.name.is_empty();
        if super::is_name(&parameter.name) && self.eat("[") {
            parameter.subscript = Some(self.subscript()?);
            valid = self.eat("]");
        }
        parameter.operation = match self.peek() {
            Some(b'}') if valid && length => Operation::Length,
            Some(b'}') if valid => Operation::Value,
            Some(byte) if valid && !length => self.operation(byte, indirect, quoted)?,
            _ => Operation::Invalid(self.operand()?),
        };
        self.expect("}", "the `}` of a parameter")?;
        Ok(parameter)
    }

    /// Consumes `#` or `!` if it is an operator, and not itself the name, as in `${#:-0}`.
    fn eat_prefix(&mut self, prefix: &str) -> bool {
        let start = self.position();
        if !self.eat(prefix) {
            return false;
        }
        let after = self.position();
        let name = self.parameter_name();
        let is_operator = match name.as_slice() {
            [] => false,
            [b'#' | b'?' | b'-'] if prefix == "#" => self.at("}"),
            [b'-'] => false,
            _ => true,
        };
        self.seek(if is_operator { after } else { start });
        is_operator
    }

    fn parameter_name(&mut self) -> Vec<u8> {
        match self.peek() {
            Some(b'0'..=b'9') => self.take_while(|byte| byte.is_ascii_digit()),
            Some(b'$') if ["$(", "${", "$[", "$'"].iter().any(|opening| self.at(opening)) => {
                Vec::new()
            }
            _ => self.bare_parameter().map_or_default(|parameter| parameter.name),
        }
    }

    fn subscript(&mut self) -> Parsed<Word> {
        let mut word = Word::new();
        let mut depth = 0_usize;
        loop {
            self.operand_into(&mut word, b"[]")?;
            match self.peek() {
                Some(b'[') => depth += 1,
                Some(b']') if depth > 0 => depth -= 1,
                _ => return Ok(word),
            }
            push_plain(&mut word, self.run(|_| true));
        }
    }

    fn operation(&mut self, first: u8, indirect: bool, quoted: bool) -> Parsed<Operation> {
        if indirect && (self.at("*}") || self.at("@}")) {
            self.advance(1);
            return Ok(Operation::Names { separate: first == b'@' });
        }
        if !b":-=?+#%/^,~@".contains(&first) {
            return Ok(Operation::Invalid(self.operand()?));
        }
        self.advance(1);
        let second = self.peek();
        let doubled = second == Some(first) && b"#%/^,~".contains(&first);
        self.advance(usize::from(doubled));
        Ok(match (first, second) {
            (b':', Some(operator @ (b'-' | b'=' | b'?' | b'+'))) => {
                self.advance(1);
                Operation::Default { operator, colon: true, word: self.default_word(quoted)? }
            }
            (b':', _) => self.slice()?,
            (b'#' | b'%', _) => {
                let pattern = self.operand()?;
                Operation::Remove { suffix: first == b'%', longest: doubled, pattern }
            }
            (b'/', _) => self.replacement(doubled)?,
            (b'^' | b',' | b'~', _) => {
                Operation::Case { operator: first, all: doubled, pattern: self.operand()? }
            }
            (b'@', _) => {
                let word = self.operand()?;
                match plain(&word) {
                    Some(&[letter]) => Operation::Transform(letter),
                    _ => Operation::Invalid(word),
                }
            }
            _ => Operation::Default {
                operator: first,
                colon: false,
                word: self.default_word(quoted)?,
            },
        })
    }

    fn slice(&mut self) -> Parsed<Operation> {
        let mut offset = Word::new();
        // Each `?` claims one colon for itself.
        let mut questions = 0_usize;
        loop {
            self.operand_into(&mut offset, b"?:")?;
            match self.peek() {
                Some(b'?') => questions += 1,
                Some(b':') if questions > 0 => questions -= 1,
                _ => break,
            }
            push_plain(&mut offset, self.run(|_| true));
        }
        let mut length = self.eat(":").then(Word::new);
        if let Some(length) = &mut length {
            self.operand_into(length, b"")?;
        }
        Ok(Operation::Slice { offset, length })
    }

    fn replacement(&mut self, all: bool) -> Parsed<Operation> {
        let anchor = match () {
            () if all => Anchor::All,
            () if self.eat("#") => Anchor::Start,
            () if self.eat("%") => Anchor::End,
            () => Anchor::First,
        };
        let (start, mut pattern) = (self.position(), Word::new());
        if all && self.eat("/") {
            push_plain(&mut pattern, b"/");
        }
        self.operand_into(&mut pattern, b"/")?;
        let pattern = self.with_hidden_substitutions(start, pattern)?;
        let replacement = if self.eat("/") { self.operand()? } else { Word::new() };
        Ok(Operation::Replace { anchor, pattern, replacement })
    }

    fn operand(&mut self) -> Parsed<Word> {
        let (start, mut word) = (self.position(), Word::new());
        self.operand_into(&mut word, b"")?;
        self.with_hidden_substitutions(start, word)
    }

    /// Reads up to `}` or one of `stops`. Quotes work here even inside double quotes.
    fn operand_into(&mut self, word: &mut Word, stops: &[u8]) -> Parsed<()> {
        let ends = |byte: u8| byte == b'}' || stops.contains(&byte);
        while self.peek().is_some_and(|byte| !ends(byte)) {
            if !self.angle_pair(word) && !self.special(word)? {
                let run = self.run(|byte| ends(byte) || is_special(byte) || b"<>".contains(&byte));
                push_plain(word, run);
            }
        }
        Ok(())
    }

    /// Inside double quotes, single quotes hide a `}` but do not stop expansions.
    fn default_word(&mut self, quoted: bool) -> Parsed<Word> {
        if !quoted {
            return self.operand();
        }
        let start = self.position();
        let mut word = Word::new();
        let mut late = false;
        loop {
            match self.peek() {
                None | Some(b'}') => break,
                Some(b'\'') => late = self.single_quoted().map(|_| true)?,
                Some(b'$') if self.eat("$'") => word.push(Piece::LateText(self.ansi_c()?)),
                Some(b'$') if self.at("$\"") => self.advance(1),
                Some(b'$') => self.dollar(&mut word, true)?,
                Some(b'\\') => self.quoted_backslash(&mut word, Quoting::Operand),
                Some(b'"') => self.double_quoted(&mut word)?,
                Some(b'`') => self.backquoted(&mut word, false)?,
                Some(_) => {
                    push_quoted(&mut word, self.run(|byte| byte == b'}' || is_special(byte)))
                }
            }
        }
        Ok(if late { vec![Piece::LateText(self.since(start).to_vec())] } else { word })
    }
}
