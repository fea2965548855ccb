//! One row for each record.

use std::io::{self, BufWriter, Write};

use console::{Term, measure_text_width, truncate_str};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::audit::{Event, Form, News, Outcome, Record, Via};
use crate::cli::display::{Output, local_zone, safe};
use crate::host::shown;
use crate::model::Decision;
use crate::sys::terminal::Paint;

/// The columns that the time, the reference and the outcome take on a terminal.
const MARGIN: usize = 35;
/// The columns of a command that come before its rule.
const ENOUGH: usize = 50;

/// A terminal gets short rows under a heading for each day and run. A pipe gets rows that each
/// stand alone, with nothing cut.
pub struct Listing {
    out: BufWriter<Output>,
    json: bool,
    paint: Paint,
    zone: TimeZone,
    terminal: Option<Term>,
    heading: String,
}

impl Listing {
    pub fn new(json: bool) -> Self {
        Self {
            out: BufWriter::with_capacity(1 << 16, Output),
            json,
            paint: Paint::for_stdout(),
            zone: if json { TimeZone::UTC } else { local_zone() },
            terminal: Some(Term::stdout()).filter(Term::is_term),
            heading: String::new(),
        }
    }

    pub fn print(&mut self, news: &News) -> io::Result<()> {
        match news {
            News::Event(event) if self.json => serde_json::to_writer(&mut self.out, event)?,
            News::Event(event) => self.event(event)?,
            News::Decided(record) | News::Answered(record) | News::Ended(record) => {
                if self.json {
                    serde_json::to_writer(&mut self.out, record)?;
                } else {
                    self.record(record)?;
                }
            }
        }
        writeln!(self.out)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn record(&mut self, record: &Record) -> io::Result<()> {
        let (day, clock) = self.day_and_clock(record.time);
        let outcome = painted(self.paint, record.outcome, format!("{:10}", record.outcome));
        let (reference, agent, trace) =
            (&record.reference, safe(&record.agent), safe(&record.trace));
        let nested = if record.via == Via::Gate { "↳ " } else { "" };
        let rule = record.rule.as_ref().filter(|_| record.verdict != Decision::Allow);
        let rule = rule.map_or_default(|rule| format!("  [{}]", safe(rule)));
        let status = record.status.filter(|status| *status != 0);
        let status = status.map_or_default(|status| format!("  exit {status}"));
        let is_script = matches!(record.request, Form::Shell { file: Some(_), .. });
        let script = is_script.then(|| record.invocation()).flatten();
        let command = script.as_deref().unwrap_or(record.command.trim());
        let Some(terminal) = &self.terminal else {
            let run = format!("{day} {clock}  {reference}  {outcome} {agent}  {trace}");
            return write!(self.out, "{run}  {nested}{}{rule}{status}", safe(command));
        };

        let heading = format!("{day}  {agent} in {}  trace {trace}", shown(&record.workspace));
        if heading != self.heading {
            writeln!(self.out, "{}", self.paint.bold(&heading))?;
            self.heading = heading;
        }
        let room = usize::from(terminal.size().1).saturating_sub(MARGIN + status.len()).max(20);
        let start = command.get(..command.floor_char_boundary(8 * room)).unwrap_or_default();
        let command = format!("{nested}{}", safe(start));
        // In a narrow terminal the command matters more than the rule.
        let fits = measure_text_width(&command).min(ENOUGH) + measure_text_width(&rule) <= room;
        let rule = if fits { rule } else { String::new() };
        let room = room - measure_text_width(&rule);
        let start = self.paint.dim(format!("{clock}  {reference}"));
        let tail = self.paint.dim(rule + &status);
        write!(self.out, "{start}  {outcome} {}{tail}", truncate_str(&command, room, "…"))
    }

    fn event(&mut self, event: &Event) -> io::Result<()> {
        let (day, clock) = self.day_and_clock(event.time);
        let time = if self.heading.starts_with(&day) { clock } else { format!("{day} {clock}") };
        let trace = event.trace.as_ref().filter(|trace| !self.heading.ends_with(*trace));
        let trace = trace.map_or_default(|trace| format!(" (trace {})", safe(trace)));
        let message = self.paint.yellow(format!("{}{trace}", safe(&event.message)));
        write!(self.out, "{}  {message}", self.paint.dim(time))
    }

    fn day_and_clock(&self, time: Timestamp) -> (String, String) {
        let time = self.zone.to_datetime(time);
        (time.date().to_string(), time.strftime("%H:%M:%S").to_string())
    }
}

pub fn painted(paint: Paint, outcome: Outcome, text: String) -> String {
    match outcome {
        Outcome::Allowed => text,
        Outcome::Approved => paint.green(text),
        Outcome::Denied | Outcome::Rejected | Outcome::Failed => paint.red(text),
        Outcome::Unanswered | Outcome::TimedOut | Outcome::Unattended => paint.yellow(text),
    }
}
