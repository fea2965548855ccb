//! Expressions: assignments, operators, operands and lists.

use std::rc::Rc;

use super::Bracket::{Curly, Indented, Round, Square};
use super::Language::{Awk, JavaScript, Julia, Perl, Php, PowerShell, Python, R, Ruby};
use super::Token::{Group, Name, Symbol};
use super::statement::{Cursor, dotted};
use super::value::{Arguments, Kind, Value};
use super::{Machine, Piece, Token, listing, methods};
use crate::model::Word;

const COMPARISON: u8 = 3;
const SUM: u8 = 4;

impl Arguments {
    /// What a bracketed or comma-separated list is, as one value.
    pub(super) fn into_value(mut self) -> Value {
        match self.positional.len() {
            _ if !self.named.is_empty() => {
                let taint = self.blurred().taint;
                Value::from(Kind::Record(self.named.into())).tainted(&taint)
            }
            1 => self.positional.remove(0),
            _ => Value::list(self.positional),
        }
    }
}

impl Machine<'_> {
    /// Takes no token if no expression starts here.
    pub(super) fn expression(&mut self, cursor: &mut Cursor<'_>) -> Value {
        self.nested(|machine| machine.assignment(cursor).unwrap_or_else(|| machine.choice(cursor)))
    }

    fn assignment(&mut self, cursor: &mut Cursor<'_>) -> Option<Value> {
        let mut length = 1;
        while let Some([Symbol("."), Name(_), ..]) = cursor.get(length..) {
            length += 2;
        }
        let (target, rest) = cursor.split_at_checked(length)?;
        let (key, operator, rest) = match (target, rest) {
            ([Name(_) | Group(..), ..], [Symbol(operator @ ("=" | "+=" | "/=")), rest @ ..]) => {
                (None, *operator, rest)
            }
            ([Name(_)], [Symbol(":"), Name(_), Symbol("="), rest @ ..]) => (None, "=", rest),
            ([Name(_), ..], [key @ Group(Square | Curly, _), Symbol("="), rest @ ..]) => {
                (Some(key), "=", rest)
            }
            _ => return None,
        };
        if matches!(target, [Group(..), _, ..]) {
            return None;
        }
        *cursor = rest;
        let mut value = match self.language {
            PowerShell => self.items(cursor).into_value(),
            _ => self.expression(cursor),
        };
        if operator != "=" {
            let old = self.operand(&mut &*target);
            value = self.binary(operator.trim_end_matches('='), &old, &value);
        }
        match (target, key) {
            (_, Some(Group(_, key))) => {
                let (owner, key) = (self.operand(&mut &*target), self.key(key));
                self.store(dotted(target).into(), &owner, &key, &value);
            }
            ([target], _) => self.bind(target, &value),
            _ => self.assign(dotted(target).into(), value.clone()),
        }
        Some(value)
    }

    /// `owner[key] = value`
    fn store(&mut self, name: Rc<str>, owner: &Value, key: &Value, value: &Value) {
        let changed = match (&owner.kind, key.as_str()) {
            (Kind::Environment, Some(key)) => {
                return self.env.set(key.as_bytes(), Some(value.word()));
            }
            (Kind::Environment, None) => return,
            (Kind::Record(fields), Some(key)) => {
                Kind::Record(fields.iter().cloned().chain([(key.into(), value.clone())]).collect())
                    .into()
            }
            _ => owner.blurred().tainted(&value.taint),
        };
        self.assign(name, changed);
    }

    /// A conditional expression, and `value as name`.
    fn choice(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let mut choices = Vec::new();
        let mut value = self.operation(cursor, 0);
        loop {
            match *cursor {
                [Symbol("?"), rest @ ..] => {
                    *cursor = rest;
                    choices.push(self.expression(cursor));
                    skip(cursor, ":");
                }
                [Symbol("if"), rest @ ..] if self.language == Python => {
                    *cursor = rest;
                    choices.push(value);
                    self.operation(cursor, 0);
                    skip(cursor, "else");
                }
                [Symbol("as"), target, rest @ ..] if self.language == Python => {
                    *cursor = rest;
                    self.bind(target, &value);
                    return value;
                }
                _ if choices.is_empty() => return value,
                _ => return Value::one_of(choices.into_iter().chain([value])),
            }
            value = self.operation(cursor, 0);
        }
    }

    /// Operands, and the operators between them that bind more tightly than `level`.
    pub(super) fn operation(&mut self, cursor: &mut Cursor<'_>, level: u8) -> Value {
        let mut left = self.operand(cursor);
        loop {
            let (operator, rest) = match *cursor {
                [Symbol("|"), Name(name), ..] if self.language == Awk && &**name == "getline" => {
                    cursor.split_off_first();
                    let output = self.shell(&left, None);
                    return self.operand(cursor).tainted(&output.taint);
                }
                [Symbol("|>"), Name(name), Group(Round, inner), rest @ ..] if level == 0 => {
                    *cursor = rest;
                    let arguments = self.items_in(inner);
                    let result = self.pipe(left, name, arguments);
                    left = self.afford(result);
                    continue;
                }
                [Symbol(">" | ">>" | "|"), ..] if self.in_print => return left,
                [Symbol("!"), Symbol("in"), rest @ ..] => ("in", rest),
                [Symbol(operator), rest @ ..] if precedence(operator) > 0 => (*operator, rest),
                // awk joins strings by writing them side by side, and Python its literals.
                [Name(_) | Token::Number(_) | Symbol("$") | Group(Round, _), ..]
                    if self.language == Awk =>
                {
                    ("+", *cursor)
                }
                [Token::Text(_), ..] if matches!(self.language, Awk | Python) => ("+", *cursor),
                _ => return left,
            };
            if precedence(operator) <= level {
                return left;
            }
            *cursor = rest;
            let right = self.operation(cursor, precedence(operator));
            let result = self.binary(operator, &left, &right);
            left = self.afford(result);
        }
    }

    fn binary(&mut self, operator: &str, left: &Value, right: &Value) -> Value {
        let is_path =
            |value: &Value| value.choices().iter().any(|v| matches!(v.kind, Kind::Path(_)));
        match (operator, &left.kind, &right.kind) {
            ("||", Kind::Test(_), _) | ("||", _, Kind::Test(_)) => Value::unknown(),
            ("||", Kind::Text(text), _) if !text.prefix().is_empty() => left.clone(),
            ("||", ..) => Value::one_of([left.clone(), right.clone()]),
            ("&&", Kind::Test(_), _) => left.clone(),
            ("&&", ..) => right.clone(),
            ("==" | "in", ..) => methods::test_name(left, right, methods::whole_name),
            // Python's `os.getcwd() + "/a"` joins strings; only Ruby adds paths.
            ("+", ..) if self.language != Ruby => left.concatenate(right),
            ("/" | "+", ..) if is_path(left) || (operator == "/" && is_path(right)) => left
                .zip(right, |left, right| Value::path(listing::join(&left.word(), &right.word()))),
            ("+", ..) => left.concatenate(right),
            ("%", Kind::Text(_), _) => {
                methods::format(left, &Arguments::of(methods::spread(right)))
            }
            _ if precedence(operator) == COMPARISON => Value::unknown(),
            (_, Kind::Number(_), _) | ("-" | "/" | "%", _, Kind::Number(_)) => Value::plain(),
            _ => left.blurred().tainted(&right.taint),
        }
    }

    fn operand(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let mut prefix = None;
        while let [
            Symbol(operator @ ("!" | "-" | "*" | "**" | "..." | "&" | "\\" | "$")),
            rest @ ..,
        ] = *cursor
        {
            prefix = prefix.or(Some(*operator));
            *cursor = rest;
        }
        let value = self.primary(cursor);
        let value = self.postfix(cursor, value);
        match (prefix, &value.kind) {
            (Some("!"), _) => Value::unknown(),
            (Some("-"), Kind::Number(number)) => Kind::Number(number.saturating_neg()).into(),
            (Some("$"), _) if self.language == Awk => {
                Value::unknown().tainted(&self.code.stdin.taint)
            }
            _ => value,
        }
    }

    fn primary(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let start = *cursor;
        let Some(first) = cursor.split_off_first() else { return Value::nothing() };
        match (first, *cursor) {
            (Name(_) | Group(Round, _), [Symbol("=>"), rest @ ..])
                if self.language == JavaScript =>
            {
                *cursor = rest;
                let parameters = match first {
                    Group(_, parameters) => parameters.clone(),
                    _ => [first.clone()].into(),
                };
                self.short_function(parameters, cursor)
            }
            (Symbol("lambda"), rest) => {
                let is_parameter = |token: &&Token| !matches!(token, Symbol(":" | "lambda"));
                let (parameters, rest) =
                    rest.split_at(rest.iter().take_while(is_parameter).count());
                *cursor = rest;
                skip(cursor, ":");
                self.short_function(parameters.into(), cursor)
            }
            (Symbol("def"), _) => self.function(cursor),
            (Symbol("import"), _) => Value::foreign("require"),
            (Symbol(":"), [Name(name), rest @ ..]) if self.language == Ruby => {
                *cursor = rest;
                Word::from(&**name).into()
            }
            (Name(name), _) => self.name(name, cursor),
            (Token::Number(number), _) => Kind::Number(*number).into(),
            (Token::Text(pieces), _) => self.text(pieces),
            (Token::Command(pieces), _) => {
                let command = self.text(pieces);
                self.shell(&command, None)
            }
            (Token::Pattern, _) => Value::unknown(),
            (Token::Hole(word), _) => (**word).clone().into(),
            (Group(Square, inner), _) => match self.items_in(inner).into_value() {
                many @ Value { kind: Kind::Each(_) | Kind::Record(_), .. } => many,
                many if inner.iter().any(|token| matches!(token, Symbol(",")))
                    || inner.is_empty() =>
                {
                    if matches!(many.kind, Kind::List(_)) {
                        many
                    } else {
                        Value::list([many])
                    }
                }
                one => Value::list([one]),
            },
            (Group(Curly, inner), _) if inner.is_empty() => Kind::Record(Rc::default()).into(),
            (Group(Curly, inner), _) if self.language == JavaScript => {
                let mut fields = self.items_in(inner);
                // `{ cwd }` is short for `{ cwd: cwd }`.
                for field in inner.split(|token| matches!(token, Symbol("," | ";"))) {
                    if let [Name(name)] = field {
                        fields.named.extend(self.variable(name).map(|value| (name.clone(), value)));
                    }
                }
                fields.into_value()
            }
            (Group(Round | Curly, inner), _) => self.items_in(inner).into_value(),
            (Symbol(_) | Group(Indented, _), _) => {
                *cursor = start;
                Value::nothing()
            }
        }
    }

    /// A function whose body is a block, or the tokens up to the next comma.
    fn short_function(&mut self, parameters: Rc<[Token]>, cursor: &mut Cursor<'_>) -> Value {
        if let [Group(Curly, body), rest @ ..] = *cursor {
            *cursor = rest;
            return self.define(parameters, body.clone());
        }
        let length = cursor.iter().take_while(|token| !matches!(token, Symbol("," | ";"))).count();
        let (body, rest) = cursor.split_at(length);
        *cursor = rest;
        // A body that holds another such function is copied again for that one.
        if body.iter().any(|t| matches!(t, Symbol("=>" | "lambda"))) && !self.spend(length) {
            return self.nested(|machine| machine.statements(body));
        }
        self.define(parameters, [Symbol("return")].iter().chain(body).cloned().collect())
    }

    fn name(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Value {
        if let [Symbol("."), Name(field), rest @ ..] = *cursor
            && let Some(value) = self.variable(&format!("{name}.{field}"))
        {
            *cursor = rest;
            return value;
        }
        let Some(value) = self.variable(name) else { return self.global(name) };
        if let Kind::List(_) | Kind::Each(_) | Kind::OneOf(_) = value.kind
            && let [Symbol("."), Name(method), Group(Round, added), rest @ ..] = *cursor
            && matches!(&**method, "append" | "extend" | "push" | "add")
        {
            *cursor = rest;
            let added = self.items_in(added).into_value();
            let added = if &**method == "extend" { added } else { Value::list([added]) };
            self.assign(name.into(), value.concatenate(&added));
        }
        value
    }

    pub(super) fn text(&mut self, pieces: &[Piece]) -> Value {
        let mut text: Option<Value> = None;
        for piece in pieces {
            let value = match piece {
                Piece::Literal(word) => self.literal(word),
                Piece::Code(code) => {
                    // Python's `{value:format}`, `{value!r}` and `{value=}`.
                    let is_format = |token: &Token| matches!(token, Symbol(":" | "!" | "="));
                    let end = code.iter().position(is_format).filter(|_| self.language == Python);
                    let code = code.get(..end.unwrap_or(code.len())).unwrap_or_default();
                    self.nested(|machine| machine.statements(code))
                }
            };
            text = Some(match text {
                Some(text) => self.afford(text.concatenate(&value)),
                None => value,
            });
        }
        text.unwrap_or_else(Value::nothing)
    }

    /// All that is between two brackets.
    pub(super) fn items_in(&mut self, mut cursor: Cursor<'_>) -> Arguments {
        let outer = std::mem::take(&mut self.in_print);
        let mut all = Arguments::default();
        if let Some(members) = self.comprehension(cursor) {
            all.positional.push(members);
            cursor = &[];
        }
        while !cursor.is_empty() {
            let items = self.items(&mut cursor);
            all.positional.extend(items.positional);
            all.named.extend(items.named);
            self.nested(|machine| machine.step(&mut cursor));
        }
        self.in_print = outer;
        all
    }

    /// Values and named values, for as long as commas separate them.
    pub(super) fn items(&mut self, cursor: &mut Cursor<'_>) -> Arguments {
        let mut items = Arguments::default();
        loop {
            let before = cursor.len();
            let mut key = None;
            if let [Name(name), Symbol(operator), rest @ ..] = *cursor
                && matches!(
                    (self.language, *operator),
                    (Julia | Python | R, "=")
                        | (JavaScript | Ruby | Php | PowerShell, ":")
                        | (Perl, "=>")
                )
            {
                (key, *cursor) = (Some(name.clone()), rest);
            }

            let mut value = self.expression(cursor);
            if let (Some(text), [Symbol(":" | "=>"), rest @ ..]) = (value.as_str(), *cursor) {
                (key, *cursor) = (Some(text.into()), rest);
                value = self.expression(cursor);
            }
            match key {
                Some(key) => items.named.push((key, value)),
                None if cursor.len() < before => items.positional.push(value),
                None => {}
            }
            if !skip(cursor, ",") {
                return items;
            }
        }
    }
}

/// How tightly an operator binds; 0 for what is not one.
fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "!==" | "<" | ">" | "<=" | ">=" | "in" | "=~" | "!~" => COMPARISON,
        "+" | "-" | "|" | "&" | "<<" | ">>" | ".." => SUM,
        "*" | "/" | "%" | "**" => 5,
        _ => 0,
    }
}

pub fn skip(cursor: &mut Cursor<'_>, symbol: &str) -> bool {
    let found = matches!(cursor.first(), Some(Symbol(first)) if *first == symbol);
    if found {
        cursor.split_off_first();
    }
    found
}
