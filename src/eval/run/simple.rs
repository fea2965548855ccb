//! Simple commands: from words to a segment.

use std::mem;
use std::rc::Rc;

use crate::eval::budget::COMMAND;
use crate::eval::builtins;
use crate::eval::state::{Binding, Fields, Flags, Flow, Opt, Slot, Space, State, Value};
use crate::eval::streams::{Opened, Stream};
use crate::eval::text::{self, WordExt};
use crate::eval::variables::{Entry, Place};
use crate::eval::{Evaluator, Outcome, Status};
use crate::model::{Env, Fate, Input, Redirection, Segment, SegmentKind, Word};
use crate::syntax::{self, Assignment, Piece, Quoting, Redirect};

/// A simple command after expansion.
#[derive(Default)]
pub struct Call {
    pub argv: Fields,
    /// The elements of each argument that was written as `name=(...)`, by its position.
    pub arrays: Vec<(usize, Vec<Entry>)>,
    pub assignments: Vec<(Vec<u8>, Word)>,
    pub redirections: Vec<Redirection>,
    /// `exec`: the redirections outlast the command.
    pub keeps_descriptors: bool,
    /// `exec -c`
    pub clears_environment: bool,
}

impl Call {
    pub fn operands(&self) -> &[Word] {
        self.argv.words.get(1..).unwrap_or_default()
    }

    /// Drops a prefix such as `command -p`.
    pub fn skip(&mut self, count: usize) {
        self.argv.words.drain(..count.min(self.argv.words.len()));
        self.argv.loose_from = self.argv.loose_from.map(|from| from.saturating_sub(count));
        self.arrays.iter_mut().for_each(|(position, _)| *position = position.saturating_sub(count));
    }
}

impl Evaluator<'_> {
    pub fn simple(
        &mut self,
        mut state: State,
        assignments: &[Assignment],
        words: &[syntax::Word],
        redirects: &[Redirect],
        opened: &mut Opened,
    ) -> Flow {
        self.spend(COMMAND);
        let rearranged =
            state.options.must(Opt::Keyword).then(|| with_keywords_first(assignments, words));
        let (assignments, words) =
            rearranged.as_ref().map_or((assignments, words), |(a, w)| (a, w));
        let mut call = self.expand_call(&mut state, words);
        let lasting = call.argv.words.is_empty();
        if !lasting {
            self.redirect(&mut state, redirects, opened);
        }
        let mut saved = Vec::new();
        for assignment in assignments {
            let saved = (!lasting).then_some(&mut saved);
            call.assignments
                .push((assignment.name.clone(), self.assignment(&mut state, assignment, saved)));
        }
        if lasting {
            self.redirect(&mut state, redirects, opened);
        }
        call.redirections = mem::take(&mut opened.files);
        if self.skips(&state) {
            return state.end(Status::Unknown);
        }
        let last_argument = Rc::new(call.argv.words.last().cloned().unwrap_or_default());
        let mut flow = self.invoke(state, &mut call, words.first());
        flow.success.last_argument = Some(Rc::clone(&last_argument));
        flow.failure.last_argument = Some(last_argument);
        if !saved.is_empty() {
            flow.change(|memory| {
                for (name, slot) in saved.iter().rev() {
                    memory.table_mut(Space::Variable).set(name, slot.clone());
                }
            });
        }
        if call.keeps_descriptors {
            self.keep_descriptors(&mut flow, opened);
        }
        flow
    }

    /// After `exec > >(tee log)`, the reader cannot wait for all that it will be given. It gets
    /// unknown text, and the caller is taken to see what the shell prints.
    fn keep_descriptors(&mut self, flow: &mut Flow, opened: &mut Opened) {
        for (number, _) in opened.replaced.drain(..) {
            let stream = flow.success.descriptors.get(number);
            if self.notes.readers.iter().any(|reader| *stream == Stream::Pipe(reader.pipe)) {
                flow.change(|memory| memory.descriptors.set(number, Stream::Caller));
                self.notes.passed_on.get_or_insert_default();
            }
        }
    }

    fn expand_call(&mut self, state: &mut State, words: &[syntax::Word]) -> Call {
        let name = words.first().and_then(|word| syntax::plain(word)).unwrap_or_default();
        if matches!(name, b"[" | b"test") {
            self.notes.tested = Some(Default::default());
        }
        let declares = builtins::declares(name);
        let mut call = Call::default();
        call.argv.words.reserve_exact(words.len());
        for word in words {
            if let Some(Piece::Array(elements)) = word.last() {
                let mut text = self.text(state, word.split_last().map_or(&[], |(_, name)| name));
                let entries = self.entries(state, elements);
                text.append(&spell(&entries));
                call.arrays.push((call.argv.words.len(), entries));
                call.argv.words.push(text);
            } else {
                self.push_fields(state, word, declares, &mut call.argv);
            }
        }
        for word in call.argv.words.iter_mut().filter(|_| declares) {
            let name = syntax::name_length(word.prefix());
            let value = self.with_secret_taint(
                word.prefix().get(..name).unwrap_or_default(),
                word.skip(name + 1),
            );
            word.taint.absorb(&value.taint);
        }
        call
    }

    /// Carries out an assignment, and returns the value. One that is `saved` lasts for a command.
    fn assignment(
        &mut self,
        state: &mut State,
        assignment: &Assignment,
        saved: Option<&mut Vec<(Vec<u8>, Option<Slot>)>>,
    ) -> Word {
        let Assignment { name, element } = assignment;
        let temporary = saved.is_some();
        let (value, entries) = match element.value.as_slice() {
            [Piece::Array(elements)] => {
                let entries = self.entries(state, elements);
                (spell(&entries), (!temporary).then_some(entries))
            }
            value => (self.assigned_text(state, value), None),
        };
        let value = self.with_secret_taint(name, value);
        let subscript = element.subscript.as_ref().map(|subscript| self.text(state, subscript));
        if let Some(saved) = saved {
            saved.push((name.clone(), state.table(Space::Variable).get(name).cloned()));
        }
        let place = Place { name: name.clone(), subscript };
        match entries {
            Some(entries) => self.assign_array(state, place, element.append, &entries),
            None => self.assign(state, place, element.append, value.clone()),
        }
        if temporary {
            self.amend(state, name, |old| Binding {
                value: old.value.clone(),
                flags: old.flags.with(Flags::EXPORTED),
            });
        }
        value
    }

    fn invoke(
        &mut self,
        mut state: State,
        call: &mut Call,
        written: Option<&syntax::Word>,
    ) -> Flow {
        let Some(name) = call.argv.words.first().cloned() else {
            self.announce(&mut state, call, Word::default());
            return match self.notes.substitution {
                Some((Status::Failure, code @ Some(_))) => state.end_with(code),
                Some((status, _)) => state.end(status),
                None => state.succeed(),
            };
        };
        let is_hole = |piece: &Piece| matches!(piece, Piece::Plain(text) if text.contains(&0));
        if name.is_loose() && written.is_some_and(|word| word.iter().any(is_hole)) {
            self.unknown_code(&mut state, &Word::join(&call.argv.words, b" "));
            call.argv = Fields::default();
            self.announce(&mut state, call, Word::any());
            return state.end(Status::Unknown);
        }
        let function =
            name.known().map(|name| self.choose(&mut state, Space::Function, name).value);
        let is_internal =
            matches!(function, Some(Value::Function(_))) || builtins::find(&name).is_some();
        let unopened = is_internal && self.may_not_open(&mut state, &call.redirections);
        let unopened = unopened.then(|| state.clone());
        let mut flow = match function {
            Some(Value::Function(defined)) => {
                let arguments = call.argv.skip(1);
                self.announce(&mut state, call, Word::default());
                self.call_function(state, &defined, &name, arguments)
            }
            _ => self.builtin_or_program(state, call),
        };
        if let Some(unopened) = unopened {
            flow.failure = self.join(flow.failure, unopened);
        }
        flow
    }

    pub fn builtin_or_program(&mut self, state: State, call: &mut Call) -> Flow {
        match call.argv.words.first().and_then(builtins::find) {
            Some(builtin) => self.builtin(state, builtin, call),
            None => self.program(state, call),
        }
    }

    pub fn program(&mut self, mut state: State, call: &mut Call) -> Flow {
        let name = call.argv.words.first().cloned().unwrap_or_default();
        if let Some(name) = name.known() {
            self.note_unknown_alias(&mut state, name);
            if let Some(path) = self.choose(&mut state, Space::Hashed, name).value.text() {
                call.argv.words.splice(..1, [path.clone()]);
            }
        }
        let handler =
            self.handler_for(&mut state, &name).map(|handler| (handler, call.argv.clone()));
        let env = match call.clears_environment {
            true => Env::empty(),
            false => self.environment(&mut state, &call.argv.words),
        };
        self.spend(COMMAND);
        let jobs = self.trail().counts.jobs;
        let outcome = self.emit(&mut state, call, SegmentKind::Program, env);
        let counts = &mut self.trail().counts;
        counts.pauses += usize::from(counts.jobs == jobs);
        self.print(&mut state, &outcome.output);
        if let Some((Value::Function(handler), arguments)) = handler {
            self.subshell(&state, &mut |this, mut inner| {
                inner.bind(Space::Function, NOT_FOUND_HANDLER, Value::Unset);
                this.call_function(inner, &handler, &NOT_FOUND_HANDLER.into(), arguments.clone())
            });
        }
        let mut flow = state.end(outcome.status);
        if let Some(id) = outcome.remember {
            flow.success.past.push(id, Fate::Succeeded);
            flow.failure.past.push(id, Fate::Failed);
        }
        flow
    }

    /// An alias whose text is unknown could not be replaced when the line was read.
    fn note_unknown_alias(&mut self, state: &mut State, name: &[u8]) {
        if state.table(Space::Alias).is_unused() {
            return;
        }
        let alias = self.summary(state, Space::Alias, name);
        let Some(text) = alias.value.text().filter(|text| text.known().is_none()) else { return };
        let slot = self.alternatives(state, Space::Alias, name);
        let unknown =
            slot.iter().filter_map(|one| one.binding.value.text()).any(|t| t.known().is_none());
        if unknown && state.options.may(Opt::ExpandAliases) {
            self.unknown_code(state, text);
        }
    }

    /// The function that bash calls in place of a program which it cannot find.
    fn handler_for(&mut self, state: &mut State, name: &Word) -> Option<Value> {
        state.table(Space::Function).get(NOT_FOUND_HANDLER)?;
        let found = name.known().is_some_and(|name| {
            name.contains(&b'/') || self.search_path(state, name, true).is_some()
        });
        (!found).then(|| self.choose(state, Space::Function, NOT_FOUND_HANDLER).value)
    }

    /// Hands the runner a command that the shell carries out itself.
    pub fn announce(&mut self, state: &mut State, call: &mut Call, prints: Word) {
        self.print(state, &prints);
        self.emit(state, call, SegmentKind::Internal { prints }, self.exported.env.clone());
    }

    fn emit(&mut self, state: &mut State, call: &mut Call, kind: SegmentKind, env: Env) -> Outcome {
        if self.muted {
            return Outcome::default();
        }
        let traced = state.options.may(Opt::Trace);
        if traced {
            self.expand_trace_prompt(state);
        }
        let is_program = matches!(kind, SegmentKind::Program);
        let holds_input =
            |(number, stream): &(u32, &Stream)| is_program && *number > 2 && stream.id().is_some();
        let others: Vec<u32> =
            state.descriptors.iter().filter(holds_input).map(|(number, _)| number).collect();
        let segment = Segment {
            argv: mem::take(&mut call.argv.words),
            cwd: self.folder(state),
            assignments: mem::take(&mut call.assignments),
            env,
            redirections: mem::take(&mut call.redirections),
            // Builtins do their own reading, and a loop's input is not copied for each of them.
            stdin: if is_program { self.input(state, 0) } else { Input::Caller },
            descriptors: others
                .into_iter()
                .map(|number| (number, self.input(state, number)))
                .collect(),
            stdout: self.output(state),
            traced: traced && *state.descriptors.get(2) == Stream::Caller,
            on_disk: self.scope.origin.on_disk,
            past: state.past.clone(),
            kind,
        };
        self.spend(segment.cwd.weight());
        let mut passed_on = (is_program && !self.notes.readers.is_empty()).then(|| {
            let input = self.contents_of(state, 0).0;
            text::taint_of(segment.argv.iter().chain([&input]))
        });
        let outcome = self.runner.run(segment);
        if let Some(mut taint) = passed_on.take() {
            taint.absorb(&outcome.output.taint);
            self.notes.passed_on = Some(taint);
        }
        outcome
    }

    fn expand_trace_prompt(&mut self, state: &State) {
        let prompt = self.summary(state, Space::Variable, b"PS4");
        let Some(prompt) = prompt.value.text() else { return };
        let mut quiet = state.clone();
        quiet.options.set(Opt::Trace, false);
        self.prompt(&mut quiet, prompt);
    }

    /// Expands text as bash does a prompt.
    pub fn prompt(&mut self, state: &mut State, prompt: &Word) -> Word {
        if prompt.taint.downloaded && prompt.is_loose() {
            self.unknown_code(state, prompt);
        }
        let decoded = prompt
            .map_bytes(|text| syntax::escapes::decode(text, syntax::escapes::Style::Format).0);
        let text = self.holes.encode(&decoded);
        let outer = mem::replace(&mut self.notes.forgives_errors, true);
        let expanded = self.late_text(state, &text, Quoting::Document);
        self.notes.forgives_errors = outer;
        expanded.tainted(&prompt.taint)
    }
}

const NOT_FOUND_HANDLER: &[u8] = b"command_not_found_handle";

/// Under `set -k`, an assignment may stand among the arguments.
fn with_keywords_first(
    assignments: &[Assignment],
    words: &[syntax::Word],
) -> (Vec<Assignment>, Vec<syntax::Word>) {
    let (mut assignments, mut arguments) = (assignments.to_vec(), Vec::new());
    for word in words {
        let start = if let Some(Piece::Plain(text)) = word.first() { text.as_slice() } else { b"" };
        let (name @ [_, ..], [b'=', rest @ ..]) = start.split_at(syntax::name_length(start)) else {
            arguments.push(word.clone());
            continue;
        };
        let value =
            [Piece::Plain(rest.into())].into_iter().chain(word.iter().skip(1).cloned()).collect();
        let element = syntax::Element { subscript: None, append: false, value };
        assignments.push(Assignment { name: name.to_vec(), element });
    }
    (assignments, arguments)
}

/// An array's elements as one word, as `eval a=(...)` passes them.
fn spell(entries: &[Entry]) -> Word {
    let mut items = Vec::new();
    for entry in entries {
        match entry {
            Entry::Values(fields) => items.extend(fields.words.iter().cloned()),
            Entry::Keyed { subscript, value, .. } => {
                items.push(text::concat([&"[".into(), subscript, &"]=".into(), value]))
            }
        }
    }
    text::concat([&"(".into(), &Word::join(&items, b" "), &")".into()])
}
