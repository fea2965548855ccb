//! Choosing records.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Span, Timestamp, civil};
use serde::de::DeserializeOwned;

use crate::audit::{Event, Outcome, Record, Records, Risk};
use crate::cli::display::local_zone;
use crate::model::Decision;

const OUTCOMES: &[&str] = &[
    "allowed",
    "denied",
    "approved",
    "rejected",
    "timed-out",
    "unattended",
    "unanswered",
    "failed",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// One agent's run
    #[arg(long, value_name = "ID", alias = "trace-id")]
    trace: Option<String>,
    /// The account that ran the agent, by name or number
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The agent, such as claude-code
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Commands that run this program
    #[arg(long, value_name = "NAME")]
    program: Option<String>,
    /// Commands that met this rule
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// What the rules said
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Decision>(&["allow", "ask", "deny"]))]
    verdict: Vec<Decision>,
    /// What became of the command
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Outcome>(OUTCOMES))]
    outcome: Vec<Outcome>,
    /// This risk or a higher one
    #[arg(long, value_parser = one_of::<Risk>(&["low", "medium", "high"]))]
    risk: Option<Risk>,
    /// From this time on: 2h or 3d ago, 2027-01-31, 14:30, "2027-01-31 14:30" or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
}

impl Filter {
    /// A reader that passes over most of what `admits` would turn down, without parsing it.
    pub fn records(&self, state: &Path) -> Records {
        let texts = [&self.trace, &self.user, &self.agent, &self.program, &self.rule];
        let records = Records::open(state).since(self.since);
        let records = texts.into_iter().flatten().fold(records, |all, text| all.mentioning(text));
        match self.verdict.as_slice() {
            [only] => records.with_verdict(*only),
            _ => records,
        }
    }

    pub fn admits(&self, record: &Record) -> bool {
        self.admits_run(Some(&record.trace), record.time)
            && self.user.as_ref().is_none_or(|u| *u == record.user || u.parse() == Ok(record.uid))
            && self.agent.as_ref().is_none_or(|agent| *agent == record.agent)
            && self.program.as_ref().is_none_or(|program| record.runs(program))
            && self.rule.as_ref().is_none_or(|rule| record.meets(rule))
            && (self.verdict.is_empty() || self.verdict.contains(&record.verdict))
            && (self.outcome.is_empty() || self.outcome.contains(&record.outcome))
            && self.risk.is_none_or(|least| record.risk >= least)
    }

    /// An event has only a run and a time, so any other filter turns it down.
    pub fn admits_event(&self, event: &Event) -> bool {
        [&self.user, &self.agent, &self.program, &self.rule].iter().all(|text| text.is_none())
            && (self.verdict.is_empty() && self.outcome.is_empty() && self.risk.is_none())
            && self.admits_run(event.trace.as_ref(), event.time)
    }

    fn admits_run(&self, trace: Option<&String>, time: Timestamp) -> bool {
        self.trace.as_ref().is_none_or(|wanted| Some(wanted) == trace)
            && self.since.is_none_or(|since| time >= since)
            && self.until.is_none_or(|until| time < until)
    }
}

/// Reads a value as the log spells it.
fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

fn time(text: &str) -> Result<Timestamp, &'static str> {
    let zone = local_zone();
    let now = Timestamp::now().to_zoned_datetime(zone.clone());
    let local = |time: civil::DateTime| zone.to_timestamp(time).ok();
    // "14:30:00" would also pass for a length of time, so the time of day is tried first.
    let today = || text.contains(':').then(|| text.parse().ok()).flatten();
    let ago = || now.checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    (text.parse().ok())
        .or_else(|| local(text.parse().ok()?))
        .or_else(|| local(now.date().to_datetime(today()?)))
        .or_else(|| Some(ago()?.timestamp()))
        .ok_or("expected a time such as 2h, 3d, 14:30, 2027-01-31 or 2027-01-31T14:30:00Z")
}
