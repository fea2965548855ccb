//! `if`, `case`, and the two sides of a test.

use std::mem;

use crate::eval::condition::either;
use crate::eval::state::{ARGUMENTS, Fields, Flow, Opt, Space, State, Value};
use crate::eval::text::{self, WordExt};
use crate::eval::{Evaluator, Status};
use crate::model::pattern;
use crate::syntax::{Arm, ArmEnd, Chain, List, Word};

impl Evaluator<'_> {
    /// Evaluates a list whose status decides what runs next.
    pub fn test_list(&mut self, state: State, condition: &[Chain]) -> Flow {
        let outer = mem::replace(&mut self.scope.tested, true);
        let flow = self.list(state, condition);
        self.scope.tested = outer;
        flow
    }

    pub fn conditional(
        &mut self,
        mut state: State,
        branches: &[(List, List)],
        otherwise: &List,
    ) -> Flow {
        let (mut all, mut certain) = (None, true);
        for (condition, body) in branches {
            let test = self.branch(certain, |this| this.test_list(state, condition));
            certain &= test.status() != Status::Unknown;
            state = test.failure;
            let flow = self.branch(certain, |this| this.list(test.success, body));
            self.collect(&mut all, flow);
        }
        let last = self.branch(certain, |this| this.list(state, otherwise));
        self.join_last(all, last)
    }

    pub fn join_last(&mut self, earlier: Option<Flow>, last: Flow) -> Flow {
        match earlier {
            Some(earlier) => self.join_flows(earlier, last),
            None => last,
        }
    }

    pub fn case(&mut self, mut state: State, subject: &Word, arms: &[Arm]) -> Flow {
        self.notes.tested = Some(Default::default());
        let subject = self.text(&mut state, subject);
        subject.note_screened();
        let tested = self.notes.tested.take();
        let (mut all, mut falling, mut certain) = (None, None, true);
        for arm in arms {
            let mut matches = Some(false);
            for pattern in &arm.patterns {
                if self.skips(&state) || !self.spend(4) {
                    break;
                }
                let pattern = self.pattern(&mut state, pattern);
                let options = pattern::Options {
                    ignore_case: state.options.may(Opt::NoCaseMatch),
                    extended: true,
                };
                matches = either(matches, self.matches(&pattern, &subject, options));
            }
            certain &= matches.is_some();
            self.notes.tested.clone_from(&tested);
            let status = state.status;
            let Flow { success: mut entry, failure } = self.decide(state, matches);
            (state, entry.status) = (failure, status);
            state.status = status;
            if let Some(fallen) = falling.take() {
                entry = self.join(fallen, entry);
            }
            let flow = self.branch(certain, |this| this.list(entry, &arm.body));
            match arm.end {
                ArmEnd::Stop => self.collect(&mut all, flow),
                ArmEnd::FallThrough => falling = Some(self.settle(flow)),
                ArmEnd::KeepTesting => {
                    let after = self.settle(flow);
                    state = self.join(state, after);
                }
            }
        }
        if let Some(fallen) = falling {
            self.collect(&mut all, fallen.end(Status::Unknown));
        }
        let unsure = arms.iter().any(|arm| arm.end == ArmEnd::KeepTesting);
        self.join_last(all, state.end(if unsure { Status::Unknown } else { Status::Success }))
    }

    pub fn arithmetic_test(&mut self, mut state: State, expression: &Word) -> Flow {
        self.notes.tested = Some(Default::default());
        let expression = self.text(&mut state, expression);
        let value = self.arithmetic(&mut state, &expression).to_integer();
        self.decide(state, value.map(|value| value != 0))
    }

    /// Notes that a test depends on a variable, if the variable could as well have another value.
    /// `varies` is `None` for an inherited one, and otherwise says whether it has alternatives.
    pub fn note_reading(&mut self, name: &[u8], value: &Value, varies: Option<bool>) {
        let Some(tested) = &mut self.notes.tested else { return };
        tested.reads_variable = true;
        let repeats = !self.jumps.loops.is_empty() || self.scope.function.is_some();
        let is_empty = *value == Value::Unset || value.text().is_some_and(|text| text.is_empty());
        if !self.scope.origin.on_disk
            && (is_empty || varies.is_some_and(|varies| varies || repeats))
        {
            tested.varying.push(name.into());
        }
    }

    /// The two sides of a test. What a safeguard rules out is not read at all, so that
    /// `[ "$d" ] && rm -r "$d"/*` never names `/*`. Any other untaken side is read, but with new
    /// names in the variables that would have to differ for bash to take it.
    pub fn decide(&mut self, state: State, truth: Option<bool>) -> Flow {
        let tested = self.notes.tested.take().unwrap_or_default();
        let mut flow = state.end(truth.into());
        let untaken = match truth {
            Some(true) if !self.scope.origin.on_disk => &mut flow.failure,
            Some(false) if !self.scope.origin.on_disk => &mut flow.success,
            _ => return flow,
        };
        if tested.guards {
            *untaken = untaken.clone().ruled_out();
            return flow;
        }
        let counters = self.jumps.loops.iter().filter_map(|inner| inner.variable.clone());
        for name in tested.varying.into_iter().chain(counters).collect::<Vec<_>>() {
            let mut binding = self.summary(untaken, Space::Variable, &name);
            binding.value = match &binding.value {
                Value::Array(_) if *name == *ARGUMENTS => {
                    Fields::loose(vec![text::unused_name()]).into()
                }
                Value::Array(_) => continue,
                _ if *name == *b"IFS" => continue,
                _ => text::unused_name().into(),
            };
            untaken.bind(Space::Variable, &name, binding);
        }
        flow
    }
}
