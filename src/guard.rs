//! The way of every request, from the shell, the gate or a hook: judge, ask, record, keep.
//! [`command`] then launches.

pub mod agent;
mod apart;
mod author;
mod bounds;
mod case;
pub mod command;
mod cover;
mod installers;
mod lines;
mod warden;

use std::time::Instant;

use anyhow::Result;

pub use case::Case;

use crate::approval::{self, NewRule, Question};
use crate::audit::{self, Context, Log, Outcome, Record};
use crate::host::{Session, taint};
use crate::in_force::InForce;
use crate::launch;
use crate::model::{Keep, Request, Situation, World};

/// The one line that the agent reads about a request that does not go ahead.
fn refusal_line(record: &Record) -> String {
    let line = approval::refusal(record);
    if record.meets(case::NO_PRIVILEGES) {
        format!("{line} {}", case::WHY_NO_PRIVILEGES)
    } else {
        line
    }
}

#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub session: &'a Session,
    pub policy: &'a InForce,
}

impl<'a> Guard<'a> {
    pub fn judge(self, request: Request, at: Situation, world: &dyn World) -> Case {
        let began = Instant::now();
        let (verdict, shadow) = self.policy.judge(&request, &at, world);
        let context = Context { shadow, time_to_decide: began.elapsed(), ..Context::default() };
        let mut case = Case { context, ..Case::new(request, at, verdict) };
        case.add_installations();
        case
    }

    /// Takes a case to its outcome. The request may go ahead only if the record's outcome lets it,
    /// and by then `keep` has copied what it would destroy, or the operator has said to go without.
    pub fn decide(
        self,
        case: &mut Case,
        keep: &mut dyn FnMut(&Record, &[Keep]) -> Result<()>,
        caller_waits: &dyn Fn() -> bool,
    ) -> Result<Record> {
        let log = self.log()?;
        self.policy.keep_in_history(self.session)?;
        taint::declared().map_or(Ok(()), |cause| self.session.taint(&cause))?;
        if case.context.via != audit::Via::Gate {
            log.tripped(&self.session.agent().trace).inspect(|rule| case.slow_down(rule));
        }
        if case.verdict.needs.privileges && launch::privileges_are_out_of_reach() {
            case.refuse_privileges();
        }
        let mut record = self.record(case);
        let is_ask = record.outcome == Outcome::Unanswered;
        if is_ask {
            log.decided(&mut record)?;
            let reply = self.ask(case, &record, caller_waits)?;
            log.answered(&mut record, &reply)?;
        }
        if record.outcome.lets_it_run()
            && !case.verdict.keeps.is_empty()
            && let Err(cause) = keep(&record, &case.verdict.keeps)
        {
            case.go_unkept(&cause);
            return self.decide(case, keep, caller_waits);
        }
        if !is_ask {
            log.decided(&mut record)?;
        }
        if let Some(cause) = case.verdict.taints.as_ref().filter(|_| record.outcome.lets_it_run()) {
            self.session.taint(cause)?;
        }
        Ok(record)
    }

    pub fn log(self) -> Result<Log<'a>> {
        Ok(Log::new(self.session.folders.state()?, &self.policy.rules.settings.audit))
    }

    fn record(self, case: &Case) -> Record {
        let (agent, policy) = (self.session.agent().clone(), self.policy.rules.version());
        let context = Context { agent, policy, ..case.context.clone() };
        let mut record = Record::new(&case.request, &case.at, &case.verdict, context);
        let (profile, role) = self.policy.rules.defaults();
        record.profile.get_or_insert_with(|| profile.into());
        record.role.get_or_insert_with(|| role.into());
        record
    }

    fn ask(self, case: &Case, record: &Record, waits: &dyn Fn() -> bool) -> Result<audit::Reply> {
        let (text, file) =
            (case.standing_rules(&self.policy.rules), self.session.folders.operator_rules().ok());
        Ok(approval::ask(&Question {
            state: self.session.folders.state()?,
            settings: &self.policy.rules.settings.approval,
            record,
            verdict: &case.verdict,
            command: &audit::command_text(&case.request),
            always: text.as_deref().zip(file.as_deref()).map(|(text, file)| NewRule { text, file }),
            patience: case.patience,
            caller_waits: waits,
        }))
    }
}
