//! `cd`, `pwd` and the stack of folders.

use std::path::Path;

use bstr::ByteSlice;

use super::{Done, Parsed};
use crate::eval::run::Call;
use crate::eval::state::{FOLDER, FOLDER_STACK, Fields, Flow, Opt, Space, State};
use crate::eval::streams::absolute;
use crate::eval::text::{self, WordExt};
use crate::eval::{Evaluator, Presence, Status};
use crate::model::{Part, Unknown, Word, paths};

fn is_physical(state: &State, parsed: &Parsed) -> bool {
    let last = parsed.letters.iter().rfind(|(letter, ..)| matches!(letter, b'L' | b'P'));
    last.map_or(state.options.must(Opt::Physical), |(letter, ..)| *letter == b'P')
}

pub fn pwd(shell: &mut Evaluator, state: &mut State, call: &Call) -> Done {
    let folder = shell.folder(state);
    let physical = is_physical(state, &Parsed::new(call.operands(), ""));
    let resolved = folder
        .known()
        .filter(|_| physical)
        .map(|path| paths::resolve(shell.runner.world(), paths::from_bytes(path)));
    text::line(resolved.map_or(folder.clone(), |path| path.as_path().into())).into()
}

pub fn cd(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let parsed = Parsed::new(call.operands(), "");
    let (target, prints) = match parsed.operands {
        [] => (shell.variable(&mut state, "HOME"), false),
        [dash] if dash.is("-") => (shell.variable(&mut state, "OLDPWD"), true),
        [target] => (Some(target.clone()), false),
        [target, ..] => (call.argv.loose_from.map(|_| text::derived([target])), false),
    };
    let valid = parsed.letters.iter().all(|(letter, ..)| b"LPe@".contains(letter));
    let physical = is_physical(&state, &parsed);
    let destination =
        target.filter(|_| valid).map(|target| shell.destination(&mut state, &target, physical));
    let printed = destination.as_ref().filter(|found| prints || found.searched);
    shell.announce(
        &mut state,
        call,
        printed.map_or_default(|found| text::line(found.folder.clone())),
    );
    match destination {
        Some(destination) => shell.enter(state, destination),
        None => state.fail(),
    }
}

struct Destination {
    folder: Word,
    exists: Option<bool>,
    /// It was found through `$CDPATH`.
    searched: bool,
}

impl Evaluator<'_> {
    fn destination(&mut self, state: &mut State, target: &Word, physical: bool) -> Destination {
        let here = self.folder(state);
        let first = target.prefix().split_str("/").next().unwrap_or_default();
        if !matches!(first, b"" | b"." | b"..") {
            let list = self.variable(state, "CDPATH").filter(|list| !list.is_empty());
            for base in list.iter().flat_map(|list| list.split(|byte| byte == b':')).take(64) {
                let searched = !base.is_empty();
                let found = self.look_at(&absolute(&absolute(&here, &base), target), physical);
                if found.exists == Some(true) {
                    return Destination { searched, ..found };
                }
                if base.known().is_none() {
                    return Destination { folder: Word::any(), exists: None, searched };
                }
            }
        }
        let found = self.look_at(&absolute(&here, target), physical);
        let named = target
            .as_str()
            .filter(|_| found.exists != Some(true) && state.options.may(Opt::CdableVars));
        match named.and_then(|name| self.variable(state, name)) {
            Some(target) => self.look_at(&absolute(&here, &target), physical),
            None => found,
        }
    }

    fn look_at(&mut self, path: &Word, physical: bool) -> Destination {
        self.spend(64 + path.size());
        let spelled = self.holes.encode(path);
        let clean =
            self.holes.decode(paths::as_bytes(&paths::normalize(paths::from_bytes(&spelled))));
        let (Some(as_written), Some(logical)) = (path.to_path(), clean.to_path()) else {
            return Destination { folder: path.clone(), exists: None, searched: false };
        };
        let world = self.runner.world();
        // Bash drops `name/..` by spelling, if `name` exists, and only then tries the real path.
        let steps_back = |path: &&Path| path.ends_with("..");
        let mut passed = as_written.ancestors().filter(steps_back).filter_map(Path::parent);
        let by_spelling = !physical
            && passed.all(|path| paths::is_folder(world, &paths::normalize(path)))
            && paths::is_folder(world, &logical);
        let exists = by_spelling || paths::is_folder(world, &as_written);
        let folder = match path.known() {
            Some(_) if physical || exists && !by_spelling => {
                paths::resolve(world, &as_written).as_path().into()
            }
            _ => clean,
        };
        let is_doubtful =
            exists && self.runner.presence(&paths::resolve(world, &logical)) == Presence::Doubtful;
        let may_exist = self.runner.files_may_have_appeared()
            || path.parts().contains(&Part::Unknown(Unknown::Name));
        Destination {
            folder: folder.tainted(&path.taint),
            exists: (exists && !is_doubtful || !exists && !may_exist).then_some(exists),
            searched: false,
        }
    }

    fn enter(&mut self, state: State, destination: Destination) -> Flow {
        let mut flow = state.end(destination.exists.into());
        let state = &mut flow.success;
        let old = self.folder(state);
        self.set(state, "OLDPWD", old);
        self.set(state, "PWD", destination.folder.clone());
        state.bind(Space::Variable, FOLDER, destination.folder);
        flow
    }

    /// The current folder, and then those that `pushd` has saved.
    fn folder_stack(&mut self, state: &mut State) -> Fields {
        let mut stack = self.choose(state, Space::Variable, FOLDER_STACK).value.to_array().fields();
        stack.words.insert(0, self.folder(state));
        self.spend(4 * stack.words.len());
        stack
    }

    /// `~2` and `~-2`
    pub fn stacked_folder(&mut self, state: &mut State, position: &[u8]) -> Option<Word> {
        let stack = self.folder_stack(state);
        let index = stack_index(&position.into(), &stack)?;
        stack.words.get(index).cloned()
    }

    /// Makes `stack` the stack, and goes to its top unless the shell `stays`.
    fn restack(
        &mut self,
        mut state: State,
        call: &mut Call,
        stack: Option<Fields>,
        stays: bool,
    ) -> Flow {
        let listing = stack.as_ref().map(|stack| text::line(Word::join(&stack.words, b" ")));
        self.announce(&mut state, call, listing.unwrap_or_default());
        let Some(mut stack) = stack.filter(|stack| !stack.words.is_empty()) else {
            return state.fail();
        };
        let top = stack.words.remove(0);
        let mut flow = if stays {
            state.succeed()
        } else {
            let physical = state.options.must(Opt::Physical);
            let destination = self.destination(&mut state, &top, physical);
            self.enter(state, destination)
        };
        flow.success.bind(Space::Variable, FOLDER_STACK, stack);
        flow
    }
}

/// The position that `+2` or `-2` names.
fn stack_index(word: &Word, stack: &Fields) -> Option<usize> {
    let count = usize::try_from(word.to_integer()?.unsigned_abs()).ok()?;
    let index = if word.prefix().starts_with(b"-") {
        stack.words.len().checked_sub(count.checked_add(1)?)?
    } else {
        count
    };
    (index < stack.words.len()).then_some(index)
}

fn is_position(word: &Word) -> bool {
    matches!(word.prefix().first(), Some(b'+' | b'-')) && word.to_integer().is_some()
}

/// Whether `-n` was given, and the operand.
fn stack_operand(call: &Call) -> (bool, Option<Word>) {
    let operand = call.operands().iter().find(|word| !word.is("-n") && !word.is("--"));
    (call.operands().iter().any(|word| word.is("-n")), operand.cloned())
}

pub fn pushd(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let (stays, operand) = stack_operand(call);
    let mut stack = shell.folder_stack(&mut state);
    let operands = call.operands().iter().filter(|word| !word.is("-n") && !word.is("--"));
    let changed = match operand {
        _ if operands.count() > 1 && call.argv.loose_from.is_none() => None,
        Some(word) if is_position(&word) => {
            stack_index(&word, &stack).map(|index| stack.words.rotate_left(index))
        }
        None if stack.loose_from.is_none() => {
            (stack.words.len() > 1).then(|| stack.words.swap(0, 1))
        }
        _ => match operand {
            Some(word) if word.is("-") => shell.variable(&mut state, "OLDPWD"),
            word => Some(word.unwrap_or_else(Word::any)),
        }
        .map(|folder| stack.words.insert(usize::from(stays), folder)),
    };
    shell.restack(state, call, changed.map(|()| stack), stays)
}

pub fn popd(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let (stays, operand) = stack_operand(call);
    let mut stack = shell.folder_stack(&mut state);
    let index = operand.map_or(Some(usize::from(stays)), |word| stack_index(&word, &stack));
    let index = index.filter(|_| stack.words.len() > 1);
    index.into_iter().for_each(|index| drop(stack.words.remove(index)));
    if stack.loose_from.is_some() {
        stack.words.insert(0, Word::any());
    }
    shell.restack(state, call, index.map(|_| stack), index != Some(0))
}

pub fn dirs(shell: &mut Evaluator, state: &mut State, call: &Call) -> Done {
    if call.operands().iter().any(|word| word.is("-c")) {
        state.bind(Space::Variable, FOLDER_STACK, Fields::default());
        return Status::Success.into();
    }
    let stack = shell.folder_stack(state);
    let one = call.operands().iter().find_map(|word| stack.words.get(stack_index(word, &stack)?));
    text::line(one.cloned().unwrap_or_else(|| Word::join(&stack.words, b" "))).into()
}
