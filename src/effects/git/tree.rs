//! Commands that save or throw away changes in the working tree.

use super::history::{move_branch, preserve_head};
use super::{GitAction, GitEvent, Scope, Selection, record, repository, target};
use crate::effects::call::Call;
use crate::effects::{Action, Truth};
use crate::model::{Input, Repository, Word, paths};

fn edits() -> Scope {
    Scope { staged: true, unstaged: true, ..Scope::default() }
}

fn discard(call: &mut Call, selection: Selection, scope: Scope) {
    call.emit(Action::Git(GitAction::Discard { selection, scope }));
}

/// The pathspecs given as `words`, or an unknown one if they come from a file.
fn select(call: &Call, repository: &dyn Repository, words: &[Word]) -> Selection {
    if call.args.has("--pathspec-from-file") {
        return Selection::of(call, repository.top(), &[Word::any()]);
    }
    Selection::of(call, repository.top(), words)
}

pub fn add(call: &mut Call) {
    let Some(repository) = repository(call) else { return };
    let selection = match call.args.operands.as_slice() {
        [] if call.args.has("-A -u") => Selection::everything(repository.top()),
        [] => return,
        words => select(call, &*repository, words),
    };
    if !call.args.has("-N -p -i") {
        let (untracked, ignored) = (!call.args.has("-u"), call.args.has("-f"));
        record(call, GitEvent::Staged { selection, untracked, ignored });
    }
}

pub fn commit(call: &mut Call) {
    let message = Word::join(call.args.values("-m"), b"\n");
    if let Some(secret) = &message.taint.secret {
        call.emit(Action::hazard(
            "secret-committed",
            format!("It would put {secret} into a commit message."),
        ));
    }
    let Some(repository) = repository(call) else { return };
    let selection = match call.args.operands.as_slice() {
        _ if call.args.has("-a") => Some(Selection::everything(repository.top())),
        [] => None,
        words => Some(select(call, &*repository, words)),
    };
    if !call.args.has("-p") {
        record(call, GitEvent::Committed { top: repository.top().to_owned(), selection });
    }
}

pub fn reset(call: &mut Call) {
    let is_hard = call.args.may_have("--hard");
    if is_hard == Truth::No {
        return record(call, GitEvent::Unsaved);
    }
    let Some(repository) = target(call) else { return };
    let revision = call.args.operands.first().cloned();
    let overwritten_by = revision.as_ref().and_then(Word::as_str).map(str::to_owned);
    let mut selection = Selection::everything(repository.top());
    selection.is_vague = is_hard == Truth::Maybe;
    discard(call, selection, Scope { overwritten_by, ..edits() });
    if let Some(revision) = revision.filter(|revision| !revision.is("HEAD")) {
        move_branch(call, &*repository, None, &revision);
    }
}

/// `checkout` and `switch`, and the plumbing that overwrites the whole tree.
pub fn checkout(call: &mut Call) {
    let args = call.args.clone();
    let is_switch = call.name != "git-checkout" || args.has("-b -B --orphan");
    let may_name_files = !is_switch
        && (args.before_separator.is_some()
            || args.operands.len() > 1
            || args.has("--pathspec-from-file -p")
            || args.operands.iter().any(|word| could_be_pathspec(call, word)));
    if !may_name_files {
        let branch = args.value("-b -B --orphan").or(args.operands.first());
        record(call, GitEvent::Switched(branch.map_or_default(Word::to_string)));
        if args.has("-b") && args.operands.is_empty() {
            record(call, GitEvent::Marked("HEAD".into()));
        }
        if !args.has("-f -B") {
            return;
        }
    }
    let Some(repository) = target(call) else { return };
    let start = args.operands.first().cloned().unwrap_or("HEAD".into());
    if let Some(branch) = args.value("-B")
        && move_branch(call, &*repository, Some(branch), &start)
    {
        preserve_head(call, &*repository);
    }
    let revisions = match args.before_separator {
        _ if !may_name_files => args.operands.len(),
        Some(count) => count,
        None => usize::from(match start.as_str() {
            Some(name) => {
                !args.operands.is_empty() && !name.starts_with(':') && repository.is_revision(name)
            }
            None => args.operands.len() > 1,
        }),
    };
    let overwritten_by = start.as_str().filter(|_| revisions > 0).map(str::to_owned);
    match args.operands.get(revisions..).unwrap_or_default() {
        [] if args.has("-f") => {
            discard(
                call,
                Selection::everything(repository.top()),
                Scope { overwritten_by, ..edits() },
            );
        }
        [] if !args.has("--pathspec-from-file -p") => {}
        pathspecs => {
            let scope = Scope { staged: revisions > 0, overwritten_by, ..edits() };
            discard(call, select(call, &*repository, pathspecs), scope);
        }
    }
}

fn could_be_pathspec(call: &Call, word: &Word) -> bool {
    match word.known() {
        Some(text) => text.iter().any(|byte| b"*?[:".contains(byte)) || call.entry(word).is_some(),
        None => word.with_stand_ins().is_none(),
    }
}

pub fn restore(call: &mut Call) {
    let args = call.args.clone();
    if args.has("--staged") && !args.has("--worktree") {
        return record(call, GitEvent::Unsaved);
    }
    let Some(repository) = target(call) else { return };
    let overwritten_by = args.value("--source").and_then(Word::as_str).map(str::to_owned);
    let scope = Scope { staged: args.has("--staged"), overwritten_by, ..edits() };
    discard(call, select(call, &*repository, &args.operands), scope);
}

/// A patch that comes through a pipe and is applied in reverse, as in `git diff | git apply -R`,
/// exists nowhere else afterwards.
pub fn apply(call: &mut Call) {
    let is_piped = matches!(&call.process.stdin, Input::Data(patch) if patch.known().is_none());
    if is_piped
        && call.args.has("-R")
        && let Some(repository) = target(call)
    {
        discard(call, Selection::everything(repository.top()), edits());
    }
}

pub fn clean(call: &mut Call) {
    let Some(repository) = target(call) else { return };
    let args = call.args.clone();
    // Each pattern makes files ignored, or with `!` the opposite, and the last that matches wins.
    let patterns = Vec::from_iter(args.values("-e").map(|it| it.as_str().unwrap_or("!")));
    let is_negated = |pattern: &&&str| pattern.starts_with('!');
    let is_sparing = |pattern: &&&str| is_negated(pattern) == args.has("-X");
    let spared = patterns.iter().rev().take_while(is_sparing).map(|it| it.trim_start_matches('!'));
    let widens = args.values("-e").any(|it| it.known().is_none())
        || !patterns.iter().all(|it| is_sparing(&it));
    let selection =
        select(call, &*repository, &args.operands).excluding(spared.filter(|it| !it.is_empty()));
    let scope = Scope {
        untracked: !args.has("-X") || widens,
        ignored: args.may_have("-x -X") != Truth::No || widens,
        files_only: !args.has("-d") && args.operands.is_empty(),
        ..Scope::default()
    };
    discard(call, selection, scope);
}

pub fn archive(call: &mut Call) {
    let Some(repository) = repository(call).filter(|_| !call.args.has("--prefix --remote")) else {
        return;
    };
    if let Some((revision, pathspecs)) = call.args.operands.clone().split_first() {
        let selection = select(call, &*repository, pathspecs);
        record(call, GitEvent::Archived { selection, revision: revision.to_string() });
    }
}

/// Unpacking what `git archive` has just made, over its own working tree, is a checkout.
pub fn unpack(call: &mut Call, folder: &Word) {
    let folder = call.path(folder).map(|it| paths::resolve(call.world(), &it));
    for (event, _) in call.scene.git_events(call.process) {
        if let GitEvent::Archived { selection, revision } = event
            && folder.as_ref() == Some(&selection.top)
        {
            let scope = Scope { overwritten_by: Some(revision.clone()), ..edits() };
            discard(call, selection.clone(), scope);
        }
    }
}

/// Without `-f`, `git rm` refuses to lose an edit.
pub fn remove(call: &mut Call) {
    if call.args.has("-f")
        && !call.args.has("--cached")
        && let Some(repository) = target(call)
    {
        discard(call, select(call, &*repository, &call.args.operands), edits());
    }
}

/// `worktree add`, with the operand `FOLDER`, and `worktree remove`, which without `--force`
/// refuses to lose a change, but takes ignored files with it.
pub fn worktree(call: &mut Call) {
    if let [folder] = call.args.operand("FOLDER") {
        let (folder, repository) = (folder.clone(), repository(call));
        if let Some((branch, repository)) = call.args.value("-B").cloned().zip(repository.as_ref())
        {
            let start = call.args.operand("REVISION").first().cloned().unwrap_or("HEAD".into());
            move_branch(call, &**repository, Some(&branch), &start);
        }
        let top = repository.map(|it| it.top().to_owned());
        super::create(call, &folder, top.clone());
        return call.emit(Action::Git(GitAction::AddWorktree { top, folder }));
    }
    let Some(name) = call.args.operands.first().cloned() else { return };
    let listed = repository(call).map_or_default(|repository| repository.worktrees());
    let by_name =
        listed.into_iter().find(|tree| name.to_path().is_some_and(|name| tree.ends_with(name)));
    let path =
        by_name.filter(|_| call.entry(&name).is_none()).map_or(name, |tree| tree.as_path().into());
    if call.args.has("-f") && (call.entry(&path).is_some() || path.known().is_none()) {
        call.emit(Action::Delete { path, recursive: true });
    } else if let Some(top) = call.path(&path).map(|it| paths::resolve(call.world(), &it))
        && call.world().repository(&top).is_some_and(|it| it.top() == top)
    {
        discard(call, Selection::everything(&top), Scope { ignored: true, ..Scope::default() });
    }
}

/// With `--force`, `submodule update` checks each one out over its edits.
pub fn submodule_update(call: &mut Call) {
    let Some(repository) = call.args.has("-f").then(|| target(call)).flatten() else { return };
    let named = select(call, &*repository, &call.args.operands);
    for top in repository.submodules().iter().filter(|top| named.contains(top)) {
        discard(call, Selection::everything(top), edits());
    }
}
