//! The state of one walk over a program: its variables, its functions and what it has done.

use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use bstr::ByteSlice;

use super::value::{Arguments, Function, Kind, State, Value};
use super::{Bracket, Call, Language, Token, listing, tokenize};
use crate::effects::Action;
use crate::effects::language::{Code, environment_taint};
use crate::model::{Env, Taint, Unknown, Word, secret};

/// How deeply expressions, blocks and calls may nest.
const MAX_NESTING: usize = 100;
/// A value this light is used even when the budget is spent.
const LIGHT: usize = 16;

pub struct Machine<'a> {
    pub(super) language: Language,
    pub(super) code: &'a Code<'a>,
    pub(super) env: Env,
    pub(super) cwd: Word,
    actions: Vec<Action>,
    variables: HashMap<Rc<str>, Value>,
    /// What each assignment replaced, so that a branch or a call can be wound back.
    replaced: Vec<(Rc<str>, Option<Value>)>,
    functions: Vec<Rc<Function>>,
    /// The modules whose names have all been imported.
    pub(super) open_modules: Vec<Rc<str>>,
    pub(super) returned: Vec<Value>,
    pub(super) files_read: HashSet<String>,
    /// The address of the latest socket.
    pub(super) peer: Option<Word>,
    pub(super) has_loaded_dotenv: bool,
    pub(super) in_endless_loop: bool,
    /// In the arguments of awk's `print`, where `>` redirects.
    pub(super) in_print: bool,
    /// In a function that nothing is seen to call, whose unknown arguments may never exist.
    pub(super) is_speculating: bool,
    environment_taint: OnceCell<Taint>,
    /// Work that may still go into following values and calls. It keeps the walk linear.
    budget: usize,
    nesting: usize,
    is_unreadable: bool,
}

impl<'a> Machine<'a> {
    pub fn new(language: Language, code: &'a Code<'a>) -> Self {
        let size = Value::from(code.text.clone()).weight;
        Self {
            language,
            code,
            env: code.env.clone(),
            cwd: code.cwd.clone(),
            actions: Vec::new(),
            variables: HashMap::new(),
            replaced: Vec::new(),
            functions: Vec::new(),
            open_modules: Vec::new(),
            returned: Vec::new(),
            files_read: HashSet::new(),
            peer: None,
            has_loaded_dotenv: false,
            in_endless_loop: false,
            in_print: false,
            is_speculating: false,
            environment_taint: OnceCell::new(),
            budget: 50_000 + size * 32,
            nesting: 0,
            is_unreadable: false,
        }
    }

    /// Walks a program, and gives the value of its last statement.
    pub fn program(&mut self, text: &Word) -> Value {
        let Some(tokens) = tokenize(self.language, text) else {
            self.is_unreadable = true;
            return Value::unknown();
        };
        self.statements(&tokens)
    }

    /// Gives a variable its value before the program starts.
    pub fn preset(&mut self, name: &str, value: Word) {
        self.assign(name.into(), value.into());
    }

    pub fn finish(mut self) -> Vec<Action> {
        let mut index = 0;
        while let Some(function) = self.functions.get(index).cloned() {
            let state = function.state.get();
            if matches!(state, State::Uncalled | State::Owed) {
                self.is_speculating = state == State::Uncalled;
                self.enter(&function, None);
            }
            function.state.set(State::Settled);
            index += 1;
        }
        if self.is_unreadable {
            self.actions.push(Action::Evaluate(Word::any()));
        }
        self.actions
    }

    pub(super) fn emit(&mut self, action: Action) {
        if !self.actions.iter().rev().take(4).any(|earlier| *earlier == action) {
            self.actions.push(action);
        }
    }

    pub(super) fn print(&mut self, text: Word) {
        if text.taint != Taint::default() {
            self.emit(Action::Print(text));
        }
    }

    /// Runs `walk` one level deeper. Past the limit, the program counts as unreadable.
    pub(super) fn nested(&mut self, walk: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.nesting >= MAX_NESTING {
            self.is_unreadable = true;
            return Value::unknown();
        }
        self.nesting += 1;
        let value = walk(self);
        self.nesting -= 1;
        value
    }

    pub(super) fn is_at_top(&self) -> bool {
        self.nesting == 0
    }

    pub(super) fn spend(&mut self, work: usize) -> bool {
        let left = self.budget.checked_sub(work);
        self.budget = left.unwrap_or(self.budget);
        left.is_some()
    }

    /// `value`, or something unknown if working with it would cost too much.
    pub(super) fn afford(&mut self, value: Value) -> Value {
        if value.weight <= LIGHT || self.spend(value.weight) { value } else { value.blurred() }
    }

    pub(super) fn variable(&mut self, name: &str) -> Option<Value> {
        let value = self.variables.get(name)?.clone();
        Some(self.afford(value))
    }

    pub(super) fn assign(&mut self, name: Rc<str>, value: Value) {
        let old = self.variables.insert(name.clone(), value);
        self.replaced.push((name, old));
    }

    /// Walks code that may not run: afterwards, what it assigned may have either value.
    pub(super) fn branch(&mut self, walk: impl FnOnce(&mut Self) -> Value) -> Value {
        let start = self.replaced.len();
        let value = self.nested(walk);
        let mut seen = HashSet::new();
        for (name, old) in self.replaced.split_off(start) {
            if !seen.insert(name.clone()) {
                continue;
            }
            if let (Some(old), Some(new)) = (old.clone(), self.variable(&name)) {
                let old = self.afford(old);
                self.variables.insert(name.clone(), Value::one_of([old, new]));
            }
            self.replaced.push((name, old));
        }
        value
    }

    pub(super) fn define(&mut self, parameters: Rc<[Token]>, body: Rc<[Token]>) -> Value {
        let function = Rc::new(Function { parameters, body, state: Cell::new(State::Uncalled) });
        self.functions.push(function.clone());
        Kind::Function(function).into()
    }

    pub(super) fn call_function(
        &mut self,
        function: &Rc<Function>,
        arguments: &Arguments,
    ) -> Value {
        let state = function.state.get();
        // The first call reads the body once, as any walk must. Only repeats are extra work.
        let can_follow = self.nesting < MAX_NESTING / 2
            && (state == State::Uncalled
                || (state == State::Called && self.spend(size(&function.body))));
        if can_follow {
            function.state.set(State::Running);
            let value = self.enter(function, Some(arguments));
            if function.state.get() == State::Running {
                function.state.set(State::Called);
            }
            return value;
        }
        if !matches!(state, State::Owed | State::Settled) {
            function.state.set(State::Owed);
            self.functions.push(function.clone());
        }
        arguments.blurred()
    }

    fn enter(&mut self, function: &Function, arguments: Option<&Arguments>) -> Value {
        if arguments.is_none() {
            function.state.set(State::Settled);
        }
        let start = self.replaced.len();
        self.bind_parameters(&function.parameters, arguments);
        let parameters: Vec<_> = self.replaced.split_off(start);
        let outer = std::mem::take(&mut self.returned);
        let last = self.branch(|machine| machine.statements(&function.body));
        let returned = std::mem::replace(&mut self.returned, outer);
        // In Python, what a function assigns is its own, apart from attributes.
        let mut locals = self.replaced.split_off(start);
        let is_local = |name: &str| self.language == Language::Python && !name.contains('.');
        self.replaced.extend(locals.extract_if(.., |(name, _)| !is_local(name)));
        for (name, old) in locals.into_iter().chain(parameters.into_iter().rev()) {
            if let Some(old) = old {
                self.variables.insert(name, old);
            }
        }
        match self.language {
            _ if !returned.is_empty() => Value::one_of(returned),
            Language::Perl | Language::PowerShell | Language::R => last,
            _ => Value::unknown(),
        }
    }

    fn bind_parameters(&mut self, parameters: &[Token], arguments: Option<&Arguments>) {
        if self.language == Language::Perl {
            self.assign("$_".into(), arguments.map_or_else(Value::unknown, |given| given.rest(0)));
        }
        let parameters = parameters.split(|token| matches!(token, Token::Symbol(",")));
        let is_receiver = |tokens: &&[Token]| matches!(tokens, [Token::Name(name)] if matches!(&**name, "self" | "cls"));
        for (position, parameter) in parameters.filter(|tokens| !is_receiver(tokens)).enumerate() {
            let mut halves = parameter.splitn(2, |token| matches!(token, Token::Symbol("=")));
            let (target, default) = (halves.next().unwrap_or_default(), halves.next());
            let value = match (arguments, target) {
                (None, _) => None,
                (Some(given), [Token::Symbol("*" | "..."), ..]) => Some(given.rest(position)),
                (Some(given), [Token::Name(name), ..]) => {
                    let named = given.named.iter().find(|(key, _)| key == name);
                    named.map(|(_, value)| value).or(given.positional.get(position)).cloned()
                }
                (Some(given), _) => given.positional.get(position).cloned(),
            };
            let default = default.map(|default| self.statements(default));
            let name = target.iter().find(|token| !matches!(token, Token::Symbol(_)));
            if let Some(name) = name {
                self.bind(name, &value.or(default).unwrap_or_else(Value::unknown));
            }
        }
    }

    /// Gives `value` to a name, or its parts to the names in brackets.
    pub(super) fn bind(&mut self, target: &Token, value: &Value) {
        match target {
            Token::Name(name) => self.assign(name.clone(), value.clone()),
            Token::Group(Bracket::Curly, fields) => {
                for field in fields.split(|token| matches!(token, Token::Symbol("," | ";"))) {
                    if let [Token::Name(key), Token::Symbol(":" | "as"), target, ..]
                    | [target @ Token::Name(key), ..] = field
                    {
                        let member = self.member(value, key);
                        self.bind(target, &member);
                    }
                }
            }
            Token::Group(_, targets) => self.unpack(targets, value),
            _ => {}
        }
    }

    pub(super) fn unpack(&mut self, targets: &[Token], value: &Value) {
        let targets = targets.split(|token| matches!(token, Token::Symbol(",")));
        for (position, target) in (0..).zip(targets) {
            if let Some(target) = target.last() {
                let value = self.afford(value.clone());
                let part = self.index(&value, &Kind::Number(position).into());
                self.bind(target, &part);
            }
        }
    }

    /// What a name means where it is not a variable.
    pub(super) fn global(&mut self, name: &str) -> Value {
        if matches!(name, "None" | "null" | "undefined" | "nil" | "undef" | "NULL" | "$null") {
            return Value::nothing();
        }
        let qualified = self.open_modules.iter().map(|module| format!("{module}.{name}"));
        let known = qualified.into_iter().find(|name| self.language.call(name).is_some());
        self.foreign(known.as_deref().unwrap_or(name))
    }

    /// The value of a dotted name from outside the program.
    pub(super) fn foreign(&mut self, name: &str) -> Value {
        match self.language.call(name) {
            Some(Call::Environment) => {
                Value::from(Kind::Environment).tainted(&self.environment_taint())
            }
            Some(Call::Argv(before)) => {
                let before = std::iter::repeat_n(Value::plain(), before);
                let given = self.code.arguments.iter().map(|word| word.clone().into());
                self.afford(Value::list(before.chain(given)))
            }
            Some(Call::Stdin) => self.stdin(),
            Some(Call::Line) => self.stdin().element(),
            Some(call @ (Call::ScriptFile | Call::ScriptFolder)) => {
                let file = listing::join(self.code.cwd, self.code.file.unwrap_or(&"-".into()));
                if call == Call::ScriptFile { file } else { listing::parent(&file) }.into()
            }
            Some(Call::Constant(text)) => Word::from(text).into(),
            Some(Call::Module(name)) => Value::foreign(name),
            _ => self.afford(Value::foreign(name)),
        }
    }

    pub(super) fn stdin(&mut self) -> Value {
        self.afford(self.code.stdin.clone().into())
    }

    pub(super) fn environment_taint(&self) -> Taint {
        if self.has_loaded_dotenv {
            return Taint::secret(".env");
        }
        self.environment_taint.get_or_init(|| environment_taint(&self.env, self.code.world)).clone()
    }

    pub(super) fn getenv(&mut self, name: &Value) -> Value {
        let value = name.map(|name| match name.word().known() {
            None => Value::unknown().tainted(&self.environment_taint()),
            Some(name) => match self.env.get(name, self.code.world) {
                Some(value) => value.into(),
                None if !self.has_loaded_dotenv => Value::nothing(),
                None if secret::is_secret_name(name) => {
                    Value::unknown().tainted(&Taint::secret(".env"))
                }
                None => Value::unknown(),
            },
        });
        self.afford(value)
    }

    /// A string of the program, which is secret if the shell expanded a secret into it.
    pub(super) fn literal(&self, word: &Word) -> Value {
        let knows_tilde =
            matches!(self.language, Language::Elisp | Language::PowerShell | Language::R);
        let value =
            Value::from(if knows_tilde { self.expand_home(word.clone()) } else { word.clone() });
        let Some(name) = &self.code.text.taint.secret else { return value };
        let variable = name.strip_prefix('$').unwrap_or_default();
        let secret = self.code.env.get(variable.as_bytes(), self.code.world);
        let is_clean = match (secret.as_ref().and_then(Word::known), word.known()) {
            (Some(secret), Some(text)) => !text.contains_str(secret),
            _ => false,
        };
        if is_clean { value } else { value.tainted(&Taint::secret(name)) }
    }

    pub(super) fn evaluate(&mut self, code: &Value) -> Value {
        code.map(|code| {
            let text = code.word();
            if text.taint.is_unread() {
                self.emit(Action::Evaluate(text));
            } else if let Kind::File(path) = &code.kind {
                self.run_file(path);
            } else if self.language == Language::R && !text.prefix().contains(&b'(') {
                // What `source` is given: a file, or an address.
                let fetched = self.read(code);
                if fetched.taint.is_unread() {
                    self.emit(Action::Evaluate(fetched.word()));
                }
            } else if text != Word::unknown(Unknown::Any) {
                // Text that is read again costs by the byte, and may go on to evaluate itself.
                if self.nesting < MAX_NESTING / 2 && self.spend(code.weight.saturating_mul(32)) {
                    return self.nested(|machine| machine.program(&text));
                }
                self.is_unreadable = true;
            }
            code.blurred()
        })
    }
}

fn size(tokens: &[Token]) -> usize {
    let size_of = |token: &Token| match token {
        Token::Group(_, inner) => 1 + size(inner),
        Token::Text(pieces) | Token::Command(pieces) => (pieces.iter())
            .map(|piece| match piece {
                super::Piece::Literal(word) => 1 + word.prefix().len() / 32 + word.parts().len(),
                super::Piece::Code(code) => size(code),
            })
            .sum(),
        _ => 1,
    };
    tokens.iter().map(size_of).sum()
}
