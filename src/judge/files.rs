//! Actions on files: the changes that they amount to, and what they leave for later segments.

use std::path::{Path, PathBuf};

use super::Judge;
use super::change::Change;
use super::location::{Location, as_search};
use super::overlay::Node;
use super::step::Step;
use crate::effects::WriteMode;
use crate::model::{Place, Word, World, paths};

impl Judge<'_> {
    pub(super) fn write(&mut self, step: &mut Step, word: &Word, mode: WriteMode) {
        let Some(path) = self.change(step, word, Change::Write(mode)) else { return };
        let unknown = Word::any().tainted(&step.flow);
        match mode {
            WriteMode::Replace => self.overlay.put(&path, Node::file(unknown)),
            WriteMode::Append => self.overlay.append(&path, &unknown),
            WriteMode::Touch if self.overlay.entry(&path).is_none() => {
                self.overlay.append(&path, &Word::default())
            }
            WriteMode::Fill => {
                self.files_may_have_appeared = true;
                self.vacancies.make(step, &path);
                if step.flow.downloaded || self.overlay.entry(&path).is_none() {
                    self.overlay.put(&path, Node::Filled(step.flow.clone()));
                }
            }
            _ => {}
        }
    }

    pub(super) fn save(&mut self, step: &mut Step, word: &Word, contents: &Word, append: bool) {
        let mode = if append { WriteMode::Append } else { WriteMode::Replace };
        match self.change(step, word, Change::Write(mode)) {
            Some(path) if !append => self.overlay.put(&path, Node::file(Word::default())),
            Some(path) if self.overlay.entry(&path).is_none() => {
                self.overlay.append(&path, &Word::default())
            }
            _ => {}
        }
        if !contents.is_empty() {
            self.store(step, word, contents);
        }
    }

    pub(super) fn delete(&mut self, step: &mut Step, word: &Word, recursive: bool) {
        let change = Change::Delete { recursive };
        // An unknown name may be any that is there already.
        match as_search(word, &step.process)
            .filter(|_| word.known().is_none() && word.to_path().is_some())
        {
            Some(search) if self.overlay.site.is_none() => {
                self.change_among(step, &search, change, true)
            }
            _ => {
                let Some(path) = self.change(step, word, change) else { return };
                // A mirroring copy deletes within the folder that it fills, which stays.
                if !(word.prefix().ends_with(b"/") && self.vacancies.was_made_by(step, &path)) {
                    self.vacancies.remove(step, &path);
                }
            }
        }
    }

    pub(super) fn make_folder(&mut self, step: &mut Step, word: &Word) {
        let spelled = word.to_path_in(&step.process.cwd);
        if !self.vacancies.is_empty()
            && let Some(path) = self.exact(step, word)
        {
            let path = paths::resolve(&self.overlay, &path);
            for folder in path.ancestors().take_while(|_| !self.overlay.met_long_path.get()) {
                self.meter.charge_copy(folder.as_os_str().len());
                self.vacancies.make(step, folder);
            }
        }
        if spelled.is_none_or(|path| !paths::is_folder(&self.overlay, &path))
            && let Some(path) = self.change(step, word, Change::Write(WriteMode::Touch))
        {
            self.overlay.put(&path, Node::Folder);
        }
    }

    pub(super) fn link(&mut self, step: &mut Step, target: &Word, word: &Word) {
        if let Some(path) = self.change(step, word, Change::Displace) {
            // If the folder is still there after all, the link hides its work from later segments.
            if self.overlay.is_folder(&path)
                && self.policy.place_to_change(&path) == Place::Workspace
                && self.threat_at(step, &path).files.iter().any(|file| !file.is_probably_safe)
            {
                self.change(step, word, Change::Leave { is_safe: false });
            }
            self.vacancies.make(step, &path);
            // Whatever is done through a link to somewhere unknown is done outside the workspace.
            self.overlay.put(&path, Node::Link(target.to_path().unwrap_or("/<unknown>".into())));
        }
    }

    pub(super) fn copy(&mut self, step: &mut Step, from: &Word, to: &Word) {
        let before = std::mem::take(&mut step.flow);
        self.read(step, from);
        let taint = std::mem::replace(&mut step.flow, before);
        let source = self.exact(step, from).map(|path| paths::resolve(&self.overlay, &path));
        let may_be_folder = |source: &&Path| {
            self.overlay.is_folder(source)
                || self.overlay.entry(source).is_none()
                    && self.files_may_have_appeared
                    && self.exact(step, to).is_some_and(|it| paths::is_folder(&self.overlay, &it))
        };
        let change = match source.as_deref().filter(may_be_folder) {
            Some(source) => Change::Merge { source },
            None => Change::Write(WriteMode::Replace),
        };
        match (self.change(step, to, change), &source) {
            (Some(path), source) => {
                self.copies_secret(step, &taint, &path);
                self.vacancies.make(step, &path);
                match source {
                    Some(source) => self.overlay.transfer(source, &path, None),
                    None => {
                        self.overlay.put(&path, Node::file(self.data(from, &step.process, true)))
                    }
                }
            }
            (None, _) if to.prefix().starts_with(b"/dev/") => {
                self.store(step, to, &Word::any().tainted(&taint))
            }
            _ => {}
        }
    }

    pub(super) fn rename(&mut self, step: &mut Step, from: &Word, to: &Word) {
        let destination =
            self.exact(step, to).map(|path| paths::resolve_parent(&self.overlay, &path));
        let is_safe = destination.as_ref().is_none_or(|path| {
            !crate::policy::is_disposable(path, None, self.policy.rules, self.policy.at)
                && !matches!(self.policy.place_to_read(path), Place::Temporary | Place::Cache)
        });
        let is_lost =
            destination.as_ref().is_some_and(|path| self.policy.place_to_read(path) == Place::Sink);
        let taint = self.data(from, &step.process, false).taint;
        let source = self.change(
            step,
            from,
            if is_lost { Change::Delete { recursive: true } } else { Change::Leave { is_safe } },
        );
        if let Some(source) = &source {
            self.vacancies.remove(step, source);
        }
        let is_folder = source.as_ref().is_some_and(|source| self.overlay.is_folder(source));
        let is_link = |path: &PathBuf| self.overlay.link_target(path).is_some();
        // A folder replaces nothing but an empty folder, and does not follow a link.
        let only_touches = is_folder && !destination.as_ref().is_some_and(is_link);
        let change = if only_touches { Change::Write(WriteMode::Touch) } else { Change::Displace };
        let may_succeed = destination.as_deref().is_some_and(|path| {
            let is_in_the_way =
                self.overlay.list(path, 0).is_some_and(|entries| !entries.is_empty());
            !is_in_the_way
                && path.parent().is_some_and(|parent| paths::is_folder(&self.overlay, parent))
        });
        match (source, self.change(step, to, change)) {
            (Some(source), Some(path)) => {
                self.copies_secret(step, &taint, &path);
                self.vacancies.make(step, &path);
                self.overlay.transfer(&source, &path, Some(step.id));
                self.overlay.removals.extend(may_succeed.then_some((source, step.id)));
                step.is_remembered = true;
            }
            // Files that cannot be followed to their new names are kept where they are.
            (None, _) if is_safe => drop(self.change(step, from, Change::Leave { is_safe: false })),
            _ => {}
        }
    }

    fn exact(&self, step: &Step, word: &Word) -> Option<PathBuf> {
        match self.locate(word, &step.process) {
            Location::Exact(path) if self.overlay.site.is_none() => Some(path),
            _ => None,
        }
    }
}
