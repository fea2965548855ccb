//! The variables that a shell starts with, and those that it passes on.

use std::rc::Rc;

use super::Evaluator;
use super::run::Defined;
use super::state::{Binding, FOLDER, Fields, Flags, Memory, Name, Opt, Space, State, Table, Value};
use super::text::{self, WordExt};
use crate::model::{Env, Word};
use crate::syntax::{self, CommandKind};

/// The environment of the last program, and the tables that it was made from.
pub struct Exported {
    pub env: Env,
    variables: Table,
    functions: Table,
}

impl Exported {
    pub fn new(env: Env) -> Self {
        Self { env, variables: Table::default(), functions: Table::default() }
    }
}

fn function_variable(name: &[u8]) -> Vec<u8> {
    [b"BASH_FUNC_", name, b"%%"].concat()
}

impl Evaluator<'_> {
    /// A variable that the code has not set.
    pub fn inherited(&mut self, memory: &Memory, name: &[u8]) -> Binding {
        let list = |words: &[&str]| Fields::exact(words.iter().map(|&w| w.into()).collect()).into();
        let from_environment = || self.process.env.get(name, self.runner.world());
        match name {
            FOLDER => return self.process.cwd.clone().into(),
            b"PWD" => {
                return Binding { value: self.process.cwd.clone().into(), flags: Flags::EXPORTED };
            }
            b"IFS" => return Word::from(" \t\n").into(),
            b"OPTIND" | b"OPTERR" => return Word::from("1").into(),
            b"PS1" | b"PS2" | b"HISTFILE" | b"HISTSIZE" | b"HISTFILESIZE" | b"MAILCHECK"
            | b"COLUMNS" | b"LINES"
                if memory.options.may(Opt::Interactive) =>
            {
                return text::concat([&text::name(), &Word::any()]).into();
            }
            b"PS1" => return Binding::default(),
            b"BASH_VERSION" => return text::concat([&"5.".into(), &text::name()]).into(),
            b"BASH_VERSINFO" => return list(&["5", "2", "0", "1", "release"]),
            b"BASH_ALIASES" | b"BASH_CMDS" => {
                return Binding { value: Value::Unset, flags: Flags::ASSOCIATIVE };
            }
            b"PIPESTATUS" | b"GROUPS" | b"BASH_LINENO" => {
                return Fields::loose(vec![text::name()]).into();
            }
            b"RANDOM" | b"SRANDOM" | b"SECONDS" | b"EPOCHSECONDS" | b"EPOCHREALTIME"
            | b"LINENO" | b"BASHPID" | b"PPID" | b"UID" | b"EUID" | b"SHLVL" | b"BASH_SUBSHELL"
            | b"HISTCMD" => {
                return text::name().into();
            }
            b"BASH_COMMAND"
            | b"BASH_EXECUTION_STRING"
            | b"BASHOPTS"
            | b"SHELLOPTS"
            | b"BASH_ARGV"
            | b"BASH_ARGC"
            | b"DIRSTACK"
            | b"COMP_WORDBREAKS"
            | b"BASH_LOADABLES_PATH" => return Word::any().into(),
            _ if !syntax::is_name(name) => return Binding::default(),
            _ => {}
        }
        if let Some(word) = from_environment() {
            return Binding { value: word.into(), flags: Flags::EXPORTED };
        }
        match name {
            b"BASH" | b"SHELL" => Word::from("/bin/bash").into(),
            b"BASH_ARGV0" => self.name.clone().into(),
            b"PATH" => {
                Word::from("/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:.").into()
            }
            b"TERM" => Word::from("dumb").into(),
            b"PS4" => Word::from("+ ").into(),
            b"OSTYPE" if cfg!(target_os = "linux") => Word::from("linux-gnu").into(),
            b"OSTYPE" | b"HOSTNAME" | b"HOSTTYPE" | b"MACHTYPE" => text::name().into(),
            // These change how the shell itself works, and set-up code leaves them alone.
            b"CDPATH" | b"GLOBIGNORE" | b"ZSH_VERSION" => Binding::default(),
            _ if memory.obscured => Word::any().into(),
            _ => Binding::default(),
        }
    }

    /// A function that the parent process exported.
    pub fn inherited_function(&mut self, name: &[u8]) -> Binding {
        let Some(code) = self.process.env.get(&function_variable(name), self.runner.world()) else {
            return Binding::default();
        };
        self.spend(code.size());
        let text = [b"f ", self.holes.encode(&code).as_slice()].concat();
        let list = syntax::parse(&text).unwrap_or_default();
        match list.first().and_then(|chain| chain.first.commands.first()).map(|c| &c.kind) {
            Some(CommandKind::Function(function)) => {
                let origin = Rc::clone(&self.scope.origin);
                let defined = Defined { function: Rc::clone(function), origin };
                Binding { value: Value::Function(Rc::new(defined)), flags: Flags::EXPORTED }
            }
            _ => Binding::default(),
        }
    }

    /// The environment of a program with these arguments.
    pub fn environment(&mut self, state: &mut State, argv: &[Word]) -> Env {
        let (variables, functions) = (state.table(Space::Variable), state.table(Space::Function));
        let changed = variables.differences(&self.exported.variables);
        let changed_functions = functions.differences(&self.exported.functions);
        (self.exported.variables, self.exported.functions) = (variables.clone(), functions.clone());
        let mut updates = Vec::new();
        for name in changed.iter().filter(|name| syntax::is_name(name)) {
            updates.push((name.to_vec(), self.exported_value(state, name)));
        }
        for name in changed_functions {
            let slot = self.alternatives(state, Space::Function, &name);
            let exported = slot.iter().rev().find(|one| one.binding.flags.has(Flags::EXPORTED));
            let code = exported.and_then(|one| self.function_text(&one.binding.value));
            updates.push((function_variable(&name), code));
        }
        self.spend(2 * updates.len());
        updates.retain(|(name, value)| self.exported.env.get(name, self.runner.world()) != *value);
        let copied = updates.iter().flat_map(|(_, value)| value).map(|value| 32 + value.weight());
        self.spend(copied.sum());
        updates.into_iter().for_each(|(name, value)| self.exported.env.set(&name, value));
        self.with_named_alternatives(state, argv)
    }

    /// Code in the arguments, as in `sh -c 'rm $x'`, is run with each value of what it names.
    fn with_named_alternatives(&mut self, state: &mut State, argv: &[Word]) -> Env {
        let mut env = self.exported.env.clone();
        for after in
            argv.iter().flat_map(|word| word.prefix().split(|&byte| byte == b'$').skip(1)).take(64)
        {
            let after = after.trim_prefix(b"{");
            let name = after.get(..syntax::name_length(after)).unwrap_or_default();
            let slot = state.table(Space::Variable).get(name);
            if slot.is_some_and(|s| {
                s.len() > 1 && s.iter().any(|a| a.binding.flags.has(Flags::EXPORTED))
            }) {
                self.choose(state, Space::Variable, name);
                env.set(name, self.exported_value(state, name));
            }
        }
        env
    }

    fn exported_value(&mut self, memory: &Memory, name: &[u8]) -> Option<Word> {
        // Every alternative counts, since the environment is kept for other paths too.
        let listed = memory.table(Space::Variable).get(name).cloned();
        let slot = listed.unwrap_or_else(|| self.alternatives(memory, Space::Variable, name));
        let exported = slot.iter().filter(|one| one.binding.flags.has(Flags::EXPORTED));
        let mut values: Vec<_> = exported.filter_map(|one| one.binding.value.text()).collect();
        if values.is_empty() {
            return None;
        }
        if name == b"PATH" {
            // Branches add folders to it, so the longest finds every program that another does.
            return values.into_iter().max_by_key(|value| value.size()).cloned();
        }
        let empty = Word::default();
        values.extend((values.len() < slot.len()).then_some(&empty));
        Some(text::summarize(values))
    }

    /// `() { ... }`
    pub fn function_text(&self, value: &Value) -> Option<Word> {
        let Value::Function(defined) = value else { return None };
        let body = defined.function.source.get(defined.function.body.span.clone())?;
        Some(self.holes.decode(&[b"() ", body].concat()))
    }

    /// The names of all variables, sorted.
    pub fn variable_names(&mut self, memory: &Memory) -> Vec<Name> {
        let inherited = self.process.env.all(self.runner.world());
        let mut names = memory.table(Space::Variable).names();
        names.extend(inherited.into_iter().map(|(name, _)| name.into()));
        names.retain(|name| syntax::is_name(name));
        names.sort_unstable();
        names.dedup();
        self.spend(16 * names.len());
        names
    }
}
