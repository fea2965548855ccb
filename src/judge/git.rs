//! What git's commands lose, and what they put in safety.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Judge;
use super::loss::{Certainties, Threat, Threatened};
use super::report::Extra;
use super::step::Step;
use crate::effects::Truth;
use crate::effects::git::{GitAction, GitEvent, Scope, Selection};
use crate::model::{ChangeKind, Effect, Keep, Loss, Place, SegmentId, Target, Word, World, paths};
use crate::policy::{State, plainly_ignores};

/// More than this many are judged as parts of the repository around them.
const MOST_NEW_TREES: usize = 64;

/// See [`GitAction::Create`].
pub(super) struct NewTree {
    pub top: PathBuf,
    pub linked_to: Option<PathBuf>,
    pub made_by: SegmentId,
}

impl Judge<'_> {
    pub(super) fn git(&mut self, step: &mut Step, action: GitAction) {
        // A repository that a container mounts is found by its path on this machine.
        let site = self.overlay.site.take();
        match action {
            GitAction::Discard { selection, scope } => self.discard(step, &selection, &scope),
            GitAction::Drop { keep, path, detail, safer, is_saved } => {
                let place = self.policy.place_to_change(&path);
                if is_lasting(place) {
                    self.keep(keep);
                }
                let loss = if is_saved { Loss::Minor } else { Loss::Sweeping };
                let extra = Extra {
                    safer: Some(safer.into()),
                    ..Extra::detail((!is_saved).then_some(detail))
                };
                self.note(
                    Some(step),
                    Effect::Delete { target: Target { path: Some(path), place }, loss },
                    extra,
                );
            }
            GitAction::Preserve(keep) => self.keep(keep),
            GitAction::AddWorktree { top, folder } => {
                self.add_worktree(step, top.as_deref(), &folder)
            }
            GitAction::Create { top, linked_to } if self.new_trees.len() < MOST_NEW_TREES => {
                self.new_trees.push(NewTree { top, linked_to, made_by: step.id });
                step.is_remembered = true;
            }
            GitAction::Create { .. } => {}
            GitAction::Record(event) => {
                if let GitEvent::Staged { selection, untracked: true, ignored } = &event {
                    self.stages_secret(step, selection, *ignored);
                }
                self.git_events.push((step.id, event));
                step.is_remembered = true;
            }
        }
        self.overlay.site = site;
    }

    /// A new worktree beside the workspace becomes part of it.
    fn add_worktree(&mut self, step: &mut Step, top: Option<&Path>, folder: &Word) {
        let path =
            folder.to_path_in(&step.process.cwd).map(|path| paths::resolve(&self.overlay, &path));
        let workspace = &self.policy.at.workspace;
        if let Some(path) =
            path.filter(|path| path.parent() == workspace.parent() && top == Some(workspace))
            && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && self.overlay.list(&path, 0).is_none_or(|entries| entries.is_empty())
        {
            // The floor can grant only a folder that exists; the slash has it made first.
            self.verdict.needs.writes.push(path.join(""));
            self.policy.new_worktrees.push(path);
        }
        self.make_folder(step, folder);
    }

    fn discard(&mut self, step: &Step, selection: &Selection, scope: &Scope) {
        let top = &selection.top;
        let place = self.policy.place_to_change(top);
        let mut threat = Threat::default();
        for root in selection.roots().filter(|_| is_lasting(place)) {
            let found = self.threat_at(step, &root);
            threat.is_partial |= found.is_partial && (scope.untracked || scope.ignored);
            let is_lost = |file: &Threatened| {
                selection.contains(&file.now) && self.is_discarded(file, scope, top)
            };
            threat.files.extend(found.files.into_iter().filter(is_lost));
        }
        let (loss, detail) = self.assess(step, &threat, None, selection.is_named);
        if loss != Loss::Nothing && !scope.untracked && !scope.ignored {
            self.keep(Keep::Head { repository: top.clone() });
        }
        let path = match threat.files.as_slice() {
            [only] if selection.is_named => only.now.clone(),
            _ => top.clone(),
        };
        let target = Target { path: Some(path), place };
        let (effect, safer) = if scope.untracked || scope.ignored {
            (Effect::Delete { target, loss }, "`git stash -u` clears the tree and keeps the files.")
        } else {
            (Effect::Write { target, loss }, "`git stash` clears the tree and keeps the edits.")
        };
        let is_guess = selection.is_vague;
        self.note(
            Some(step),
            effect,
            Extra { detail, safer: Some(safer.into()), is_guess, ..Extra::default() },
        );
    }

    fn is_discarded(&self, file: &Threatened, scope: &Scope, top: &Path) -> bool {
        let repository = self.overlay.repository(top);
        let is_overwritten = || {
            let revision = scope.overwritten_by.as_ref().filter(|revision| *revision != "HEAD");
            revision
                .zip(repository.as_ref())
                .is_some_and(|(revision, it)| it.holds(revision, &file.now))
        };
        let is_in_untracked_folder = || {
            let changes = repository.as_ref().and_then(|repository| repository.changes());
            changes.is_some_and(|all| {
                all.iter().any(|it| file.now.starts_with(&it.path) && file.now != it.path)
            })
        };
        let is_cleaned = |wanted: bool| wanted && !(scope.files_only && is_in_untracked_folder());
        match file.item.state {
            // Whatever it was, it may now lie where git has a file, or where git has none.
            _ if file.now != file.item.path => {
                scope.untracked || self.policy.world.entry(&file.now).is_some()
            }
            State::Changed(ChangeKind::Edited { staged, unstaged }) => {
                scope.staged && staged || scope.unstaged && unstaged
            }
            State::Changed(ChangeKind::Untracked) => {
                is_cleaned(scope.untracked) || is_overwritten()
            }
            State::Changed(ChangeKind::Ignored) => is_cleaned(scope.ignored),
            State::Unversioned => true,
            State::History => scope.untracked && file.now.parent() != Some(top),
        }
    }

    /// Applies what earlier git commands did to a file. False if it is surely safe by now.
    pub(super) fn is_unsaved(&self, file: &mut Threatened, past: &Certainties) -> bool {
        let State::Changed(original) = file.item.state else { return true };
        let (mut kind, mut is_surely_staged, mut saved) = (original, true, None);
        for (id, event) in &self.git_events {
            let sure = past.get(*id);
            let takes = |selection: &Selection, untracked: bool, ignored: bool| {
                selection.contains(&file.now)
                    && match kind {
                        ChangeKind::Edited { .. } => true,
                        ChangeKind::Untracked => untracked,
                        ChangeKind::Ignored => ignored,
                    }
            };
            match event {
                GitEvent::Staged { selection, untracked, ignored }
                    if takes(selection, *untracked, *ignored) =>
                {
                    kind = ChangeKind::Edited { staged: true, unstaged: sure.is_none() };
                    is_surely_staged = sure == Some(true);
                }
                GitEvent::Committed { top, selection } if file.now.starts_with(top) => {
                    let is_in_index = kind == ChangeKind::Edited { staged: true, unstaged: false };
                    if selection
                        .as_ref()
                        .map_or(is_in_index, |selection| takes(selection, false, false))
                    {
                        saved = saved.max(sure.map(|sure| sure && is_surely_staged));
                    }
                }
                GitEvent::Stashed { selection, untracked, ignored }
                    if takes(selection, *untracked, *ignored) =>
                {
                    saved = saved.max(sure);
                }
                GitEvent::Unsaved => {
                    saved = None;
                    if kind != original {
                        kind = ChangeKind::Edited { staged: true, unstaged: true };
                        is_surely_staged = false;
                    }
                }
                _ => {}
            }
        }
        // Unless it was surely staged, it may still be what it was.
        let is_untracked = !matches!(original, ChangeKind::Edited { .. });
        file.item.state =
            State::Changed(if is_untracked && !is_surely_staged { original } else { kind });
        file.is_probably_safe |= saved.is_some();
        saved != Some(true)
    }

    fn stages_secret(&mut self, step: &Step, selection: &Selection, even_if_ignored: bool) {
        let (top, file) = (&selection.top, selection.top.join(".gitignore"));
        let rewritten = match self.overlay.written(&file) {
            _ if even_if_ignored => None,
            None if self.vacancy(&file, &step.process) != Truth::No => Some(Rc::default()),
            written => written.filter(|text| text.known().is_some()),
        };
        for root in selection.roots() {
            let is_new = |path: &Path| {
                selection.contains(path)
                    && match &rewritten {
                        Some(text) if plainly_ignores(text.prefix(), path, top) => false,
                        Some(_) if self.policy.is_plainly_ignored(path, top) => {
                            self.policy.is_untracked(path, top, true)
                        }
                        _ => self.policy.is_untracked(path, top, even_if_ignored),
                    }
            };
            let named =
                Some(root.clone()).filter(|root| self.policy.is_secret_file(root) && is_new(root));
            let written = self
                .secrets_written(&root)
                .find(|path| even_if_ignored || !self.policy.has_secret_name(path));
            let found =
                named.or(written).or_else(|| self.policy.secret_files_beneath(&root, is_new).pop());
            if let Some(path) = found {
                let detail =
                    format!("It would stage {}, which holds secrets.", self.policy.shown(&path));
                self.hazard(step, "secret-committed", detail);
            }
        }
    }
}

/// Whether work in such a place is worth keeping.
pub(super) fn is_lasting(place: Place) -> bool {
    matches!(place, Place::Workspace | Place::Outside | Place::Startup | Place::Credentials)
}
