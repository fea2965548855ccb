//! The real [`Repository`].

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::Git;
use super::recollection::{Recollection, Stamp};
use super::status::{self, Index, LIST_INDEX};
use crate::model::{Change, MAX_DEPTH, Repository};

pub struct GitRepository {
    git: Git,
    /// How many submodules deep this is.
    depth: usize,
    recollection: Rc<Recollection>,
    worktrees: OnceCell<Vec<PathBuf>>,
    index: OnceCell<Option<Index>>,
    changes: OnceCell<Option<Rc<[Change]>>>,
    /// What git printed for each list of arguments, or `None` if it failed.
    answers: RefCell<BTreeMap<Vec<OsString>, Option<Rc<str>>>>,
}

impl From<Git> for GitRepository {
    fn from(git: Git) -> Self {
        let (recollection, worktrees, index, changes, answers) = Default::default();
        Self { git, depth: 0, recollection, worktrees, index, changes, answers }
    }
}

impl GitRepository {
    /// Shares what git says with the other judgements of a command.
    pub fn recalling(self, recollection: Rc<Recollection>) -> Self {
        Self { recollection, ..self }
    }

    fn ask(&self, command: &str, operands: &[OsString]) -> Option<Rc<str>> {
        let question = [&[command.into()], operands].concat();
        let ask = || self.git.call(command).args(operands).text().ok().map(Rc::from);
        self.answers.borrow_mut().entry(question).or_insert_with(ask).clone()
    }

    fn lines(&self, command: &str) -> Option<Vec<String>> {
        Some(self.ask(command, &[])?.lines().map(Into::into).collect())
    }

    fn read_changes(&self) -> Option<Vec<Change>> {
        // Started first, so that it runs beside the status.
        let listing = self.index.get().is_none().then(|| self.git.call(LIST_INDEX).start());
        let mut changes = status::changes(&self.git).ok()?;
        let parse = || Some(Index::parse(self.top(), &listing?.ok()?.output().ok()?));
        let index = self.index.get_or_init(parse).as_ref()?;
        changes.extend(index.hidden_edits(&self.git).ok()?);
        for top in &index.submodules {
            let depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
            let submodule = Self { depth, ..Git::at(top, Some(&self.git.workspace))?.into() };
            changes.extend(submodule.read_changes()?);
        }
        Some(changes)
    }

    /// Whether `tip` is the checked-out branch, and that has no commit yet.
    fn is_unborn(&self, tip: &str) -> bool {
        self.head_branch().is_some_and(|branch| {
            let name = format!("refs/heads/{branch}");
            let references = self.lines("for-each-ref --format=%(refname)");
            ["HEAD", &branch, &name].contains(&tip)
                && references.is_some_and(|r| !r.contains(&name))
        })
    }

    fn resolve(&self, revision: impl Into<OsString>) -> Option<Rc<str>> {
        let revision = revision.into();
        let is_option = revision.as_encoded_bytes().starts_with(b"-");
        (!is_option).then(|| self.ask("rev-parse --quiet --verify", &[revision]))?
    }
}

impl Repository for GitRepository {
    fn top(&self) -> &Path {
        &self.git.layout.top
    }

    fn common_dir(&self) -> &Path {
        &self.git.layout.common_dir
    }

    fn worktrees(&self) -> Vec<PathBuf> {
        self.worktrees.get_or_init(|| self.git.layout.worktrees()).clone()
    }

    fn changes(&self) -> Option<Rc<[Change]>> {
        let read = || {
            let stamp = Stamp::of(&self.git.layout);
            let changes: Rc<[Change]> = self.read_changes()?.into();
            self.recollection.note(stamp, Rc::clone(&changes));
            Some(changes)
        };
        self.changes.get_or_init(read).clone()
    }

    fn changes_for(&self, file: &Path) -> Option<Rc<[Change]>> {
        let earlier = || self.recollection.listing(file, &self.git.layout);
        self.changes.get().is_none().then(earlier).flatten().or_else(|| self.changes())
    }

    fn submodules(&self) -> Vec<PathBuf> {
        if self.index.get().is_none() && !self.top().join(".gitmodules").exists() {
            return Vec::new();
        }
        let read = || Some(Index::parse(self.top(), &self.git.call(LIST_INDEX).output().ok()?));
        self.index.get_or_init(read).as_ref().map_or_default(|i| i.submodules.clone())
    }

    fn config(&self) -> Rc<[(String, String)]> {
        let text = |bytes: &[u8]| bytes.to_str_lossy().into_owned();
        let settings = self.git.settings().into_iter().flatten();
        settings.map(|(key, value)| (text(key), text(value))).collect()
    }

    fn head_branch(&self) -> Option<String> {
        let name = match self.git.layout.head_reference()? {
            reftable if reftable == "refs/heads/.invalid" => {
                self.ask("symbolic-ref --quiet HEAD", &[])?.to_string()
            }
            name => name,
        };
        name.strip_prefix("refs/heads/").map(Into::into)
    }

    fn references(&self) -> Vec<String> {
        self.lines("for-each-ref --format=%(refname)").unwrap_or_default()
    }

    fn is_revision(&self, name: &str) -> bool {
        // `:/text` takes everything after it as the text, so it cannot be peeled directly.
        self.resolve(name).is_some_and(|id| {
            // Git echoes a full id without looking it up.
            *id != *name || self.resolve(format!("{id}^{{object}}")).is_some()
        })
    }

    fn holds(&self, revision: &str, path: &Path) -> bool {
        path.strip_prefix(self.top()).is_ok_and(|relative| {
            let mut name = OsString::from(format!("{revision}:"));
            name.push(relative);
            self.resolve(name).is_some()
        })
    }

    fn commits_only_in(&self, tip: &str, dropped: &[String], kept: &[String]) -> Option<usize> {
        if std::iter::once(tip).chain(kept.iter().map(String::as_str)).any(|r| r.starts_with('-')) {
            return None;
        }
        let mut operands: Vec<OsString> = vec![tip.into(), "--not".into()];
        for kind in ["heads", "tags", "remotes"] {
            // No reference's name can hold a wildcard, so each pattern matches only itself.
            operands.extend(dropped.iter().map(|name| format!("--exclude={name}").into()));
            operands.push(format!("--glob=refs/{kind}/*").into());
        }
        operands.extend(kept.iter().map(Into::into));
        operands.push("--".into());
        match self.ask("rev-list --count", &operands) {
            Some(count) => count.parse().ok(),
            None => self.is_unborn(tip).then_some(0),
        }
    }

    fn stashes(&self) -> Vec<String> {
        self.lines("log --walk-reflogs --format=%gs refs/stash --").unwrap_or_default()
    }
}
