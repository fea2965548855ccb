//! Judging one change to files: where it is, and what it loses.

use std::path::{Path, PathBuf};

use super::Judge;
use super::git::is_lasting;
use super::location::Location;
use super::loss::{Threat, Threatened};
use super::overlay::rebase;
use super::report::Extra;
use super::step::Step;
use crate::effects::{Truth, WriteMode};
use crate::model::{
    ChangeKind, Effect, FileKind, Keep, Loss, Part, Place, Search, Target, Unknown, Word, World,
    paths,
};
use crate::policy::{Candidate, State, selects};

/// Files that stand for the inside of a `.git` folder when a search is tried on it.
const GIT_SAMPLES: [&str; 4] =
    ["HEAD", "index", "objects/pack/pack-0.pack", "objects/pack/pack-0.idx"];
const MAX_LISTED: usize = 10_000;
/// Patterns that take all there is in a folder.
const WHOLESALE: [&str; 4] = ["*", "**", "?*", "[!.]*"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change<'c> {
    Write(WriteMode),
    Delete {
        recursive: bool,
    },
    /// The name is given to another file, without following a link that has it now.
    Displace,
    /// Files that `source` has too are overwritten.
    Merge {
        source: &'c Path,
    },
    /// It is moved away, to a place where it is safe or to one where it is not.
    Leave {
        is_safe: bool,
    },
}

impl Change<'_> {
    fn is_recursive(self) -> bool {
        matches!(
            self,
            Self::Delete { recursive: true }
                | Self::Leave { .. }
                | Self::Write(WriteMode::Attributes { recursive: true })
        )
    }

    fn is_removal(self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Leave { .. })
    }

    fn destroys(self) -> bool {
        !matches!(self, Self::Write(_) | Self::Leave { is_safe: true })
            || self == Self::Write(WriteMode::Replace)
    }

    fn effect(self, path: Option<PathBuf>, place: Place, loss: Loss) -> Effect {
        let target = Target { path, place };
        match self {
            Self::Leave { is_safe: true } if place == Place::Workspace => {
                Effect::Write { target, loss }
            }
            _ if self.is_removal() => Effect::Delete { target, loss },
            _ => Effect::Write { target, loss },
        }
    }
}

impl Judge<'_> {
    /// Notes a change. Gives the resolved path, where that is one path on this machine.
    pub(super) fn change(&mut self, step: &Step, word: &Word, change: Change) -> Option<PathBuf> {
        let location = self.locate(word, &step.process);
        if self.overlay.site.is_some() {
            self.change_elsewhere(step, word, location, change);
            return None;
        }
        match location {
            Location::Exact(path) => return self.change_exact(step, word, &path, change),
            Location::Among { search, is_derived } if is_derived && !change.is_removal() => {
                self.change_among(step, &search, Change::Write(WriteMode::Touch), false);
            }
            Location::Among { search, is_derived: true } => {
                self.change_among(step, &search, Change::Delete { recursive: true }, true);
            }
            Location::Among { search, .. } => {
                let is_guess = word.parts().contains(&Part::Unknown(Unknown::Name));
                self.change_among(step, &search, change, is_guess);
            }
            // A new name is free to take, but an unknown one that is deleted may be anything.
            Location::Beneath(folder) if !change.is_removal() => {
                let path = paths::resolve(&self.overlay, &folder).join("<unknown>");
                let place = self.policy.place_to_change(&path);
                let extra = Extra { is_guess: true, ..Extra::default() };
                self.note(
                    Some(step),
                    change.effect(path.parent().map(Path::to_owned), place, Loss::Nothing),
                    extra,
                );
            }
            Location::Beneath(_) | Location::Unknown => {
                self.note(
                    Some(step),
                    change.effect(None, Place::Unknown, Loss::Nothing),
                    Extra::default(),
                );
            }
            Location::Socket(host) => drop(self.reach_out(step, &host, Some(&Word::default()))),
            Location::Stream => {}
        }
        None
    }

    fn change_exact(
        &mut self,
        step: &Step,
        word: &Word,
        spelled: &Path,
        change: Change,
    ) -> Option<PathBuf> {
        let follows = !change.is_removal() && change != Change::Displace;
        let path = if follows {
            paths::resolve(&self.overlay, spelled)
        } else {
            paths::resolve_parent(&self.overlay, spelled)
        };
        let is_folder =
            self.overlay.entry(&path).is_some_and(|entry| entry.kind == FileKind::Folder);
        let is_recursive =
            change.is_recursive() || is_folder && matches!(change, Change::Merge { .. });
        if let Some(folder) = self.wiped_by_glob(word).filter(|_| change.is_recursive()) {
            self.note(
                Some(step),
                change.effect(Some(folder), Place::Everything, Loss::Sweeping),
                Extra::default(),
            );
            return None;
        }
        let mut place = if change.is_recursive() {
            self.policy.place_to_sweep(&path)
        } else {
            self.policy.place_to_change(&path)
        };
        let as_written = paths::normalize(spelled);
        if as_written != path
            && !matches!(place, Place::Guard | Place::System | Place::Device | Place::Everything)
        {
            // A start-up file is one even if it is a link into the workspace.
            let named = self.policy.place_to_change(&as_written);
            place = if matches!(named, Place::Startup | Place::Credentials | Place::Guard) {
                named
            } else {
                place
            };
        }
        if place == Place::Sink && !follows {
            place = Place::Device;
        }
        if place == Place::Outside
            && is_folder
            && change == Change::Write(WriteMode::Touch)
            && path.starts_with(&self.policy.at.workspace)
        {
            place = Place::Workspace;
        }

        let spares_contents = is_folder && !is_recursive || !change.destroys();
        let (loss, detail) = match place {
            _ if spares_contents => (Loss::Nothing, None),
            Place::Workspace | Place::Temporary | Place::Cache => {
                let mut threat = self.threat_within(step, &path, place);
                if let Change::Merge { source } = change {
                    threat.files.retain(|file| {
                        self.overlay.entry(&rebase(&file.now, &path, source)).is_some()
                    });
                }
                if matches!(change, Change::Leave { .. }) {
                    threat.files.iter_mut().for_each(|file| {
                        file.is_probably_safe |= file.item.state != State::History
                    });
                }
                let whole =
                    Some(path.as_path()).filter(|_| !matches!(change, Change::Merge { .. }));
                let found = self.assess(step, &threat, whole, !is_folder && word.matched.is_none());
                if found.0 != Loss::Nothing {
                    place = Place::Workspace;
                }
                found
            }
            _ if self.policy.world.entry(&path).is_none() => (Loss::Nothing, None),
            _ => {
                if is_lasting(place) && !matches!(change, Change::Merge { .. }) {
                    self.keep(Keep::Path(path.clone()));
                }
                (if is_folder { Loss::Sweeping } else { Loss::Named }, None)
            }
        };
        let extra = Extra { detail, is_recursive, ..Extra::default() };
        self.note(Some(step), change.effect(Some(path.clone()), place, loss), extra);
        (place != Place::Sink).then_some(path)
    }

    /// In a temporary folder, only what the command itself has moved there is unique.
    fn threat_within(&mut self, step: &Step, path: &Path, place: Place) -> Threat {
        let workspace = self.policy.at.workspace.clone();
        if place == Place::Workspace {
            return self
                .threat_at(step, if workspace.starts_with(path) { &workspace } else { path });
        }
        let mut threat = Threat::default();
        for region in self.overlay.regions(path).into_iter().filter(|region| region.since.is_some())
        {
            let moved = self.threat_at(step, &region.now).files.into_iter();
            threat.files.extend(
                moved.filter(|file| {
                    self.policy.place_to_change(&file.item.path) == Place::Workspace
                }),
            );
        }
        threat
    }

    /// The vital folder of which a glob such as `~/*` takes everything.
    fn wiped_by_glob(&self, word: &Word) -> Option<PathBuf> {
        let pattern = paths::from_bytes(word.matched.as_deref()?);
        let is_wholesale =
            WHOLESALE.iter().any(|all| pattern.file_name().is_some_and(|name| name == *all));
        let folder = paths::resolve(&self.overlay, pattern.parent().filter(|_| is_wholesale)?);
        let is_scratch = || self.policy.place_to_change(&folder) == Place::Temporary;
        (self.policy.is_vital(&folder) && !is_scratch()).then_some(folder)
    }

    pub(super) fn change_among(
        &mut self,
        step: &Step,
        search: &Search,
        change: Change,
        is_guess: bool,
    ) {
        for (spelled, root) in search.roots.iter().chain(&self.links_followed(search)) {
            let follows = search.follows_links || search.min_depth > 0 && spelled == Path::new(".");
            let root = if follows {
                paths::resolve(&self.overlay, root)
            } else {
                paths::resolve_parent(&self.overlay, root)
            };
            let lists = |judge: &Self, path: &Path, kind, state: Option<ChangeKind>| {
                let tracked = matches!(state, Some(ChangeKind::Edited { .. })).into();
                let file = Candidate {
                    path,
                    kind,
                    tracked,
                    ignored: (state == Some(ChangeKind::Ignored)).into(),
                };
                selects(search, (spelled, &root), file, change.is_recursive(), &judge.overlay)
            };
            let inside = if search.max_depth == 0 { root.clone() } else { root.join("<any>") };
            let mut place = self.policy.place_to_change(&inside);
            if !root.starts_with(&self.policy.at.workspace) || self.policy.is_vital(&root) {
                let takes_anything =
                    lists(self, &inside.join("<any>"), FileKind::File, None) == Truth::Yes;
                place = match self.policy.place_to_sweep(&root) {
                    Place::Everything
                        if (change.is_removal() || change.destroys())
                            && takes_anything
                            && place != Place::Temporary =>
                    {
                        Place::Everything
                    }
                    _ if place == Place::Workspace && self.policy.is_vital(&root) => Place::Outside,
                    _ => place,
                };
            }
            if place == Place::Workspace && self.policy.place_to_change(&root) == Place::Outside {
                place = Place::Outside;
            }
            let own = self.policy.at.guard_files.iter().chain(&self.policy.at.guard_state);
            if own.clone().any(|own| {
                self.overlay
                    .entry(own)
                    .is_some_and(|it| lists(self, own, it.kind, None) == Truth::Yes)
            }) && place != Place::Everything
            {
                place = Place::Guard;
            }

            let holds_work = place == Place::Workspace
                || place == Place::Temporary && self.policy.at.workspace.starts_with(&root);
            let mut threat = Threat::default();
            if holds_work && change.destroys() {
                threat = self.threat_within(step, &root, Place::Workspace);
                threat.files.retain(|Threatened { item, now, .. }| match item.state {
                    State::History => GIT_SAMPLES
                        .iter()
                        .any(|it| lists(self, &now.join(it), FileKind::File, None) == Truth::Yes),
                    State::Changed(state) => lists(self, now, item.kind, Some(state)) != Truth::No,
                    State::Unversioned => lists(self, now, item.kind, None) != Truth::No,
                });
                threat.files.iter_mut().for_each(|file| {
                    file.is_probably_safe |= matches!(change, Change::Leave { .. })
                });
            }
            let (loss, detail) = self.assess(step, &threat, None, false);
            let place = if loss == Loss::Nothing { place } else { Place::Workspace };
            let extra = Extra { detail, is_recursive: true, is_guess, ..Extra::default() };
            self.note(Some(step), change.effect(Some(root), place, loss), extra);
        }
    }

    /// The links to folders, at the top of a search that follows links. Each is one more root.
    fn links_followed(&self, search: &Search) -> Vec<(PathBuf, PathBuf)> {
        let roots = search.roots.iter().filter(|_| search.follows_links);
        let links = roots.flat_map(|(spelled, root)| {
            let entries = self.overlay.list(root, MAX_LISTED).unwrap_or_default().into_iter();
            let links = entries.filter(|(_, kind)| *kind == FileKind::Link);
            links.map(move |(name, _)| (spelled.join(&name), root.join(&name)))
        });
        links.filter(|(_, link)| paths::is_folder(&self.overlay, link)).collect()
    }

    /// A mounted path is judged as ours. Of any other, only the name says anything.
    fn change_elsewhere(&mut self, step: &Step, word: &Word, location: Location, change: Change) {
        let (paths, is_partial): (Vec<PathBuf>, bool) = match location {
            Location::Exact(path) => (vec![path], false),
            Location::Beneath(folder) => (vec![folder], true),
            Location::Among { search, .. } => {
                (search.roots.iter().map(|(_, root)| root.clone()).collect(), true)
            }
            Location::Unknown => (vec!["/<unknown>".into()], true),
            Location::Stream | Location::Socket(_) => return,
        };
        let Some(site) = self.overlay.site.clone() else { return };
        for path in paths.iter().map(|path| paths::normalize(path)) {
            let mounted = self.overlay.local(&path).map(|local| Word::from(&*local));
            let beneath = site
                .mounts
                .iter()
                .filter(|(target, _)| change.is_recursive() && target.starts_with(&path));
            let local: Vec<Word> =
                mounted.iter().chain(beneath.map(|(_, source)| source)).cloned().collect();
            self.overlay.site = None;
            for mut local in local {
                local.matched = word.matched.as_ref().map(|_| local.prefix().into());
                self.change(
                    step,
                    &local,
                    if is_partial && change.is_removal() {
                        Change::Delete { recursive: true }
                    } else {
                        change
                    },
                );
            }
            self.overlay.site = Some(site.clone());
            if mounted.is_some() || site.disposable {
                continue;
            }
            let whole = if path.ends_with("*") { path.parent().unwrap_or(&path) } else { &path };
            let place = self.policy.place_elsewhere(&path);
            let verb = if change.is_removal() { "delete" } else { "change" };
            if change.is_recursive() && !is_partial && whole.parent().is_none() {
                let detail = format!("It would {verb} everything on {}.", site.name);
                self.note(
                    Some(step),
                    change.effect(None, Place::Everything, Loss::Sweeping),
                    Extra::detail(Some(detail)),
                );
            } else if !matches!(place, Place::Temporary | Place::Sink)
                && (change.destroys() || place != Place::Outside)
            {
                self.hazard(
                    step,
                    "remote-change",
                    format!("It would {verb} {word} on {}.", site.name),
                );
            }
        }
    }
}
