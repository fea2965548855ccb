//! Carrying out the `values` and `effects` of a tool's description.

use bstr::ByteSlice;

use super::call::Call;
use super::lines::secrets_in;
use super::{Action, Hazard, Printed, Site, Source, Truth, WriteMode, address};
use crate::model::{Input, Word};
use crate::rules::schema::{Does, Language, OperandKind, Step, Subject, Tool, ValueKind};

impl Call<'_> {
    pub(super) fn apply_values(&mut self) {
        let acted_on = self.args.options.iter().filter_map(|given| {
            Some((given.kind.filter(|kind| *kind != ValueKind::Text)?, given.value.clone()?))
        });
        for (kind, value) in acted_on.collect::<Vec<_>>() {
            match kind {
                ValueKind::Text => {}
                ValueKind::Does(does) => {
                    // Nothing says that a value which is deleted is not a whole tree.
                    let recursive = (does == Does::Delete).then(|| "always".into());
                    self.act(
                        &Step { recursive, ..Step::new(does, "") },
                        vec![value],
                        OperandKind::Text,
                    );
                }
                ValueKind::Code(language) => {
                    self.emit(Action::interpret(language, Source::Text(value), &[]));
                }
            }
        }
    }

    /// Whether an unknown word may be an option such as `--prefix`: it was downloaded or decoded,
    /// or a folder elsewhere follows it.
    pub(super) fn may_hide_destination(&self, tool: &Tool) -> bool {
        let is_elsewhere = |word: &Word| {
            word.prefix().starts_with(b"/")
                && !word.prefix().starts_with(self.cwd.prefix())
                && (self.entry(word).is_none() || self.is_folder(word))
        };
        let mut pairs = self.args.operands.windows(2);
        let has = |does| tool.values.values().any(|kind| *kind == ValueKind::Does(does));
        let is_unread = self.args.operands.iter().any(|it| it.is_open() && it.taint.is_unread());
        is_unread && [Does::Write, Does::Fill, Does::Delete].into_iter().any(has)
            || has(Does::Fill)
                && pairs.any(|it| matches!(it, [a, b] if a.is_open() && is_elsewhere(b)))
    }

    pub(super) fn apply(&mut self, step: &Step) {
        let required = step.when.iter().map(|condition| self.holds(condition)).min();
        let excluded = step.unless.iter().any(|condition| self.holds(condition) == Truth::Yes);
        match (step.does, required.unwrap_or(Truth::Yes)) {
            _ if excluded => {}
            (_, Truth::No) | (Does::Prints, Truth::Maybe) => {}
            (Does::Code, Truth::Maybe)
                if self.is_routine && self.process.stdin == Input::Caller => {}
            (Does::Hazard, Truth::Maybe) => self.emit(Action::Undecided),
            (Does::Hazard, Truth::Yes) => {
                let detail = step.reason.clone().unwrap_or_default();
                self.emit(Action::Hazard(Hazard { name: step.subject.clone().into(), detail }));
            }
            (Does::Prints, _) => {
                step.prints.into_iter().for_each(|it| self.prints(Printed::Kind(it)))
            }
            _ => {
                // An unknown word may be the option whose value, given as an operand, is written.
                let writes = matches!(step.does, Does::Write | Does::Fill | Does::Delete);
                let is_known = |word: &&Word| word.known().is_some();
                let mut after_unknown = self.args.operands.iter().skip_while(is_known);
                if writes
                    && self.args.vague
                    && step.subject.starts_with('-')
                    && after_unknown.any(|it| is_known(&it))
                {
                    self.emit(Action::Undecided);
                }
                let (words, kind) = self.subject(&step.subject);
                if !words.is_empty() {
                    self.act(step, words, kind);
                }
            }
        }
    }

    /// The words of the first alternative that has any. Standard input is `-`.
    fn subject(&self, alternatives: &str) -> (Vec<Word>, OperandKind) {
        let one = |text| match Subject::parse(text) {
            Subject::Stdin => vec!["-".into()],
            Subject::Arguments => self.words.clone(),
            Subject::Option(name) => self.args.values(name).cloned().collect(),
            Subject::Operand(name) => self.args.operand(name).to_vec(),
            Subject::Variable(name) => self.variable(name).into_iter().collect(),
            Subject::Path(path) => {
                let home = path.starts_with('~').then(|| self.variable("HOME")).flatten();
                vec![home.map_or(path.into(), |home| Word::from(path).replace(b"~", &home))]
            }
        };
        let mut found =
            alternatives.split('|').map(|text| (one(text), self.args.operand_kind(text)));
        found.find(|(words, _)| !words.is_empty()).unwrap_or((Vec::new(), OperandKind::Text))
    }

    fn act(&mut self, step: &Step, words: Vec<Word>, kind: OperandKind) {
        let language = step.language.unwrap_or(Language::Shell);
        // An unknown word before the command may shift where that begins.
        if step.does == Does::Run && step.on.is_none() && self.args.vague {
            self.emit(Action::Undecided);
        }
        let actions = match step.does {
            // In `kubectl exec POD -- COMMAND`, nothing before `--` is the command.
            Does::Run
                if step.on.is_some()
                    && let Some(at) = self.args.before_separator =>
            {
                let after = self.args.operands.len().saturating_sub(at);
                command(words.get(words.len().saturating_sub(after)..).unwrap_or_default())
            }
            // A routine launcher leaves that to the gate, but for settings that plainly are none.
            Does::Run if self.args.vague && self.is_routine => {
                let settings = words.iter().take_while(|word| is_setting(word)).count();
                command(words.get(settings..).unwrap_or_default())
            }
            Does::Run => command(&words),
            Does::Shell => vec![Action::Shell(Word::join(&words, b" "))],
            Does::Code if words.iter().all(|word| word.is("-")) => {
                vec![Action::interpret(language, Source::Stdin, &[])]
            }
            Does::Code if step.subject.starts_with('-') => (words.into_iter())
                .map(|text| Action::interpret(language, Source::Text(text), &[]))
                .collect(),
            Does::Code => {
                vec![Action::interpret(language, Source::Text(Word::join(&words, b" ")), &[])]
            }
            Does::Script => (words.into_iter())
                .map(|file| Action::interpret(language, source_of(file), &[]))
                .collect(),
            Does::Show => words.into_iter().map(Action::Print).collect(),
            Does::Load => {
                let load =
                    |file: Word| self.secrets_in_file(&file).into_iter().chain([Action::Use(file)]);
                words.into_iter().flat_map(load).collect()
            }
            Does::Send if step.subject == "arguments" => {
                vec![Action::Upload(Word::join(&words, b" "))]
            }
            _ => return words.into_iter().for_each(|word| self.act_on_path(step, word, kind)),
        };
        if matches!(step.does, Does::Run | Does::Shell) && !step.subject.is_empty() {
            self.prints(Printed::Child);
        }
        match &step.on {
            Some(on) => {
                let name = Word::join(&self.subject(on).0, b" ").to_string();
                self.emit(Action::At(Box::new(Site { name, ..Site::default() }), actions));
            }
            None => actions.into_iter().for_each(|action| self.emit(action)),
        }
    }

    fn act_on_path(&mut self, step: &Step, word: Word, kind: OperandKind) {
        let recursive = (step.recursive.as_deref())
            .is_some_and(|condition| condition == "always" || self.holds(condition) != Truth::No);
        let action = |path: Word| {
            let write = |path, mode| Action::Write { path, mode };
            match step.does {
                Does::Read | Does::Send => Action::Read(path),
                Does::Use => Action::Use(path),
                Does::Write if path.is("-") => Action::Look(".".into()),
                Does::Write => write(path, WriteMode::Replace),
                Does::Append => write(path, WriteMode::Append),
                Does::Edit => write(path, WriteMode::Edit),
                Does::Touch => write(path, WriteMode::Touch),
                Does::Fill => write(path, WriteMode::Fill),
                Does::Attributes => write(path, WriteMode::Attributes { recursive }),
                Does::Delete => Action::Delete { path, recursive },
                Does::Mkdir => Action::MakeFolder(path),
                Does::Chdir => Action::ChangeFolder(path),
                Does::Connect => Action::Connect { address: path, sends: None },
                _ => Action::Look(path),
            }
        };
        match kind {
            OperandKind::Place => self.at_place(&word, action),
            OperandKind::Bucket if is_bucket(&word) => match action(word) {
                Action::Delete { .. } => self.hazard_if(Truth::Yes, "cloud-loss"),
                Action::Write { .. } => self.emit(Action::Upload(Word::default())),
                _ => {}
            },
            _ => self.emit(action(word)),
        }
        if step.does == Does::Send {
            self.emit(Action::Upload(Word::default()));
        }
    }

    /// Sets the variables of a file such as `.env` that hold secrets.
    pub(super) fn secrets_in_file(&self, file: &Word) -> Vec<Action> {
        let text = self.scene.contents(&self.absolute(file), self.process);
        if text.taint.secret.is_none() {
            return Vec::new();
        }
        let lines = text.split(|byte| byte == b'\n');
        lines
            .iter()
            .filter(|line| !secrets_in(line.prefix()).is_empty())
            .filter_map(assignment)
            .collect()
    }

    /// Emits the action for a path that may be written `host:path`.
    pub(super) fn at_place(&mut self, place: &Word, action: impl FnOnce(Word) -> Action) {
        let Some((host, path)) = address::remote_path(place) else {
            return self.emit(action(place.clone()));
        };
        let action = action(if path.is_empty() { ".".into() } else { path });
        let sends = matches!(action, Action::Write { .. }).then(Word::any);
        let name = address::host(&host).unwrap_or_else(|| host.to_string());
        self.emit(Action::Connect { address: host, sends });
        self.emit(Action::At(Box::new(Site { name, ..Site::default() }), vec![action]));
    }
}

/// A command that may begin with assignments, as those of `env` and `sudo` do.
pub(super) fn command(words: &[Word]) -> Vec<Action> {
    let mut actions: Vec<Action> = words.iter().map_while(assignment).collect();
    match words.get(actions.len()..) {
        Some([]) | None => {}
        Some(argv) => actions.push(Action::Run(argv.to_vec())),
    }
    actions
}

/// Whether a word is an option, a number or a signal's name, and so no program.
fn is_setting(word: &Word) -> bool {
    word.known().is_some_and(|text| {
        let number = text.trim_end_with(|unit| "smhd".contains(unit));
        text.starts_with(b"-")
            || text.iter().all(u8::is_ascii_uppercase)
            || !number.is_empty() && number.iter().all(|byte| b"0123456789.,-".contains(byte))
    })
}

pub(super) fn assignment(word: &Word) -> Option<Action> {
    let (name, _) = word.prefix().split_once_str("=").filter(|(name, _)| !name.contains(&b'/'))?;
    Some(Action::SetVariable(name.to_vec(), Some(word.skip(name.len() + 1))))
}

pub(super) fn source_of(file: Word) -> Source {
    if file.is("-") { Source::Stdin } else { Source::File(file) }
}

/// An unknown word may be a bucket, and counts as one.
fn is_bucket(word: &Word) -> bool {
    let first = word.prefix().split_str("/").next().unwrap_or_default();
    first.contains(&b':') || word.prefix().is_empty() && word.is_open()
}
