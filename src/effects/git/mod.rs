//! git. Each of its commands is a tool of its own in the catalogue, named as in `git-reset`.

pub(super) mod config;
pub(super) mod history;
mod pathspec;
pub(super) mod query;
pub(super) mod remote;
pub(super) mod tree;

use std::path::PathBuf;
use std::rc::Rc;

pub use pathspec::Selection;

use super::call::Call;
use super::{Action, Printed};
use crate::model::{Keep, Repository, Word, paths};

#[derive(Clone, Debug, PartialEq)]
pub enum GitAction {
    /// Throws away the selected changes in a working tree.
    Discard {
        selection: Selection,
        scope: Scope,
    },
    /// Drops commits that nothing else holds. `is_saved` means that their changes live on.
    Drop {
        keep: Keep,
        path: PathBuf,
        detail: String,
        safer: &'static str,
        is_saved: bool,
    },
    /// Loses no unique work, but `guardsh undo` should be able to go back.
    Preserve(Keep),
    AddWorktree {
        top: Option<PathBuf>,
        folder: Word,
    },
    /// Starts a working tree in an empty folder, which may be linked to the one at `linked_to`.
    Create {
        top: PathBuf,
        linked_to: Option<PathBuf>,
    },
    /// Changes what later segments would lose.
    Record(GitEvent),
}

/// Which kinds of change a command throws away.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub staged: bool,
    pub unstaged: bool,
    pub untracked: bool,
    pub ignored: bool,
    /// Untracked folders are spared.
    pub files_only: bool,
    /// Untracked files go too, where this revision has a file of the same name.
    pub overwritten_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GitEvent {
    Staged {
        selection: Selection,
        untracked: bool,
        ignored: bool,
    },
    /// With a selection, its tracked files are committed; without one, the index is.
    Committed {
        top: PathBuf,
        selection: Option<Selection>,
    },
    Stashed {
        selection: Selection,
        untracked: bool,
        ignored: bool,
    },
    /// What was committed or stashed may be back in the working tree.
    Unsaved,
    StashApplied,
    Archived {
        selection: Selection,
        revision: String,
    },
    Merged(String),
    Pushed,
    /// A new branch or tag now holds this revision.
    Marked(String),
    Switched(String),
    Renamed {
        from: String,
        to: String,
    },
    Configured(String, Word),
}

/// What git's own options say, which holds for the command that it hands over to.
#[derive(Default)]
pub struct GitContext {
    /// From `-c`, in order, with their keys in lower case.
    settings: Vec<(String, Word)>,
    /// From `--work-tree` or `--git-dir`.
    folder: Option<Word>,
}

pub(super) fn main(call: &mut Call) {
    let args = call.args.clone();
    config::apply_given(call);
    for (name, key) in call.process.env.assigned() {
        if let Some(number) = name.strip_prefix(b"GIT_CONFIG_KEY_") {
            let setting =
                call.variable(&format!("GIT_CONFIG_VALUE_{}", String::from_utf8_lossy(number)));
            config::apply(call, &key.to_string(), setting.unwrap_or_default());
        }
    }
    let tree = args.value("--work-tree").cloned().or_else(|| call.variable("GIT_WORK_TREE"));
    let folder = args.value("--git-dir").cloned().or_else(|| call.variable("GIT_DIR"));
    if let Some(named) = tree.as_ref().or(folder.as_ref()) {
        call.git.folder = Some(call.absolute(named));
    }
    tree.into_iter().for_each(|tree| call.emit(Action::ChangeFolder(tree)));

    let Some((verb, words)) = args.operands.split_first() else { return };
    let Some(verb) = verb.as_str() else { return call.emit(Action::Undecided) };
    if words.first().is_some_and(|word| word.is("--help") || word.is("-h")) && words.len() == 1 {
        return;
    }
    if call.hand_over(&format!("git-{verb}"), words) {
        return touch_repository(call);
    }
    let Some(alias) = config::lookup(call, &format!("alias.{verb}")) else { return };
    if alias.prefix().starts_with(b"!") {
        if let Some(repository) = repository(call) {
            call.emit(Action::ChangeFolder(repository.top().into()));
        }
        let script = Word::join([&alias.skip(1), &"\"$@\"".into()], b" ");
        let shell = ["sh".into(), "-c".into(), script, "git".into()];
        call.prints(Printed::Child);
        call.emit(Action::Run([&shell, words].concat()));
    } else if let Some(expansion) = alias.known().and_then(shlex::bytes::split) {
        let expanded: Vec<Word> =
            expansion.into_iter().map(Word::from).chain(words.iter().cloned()).collect();
        call.hand_over("git", &expanded);
    } else {
        call.emit(Action::Undecided);
    }
}

/// In the description of a git command, `touch = "."` stands for the whole repository.
fn touch_repository(call: &mut Call) {
    let touch = Action::Write { path: ".".into(), mode: super::WriteMode::Touch };
    let count = call.plan.actions.len();
    call.plan.actions.retain(|action| *action != touch);
    if call.plan.actions.len() < count
        && let Some(folder) = repository(call).map(|it| it.top().into()).or(call.git.folder.clone())
    {
        call.write(&folder, super::WriteMode::Touch);
    }
}

fn repository(call: &Call) -> Option<Rc<dyn Repository>> {
    let named = call.git.folder.as_ref();
    let folder = paths::resolve(call.world(), &named.unwrap_or(&call.cwd).to_path()?);
    // git does not look upwards from a folder that it was given.
    let is_it = |found: &Rc<dyn Repository>| {
        folder == found.top() || folder.starts_with(found.common_dir())
    };
    let found = call.world().repository(&folder).filter(|found| named.is_none() || is_it(found));
    found.filter(|_| call.scene.new_tree(&folder, call.process).is_none())
}

/// The repository whose branches and stashes a harmful command works on.
fn shared_target(call: &mut Call) -> Option<Rc<dyn Repository>> {
    target(call).or_else(|| {
        let folder = paths::resolve(call.world(), &call.cwd.to_path()?);
        call.world().repository(&call.scene.new_tree(&folder, call.process)??)
    })
}

/// Notes a new working tree, unless the folder holds something already.
fn create(call: &mut Call, folder: &Word, linked_to: Option<PathBuf>) {
    let top = call.path(folder).map(|it| paths::resolve(call.world(), &it));
    if let Some(top) = top.filter(|it| call.world().list(it, 0).is_none_or(|all| all.is_empty())) {
        call.emit(Action::Git(GitAction::Create { top, linked_to }));
    }
}

pub(super) fn init(call: &mut Call) {
    create(call, &call.args.operands.first().cloned().unwrap_or(".".into()), None);
}

/// The repository that a harmful command works on. Says so if that cannot be known.
fn target(call: &mut Call) -> Option<Rc<dyn Repository>> {
    if call.cwd.to_path().is_none() {
        call.emit(Action::Undecided);
    }
    repository(call)
}

fn record(call: &mut Call, event: GitEvent) {
    call.emit(Action::Git(GitAction::Record(event)));
}
