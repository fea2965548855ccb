//! Lists, pipelines, and the dispatch on a command's kind.

use std::mem;
use std::rc::Rc;

use super::{Call, Defined};
use crate::eval::state::{Fields, Flow, Opt, Space, State, Value};
use crate::eval::streams::{Opened, Stream};
use crate::eval::text::{self, WordExt};
use crate::eval::{Evaluator, Status};
use crate::model::Word;
use crate::syntax::{Chain, Command, CommandKind, Connector, Pipeline, Redirect, parse};

impl Evaluator<'_> {
    /// Whether code is passed over in this state. What was typed seldom is, so that nothing can
    /// hide behind a test that we judge wrongly.
    pub fn skips(&self, state: &State) -> bool {
        state.is_ruled_out || self.scope.origin.on_disk && state.distance > self.scope.horizon
    }

    pub fn list(&mut self, state: State, list: &[Chain]) -> Flow {
        let Some((first, rest)) = list.split_first() else { return state.succeed() };
        let mut flow = self.job(state, first);
        for chain in rest {
            let state = self.settle(flow);
            if self.skips(&state) || !self.spend(1) {
                return state.end(Status::Unknown);
            }
            flow = self.job(state, chain);
        }
        flow
    }

    fn job(&mut self, state: State, chain: &Chain) -> Flow {
        match chain.background {
            true => self.background(state, &mut |this, state| this.chain(state, chain)),
            false => self.chain(state, chain),
        }
    }

    fn chain(&mut self, state: State, chain: &Chain) -> Flow {
        let mut flow = self.pipeline(state, &chain.first, !chain.rest.is_empty());
        for (index, (connector, pipeline)) in chain.rest.iter().enumerate() {
            let certain = flow.status() != Status::Unknown;
            let (taken, other) = match connector {
                Connector::And => (flow.success, flow.failure),
                Connector::Or => (flow.failure, flow.success),
            };
            let tested = index + 1 < chain.rest.len();
            flow = self.branch(certain, |this| this.pipeline(taken, pipeline, tested));
            match connector {
                Connector::And => flow.failure = self.join(other, flow.failure),
                Connector::Or => flow.success = self.join(other, flow.success),
            }
        }
        flow
    }

    fn pipeline(&mut self, state: State, pipeline: &Pipeline, tested: bool) -> Flow {
        let outer = self.scope.tested;
        self.scope.tested |= tested || pipeline.negated;
        let (mut flow, can_exit) = match pipeline.commands.as_slice() {
            [] => (state.succeed(), false),
            [command] => (self.command(state, command), exits_on_failure(&command.kind)),
            commands => (self.stages(state, commands), true),
        };
        if can_exit && !self.scope.tested && flow.failure.options.must(Opt::ErrExit) {
            if flow.status() != Status::Success {
                self.record_exit(flow.failure.clone().fail());
            }
            flow.failure = flow.failure.abandoned();
        }
        self.scope.tested = outer;
        if pipeline.negated { flow.negated() } else { flow }
    }

    fn stages(&mut self, mut state: State, commands: &[Command]) -> Flow {
        let Some((last, earlier)) = commands.split_last() else { return state.succeed() };
        // The stages run at once, so none has the others in its past.
        let past = state.past.clone();
        let mut ran = Vec::new();
        let (mut inputs, mut may_fail) = (Vec::new(), false);
        for command in earlier {
            let pipe = self.new_stream();
            let flow = self.stage(&state, command, inputs, Some(Stream::Pipe(pipe)));
            may_fail |= flow.status() != Status::Success;
            state = self.settle(flow);
            inputs = self.drain(&mut state, pipe);
            if state.past.iter().next() != past.iter().next() {
                ran.extend(state.past.split_off(&past));
            }
        }
        let mut flow = self.stage(&state, last, inputs, None);
        if !ran.is_empty() {
            flow.change(|memory| {
                let last = memory.past.split_off(&past);
                ran.iter().chain(&last).for_each(|&(id, fate)| memory.past.push(id, fate));
            });
        }
        if may_fail && state.options.may(Opt::PipeFail) {
            let failed_early = State::end(flow.success.clone(), Status::Unknown).failure;
            flow.failure = self.join(flow.failure, failed_early);
        }
        flow
    }

    /// Runs one command of a pipeline, once for each text that it may be given.
    fn stage(
        &mut self,
        state: &State,
        command: &Command,
        inputs: Vec<Word>,
        output: Option<Stream>,
    ) -> Flow {
        let in_this_shell = output.is_none() && state.options.must(Opt::LastPipe);
        let mut inputs: Vec<_> = inputs.into_iter().map(|input| Some(self.data(input))).collect();
        inputs.resize(inputs.len().max(1), None);
        let mut all = None;
        self.trail().forks += 1;
        for input in inputs {
            let mut run = |this: &mut Self, mut inner: State| {
                let mut opened = Opened::default();
                input.iter().for_each(|input| opened.replace(&mut inner, 0, input.clone()));
                output.iter().for_each(|output| inner.descriptors.set(1, output.clone()));
                let mut flow = this.command(inner, command);
                flow.change(|memory| opened.close(memory, 0));
                flow
            };
            let flow = if in_this_shell {
                run(self, state.clone())
            } else {
                self.subshell(state, &mut run)
            };
            self.collect(&mut all, flow);
        }
        self.trail().forks -= 1;
        all.unwrap_or_else(|| state.clone().end(Status::Unknown))
    }

    pub fn command(&mut self, state: State, command: &Command) -> Flow {
        if self.skips(&state) || !self.spend(8) {
            return state.end(Status::Unknown);
        }
        self.each_way(state, &mut |this, state| {
            this.with_notes(state, &mut |this, state, opened| match &command.kind {
                CommandKind::Simple { assignments, words } => {
                    this.simple(state, assignments, words, &command.redirects, opened)
                }
                kind => this.redirected(state, kind, &command.redirects, opened),
            })
        })
    }

    /// Runs a command, and then undoes its redirections and finishes its process substitutions.
    fn with_notes(
        &mut self,
        state: State,
        run: &mut dyn FnMut(&mut Self, State, &mut Opened) -> Flow,
    ) -> Flow {
        let outer = mem::take(&mut self.notes);
        let (mut opened, first_new) = (Opened::default(), self.streams + 1);
        let mut flow = run(self, state, &mut opened);
        let notes = mem::replace(&mut self.notes, outer);
        opened.replaced.splice(..0, notes.borrowed);
        if !opened.replaced.is_empty() {
            flow.change(|memory| opened.close(memory, first_new));
        }
        for reader in notes.readers {
            flow = self.feed_reader(flow, reader, notes.passed_on.as_ref());
        }
        flow
    }

    fn redirected(
        &mut self,
        mut state: State,
        kind: &CommandKind,
        redirects: &[Redirect],
        opened: &mut Opened,
    ) -> Flow {
        self.redirect(&mut state, redirects, opened);
        let mut call = Call { redirections: mem::take(&mut opened.files), ..Call::default() };
        let unopened = self.may_not_open(&mut state, &call.redirections).then(|| state.clone());
        if !call.redirections.is_empty() {
            self.announce(&mut state, &mut call, Word::default());
        }
        let flow = self.nested(|this| this.compound(state.clone(), kind));
        let mut flow = flow.unwrap_or_else(|| state.end(Status::Unknown));
        if let Some(unopened) = unopened {
            flow.failure = self.join(flow.failure, unopened);
        }
        flow
    }

    fn compound(&mut self, mut state: State, kind: &CommandKind) -> Flow {
        match kind {
            CommandKind::Simple { .. } => state.succeed(),
            CommandKind::Group(body) => self.list(state, body),
            CommandKind::Subshell(body) => {
                self.subshell(&state, &mut |this, inner| this.list(inner, body))
            }
            CommandKind::If { branches, otherwise } => self.conditional(state, branches, otherwise),
            CommandKind::Case { subject, arms } => self.case(state, subject, arms),
            CommandKind::While { until, condition, body } => {
                self.while_loop(state, *until, condition, body)
            }
            CommandKind::For { select, name, words, body } => {
                self.for_loop(state, *select, name, words.as_deref(), body)
            }
            CommandKind::Count { start, condition, step, body } => {
                self.counting_loop(state, [start, condition, step], body)
            }
            CommandKind::Arithmetic(expression) => {
                if state.options.must(Opt::Posix) {
                    // `sh` may be dash, which has no arithmetic commands and sees two subshells.
                    self.subshell(&state, &mut |this, mut inner| {
                        let code = this.text(&mut inner, expression);
                        let parses = parse(&this.holes.encode(&code)).is_ok();
                        if parses && !code.is_loose() {
                            this.eval(inner, &code)
                        } else {
                            inner.fail()
                        }
                    });
                }
                self.arithmetic_test(state, expression)
            }
            CommandKind::Test(condition) => {
                self.notes.tested = Some(Default::default());
                let truth = self.condition(&mut state, condition);
                self.decide(state, truth)
            }
            CommandKind::Function(function) => {
                let name = self.text(&mut state, &function.name);
                let origin = Rc::clone(&self.scope.origin);
                let defined = Rc::new(Defined { function: Rc::clone(function), origin });
                self.define(&mut state, name.prefix(), Value::Function(defined));
                state.succeed()
            }
            CommandKind::Coprocess { name, body } => {
                let name =
                    name.as_ref().map_or("COPROC".into(), |name| self.text(&mut state, name));
                let ends = Fields::exact(vec![text::name(), text::name()]);
                state.bind(Space::Variable, name.prefix(), ends);
                state.bind(Space::Variable, &[name.prefix(), b"_PID"].concat(), text::name());
                self.background(state, &mut |this, mut inner| {
                    inner.descriptors.set(0, this.data(Word::any()));
                    this.command(inner, body)
                })
            }
        }
    }
}

/// Under `set -e`, a compound command fails only through the commands in it.
fn exits_on_failure(kind: &CommandKind) -> bool {
    use CommandKind::{Arithmetic, Simple, Subshell, Test};
    matches!(kind, Simple { .. } | Subshell(_) | Arithmetic(_) | Test(_))
}
