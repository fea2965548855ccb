//! What a command's name stands for: `alias`, `hash`, `type` and `command -v`.

use bstr::ByteSlice;

use super::{Done, Parsed, lines, listing};
use crate::eval::condition::{Truth, both};
use crate::eval::run::Call;
use crate::eval::state::{Space, State, Value};
use crate::eval::text::{self, WordExt};
use crate::eval::{Evaluator, Status};
use crate::model::{FileKind, Output, Word, paths};

pub fn alias(shell: &mut Evaluator, state: &mut State, call: &Call) -> Done {
    let operands = Parsed::new(call.operands(), "").operands;
    let mut shown =
        if operands.is_empty() { shell.defined(state, Space::Alias) } else { Vec::new() };
    for operand in operands {
        match operand.prefix().split_once_str("=") {
            Some((name, _)) => state.bind(Space::Alias, name, operand.skip(name.len() + 1)),
            None => shown.push(operand.prefix().into()),
        }
    }
    let mut prints = Vec::new();
    for name in &shown {
        let value = shell.summary(state, Space::Alias, name).value;
        if value != Value::Unset {
            prints.push(
                shell.afford(text::concat([&"alias ".into(), &listing::assignment(name, &value)])),
            );
        }
    }
    Done { status: Some(prints.len() == shown.len()).into(), prints: lines(prints) }
}

pub fn unalias(_: &mut Evaluator, state: &mut State, call: &Call) -> Done {
    let parsed = Parsed::new(call.operands(), "");
    if parsed.has(b'a') {
        *state.table_mut(Space::Alias) = Default::default();
    }
    forget(state, Space::Alias, parsed.operands);
    Status::Unknown.into()
}

fn forget(state: &mut State, space: Space, names: &[Word]) {
    for name in names.iter().filter_map(Word::known) {
        if state.table(space).get(name).is_some() {
            state.table_mut(space).set(name, None);
        }
    }
}

pub fn hash(shell: &mut Evaluator, state: &mut State, call: &Call) -> Done {
    let parsed = Parsed::new(call.operands(), "p");
    if parsed.has(b'r') {
        *state.table_mut(Space::Hashed) = Default::default();
    }
    if let Some(path) = parsed.value(b'p') {
        parsed
            .operands
            .iter()
            .for_each(|name| state.bind(Space::Hashed, name.prefix(), path.clone()));
        return Status::Success.into();
    }
    forget(state, Space::Hashed, if parsed.has(b't') { &[] } else { parsed.operands });
    let found = locate(shell, state, &parsed);
    if parsed.has(b't') { found } else { found.status.into() }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    File,
    Builtin,
    Function,
}

/// What a name stands for, and the word that `command -v` prints for it.
fn identify(
    shell: &mut Evaluator,
    state: &mut State,
    name: &Word,
    files_only: bool,
) -> (Truth, Kind, Word) {
    let Some(text) = name.known() else { return (None, Kind::File, text::derived([name])) };
    if !files_only && shell.choose(state, Space::Function, text).value != Value::Unset {
        return (Some(true), Kind::Function, name.clone());
    }
    if !files_only
        && (super::find(name).is_some() || matches!(text, b"kill" | b"history" | b"enable"))
    {
        return (Some(true), Kind::Builtin, name.clone());
    }
    if let Some(path) = shell.search_path(state, text, true) {
        return (Some(true), Kind::File, path);
    }
    let knows_path = shell.variable(state, "PATH").is_none_or(|path| path.known().is_some());
    let certain = knows_path
        && !state.obscured
        && !shell.runner.files_may_have_appeared()
        && !text.contains(&b'/');
    (certain.then_some(false), Kind::File, name.clone())
}

fn report(
    shell: &mut Evaluator,
    state: &mut State,
    parsed: &Parsed,
    show: impl Fn(&Word, Kind, Word) -> Option<Word>,
) -> Done {
    let (mut all, mut prints) = (Some(true), Vec::new());
    for name in parsed.operands {
        let (found, kind, word) = identify(shell, state, name, parsed.has(b'P'));
        all = both(all, found);
        // What may have been installed by now may also not have been.
        let is_there = found
            .unwrap_or_else(|| shell.output(state) != Output::Captured || shell.pick(2) != Some(1));
        prints.extend(show(name, kind, word).filter(|_| is_there));
    }
    Done { prints: lines(prints), status: all.into() }
}

fn sentence(name: &Word, kind: Kind, word: Word) -> Word {
    let what = match kind {
        Kind::File => word,
        Kind::Builtin => "a shell builtin".into(),
        Kind::Function => "a function".into(),
    };
    text::concat([name, &" is ".into(), &what])
}

/// `command -v` and `command -V`
pub fn locate(shell: &mut Evaluator, state: &mut State, parsed: &Parsed) -> Done {
    report(shell, state, parsed, |name, kind, word| {
        Some(if parsed.has(b'V') { sentence(name, kind, word) } else { word })
    })
}

/// `type`
pub fn describe(shell: &mut Evaluator, state: &mut State, call: &Call) -> Done {
    let parsed = Parsed::new(call.operands(), "");
    report(shell, state, &parsed, |name, kind, word| match () {
        () if parsed.has(b't') => Some(match kind {
            Kind::File => "file".into(),
            Kind::Builtin => "builtin".into(),
            Kind::Function => "function".into(),
        }),
        () if parsed.has(b'p') || parsed.has(b'P') => (kind == Kind::File).then_some(word),
        () => Some(sentence(name, kind, word)),
    })
}

impl Evaluator<'_> {
    /// The first file called `name` in the folders of `$PATH`.
    pub fn search_path(
        &mut self,
        state: &mut State,
        name: &[u8],
        executable: bool,
    ) -> Option<Word> {
        let here = self.folder(state);
        let candidates = match name.contains(&b'/') {
            true => vec![Word::from(name)],
            false => {
                let folders = self.variable(state, "PATH")?.split(|byte| byte == b':');
                let inside = |folder: &Word| match folder.is_empty() {
                    true => Word::from([b"./", name].concat()),
                    false => text::concat([
                        &folder.trim_end(|byte| byte == b'/'),
                        &"/".into(),
                        &name.into(),
                    ]),
                };
                folders.iter().take(256).map(inside).collect()
            }
        };
        candidates.into_iter().find(|candidate| {
            let Some(path) = candidate.to_path_in(&here).filter(|_| self.spend(64)) else {
                return false;
            };
            let world = self.runner.world();
            let entry = world.entry(&paths::resolve(world, &path));
            entry.is_some_and(|entry| {
                entry.kind == FileKind::File && (entry.executable || !executable)
            })
        })
    }
}
