//! Commands that can leave commits with nothing that holds them.

use super::{GitAction, GitEvent, Selection, record, repository, shared_target, target};
use crate::effects::call::Call;
use crate::effects::{Action, Printed, Truth};
use crate::model::{Keep, Repository, Word};
use crate::rules::schema::Prints;

pub fn branch(call: &mut Call) {
    let args = call.args.clone();
    let is_forced = args.has("-f -D -M -C");
    if args.has("--show-current") {
        return call.prints(Printed::Kind(Prints::Name));
    }
    if args.has("-d -D") {
        // An unknown word may be `--force`, which matters for the branches named beside it.
        let is_at_risk = |name: &Word| is_forced || args.vague && name.known().is_some();
        let names: Vec<Word> = args.operands.iter().filter(|it| is_at_risk(it)).cloned().collect();
        if !names.is_empty()
            && !args.has("-r")
            && let Some(repository) = shared_target(call)
        {
            delete_branches(call, &*repository, &names);
        }
        return;
    }
    if args.vague && args.operands.len() > 1 && !args.has("--list") {
        call.emit(Action::Undecided);
    }
    match args.operands.as_slice() {
        [.., new] if args.has("-m -M -c -C") => {
            let Some(repository) = repository(call) else { return };
            let old = args.operands.iter().rev().nth(1).and_then(Word::as_str).map(str::to_owned);
            let from = old.or_else(|| repository.head_branch()).unwrap_or("HEAD".into());
            if is_forced
                && !new.is(&from)
                && move_branch(call, &*repository, Some(new), &from.as_str().into())
                && args.has("-m -M")
            {
                // Once the replaced branch is back, the renamed one needs its own name again.
                let (top, name) = (repository.top().to_owned(), format!("refs/heads/{from}"));
                call.emit(Action::Git(GitAction::Preserve(Keep::Reference {
                    repository: top,
                    name,
                })));
                if repository.head_branch().as_ref() == Some(&from) {
                    preserve_head(call, &*repository);
                }
            }
            record(call, GitEvent::Renamed { from, to: new.to_string() });
        }
        [name, start @ ..] if !args.has("--list -u") => {
            let start = start.first().cloned().unwrap_or("HEAD".into());
            if is_forced && let Some(repository) = target(call) {
                move_branch(call, &*repository, Some(name), &start);
            }
            record(call, GitEvent::Marked(start.to_string()));
        }
        _ => {}
    }
}

fn delete_branches(call: &mut Call, repository: &dyn Repository, names: &[Word]) {
    let events = call.scene.git_events(call.process);
    let former_name = |name: &str| {
        let renames = events.iter().rev().filter_map(|(event, _)| match event {
            GitEvent::Renamed { from, to } => Some((from, to)),
            _ => None,
        });
        renames
            .fold(name.to_owned(), |name, (from, to)| if *to == name { from.clone() } else { name })
    };
    let full_name = |name: &Word| Some(format!("refs/heads/{}", former_name(name.as_str()?)));
    let Some(dropped) = names.iter().map(full_name).collect::<Option<Vec<_>>>() else {
        return call.emit(Action::Undecided);
    };
    let existing = repository.references();
    for name in &dropped {
        if !drop_new_commit(call, repository, name) && existing.contains(name) {
            drop_reference(call, repository, name, &dropped, None);
        }
    }
}

/// Whether an earlier segment commits to the branch, and none since puts that commit elsewhere.
fn holds_new_commit(
    events: &[(&GitEvent, bool)],
    repository: &dyn Repository,
    branch: &str,
) -> bool {
    let mut is_current = repository.head_branch().as_deref() == Some(branch);
    let (mut holds, mut has_just_left) = (false, false);
    for (event, surely) in events {
        // `checkout -b` switches, and then marks the commit that it left.
        let is_head = std::mem::take(&mut has_just_left) || is_current;
        match event {
            GitEvent::Switched(to) => (has_just_left, is_current) = (is_current, to == branch),
            GitEvent::Committed { top, .. } => holds |= is_current && top == repository.top(),
            GitEvent::Merged(name) | GitEvent::Marked(name) if *surely => {
                holds &= !(name == branch || name == "HEAD" && is_head);
            }
            GitEvent::Pushed if *surely => holds = false,
            _ => {}
        }
    }
    holds
}

/// False unless the reference holds the only copy of a commit that this command makes.
fn drop_new_commit(call: &mut Call, repository: &dyn Repository, name: &str) -> bool {
    let events = call.scene.git_events(call.process);
    let short = name.trim_prefix("refs/heads/");
    if !holds_new_commit(&events, repository, short) {
        return false;
    }
    discard_committed(call, repository);
    let top = repository.top().to_owned();
    // What came out of a stash is in no file yet, so the gate is left to keep the new commit.
    let keep = if events.iter().any(|(event, _)| **event == GitEvent::Unsaved) {
        Keep::Head { repository: top }
    } else {
        Keep::Reference { repository: top, name: name.to_owned() }
    };
    let detail = format!("It would drop the commit that it has just made on the branch {short}.");
    let path = repository.common_dir().join(name);
    let safer = "Merge or push the commit first.";
    call.emit(Action::Git(GitAction::Drop { keep, path, detail, safer, is_saved: false }));
    true
}

/// The commit is not there yet to be looked at, but what went into it is.
fn discard_committed(call: &mut Call, repository: &dyn Repository) {
    record(call, GitEvent::Unsaved);
    let selection = Selection::everything(repository.top());
    let scope = super::Scope { staged: true, unstaged: true, ..Default::default() };
    call.emit(Action::Git(GitAction::Discard { selection, scope }));
}

/// A branch cannot be put back beneath a `HEAD` that has moved onto it, so that is kept too.
pub(super) fn preserve_head(call: &mut Call, repository: &dyn Repository) {
    let keep = Keep::Head { repository: repository.top().to_owned() };
    call.emit(Action::Git(GitAction::Preserve(keep)));
}

/// Points `branch`, or the current one, at `revision`. True if that leaves commits behind.
pub(super) fn move_branch(
    call: &mut Call,
    repository: &dyn Repository,
    branch: Option<&Word>,
    revision: &Word,
) -> bool {
    let events = call.scene.git_events(call.process);
    let is_backed_up = |(event, surely): &&(&GitEvent, bool)| match event {
        GitEvent::Marked(start) => *surely && start == "HEAD",
        _ => false,
    };
    let mut unsaved = events.iter().rev().take_while(|it| !is_backed_up(it));
    let has_committed = unsaved.any(|(event, _)| matches!(event, GitEvent::Committed { .. }));
    let (name, Some(revision)) = (branch.map(Word::as_str), revision.as_str()) else {
        call.emit(Action::Undecided);
        return false;
    };
    let switched_to = events.iter().rev().find_map(|(event, _)| match event {
        GitEvent::Switched(name) => Some(name.clone()),
        _ => None,
    });
    let short = match name {
        Some(None) => {
            call.emit(Action::Undecided);
            return false;
        }
        Some(Some(name)) => Some(name.to_owned()),
        None => switched_to.or_else(|| repository.head_branch()),
    };
    let stays = short.as_deref() == Some(revision) || branch.is_none() && revision == "@";
    let name = short.map(|short| format!("refs/heads/{short}"));
    if !stays && name.as_ref().is_some_and(|name| drop_new_commit(call, repository, name)) {
        if branch.is_none() {
            preserve_head(call, repository);
        }
        return true;
    }
    if branch.is_none() {
        if has_committed {
            discard_committed(call, repository);
            return false;
        }
        preserve_head(call, repository);
    }
    name.filter(|name| repository.references().contains(name)).is_some_and(|name| {
        drop_reference(call, repository, &name, std::slice::from_ref(&name), Some(revision))
    })
}

/// False if other references hold all of its commits.
fn drop_reference(
    call: &mut Call,
    repository: &dyn Repository,
    name: &str,
    dropped: &[String],
    kept: Option<&str>,
) -> bool {
    let short = name.trim_prefix("refs/heads/");
    let is_current = repository.head_branch().as_deref() == Some(short);
    let is_saved = call.scene.git_events(call.process).iter().any(|(event, surely)| match event {
        GitEvent::Merged(merged) => *surely && merged == short,
        GitEvent::Marked(start) => *surely && (start == short || start == "HEAD" && is_current),
        _ => false,
    });
    let kept: Vec<String> =
        kept.filter(|it| repository.is_revision(it)).map(str::to_owned).into_iter().collect();
    let detail = match repository.commits_only_in(name, dropped, &kept) {
        Some(0) => return false,
        Some(1) => format!("It would drop 1 commit that only the branch {short} holds."),
        Some(count) => format!("It would drop {count} commits that only the branch {short} holds."),
        None => format!(
            "It would drop the branch {short}, which may hold the only copy of its commits."
        ),
    };
    let keep = Keep::Reference { repository: repository.top().to_owned(), name: name.to_owned() };
    let safer = "Merge or push the commits first; `git branch -d` deletes only what is merged.";
    let path = repository.common_dir().join(name);
    call.emit(Action::Git(GitAction::Drop { keep, path, detail, safer, is_saved }));
    true
}

pub fn update_ref(call: &mut Call) {
    let args = call.args.clone();
    let Some(repository) = target(call) else { return };
    let mut operands = args.operands.iter().map(Word::as_str);
    match (operands.next(), operands.next().flatten().filter(|_| !args.has("-d"))) {
        (Some(Some("refs/stash")), _) => drop_stashes(call, &*repository, false),
        (Some(Some(name)), value) => {
            let current = repository.head_branch().filter(|_| name == "HEAD");
            let name = current.map_or(name.to_owned(), |branch| format!("refs/heads/{branch}"));
            if name.starts_with("refs/heads/") && repository.references().contains(&name) {
                drop_reference(call, &*repository, &name, std::slice::from_ref(&name), value);
            }
        }
        _ => call.hazard_if(Truth::Yes, "history-loss"),
    }
}

pub fn tag(call: &mut Call) {
    if let [_, start @ ..] = call.args.operands.as_slice()
        && call.args.options.iter().all(|given| given.is("-a -s -m -f"))
    {
        record(call, GitEvent::Marked(start.first().map_or("HEAD".into(), Word::to_string)));
    }
}

pub fn merge(call: &mut Call) {
    for name in call.args.operands.clone() {
        record(call, GitEvent::Merged(name.to_string()));
    }
}

pub fn stash(call: &mut Call) {
    let args = call.args.clone();
    let (verb, rest) =
        match args.operands.split_first().filter(|_| args.before_separator != Some(0)) {
            Some((verb, rest)) => (verb.as_str(), rest),
            None => (Some("push"), args.operands.as_slice()),
        };
    match verb {
        Some("push" | "save") if !args.has("-p -k -S") => {
            let Some(repository) = repository(call) else { return };
            let selection = match rest {
                [_, ..] if verb == Some("push") => Selection::of(call, repository.top(), rest),
                _ => Selection::everything(repository.top()),
            };
            record(
                call,
                GitEvent::Stashed {
                    selection,
                    untracked: args.has("-u -a"),
                    ignored: args.has("-a"),
                },
            );
        }
        Some("pop" | "apply" | "branch") => {
            record(call, GitEvent::Unsaved);
            if verb == Some("apply") {
                record(call, GitEvent::StashApplied);
            }
        }
        Some(verb @ ("drop" | "clear")) => {
            if let Some(repository) = shared_target(call) {
                drop_stashes(call, &*repository, verb == "drop");
            }
        }
        Some(_) => {}
        None => call.emit(Action::Undecided),
    }
}

fn drop_stashes(call: &mut Call, repository: &dyn Repository, only_one: bool) {
    let events = call.scene.git_events(call.process);
    let is_saved = only_one && matches!(events.last(), Some((GitEvent::StashApplied, true)));
    let stashed = events.iter().rev().find_map(|(event, _)| match event {
        GitEvent::Stashed { selection, untracked, ignored } => {
            Some((selection.clone(), *untracked, *ignored))
        }
        _ => None,
    });
    if let Some((selection, untracked, ignored)) = stashed.filter(|_| !is_saved) {
        // That stash is not there yet, so what would go into it is what is lost.
        record(call, GitEvent::Unsaved);
        let scope =
            super::Scope { staged: true, unstaged: true, untracked, ignored, ..Default::default() };
        call.emit(Action::Git(GitAction::Discard { selection, scope }));
    }
    let detail = match repository.stashes().as_slice() {
        [] => return,
        [only] => format!("It would drop the stash \"{only}\"."),
        _ if only_one => "It would drop a stash.".to_owned(),
        all => format!("It would drop all {} stashes.", all.len()),
    };
    let keep = Keep::Stashes { repository: repository.top().to_owned() };
    let safer = "`git stash pop` applies a stash before it drops it.";
    let path = repository.common_dir().join("refs/stash");
    call.emit(Action::Git(GitAction::Drop { keep, path, detail, safer, is_saved }));
}
