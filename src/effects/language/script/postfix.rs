//! What follows an operand: members, calls, subscripts and blocks.

use super::Bracket::{Curly, Round, Square};
use super::Language::{Awk, JavaScript, Julia, Lua, Perl, Python, Ruby};
use super::Token::{Group, Name, Symbol};
use super::expression::skip;
use super::statement::Cursor;
use super::value::{Arguments, Kind, Value};
use super::{Call, Machine, Token, methods};
use crate::model::Word;

impl Machine<'_> {
    pub(super) fn postfix(&mut self, cursor: &mut Cursor<'_>, mut value: Value) -> Value {
        loop {
            let is_map = matches!(value.kind, Kind::Environment | Kind::Record(_));
            let ahead = *cursor;
            let next = match ahead {
                // Ruby's `rows.each(&:destroy)` is `rows.destroy_all`.
                [Symbol("."), Name(name), Group(Round, inner), rest @ ..]
                    if matches!(&**name, "each" | "find_each" | "map")
                        && let [Symbol("&"), Symbol(":"), Name(verb)] = &**inner
                        && matches!(verb.trim_end_matches('!'), "destroy" | "delete")
                        && matches!(value.kind, Kind::Foreign(_)) =>
                {
                    *cursor = rest;
                    let verb = format!("{}_all", verb.trim_end_matches('!'));
                    self.call_method(&value, &verb, &Arguments::default())
                }
                [Symbol("."), Name(name), Group(Round, inner), rest @ ..] => {
                    *cursor = rest;
                    let arguments = self.items_in(inner);
                    self.call_method(&value, name, &arguments)
                }
                [Symbol("."), Name(name), rest @ ..] => {
                    *cursor = rest;
                    if self.language == Ruby && !matches!(value.kind, Kind::Foreign(_)) {
                        let arguments = self.bare_arguments(cursor);
                        self.call_method(&value, name, &arguments)
                    } else {
                        self.member(&value, name)
                    }
                }
                [Group(Round, inner), rest @ ..] if self.is_callable(&value) => {
                    *cursor = rest;
                    let arguments = self.arguments(&value, inner);
                    self.call_value(&value, &arguments)
                }
                _ if let Some(call) = self.bare_call(&value, cursor) => call,
                [Group(Square, key), rest @ ..] | [Symbol("."), Group(_, key), rest @ ..] => {
                    *cursor = rest;
                    self.subscript(&value, key)
                }
                [Group(Curly, key), rest @ ..] if self.language == Perl && is_map => {
                    *cursor = rest;
                    self.subscript(&value, key)
                }
                [Group(Curly, block), rest @ ..] if self.language == Ruby => {
                    *cursor = rest;
                    let mut block: Cursor<'_> = block;
                    self.block_parameters(&mut block, &value);
                    Value::each(self.branch(|machine| machine.statements(block)))
                }
                // Julia hands a block what the call has made. A file's opening is judged already.
                [Symbol("do"), name @ Name(_), rest @ ..] if self.language == Julia => {
                    *cursor = rest;
                    let is_open_file = matches!(value.kind, Kind::File(_));
                    self.bind(name, &if is_open_file { Value::unknown() } else { value.clone() });
                    return value;
                }
                [Symbol("do"), rest @ ..] => {
                    *cursor = rest;
                    self.block_parameters(cursor, &value);
                    return value;
                }
                // A tagged template, as in Bun's and zx's $`command`, or Lua's `f "text"`.
                [Token::Text(pieces), rest @ ..]
                    if matches!(self.language, JavaScript | Lua)
                        && matches!(value.kind, Kind::Foreign(_)) =>
                {
                    *cursor = rest;
                    let text = self.text(pieces);
                    self.call_value(&value, &Arguments::of([text]))
                }
                _ => return value,
            };
            value = self.afford(next);
        }
    }

    fn is_callable(&self, value: &Value) -> bool {
        match &value.kind {
            _ if self.language != Awk => true,
            // A redirection may follow the parentheses of these.
            Kind::Foreign(name) => !matches!(&**name, "print" | "printf"),
            kind => matches!(kind, Kind::Function(_)),
        }
    }

    /// A call without parentheses, if `callee` is something that this language calls so.
    fn bare_call(&mut self, callee: &Value, cursor: &mut Cursor<'_>) -> Option<Value> {
        let Kind::Foreign(name) = &callee.kind else { return None };
        let call = self.language.call(name).filter(|_| self.language.has_bare_calls())?;
        if matches!(cursor, [Symbol("=>"), ..])
            || (call == Call::Same && matches!(cursor, [Symbol("."), ..]))
        {
            return None;
        }
        if self.language == Awk {
            return Some(self.awk_statement(call, cursor));
        }
        if let (Call::MapBlock, [Group(Curly, block), rest @ ..]) = (call, *cursor) {
            *cursor = rest;
            let values = self.bare_arguments(cursor).into_value();
            self.assign("$_".into(), values.element());
            return Some(Value::each(self.branch(|machine| machine.statements(block))));
        }
        self.name_handle(call, cursor);
        let arguments = self.bare_arguments(cursor);
        Some(self.call_value(callee, &arguments))
    }

    fn bare_arguments(&mut self, cursor: &mut Cursor<'_>) -> Arguments {
        match cursor.first() {
            Some(Group(Curly, _)) | None => Arguments::default(),
            Some(Group(Square, _)) if self.language == Ruby && cursor.len() > 1 => {
                Arguments::default()
            }
            Some(Symbol(symbol)) if !matches!(*symbol, ":" | "\\") => Arguments::default(),
            _ => self.items(cursor),
        }
    }

    fn arguments(&mut self, callee: &Value, tokens: &[Token]) -> Arguments {
        if let Kind::Foreign(name) = &callee.kind
            && let Some(call) = self.language.call(name)
        {
            self.name_handle(call, tokens);
        }
        self.items_in(tokens)
    }

    /// Perl's `open` assigns to its first argument, so that has to be a name again.
    fn name_handle(&mut self, call: Call, tokens: &[Token]) {
        if let (Call::OpenHandle, [handle @ Name(name), ..]) = (call, tokens) {
            self.bind(handle, &Value::foreign(name));
        }
    }

    /// Ruby's `|a, b|`, which takes the members of what the block is given to.
    fn block_parameters(&mut self, cursor: &mut Cursor<'_>, owner: &Value) {
        let [Symbol("|"), rest @ ..] = *cursor else { return };
        let length = rest.iter().take_while(|token| matches!(token, Name(_) | Symbol(","))).count();
        let (names, rest) = rest.split_at(length);
        *cursor = rest;
        skip(cursor, "|");
        match names {
            [name] => self.bind(name, &owner.element()),
            _ => self.unpack(names, &owner.element()),
        }
    }

    pub(super) fn key(&mut self, tokens: &[Token]) -> Value {
        match tokens {
            [Name(name)] if self.language.has_sigils() && !name.starts_with('$') => {
                Word::from(&**name).into()
            }
            _ => self.items_in(tokens).into_value(),
        }
    }

    fn subscript(&mut self, owner: &Value, key: &[Token]) -> Value {
        match (&owner.kind, key) {
            (Kind::List(values), [Token::Number(start), Symbol(":")]) => {
                Value::list(values.iter().skip(usize::try_from(*start).unwrap_or(0)).cloned())
            }
            (_, [Symbol(":"), Symbol(":"), ..] | [Symbol("::"), ..]) => methods::decoded(owner),
            (Kind::List(_) | Kind::Each(_), [.., Symbol(":")] | [.., Symbol(":"), _]) => {
                owner.clone()
            }
            (_, [.., Symbol(":")] | [.., Symbol(":"), _]) if self.language == Python => {
                owner.blurred()
            }
            _ => {
                let key = self.key(key);
                self.index(owner, &key)
            }
        }
    }
}
