//! A shell's start, its subshells, and substitutions.

use std::mem;
use std::rc::Rc;

use bstr::ByteSlice;

use super::{Callee, Origin, Reader};
use crate::eval::state::{ARGUMENTS, Binding, Fields, Flow, Opt, Space, State};
use crate::eval::streams::{Stream, absolute, descriptor_named};
use crate::eval::text;
use crate::eval::{Evaluator, Outcome, Status};
use crate::model::{Input, Output, Part, SecretVariable, Taint, Unknown, Word};
use crate::syntax::{List, Quoting};

type Body<'a, 'r> = &'a mut dyn FnMut(&mut Evaluator<'r>, State) -> Flow;

impl<'r> Evaluator<'r> {
    pub fn shell(
        &mut self,
        (prelude, secrets): (&[u8], &[SecretVariable]),
        code: &Word,
        arguments: Vec<Word>,
        options: &[String],
    ) -> Outcome {
        let outermost = self.runner.budget().depth == 0;
        self.runner.budget().credit(code.size() + prelude.len());
        let pipe = self.new_stream();
        let state = self.first_state(arguments, options, Stream::Pipe(pipe));
        let flow = self.call(state, Callee::Shell, code.prefix(), &mut |this, state| {
            let flow = match prelude {
                [] => this.each_way(state, &mut Self::start_up_file),
                _ => this.prelude(state, prelude, secrets),
            };
            let state = this.settle(flow);
            let flow = this.code(state, code, outermost);
            this.finish(flow)
        });
        let status = flow.status();
        let mut state = self.settle(flow);
        if !prelude.is_empty() {
            self.runner.leave(secret_variables(&state));
        }
        let outputs = self.drain(&mut state, pipe);
        Outcome { output: text::summarize(outputs.iter().collect()), status, remember: None }
    }

    fn first_state(&mut self, arguments: Vec<Word>, options: &[String], pipe: Stream) -> State {
        let mut state = State::default();
        (state.status, state.past) = (Some(0), self.process.past.clone());
        let inherited = ["SHELLOPTS", "BASHOPTS"]
            .map(|name| self.process.env.get(name.as_bytes(), self.runner.world()));
        let inherited = inherited.iter().flatten().flat_map(|list| list.prefix().split_str(":"));
        let names = options.iter().map(String::as_bytes).chain(inherited);
        for option in names.filter_map(Opt::named).chain([Opt::BraceExpand]) {
            state.options.set(option, true);
        }
        if !arguments.is_empty() {
            state.bind(Space::Variable, ARGUMENTS, Fields::exact(arguments));
        }
        let stdin = (0, mem::take(&mut self.process.stdin));
        for (number, input) in mem::take(&mut self.process.descriptors).into_iter().chain([stdin]) {
            match input {
                Input::Caller => {}
                Input::Data(data) => state.descriptors.set(number, self.data(data)),
                Input::File(path) => {
                    state.descriptors.set(number, Stream::File(self.new_stream(), Rc::new(path)))
                }
            }
        }
        match mem::take(&mut self.process.stdout) {
            Output::Caller => {}
            Output::Captured => state.descriptors.set(1, pipe),
            Output::File(path) => {
                state.descriptors.set(1, Stream::File(self.new_stream(), Rc::new(path)))
            }
            Output::Closed => state.descriptors.set(1, Stream::Closed),
        }
        state
    }

    fn prelude(&mut self, state: State, prelude: &[u8], secrets: &[SecretVariable]) -> Flow {
        self.muted = true;
        let flow = self.code(state, &prelude.into(), false);
        (self.muted, self.jumps) = Default::default();
        let mut state = self.settle(flow);
        (state.distance, state.is_ruled_out) = (0, false);
        for SecretVariable { name, secret } in secrets {
            let taint = Taint::secret(secret);
            self.amend(&mut state, name, |old| Binding {
                value: old.value.tainted(&taint),
                ..*old
            });
        }
        // The last line's status is not in the prelude.
        state.end(Status::Unknown)
    }

    /// Bash first reads the file that `$BASH_ENV` names.
    fn start_up_file(&mut self, mut state: State) -> Flow {
        let name = self.process.env.get(b"BASH_ENV", self.runner.world());
        let Some(name) = name.filter(|name| !name.is_empty() && !state.options.must(Opt::Posix))
        else {
            return state.succeed();
        };
        let name = self.holes.encode(&name);
        let name = self.late_text(&mut state, &name, Quoting::Document);
        let path = absolute(&self.folder(&mut state), &name);
        let flow = self.source(state, &name, &path);
        self.settle(flow).succeed()
    }

    /// Runs the file at `path` in this shell.
    pub fn source(&mut self, mut state: State, name: &Word, path: &Word) -> Flow {
        let contents = match descriptor_named(path) {
            Some(number) => Some(self.contents_of(&mut state, number)),
            None if is_set_up_script(path) => Some((Word::any().tainted(&path.taint), true)),
            None => self.file_contents(path),
        };
        let Some((mut code, on_disk)) = contents else { return state.fail() };
        if on_disk {
            // Each assignment is judged by itself, so that `PORT=80` in `.env` is no secret.
            code.taint.secret = None;
        }
        self.runner.budget().credit(code.size());
        // What a script on disk makes and then reads is part of that script.
        let on_disk = on_disk || self.scope.origin.on_disk;
        let origin = Rc::new(Origin { on_disk, file: Some(name.clone()), secret: None });
        self.with_origin(state, origin, |this, state| {
            this.call(state, Callee::File, code.prefix(), &mut |this, state| {
                this.returnable(Callee::File, |this| this.code(state, &code, false))
            })
        })
    }

    pub fn eval(&mut self, state: State, code: &Word) -> Flow {
        self.call(state, Callee::Eval, code.prefix(), &mut |this, state| {
            this.code(state, code, false)
        })
    }

    /// Runs `body` in a copy of the shell. Only its use of streams and its past come back.
    pub fn subshell(&mut self, outer: &State, body: Body<'_, 'r>) -> Flow {
        let mut inner = outer.clone();
        if !inner.table(Space::Trap).is_unused() {
            *inner.table_mut(Space::Trap) = Default::default();
        }
        let loops = self.jumps.loops.iter().map(|outer| super::Loop {
            variable: outer.variable.clone(),
            outside: true,
            ..Default::default()
        });
        let fresh = super::Jumps { loops: loops.collect(), ..Default::default() };
        let (jumps, counts) = (mem::replace(&mut self.jumps, fresh), self.trail().counts);
        let mut flow = self
            .nested(|this| body(this, inner))
            .unwrap_or_else(|| outer.clone().end(Status::Unknown));
        let loops = mem::take(&mut self.jumps.loops).into_iter();
        let left = loops
            .flat_map(|inner| [inner.breaks, inner.continues])
            .chain([self.jumps.returns.take()]);
        for other in left.flatten() {
            flow = self.join_flows(flow, other);
        }
        let flow = self.finish(flow);
        (self.jumps, self.trail().counts.jumps) = (jumps, counts.jumps);
        flow.rebased(outer, |memory, own| {
            *memory.table_mut(Space::Stream) = own.table(Space::Stream).clone();
            memory.past = own.past.clone();
        })
    }

    pub fn background(&mut self, mut state: State, body: Body<'_, 'r>) -> Flow {
        let pauses = self.trail().counts.pauses;
        self.trail().forks += 1;
        let flow = self.subshell(&state, body);
        let reachable = !self.skips(&state);
        let trail = self.trail();
        (trail.forks, trail.counts.pauses) = (trail.forks - 1, pauses);
        trail.counts.jobs += usize::from(reachable);
        *state.table_mut(Space::Stream) = self.settle(flow).table(Space::Stream).clone();
        state.succeed()
    }

    /// What `body` prints, run in a subshell.
    pub fn capture(&mut self, state: &mut State, body: Body<'_, 'r>) -> Word {
        let pipe = self.new_stream();
        let mut flow = self.subshell(state, &mut |this, mut inner| {
            inner.descriptors.set(1, Stream::Pipe(pipe));
            if !inner.options.must(Opt::InheritErrExit) && !inner.options.must(Opt::Posix) {
                inner.options.set(Opt::ErrExit, false);
            }
            body(this, inner)
        });
        let (mut status, mut code) = (flow.status(), flow.failure.status);
        let mut outputs = self.drain(&mut flow.success, pipe);
        let on_failure = self.drain(&mut flow.failure, pipe);
        if status == Status::Unknown && outputs != on_failure {
            // What it printed tells how it ended, as in `$(cd x && pwd)`.
            status = self.pick(2).map(|way| way == 0).into();
        }
        match status {
            Status::Success => code = Some(0),
            Status::Failure => outputs = on_failure,
            Status::Unknown => outputs.extend(
                on_failure.into_iter().filter(|text| !outputs.contains(text)).collect::<Vec<_>>(),
            ),
        }
        self.notes.substitution = Some((status, code));
        let (before, last_argument) = (state.status, state.last_argument.take());
        *state = self.settle(flow);
        (state.status, state.last_argument) = (before, last_argument);
        self.pick_word(outputs.iter().collect())
    }

    /// `<(...)` or `>(...)`: the path that stands for it.
    pub fn process_substitution(&mut self, state: &mut State, writes: bool, body: &List) -> Word {
        self.trail().forks += 1;
        let stream = if writes {
            let pipe = self.new_stream();
            self.notes.readers.push(Reader { pipe, body: body.clone(), state: state.clone() });
            Stream::Pipe(pipe)
        } else {
            let output = self.capture(state, &mut |this, inner| this.list(inner, body));
            self.data(output)
        };
        self.trail().forks -= 1;
        let number = state.descriptors.first_free((10..64).rev());
        self.notes.borrowed.push((number, state.descriptors.get(number).clone()));
        state.descriptors.set(number, stream);
        format!("/dev/fd/{number}").as_str().into()
    }

    /// Evaluates a `>(...)`, now that the command which writes to it has been.
    pub fn feed_reader(
        &mut self,
        mut flow: Flow,
        reader: Reader,
        passed_on: Option<&Taint>,
    ) -> Flow {
        let mut state = self.settle(flow.clone());
        let written = self.drain(&mut state, reader.pipe);
        let mut input = text::summarize(written.iter().collect());
        if let Some(taint) = passed_on.filter(|_| input.is_empty()) {
            input = Word::any().tainted(taint);
        }
        let mut outer = reader.state;
        *outer.table_mut(Space::Stream) = state.table(Space::Stream).clone();
        let after = self.background(outer, &mut |this, mut inner| {
            inner.descriptors.set(0, this.data(input.clone()));
            this.list(inner, &reader.body)
        });
        flow.change(|memory| {
            *memory.table_mut(Space::Stream) = after.success.table(Space::Stream).clone()
        });
        flow
    }
}

fn secret_variables(state: &State) -> Vec<SecretVariable> {
    let all = state.table(Space::Variable).entries().into_iter();
    let found = all.filter_map(|(name, alternatives)| {
        let secret = alternatives.iter().find_map(|one| one.binding.value.secret())?;
        Some(SecretVariable { name: name.to_vec(), secret })
    });
    found.collect()
}

/// Whether this is a tool's set-up script, in a folder that is not known, as in
/// `"$(conda info --base)/etc/profile.d/conda.sh"`.
fn is_set_up_script(path: &Word) -> bool {
    const MARKS: [&str; 6] =
        ["/bin/activate", "/profile.d/", "/nvm.sh", "/asdf.sh", "completion", ".bash.inc"];
    matches!(path.parts(), [.., Part::Unknown(Unknown::Any), Part::Bytes(end)]
        if end.starts_with(b"/") && MARKS.iter().any(|mark| end.contains_str(mark)))
}
