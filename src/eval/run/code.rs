//! Text that is run as code, of which parts may be unknown.

use std::cell::Cell;
use std::rc::Rc;

use bstr::ByteSlice;

use super::{Origin, Secret};
use crate::eval::state::{Flow, Opt, Space, State};
use crate::eval::text::WordExt;
use crate::eval::{Evaluator, Problem, Status};
use crate::model::{Part, Taint, Word};
use crate::syntax::{self, Dialect, List, Script};

impl Evaluator<'_> {
    /// Runs `code` in this shell, as `eval` does.
    pub fn code(&mut self, mut state: State, code: &Word, outermost: bool) -> Flow {
        let untrusted = code.taint.is_unread();
        if untrusted && code.is_loose() {
            self.unknown_code(&mut state, code);
        }
        let text = self.holes.encode(code);
        let origin = self.origin_of(&mut state, code);
        self.with_origin(state, origin, |this, state| this.script(state, &text, outermost))
    }

    /// Notes which secret is in `code`, so that the words which hold it stay secret.
    fn origin_of(&mut self, state: &mut State, code: &Word) -> Rc<Origin> {
        let Some(name) = &code.taint.secret else { return Rc::clone(&self.scope.origin) };
        let variable = name
            .strip_prefix('$')
            .map(|name| self.summary(state, Space::Variable, name.as_bytes()));
        let value = variable.and_then(|binding| Some(binding.value.text()?.known()?.to_vec()));
        let holds = |value: &Vec<u8>| {
            code.parts()
                .iter()
                .any(|part| matches!(part, Part::Bytes(bytes) if bytes.contains_str(value)))
        };
        let value = value.filter(holds);
        // Unknown parts keep their taint anyway, and are where a secret that is not found lies.
        let secret = (value.is_some() || !code.is_loose())
            .then(|| Secret { taint: Taint::secret(name), value });
        Rc::new(Origin { secret, ..Origin::clone(&self.scope.origin) })
    }

    /// Text that is written in the code.
    pub fn literal(&self, text: &[u8]) -> Word {
        let word = self.holes.decode(text);
        match &self.scope.origin.secret {
            Some(Secret { taint, value: Some(value) }) if text.contains_str(value) => {
                word.tainted(taint)
            }
            Some(Secret { taint, value: None }) => word.tainted(taint),
            _ => word,
        }
    }

    pub fn unknown_code(&mut self, state: &mut State, code: &Word) {
        state.obscured = true;
        self.count_jump(state.distance);
        let on_disk = self.scope.origin.on_disk;
        self.runner.report(Problem::UnknownCode { code: code.clone(), on_disk });
    }

    /// Parses and runs `text` line by line, since each line can change how the next is read.
    pub fn script(&mut self, state: State, text: &[u8], outermost: bool) -> Flow {
        let status = state.status;
        let mut flow = state.succeed();
        let mut script = match Script::new(text) {
            Ok(script) => script,
            Err(error) => return self.unparsed(flow.success, text, &error, outermost),
        };
        flow.success.status = status;
        let mut is_first = true;
        loop {
            let state = self.settle(flow.clone());
            if self.skips(&state) && !outermost || !self.spend(1) {
                return flow;
            }
            let remaining = script.remaining();
            let readings = match self.next_line(&state, &mut script) {
                Ok(readings) if readings.is_empty() && is_first => return state.succeed(),
                Ok(readings) if readings.is_empty() => return flow,
                Ok(readings) => readings,
                // A script may end in `exit` and a payload.
                Err(_) if self.skips(&state) => return flow,
                Err(error) => {
                    // Text that only an alias breaks is valid as it was written.
                    let is_broken = outermost && syntax::parse(text).is_err();
                    return self.unparsed(state, text, &error, is_broken);
                }
            };
            self.spend(remaining.saturating_sub(script.remaining()) / 2);
            let mut all = None;
            for line in &readings {
                let flow = self.list(state.clone(), line);
                self.collect(&mut all, flow);
            }
            (flow, is_first) = (all.unwrap_or(flow), false);
        }
    }

    /// The next line, once for each meaning that its aliases may have. Empty at the end.
    fn next_line(
        &mut self,
        state: &State,
        script: &mut Script,
    ) -> Result<Vec<List>, syntax::Error> {
        let extglob = state.options.must(Opt::ExtGlob);
        let modes = [Opt::ExpandAliases, Opt::Posix, Opt::Interactive];
        let table = state.table(Space::Alias);
        if table.is_unused() || !modes.iter().any(|&mode| state.options.may(mode)) {
            return Ok(script.next_line(Dialect { extglob, aliases: None })?.into_iter().collect());
        }
        let surely_on = modes.iter().any(|&mode| state.options.must(mode));
        let (start, ways) = (script.clone(), Cell::new(1));
        let mut readings = Vec::new();
        let mut way = 0;
        while way < ways.get() {
            let aliases = |name: &[u8]| {
                let slot = table.get(name)?;
                ways.set(ways.get().max(slot.len() + usize::from(!surely_on)));
                let chosen = slot.get(way).or(slot.last().filter(|_| surely_on))?;
                chosen.binding.value.text()?.known().map(Rc::from)
            };
            *script = start.clone();
            readings.extend(script.next_line(Dialect { extglob, aliases: Some(&aliases) })?);
            way += 1;
        }
        Ok(readings)
    }

    pub fn unparsed(
        &mut self,
        mut state: State,
        text: &[u8],
        error: &syntax::Error,
        outermost: bool,
    ) -> Flow {
        let on_disk = self.scope.origin.on_disk;
        if error.is_limit() {
            self.give_up(Problem::Limit(error.cause.to_string()));
        } else if text.contains(&0) {
            // What is unknown may be just what the rest lacks.
            let code = self.holes.decode(text);
            self.unknown_code(&mut state, &code);
            return state.end(Status::Unknown);
        } else if !self.muted {
            self.runner.report(Problem::Syntax { message: error.to_string(), outermost, on_disk });
        }
        state.end_with(Some(2))
    }
}
