//! Lisp's forms, as the calls that they stand for: `(f a b)` is read as `f(a, b)`.

use bstr::ByteSlice;

use super::Bracket::Round;
use super::Token::{self, Group, Name, Symbol};
use super::lexer::Lexer;
use crate::effects::language::HOLE;

impl Lexer<'_> {
    /// Reads anything but a string or an unknown part.
    pub(super) fn form(&mut self, tokens: &mut Vec<Token>) -> bool {
        let is_in_name = |byte: u8| byte > b' ' && !b"()\"';`,#".contains(&byte);
        match *self.rest() {
            [b'"' | HOLE, ..] => return false,
            [b';', ..] => drop(self.take_while(|byte| byte != b'\n')),
            [b'?', b'\\', _, ..] => self.at += 3,
            [b'?', _, ..] => self.at += 2,
            [b'(', ..] => tokens.extend(self.deeper(Self::list)),
            [first, ..] if is_in_name(first) => {
                tokens.push(Name(self.take_while(is_in_name).to_str_lossy().into()));
            }
            _ => self.at += 1,
        }
        true
    }

    fn list(&mut self) -> Vec<Token> {
        self.at += 1;
        let mut items: Vec<Vec<Token>> = Vec::new();
        while !matches!(self.rest(), [] | [b')', ..]) {
            let mut item = Vec::new();
            self.token(&mut item);
            items.extend((!item.is_empty()).then_some(item));
        }
        self.at += 1;
        let name = match items.first().map(Vec::as_slice) {
            Some([Name(name)]) => name.clone(),
            _ => return vec![Group(Round, items.join(&Symbol(",")).into())],
        };
        // Buffers and the like stand among a program's words.
        let is_argument = |at: usize| match &*name {
            "call-process" | "process-file" => at == 1 || at > 4,
            "start-process" => at > 2,
            _ => at > 0,
        };
        let arguments = items.into_iter().enumerate().filter(|(at, _)| is_argument(*at));
        let arguments = arguments.flat_map(|(_, item)| item.into_iter().chain([Symbol(",")]));
        let arguments = Group(Round, arguments.collect());
        vec![Name(name), arguments]
    }
}
