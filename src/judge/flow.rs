//! Following data, and the secrets in it, from files to the output and to other files.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Judge;
use super::location::{Location, input_of};
use super::overlay::Node;
use super::report::Extra;
use super::step::Step;
use crate::effects::Truth;
use crate::effects::lines::{LineSearch, Pattern};
use crate::model::{
    Effect, FileKind, Filter, Input, Origin, Output, Place, Processes, Search, Segment, Taint,
    Target, Word, World, paths,
};
use crate::policy::{Candidate, selects};

/// A longer file's contents are not followed through pipes.
const MAX_FOLLOWED: usize = 64 << 10;

impl Judge<'_> {
    /// What reading `path` gives. Without `in_full`, only its taint can be relied on.
    pub(super) fn data(&self, path: &Word, process: &Segment, in_full: bool) -> Word {
        let path =
            if path.is("-") { Some("/dev/stdin".into()) } else { path.to_path_in(&process.cwd) };
        let Some(path) = path else { return Word::any() };
        self.descriptor(&path, process, in_full)
            .unwrap_or_else(|| self.file_data(&self.resolve_to_read(&path), in_full))
    }

    fn resolve_to_read(&self, spelled: &Path) -> PathBuf {
        let resolved = paths::resolve(&self.overlay, spelled);
        self.policy.note_link(spelled, &resolved);
        resolved
    }

    /// What a path gives that names a descriptor or a process's environment.
    pub(super) fn descriptor(&self, path: &Path, process: &Segment, in_full: bool) -> Option<Word> {
        if paths::in_proc(path).is_some_and(|rest| rest.ends_with("environ")) {
            return Some(Word::any().tainted(&Taint::secret("a process's environment")));
        }
        Some(match input_of(process, paths::descriptor_number(path)?) {
            Some(Input::Data(data)) => self.overlay.copy_of(data),
            Some(Input::File(file)) if file.prefix().starts_with(b"/dev/tcp/") => {
                Word::any().tainted(&Taint::downloaded())
            }
            Some(Input::File(file)) if !file.prefix().starts_with(b"/dev/") => self.data(
                file,
                &Segment { cwd: process.cwd.clone(), ..Segment::default() },
                in_full,
            ),
            Some(Input::File(file)) if file.is("/dev/null") => Word::default(),
            _ => Word::any(),
        })
    }

    pub(super) fn file_data(&self, path: &Path, in_full: bool) -> Word {
        if let Some(written) = self.overlay.written(path) {
            let is_wanted = in_full || written.taint.secret.is_some();
            return if is_wanted {
                self.overlay.copy_of(&written)
            } else {
                Word::any().tainted(&written.taint)
            };
        }
        let is_secret = match self.overlay.local(path) {
            Some(local) => {
                self.policy.is_secret_file(&self.overlay.origin(&local))
                    && (self.files_may_have_appeared || self.overlay.entry(path).is_some())
            }
            None => self.policy.has_secret_name(path) || path.starts_with("/run/secrets"),
        };
        let text = (in_full || is_secret).then(|| self.overlay.read(path, MAX_FOLLOWED)).flatten();
        let text = text.filter(|text| text.len() < MAX_FOLLOWED).map_or_else(Word::any, Word::from);
        if !is_secret {
            return text;
        }
        // It will be searched for where its secrets are.
        self.meter.charge(text.size());
        text.tainted(&Taint::secret(&self.policy.shown(path)))
    }

    /// Notes that a path is opened, or with `!contents` only looked at.
    pub(super) fn open(&mut self, step: &Step, word: &Word, contents: bool) {
        self.open_resolved(step, word, contents);
    }

    fn open_resolved(&mut self, step: &Step, word: &Word, contents: bool) -> Option<PathBuf> {
        let spelled = match self.locate(word, &step.process) {
            Location::Exact(_) if word.is("-") => return None,
            Location::Exact(path) => path,
            Location::Among { search, .. } => {
                for (_, root) in &search.roots {
                    self.open(step, &root.as_path().into(), contents);
                }
                return None;
            }
            Location::Socket(host) => {
                self.reach_out(step, &host, None);
                return None;
            }
            Location::Stream => return None,
            Location::Beneath(_) | Location::Unknown => {
                let target = Target { path: None, place: Place::Unknown };
                self.note(Some(step), Effect::Read { target }, Extra::default());
                return None;
            }
        };
        let resolved = self.resolve_to_read(&spelled);
        let path = self.overlay.origin(&self.overlay.local(&resolved)?).into_owned();
        let place = match self.policy.place_to_read(&path) {
            Place::Credentials | Place::Guard if !contents => Place::Outside,
            _ if contents
                && path.as_os_str() != spelled.as_os_str()
                && self.policy.place_to_read(&paths::normalize(&spelled)) == Place::Credentials =>
            {
                Place::Credentials
            }
            place => place,
        };
        if contents && self.policy.is_untrusted(&path) {
            let name = self.policy.shown(&path);
            self.taint(step, Origin::File, || name);
        }
        self.note(
            Some(step),
            Effect::Read { target: Target { path: Some(path), place } },
            Extra::default(),
        );
        Some(resolved)
    }

    pub(super) fn read(&mut self, step: &mut Step, word: &Word) {
        let in_full = step.read.is_some();
        let data = match self
            .open_resolved(step, word, true)
            .filter(|_| !word.prefix().starts_with(b"/proc/"))
        {
            Some(path) if self.overlay.is_folder(&path) => self.read_folder(step, &path),
            Some(path) => self.file_data(&path, in_full),
            None => match self.secrets_among(word, &step.process, None).first() {
                Some(secret) => self.file_data(secret, false),
                None => self.data(word, &step.process, in_full),
            },
        };
        step.flow.absorb(&data.taint);
        step.read.iter_mut().for_each(|read| read.append(&data));
    }

    fn read_folder(&mut self, step: &Step, folder: &Path) -> Word {
        if self.overlay.site.is_some() {
            return Word::any();
        }
        if let Some(credentials) = self.policy.credentials_beneath(folder) {
            self.open(step, &credentials.as_path().into(), true);
        }
        let secrets = self.policy.secret_files_beneath(&self.overlay.origin(folder), |_| true);
        let encloses = secrets.first().map(|path| self.policy.shown(path).into());
        Word::any().tainted(&Taint { encloses, ..Taint::default() })
    }

    /// The secret files that a listing is sure to name.
    fn secrets_among(
        &self,
        word: &Word,
        process: &Segment,
        sought: Option<&Pattern>,
    ) -> Vec<PathBuf> {
        match self.locate(word, process) {
            Location::Among { search, is_derived: false } => self.secrets_listed(&search, sought),
            _ => Vec::new(),
        }
    }

    /// Only those in which `sought` would show a secret, so that git is rarely asked about one.
    fn secrets_listed(&self, search: &Search, sought: Option<&Pattern>) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for (spelled, root) in search.roots.iter().filter(|_| self.overlay.site.is_none()) {
            let root = paths::resolve(&self.overlay, root);
            let lists = |path: &Path, tracked, ignored| {
                let file = Candidate { path, kind: FileKind::File, tracked, ignored };
                selects(search, (spelled, &root), file, false, &self.overlay)
            };
            let may_be_listed = |path: &Path| lists(path, Truth::Maybe, Truth::Maybe) != Truth::No;
            let mut secrets = self.policy.secret_files_beneath(&root, may_be_listed);
            secrets.extend(self.policy.is_secret_file(&root).then(|| root.clone()));
            found.extend(secrets.into_iter().filter(|path| {
                sought.is_none_or(|pattern| pattern.reveals(&self.file_data(path, false)))
                    && self
                        .policy
                        .is_surely_listed(path, |tracked, ignored| lists(path, tracked, ignored))
            }));
        }
        found
    }

    pub(super) fn search(&mut self, step: &mut Step, search: &LineSearch) {
        for word in &search.paths {
            let path = self
                .open_resolved(step, word, true)
                .filter(|_| !word.prefix().starts_with(b"/proc/"));
            let mut texts = match (path, &search.beneath) {
                (Some(folder), Some(filter)) if self.overlay.is_folder(&folder) => {
                    self.searched_secrets(folder, filter, &search.pattern)
                }
                (Some(file), _) => vec![self.file_data(&file, false)],
                (None, _) => {
                    let files = self.secrets_among(word, &step.process, Some(&search.pattern));
                    let listed = files.iter().map(|file| self.file_data(file, false));
                    listed.chain([self.data(word, &step.process, false)]).collect()
                }
            };
            for text in &mut texts {
                if text.taint.secret.is_some() && !search.pattern.reveals(text) {
                    text.taint.secret = None;
                }
                if text.taint.processes != Processes::None && picks_guard(&search.pattern) {
                    text.taint.processes = Processes::Guard;
                }
                step.flow.absorb(&text.taint);
            }
            step.read
                .iter_mut()
                .for_each(|read| read.append(&texts.pop().unwrap_or_else(Word::any)));
        }
    }

    fn searched_secrets(&self, folder: PathBuf, filter: &Filter, sought: &Pattern) -> Vec<Word> {
        let search = Search::beneath(vec![(".".into(), folder)], filter.clone());
        self.secrets_listed(&search, Some(sought))
            .iter()
            .map(|file| self.file_data(file, false))
            .collect()
    }

    /// Sends a step's output where it goes. Gives it back if the shell captures it.
    pub(super) fn deliver(&mut self, step: &Step, text: &Word) -> Word {
        match &step.process.stdout {
            Output::Captured => return text.clone(),
            Output::Caller => self.show(step, &text.taint),
            Output::File(path) if !text.is_empty() => self.store(step, path, text),
            Output::File(_) | Output::Closed => {}
        }
        Word::default()
    }

    /// Adds text to a file whose opening has been judged already.
    pub(super) fn store(&mut self, step: &Step, word: &Word, text: &Word) {
        match self.locate(word, &step.process) {
            Location::Socket(host) => drop(self.reach_out(step, &host, Some(text))),
            Location::Exact(path) if path == Path::new("/dev/null") => {}
            Location::Exact(path) if path != Path::new("/dev/tty") => {
                let path = paths::resolve(&self.overlay, &path);
                let Some(path) = self.overlay.local(&path) else { return };
                self.copies_secret(step, &text.taint, &path);
                if self.overlay.site.is_none() {
                    self.overlay.append(&path, text);
                }
            }
            _ => self.show(step, &text.taint),
        }
    }

    /// A secret in a file that is not known for one could be read by the next command.
    pub(super) fn copies_secret(&mut self, step: &Step, taint: &Taint, path: &Path) {
        let Some(secret) = taint.secret.as_ref().filter(|_| !step.process.on_disk) else { return };
        if !self.policy.has_secret_name(path)
            && !matches!(self.policy.place_to_read(path), Place::Cache | Place::Credentials)
        {
            let detail = format!(
                "It would copy {secret} into {}, an ordinary file.",
                self.policy.shown(path)
            );
            self.hazard(step, "secret-copied", detail);
        }
    }

    pub(super) fn show(&mut self, step: &Step, taint: &Taint) {
        if let Some(secret) = &taint.secret {
            self.hazard(step, "secret-printed", format!("It would show {secret} to the agent."));
        }
    }

    /// The files beneath `root` to which earlier segments gave a secret.
    pub(super) fn secrets_written<'s>(&'s self, root: &'s Path) -> impl Iterator<Item = PathBuf> {
        let is_secret = |node: &Node| match node {
            Node::File(contents) => {
                contents.taint.secret.is_some()
                    || contents.prefix().contains_str("PRIVATE KEY-----")
            }
            Node::Alias { of, .. } => self.policy.is_secret_file(of),
            _ => false,
        };
        self.overlay.beneath(root).filter(move |(_, node)| is_secret(node)).map(|(path, _)| path)
    }
}

/// Whether a search through a list of processes looks for guardsh's own.
fn picks_guard(pattern: &Pattern) -> bool {
    pattern.source.is_some()
        && !pattern.inverted
        && pattern.reveals(&"guardsh".into())
        && !pattern.reveals(&"bash".into())
}
