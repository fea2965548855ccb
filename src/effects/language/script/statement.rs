//! Statements: blocks, loops, conditions, imports and definitions.

use std::rc::Rc;

use super::Bracket::{Curly, Indented, Round};
use super::Language::{JavaScript, Lua, Perl, PowerShell, Python, R};
use super::Token::{Group, Name, Symbol};
use super::value::{Kind, Value};
use super::{Machine, Token};
use crate::effects::Action;

/// The tokens that are left of a statement.
pub type Cursor<'t> = &'t [Token];

/// More modules than this, opened with `import *`, are ignored.
const MAX_OPEN_MODULES: usize = 16;

impl Machine<'_> {
    /// Walks statements, and gives the value of the last.
    pub(super) fn statements(&mut self, tokens: &[Token]) -> Value {
        let outer = (self.in_endless_loop, std::mem::take(&mut self.in_print));
        let mut last = Value::nothing();
        for statement in tokens.split(|token| matches!(token, Symbol(";"))) {
            if !statement.is_empty() {
                last = self.statement(statement);
                let assigns = || statement.iter().any(|token| matches!(token, Symbol("=")));
                if self.language.prints_values() && self.is_at_top() && !assigns() {
                    self.print(last.blurred().word());
                }
            }
        }
        (self.in_endless_loop, self.in_print) = outer;
        last
    }

    fn statement(&mut self, mut cursor: Cursor<'_>) -> Value {
        // A whole statement that the shell supplies could be anything.
        let is_from_shell = cursor.len() == 1 && self.code.text.known().is_none();
        if let Some(Token::Hole(code)) = cursor.first()
            && (is_from_shell || code.taint.is_unread())
        {
            self.emit(Action::Evaluate((**code).clone()));
        }
        if let Some(value) = self.comprehension(cursor) {
            return value;
        }
        let mut last = Value::nothing();
        while !cursor.is_empty() {
            last = self.step(&mut cursor);
        }
        last
    }

    /// `body for name in values`, in Python, and `body for values` or `body while test` elsewhere.
    pub(super) fn comprehension(&mut self, tokens: &[Token]) -> Option<Value> {
        let at = tokens.windows(2).position(|pair| match pair {
            [Group(Curly, _), _] if self.language != Python => false,
            [Symbol(_), _] => false,
            _ => {
                matches!(pair, [_, Symbol("for" | "while")])
                    && !matches!(self.language, JavaScript | Lua | R)
            }
        })?;
        let (body, mut header) = tokens.split_at_checked(at + 1)?;
        Some(self.branch(|machine| {
            while !header.is_empty() {
                machine.step(&mut header);
            }
            Value::each(machine.statements(body))
        }))
    }

    /// Takes at least one token, if there is one.
    pub(super) fn step(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let start = *cursor;
        let Some((first, rest)) = start.split_first() else { return Value::nothing() };
        *cursor = rest;
        match (first, rest) {
            (Group(Curly | Indented, block), _) if !matches!(rest, [Symbol("="), ..]) => {
                return self.branch(|machine| machine.statements(block));
            }
            (Symbol("begin"), [Symbol(":"), Group(Indented, block), rest @ ..])
            | (Symbol("begin"), [Group(Curly, block), rest @ ..]) => {
                *cursor = rest;
                return self.nested(|machine| machine.statements(block));
            }
            (Symbol("if"), _) => self.condition(cursor),
            (Symbol("for"), _) => self.for_loop(cursor),
            (Symbol("while"), _) => self.while_loop(cursor),
            (Symbol("return"), _) => {
                let value = self.items(cursor).into_value();
                self.returned.push(value);
            }
            (Symbol("from"), _) => self.import_from(cursor),
            (Symbol("import"), [Name(_) | Symbol("*") | Group(Curly, _), ..]) => {
                self.import(cursor)
            }
            (Symbol("def"), [Name(owner), Symbol("."), Name(name), rest @ ..])
                if self.language == Lua =>
            {
                *cursor = rest;
                let function = self.function(cursor);
                self.assign(format!("{owner}.{name}").into(), function);
            }
            (Symbol("def"), [Name(name), rest @ ..]) => {
                *cursor = rest;
                let function = self.function(cursor);
                self.assign(name.clone(), function);
            }
            (Symbol("class"), [Name(name), ..]) => self.class(name, cursor),
            _ if self.unpacking(start, cursor) => {}
            _ => {
                *cursor = start;
                let value = self.expression(cursor);
                if cursor.len() == start.len() {
                    *cursor = rest;
                }
                return value;
            }
        }
        Value::nothing()
    }

    /// `a, b = values`
    fn unpacking<'t>(&mut self, start: Cursor<'t>, cursor: &mut Cursor<'t>) -> bool {
        // The look-ahead is bounded, since a long list of names is looked at from each of them.
        let length =
            start.iter().take(16).take_while(|t| matches!(t, Name(_) | Symbol(","))).count();
        let (targets @ [_, Symbol(","), ..], [Symbol("="), rest @ ..]) = start.split_at(length)
        else {
            return false;
        };
        if self.language == JavaScript {
            return false;
        }
        *cursor = rest;
        let values = self.items(cursor).into_value();
        self.unpack(targets, &values);
        true
    }

    /// The parameters and the body that follow `def` and its name.
    pub(super) fn function(&mut self, cursor: &mut Cursor<'_>) -> Value {
        let mut parameters: Rc<[Token]> = Rc::default();
        if let [Group(Round, written), rest @ ..] = cursor {
            (parameters, *cursor) = (written.clone(), rest);
        }
        // A return type may come first.
        let is_body = |token: &Token| match token {
            Group(Curly, _) => self.language != Python,
            _ => matches!(token, Group(Indented, _)),
        };
        let at = cursor.iter().take(16).position(is_body).unwrap_or(cursor.len());
        let body = match cursor.split_at(at) {
            (_, [Group(_, body), rest @ ..]) => {
                *cursor = rest;
                body.clone()
            }
            _ if matches!(self.language, Python | R) => std::mem::take(cursor).into(),
            _ => return Value::unknown(),
        };
        match (self.language, body.iter().find(|token| !matches!(token, Symbol(";")))) {
            // What is left of `param(...)`.
            (PowerShell, Some(Group(Round, written))) if parameters.is_empty() => {
                self.define(written.clone(), body)
            }
            _ => self.define(parameters, body),
        }
    }

    /// Methods become functions, and the class stands for its constructor.
    fn class(&mut self, name: &Rc<str>, cursor: &mut Cursor<'_>) {
        let body = cursor.iter().take(16).enumerate().find_map(|(at, token)| match token {
            Group(Curly | Indented, body) => Some((at, body)),
            _ => None,
        });
        let Some((at, body)) = body else { return };
        *cursor = cursor.get(at + 1..).unwrap_or_default();
        let constructor = if self.language == Python { "__init__" } else { "constructor" };
        self.assign(constructor.into(), Value::unknown());
        let mut members = Vec::new();
        for (at, token) in body.iter().enumerate() {
            // JavaScript defines a method with no keyword.
            if matches!(body.get(at..), Some([Name(_), Group(Round, _), Group(Curly, _), ..])) {
                members.push(Symbol("def"));
            }
            members.push(token.clone());
        }
        self.nested(|machine| machine.statements(&members));
        let constructor = self.variable(constructor).unwrap_or_else(Value::unknown);
        self.assign(name.clone(), constructor);
    }

    /// `if`. A test of a listed file's name narrows that listing for what follows.
    fn condition(&mut self, cursor: &mut Cursor<'_>) {
        let written = match *cursor {
            [Group(Round, inner), ..] => inner,
            other => other,
        };
        let test = match *cursor {
            [Group(Round, inner), rest @ ..] if self.language != Python => {
                *cursor = rest;
                self.nested(|machine| machine.statements(inner))
            }
            _ => self.operation(cursor, 0),
        };
        let Kind::Test(passing) = &test.kind else { return };
        let subject = written.iter().take(16).find_map(|token| {
            let Name(name) = token else { return None };
            let value = self.variable(name)?;
            value.word().listing().is_some().then(|| (name.clone(), value))
        });
        let Some((name, listed)) = subject else { return };
        let narrowed = listed.with_text((**passing).clone());
        if let [Symbol(":"), Group(Indented, block), rest @ ..] | [Group(Curly, block), rest @ ..] =
            *cursor
        {
            *cursor = rest;
            self.assign(name.clone(), narrowed);
            self.branch(|machine| machine.statements(block));
            self.assign(name, listed);
        } else {
            self.assign(name, narrowed);
        }
    }

    fn for_loop(&mut self, cursor: &mut Cursor<'_>) {
        if self.language == Perl {
            let mut name: Rc<str> = "$_".into();
            if let [Name(variable), Group(Round, _), Group(Curly, _), ..] = cursor {
                name = variable.clone();
                cursor.split_off_first();
            }
            let values = match *cursor {
                [Group(Round, inner), rest @ ..] => {
                    *cursor = rest;
                    self.items_in(inner)
                }
                _ => self.items(cursor),
            };
            let values = Value::list(values.positional).element();
            return self.assign(
                name,
                values.map(|value| match value.kind {
                    Kind::List(_) => value.element(),
                    _ => value.clone(),
                }),
            );
        }
        if self.language != Python
            && let [Group(Round, header), rest @ ..] = *cursor
        {
            *cursor = rest;
            let mut header: Cursor<'_> = header;
            self.loop_header(&mut header);
            self.nested(|machine| machine.statements(header));
        } else {
            self.loop_header(cursor);
        }
    }

    /// `names in values`
    fn loop_header(&mut self, cursor: &mut Cursor<'_>) {
        let Some(at) = cursor.iter().take(32).position(|token| matches!(token, Symbol("in")))
        else {
            // PHP's `values as name`.
            if let [values @ .., Symbol("as"), name]
            | [values @ .., Symbol("as"), _, Symbol("=>"), name] = *cursor
            {
                let element = self.nested(|machine| machine.statements(values)).element();
                self.bind(name, &element);
                *cursor = &[];
            }
            return;
        };
        let (targets, rest) = cursor.split_at(at);
        *cursor = rest.get(1..).unwrap_or_default();
        let mut values = self.operation(cursor, 0);
        if matches!(cursor, [Symbol(","), ..]) {
            values = Value::list([values].into_iter().chain(self.items(cursor).positional));
        }
        match targets {
            [target] => self.bind(target, &values.element()),
            _ => self.unpack(targets, &values.element()),
        }
    }

    fn while_loop(&mut self, cursor: &mut Cursor<'_>) {
        let test = match *cursor {
            [Group(Round, inner), ..] => inner,
            other => other,
        };
        self.in_endless_loop |= match test.first() {
            Some(Name(name)) => matches!(&**name, "True" | "true" | "fork"),
            first => {
                matches!(first, None | Some(Token::Number(1) | Group(Curly, _) | Symbol("do")))
            }
        };
    }

    fn import(&mut self, cursor: &mut Cursor<'_>) {
        let clauses = std::mem::take(cursor);
        if let [clauses @ .., Name(_), source @ Token::Text(_)] = clauses {
            let name = self.statements(std::slice::from_ref(source));
            let module = self.import_module(&name);
            for target in clauses {
                self.bind(target, &module);
            }
            return;
        }
        for clause in clauses.split(|token| matches!(token, Symbol(","))) {
            match clause {
                [path @ .., Symbol("as"), alias] => {
                    self.bind(alias, &Value::foreign(&dotted(path)))
                }
                [first @ Name(name), ..] => self.bind(first, &Value::foreign(name)),
                _ => {}
            }
        }
    }

    fn import_from(&mut self, cursor: &mut Cursor<'_>) {
        let length =
            cursor.iter().take_while(|token| matches!(token, Name(_) | Symbol("."))).count();
        let (path, [Symbol("import"), names @ ..]) = cursor.split_at(length) else { return };
        *cursor = &[];
        let module = dotted(path);
        let names = match names {
            [Symbol("*")] => return self.open_module(&module),
            [Group(_, names)] => names.clone(),
            _ => names.into(),
        };
        self.bind(&Group(Curly, names), &Value::foreign(&module));
    }

    pub(super) fn open_module(&mut self, module: &str) {
        if self.open_modules.len() < MAX_OPEN_MODULES {
            self.open_modules.push(module.into());
        }
    }
}

/// The names among `tokens`, joined by dots.
pub fn dotted(tokens: &[Token]) -> String {
    let names = tokens.iter().filter_map(|token| match token {
        Name(name) => Some(&**name),
        _ => None,
    });
    names.collect::<Vec<_>>().join(".")
}
