//! Restoring references, stashes, `HEAD` and the index.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::{Step, tree};
use crate::host::git::{self, Git, Layout};
use crate::keep::history::{self, STASH};
use crate::keep::record::{GitState, Head, Loss, Node, Position, Reference, Stash};
use crate::keep::store::Store;
use crate::model::{Keep, paths, text};
use crate::sys::files;

const REASON: &str = "guardsh undo";

pub(super) struct RepositoryPlan {
    git: Git,
    references: Vec<Reference>,
    /// The whole list as it should be, and how many of those are missing now.
    stashes: Option<(Vec<Stash>, usize)>,
    /// As it should be, and as it is.
    head: Option<(Head, Position)>,
}

impl RepositoryPlan {
    /// `None` if all is as it was.
    pub fn new(loss: &Loss, top: &Path, workspace: &Path) -> Result<Option<Self>> {
        let git = Git::at(top, Some(workspace)).context("this is no longer a git repository")?;
        let now = history::references(&git)?;
        // Reversing an undo is exact. Otherwise what has been built on the kept state stays.
        let is_exact = loss.header.is_undo;
        let may_move = |name: &str, kept: Option<&String>| match (kept, now.get(name)) {
            _ if is_exact => true,
            (Some(kept), Some(now)) => kept == now || !has_advanced(&git, name, kept, now),
            (Some(_), None) => true,
            (None, now) => now.is_none(),
        };
        let (mut references, mut stashes, mut head) = (BTreeMap::new(), None, None);
        for (_, state) in loss.git_states().filter(|(repository, _)| *repository == top) {
            match state {
                GitState::Reference(kept) => {
                    references.entry(&kept.name).or_insert(kept.clone());
                }
                GitState::Stashes(kept) => drop(stashes.get_or_insert(kept)),
                GitState::Head(kept) => drop(head.get_or_insert(kept)),
                GitState::Pack(_) => {}
            }
        }
        let head = head.filter(|head| {
            let Position { branch, commit, .. } = &head.position;
            branch.as_ref().is_none_or(|branch| may_move(branch, commit.as_ref()))
        });
        if let Some(Position { branch: Some(name), commit, .. }) = head.map(|head| &head.position) {
            let branch = Reference { name: name.clone(), id: commit.clone(), settings: Vec::new() };
            references.entry(name).or_insert(branch);
        }
        let differs = |kept: &Reference| {
            kept.id.as_ref() != now.get(&kept.name) && may_move(&kept.name, kept.id.as_ref())
        };
        let references: Vec<Reference> = references.into_values().filter(differs).collect();
        let head = match head {
            Some(head) => Some((head.clone(), history::position(&git)?)),
            None => None,
        };
        let head = head.filter(|(kept, now)| {
            let is_back = |name: &Path| top.join(name).symlink_metadata().is_ok();
            let is_back = kept.deleted.iter().any(|name| is_back(&name.0));
            kept.position != *now
                || is_back && !clean_files(&git, loss, kept, now).is_ok_and(|f| f.is_empty())
        });
        let stashes = match stashes {
            Some(kept) => wanted_stashes(kept, history::stashes(&git, &now)?, is_exact),
            None => None,
        };
        let is_empty = references.is_empty() && stashes.is_none() && head.is_none();
        Ok((!is_empty).then_some(Self { git, references, stashes, head }))
    }

    pub fn top(&self) -> &Path {
        &self.git.layout.top
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let step = |verb, detail: String| Step {
            verb,
            path: None,
            detail: text::visible(detail.as_bytes()),
        };
        let references = self.references.iter().map(move |Reference { name, id, .. }| match id {
            Some(id) => step("restore", format!("{name} at {id:.10}")),
            None => step("remove", name.clone()),
        });
        let stashes = self.stashes.iter().map(move |(_, missing)| match missing {
            0 => step("restore", "the list of stashes".into()),
            1 => step("restore", "1 stash".into()),
            _ => step("restore", format!("{missing} stashes")),
        });
        let head = self.head.iter().map(move |(Head { position, .. }, _)| {
            let at = position.branch.as_ref().or(position.commit.as_ref());
            step("restore", format!("HEAD at {}, and the index", at.map_or("", String::as_str)))
        });
        references.chain(stashes).chain(head)
    }

    /// What [`apply`](Self::apply) would replace.
    pub fn keeps(&self) -> impl Iterator<Item = Keep> {
        let repository = || PathBuf::from(self.top());
        let names = self.references.iter().map(|reference| reference.name.clone());
        let references = names.map(move |name| Keep::Reference { repository: repository(), name });
        let deleted = self.head.iter().flat_map(|(kept, _)| &kept.deleted);
        references
            .chain(deleted.map(|name| Keep::Path(self.top().join(&name.0))))
            .chain(self.stashes.as_ref().map(|_| Keep::Stashes { repository: repository() }))
            .chain(self.head.as_ref().map(|_| Keep::Head { repository: repository() }))
    }

    /// Whether it moves a reference that was last set neither by the command nor by an undo.
    pub fn moves_newer_reference(&self, is_during_command: &dyn Fn(SystemTime) -> bool) -> bool {
        self.references.iter().any(|Reference { name, .. }| {
            let set = self.git.layout.common_dir.join(name).metadata().and_then(|it| it.modified());
            set.is_ok_and(|set| !is_during_command(set)) && last_change(&self.git, name) != REASON
        })
    }

    pub fn apply(&self, loss: &Loss, store: &mut Store) -> Result<()> {
        let git = &self.git;
        let lock = git.layout.git_dir.join("index.lock");
        ensure!(self.head.is_none() || !lock.exists(), "another git is at work: index.lock exists");
        self.bring_objects(loss, store)?;
        if let Some((kept, now)) = &self.head {
            // First, while git can still tell which files are clean.
            check_out(git, kept, &clean_files(git, loss, kept, now)?)?;
        }
        for reference in &self.references {
            set_reference(git, reference).with_context(|| {
                format!("cannot set {}", text::visible(reference.name.as_bytes()))
            })?;
        }
        if let Some((kept, now)) = &self.head {
            set_head(git, kept, now, store).context("cannot set HEAD and the index")?;
        }
        if let Some((stashes, _)) = &self.stashes {
            set_stashes(git, stashes).context("cannot set the stashes")?;
        }
        Ok(())
    }

    /// A pack leaves out what other branches held. If those have gone since, their packs have it.
    fn bring_objects(&self, loss: &Loss, store: &mut Store) -> Result<()> {
        let references = self.references.iter().filter_map(|reference| reference.id.as_ref());
        let stashes = self.stashes.iter().flat_map(|(list, _)| list).map(|stash| &stash.id);
        let head = self.head.iter().filter_map(|(head, _)| head.position.commit.as_ref());
        let tips: Vec<&String> = references.chain(stashes).chain(head).collect();
        let is_whole = || {
            let call = self.git.call("rev-list --objects --quiet --missing=allow-promisor");
            tips.is_empty() || call.args(&tips).args(["--not", "--all", "--"]).output().is_ok()
        };
        self.unpack(loss, store)?;
        if !is_whole() {
            store.losses()?.iter().for_each(|other| drop(self.unpack(other, store)));
            ensure!(is_whole(), "commits that this builds on are gone from the repository");
        }
        Ok(())
    }

    fn unpack(&self, loss: &Loss, store: &mut Store) -> Result<()> {
        for (top, state) in loss.git_states() {
            let is_ours =
                || Layout::at(top).is_some_and(|l| l.common_dir == self.git.layout.common_dir);
            if let GitState::Pack(contents) = state
                && is_ours()
            {
                let mut pack = store.scratch()?;
                store.objects.copy_to(contents, &pack)?;
                pack.rewind()?;
                self.git.call("index-pack --stdin").stdin(pack).output()?;
            }
        }
        Ok(())
    }
}

/// Whether the reference has gained commits on top of `kept`, other than by being reset.
fn has_advanced(git: &Git, name: &str, kept: &str, now: &str) -> bool {
    let is_reset = |change: String| change.starts_with("reset:") || change.starts_with("branch:");
    git.call("merge-base --is-ancestor").args([kept, now]).output().is_ok()
        && !is_reset(last_change(git, name))
}

/// The newest message in the reference's log.
fn last_change(git: &Git, name: &str) -> String {
    git.call("log --walk-reflogs -1 --format=%gs").args([name, "--"]).text().unwrap_or_default()
}

fn wanted_stashes(kept: &[Stash], now: Vec<Stash>, is_exact: bool) -> Option<(Vec<Stash>, usize)> {
    let is_in = |list: &[Stash], stash: &Stash| list.iter().any(|other| other.id == stash.id);
    let missing = kept.iter().filter(|stash| !is_in(&now, stash)).count();
    let newer = now.iter().filter(|stash| !is_exact && !is_in(kept, stash));
    let wanted: Vec<Stash> = newer.chain(kept).cloned().collect();
    (missing > 0 || wanted.len() != now.len()).then_some((wanted, missing))
}

fn set_stashes(git: &Git, stashes: &[Stash]) -> Result<()> {
    git.call("update-ref -d").arg(STASH).output()?;
    for Stash { id, time, message } in stashes.iter().rev() {
        let message = if message.is_empty() { REASON } else { message };
        let call = git.call("update-ref --create-reflog -m").args([message, STASH, id]);
        call.env("GIT_COMMITTER_DATE", format!("@{time} +0000")).output()?;
    }
    Ok(())
}

fn set_reference(git: &Git, Reference { name, id, settings }: &Reference) -> Result<()> {
    match id {
        Some(id) => git.call("update-ref -m").args([REASON, name, id]).output()?,
        None => git.call("update-ref -d").arg(name).output()?,
    };
    if history::branch_settings(git, name).is_empty() {
        for (key, value) in settings {
            git.call("config --local --add --").args([key, value]).output()?;
        }
    } else if id.is_none() {
        let section = name.replacen("refs/heads/", "branch.", 1);
        git.call("config --local --remove-section").arg(section).output()?;
    }
    Ok(())
}

fn set_head(git: &Git, kept: &Head, now: &Position, store: &mut Store) -> Result<()> {
    match (&kept.position.branch, &kept.position.commit) {
        (Some(branch), _) if now.branch.as_ref() != Some(branch) => {
            git.call("symbolic-ref -m").args([REASON, "HEAD", branch]).output()?;
        }
        (None, Some(commit)) => {
            git.call("update-ref --no-deref -m").args([REASON, "HEAD", commit]).output()?;
        }
        _ => {}
    }
    set_index(&git.layout, &kept.index, store)
}

fn set_index(layout: &Layout, kept: &Node, store: &mut Store) -> Result<()> {
    let (index, draft) = (layout.git_dir.join("index"), layout.git_dir.join("index.guardsh"));
    let Node::File { contents, access, modified } = kept else {
        return Ok(files::remove_if_present(&index)?);
    };
    files::remove_if_present(&draft)?;
    // Git trusts a file's timestamps only if they are older than the index's own.
    tree::set_modified(&tree::write_new(&draft, contents, store)?, *modified)?;
    tree::grant(&draft, *access)?;
    Ok(fs::rename(draft, index)?)
}

/// The files that differ between then and now, and that git holds in both states. They were not
/// copied, since they were clean. One that was edited, then or since, is left alone.
fn clean_files(git: &Git, loss: &Loss, kept: &Head, now: &Position) -> Result<Vec<PathBuf>> {
    let top = &git.layout.top;
    let deleted: BTreeSet<PathBuf> = kept.deleted.iter().map(|name| name.0.clone()).collect();
    let mut names = deleted.clone();
    if let (Some(then), Some(now)) = (&kept.position.commit, &now.commit) {
        let call = git.call("diff-tree -r -z --name-only --no-renames --ignore-submodules");
        let listing = call.args([then, now]).output()?;
        names.extend(git::fields(&listing).map(|name| paths::from_bytes(name).into()));
    }
    if let Some(then) = &kept.position.commit {
        // `git rm` takes files away without a commit.
        let command = "diff-index --cached -z --name-only --diff-filter=D --ignore-submodules";
        let listing = git.call_unfiltered(command).args([then, "--"]).output()?;
        names.extend(git::fields(&listing).map(|name| paths::from_bytes(name).into()));
    }
    let changed = history::changed(git)?;
    let edited: BTreeSet<&Path> = changed.iter().map(PathBuf::as_path).collect();
    let edited_then: BTreeSet<&Path> = kept.changed.iter().map(|name| name.0.as_path()).collect();
    let copied = tree::nodes(loss);
    let is_clean = |name: &PathBuf| {
        let path = top.join(name);
        let occupant =
            path.ancestors().find_map(|path| Some((path, path.symlink_metadata().ok()?)));
        let is_free = match occupant {
            Some((parent, file)) if parent != path && file.is_dir() => true,
            _ => {
                let mut beneath = edited.range(path.as_path()..).take(1);
                !path.ancestors().any(|path| edited.contains(path))
                    && !beneath.any(|edit| edit.starts_with(&path))
            }
        };
        let was_clean = !path.ancestors().any(|path| edited_then.contains(path));
        is_free && (was_clean || deleted.contains(name)) && !copied.contains_key(path.as_path())
    };
    let is_due =
        |name: &PathBuf| !deleted.contains(name) || top.join(name).symlink_metadata().is_ok();
    Ok(names.into_iter().filter(|name| is_clean(name) && is_due(name)).collect())
}

/// Makes clean files as they were under the kept `HEAD`.
fn check_out(git: &Git, kept: &Head, names: &[PathBuf]) -> Result<()> {
    let Some(commit) = kept.position.commit.as_ref().filter(|_| !names.is_empty()) else {
        return Ok(());
    };
    let listing = git.call("ls-tree -r -z --name-only").arg(commit).output()?;
    let mut present: BTreeSet<&Path> = git::fields(&listing).map(paths::from_bytes).collect();
    for name in &kept.deleted {
        present.remove(name.0.as_path());
    }
    let (written, removed): (Vec<_>, Vec<_>) =
        names.iter().partition(|name| present.contains(name.as_path()));
    // Before anything goes, and on the repository's own disk: `/tmp` may be full.
    let scratch = tempfile::tempdir_in(&git.layout.git_dir)?;
    let index = scratch.path().join("index");
    git.call("read-tree").arg(commit).env("GIT_INDEX_FILE", &index).output()?;
    for name in removed {
        let path = git.layout.top.join(name);
        let is_real = path
            .parent()
            .is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        if is_real && !path.symlink_metadata().is_ok_and(|file| file.is_dir()) {
            files::remove_if_present(&path)?;
            // Git, too, removes the folders that it empties.
            path.ancestors().skip(1).take_while(|folder| fs::remove_dir(folder).is_ok()).count();
        }
    }
    let list: Vec<u8> =
        written.iter().flat_map(|name| [paths::as_bytes(name), b"\0"].concat()).collect();
    let call =
        git.call_unfiltered("checkout-index --force -z --stdin").env("GIT_INDEX_FILE", &index);
    call.input(&list).output().context("cannot check out the clean files")?;
    Ok(())
}
