//! Bringing a loss back. Whatever that replaces is kept first, as a loss of its own.

mod newer;
mod repository;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::record::{Loss, Record};
use super::{Keeper, losses};
use crate::host::{Session, shown};
use crate::model::settings::KeepSettings;
use crate::model::text;
use repository::RepositoryPlan;
use tree::TreePlan;

/// The steps from the present state to the one that a loss recorded.
pub struct Plan {
    pub loss: Loss,
    /// Whether it covers all of the loss, and not only some paths.
    is_whole: bool,
    tree: TreePlan,
    repositories: Vec<RepositoryPlan>,
    /// What cannot be restored, and why.
    pub problems: Vec<String>,
}

/// One line of a plan, for the operator.
pub struct Step {
    pub verb: &'static str,
    pub path: Option<PathBuf>,
    pub detail: String,
}

pub struct Outcome {
    /// The reference that undoes this undo, unless the store had no room to note it.
    pub reference: Option<String>,
    /// Whether anything was overwritten or removed.
    pub replaced: bool,
    pub failures: Vec<String>,
}

/// Whether a loss is one of this workspace's. The command may have deleted the `.git` that made
/// it one, so a loss in a plain folder above counts too.
pub fn belongs_to(loss: &Loss, session: &Session) -> bool {
    let (here, there) = (&session.workspace, &loss.header.workspace.0);
    let is_whole = session.folders.home.as_deref().unwrap_or(Path::new("/")).starts_with(there);
    here == there
        || here.starts_with(there) && !is_whole && !here.join(".git").exists()
        || loss.paths().iter().any(|path| path.starts_with(here) || here.starts_with(path))
        || loss.git_states().any(|(repository, _)| repository == here)
}

/// Whether any loss holds something at or beneath `path`.
pub fn can_restore(session: &Session, path: &Path) -> Result<bool> {
    Ok(losses(&session.folders)?.iter().any(|loss| tree::covers(loss, path)))
}

impl Plan {
    /// For the loss with this reference, or with the only one that starts so.
    pub fn for_reference(session: &Session, reference: &str, only: &[PathBuf]) -> Result<Self> {
        let mut matches = losses(&session.folders)?;
        matches.retain(|loss| loss.header.reference.starts_with(reference));
        if matches.iter().any(|loss| loss.header.reference == reference) {
            matches.retain(|loss| loss.header.reference == reference);
        }
        let reference = text::visible(reference.as_bytes());
        ensure!(matches.len() < 2, "more than one reference starts with `{reference}`");
        let Some(loss) = matches.pop() else {
            bail!("nothing is kept under `{reference}`: `guardsh undo --list` shows what is");
        };
        if let Some(path) = only.iter().find(|path| !tree::covers(&loss, path)) {
            bail!("{} is not among what was kept under `{reference}`", shown(path));
        }
        Ok(Self::new(session, loss, only))
    }

    /// For the workspace's last loss that is neither undone nor without effect. An undo counts as
    /// one only if it replaced newer work, and nothing has been lost or undone since.
    pub fn for_last(session: &Session, only: &[PathBuf]) -> Result<Option<Self>> {
        let mut undone = BTreeSet::new();
        let mut is_latest = true;
        for loss in losses(&session.folders)? {
            let is_undone = undone.contains(&loss.header.reference);
            // Reversing an undo makes its loss count again, unless that was to get newer work back.
            if !is_undone || loss.replaced_newer_work() {
                undone.extend(loss.undid().map(String::from));
            }
            let is_relevant = match only {
                [] => belongs_to(&loss, session),
                _ => only.iter().all(|path| tree::covers(&loss, path)),
            };
            // An undo that was cut short is to be finished, not reversed.
            if !is_relevant || loss.header.is_undo && loss.undid().is_none() {
                continue;
            }
            let is_loss = !loss.header.is_undo || is_latest && loss.replaced_newer_work();
            is_latest = false;
            if is_loss && !(is_undone && only.is_empty()) {
                let plan = Self::new(session, loss, only);
                if !plan.is_empty() || !plan.problems.is_empty() {
                    return Ok(Some(plan));
                }
            }
        }
        Ok(None)
    }

    fn new(session: &Session, loss: Loss, only: &[PathBuf]) -> Self {
        let mut problems = Vec::new();
        let tree = TreePlan::new(&loss, only, &mut problems);
        let tops = loss.git_states().map(|(top, _)| top).filter(|_| only.is_empty());
        let mut repositories = Vec::new();
        // A git folder that comes back as files brings its own state with it.
        for top in tops.collect::<BTreeSet<_>>() {
            if !tree.creates(&top.join(".git")) {
                match RepositoryPlan::new(&loss, top, &session.workspace) {
                    Ok(plan) => repositories.extend(plan),
                    Err(error) => problems.push(format!("{}: {error:#}", shown(top))),
                }
            }
        }
        Self { loss, is_whole: only.is_empty(), tree, repositories, problems }
    }

    pub fn is_empty(&self) -> bool {
        self.steps().next().is_none()
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.repositories.iter().flat_map(RepositoryPlan::steps).chain(self.tree.steps())
    }

    /// An error means that nothing was changed. A step that fails does not stop the others.
    pub fn apply(&self, session: &Session, settings: &KeepSettings) -> Result<Outcome> {
        let undone = &self.loss.header.reference;
        let reference = format!("undo-{:08x}", fastrand::u32(..));
        let command = format!("guardsh undo {undone}");
        let mut keeper =
            Keeper::new(session, settings, &|_, _| false, &reference, command.as_bytes());
        keeper.header.is_undo = true;
        keeper.header.workspace = self.loss.header.workspace.clone();
        keeper.protected = Some(undone.clone());
        keeper.locked(|keeper, store| {
            let keeps: Vec<_> = self.repositories.iter().flat_map(RepositoryPlan::keeps).collect();
            let mut found = keeper.gather(&keeps)?;
            self.tree.gather(keeper, &mut found)?;
            let replaced = found.iter().any(|found| found.metadata.is_some());
            let saved = keeper.save(store, found, &keeps);
            // A full store must not stand in the way of an undo that destroys nothing.
            let reference = saved.is_ok().then(|| reference.clone());
            let destroys = replaced || !keeps.is_empty();
            if destroys {
                let synced = saved.and_then(|()| Ok(store.sync(&keeper.header)?));
                synced.context("cannot keep what this would replace")?;
            }

            let replaced_newer_work =
                destroys && newer::is_replaced(self, &keeper.header.reference, session, store);
            let mut failures = self.problems.clone();
            for repository in &self.repositories {
                let failure = repository.apply(&self.loss, store).err();
                failures.extend(failure.map(|e| format!("{}: {e:#}", shown(repository.top()))));
            }
            self.tree.apply(store, &mut failures);
            let undid = if self.is_whole && failures.is_empty() { undone } else { "" };
            // Without this record the undo merely counts as cut short.
            let _ = keeper
                .record(store, &[Record::Finished { undid: undid.into(), replaced_newer_work }]);
            Ok(Outcome { reference, replaced, failures })
        })
    }
}
