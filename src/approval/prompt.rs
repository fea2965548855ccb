//! The prompt. dialoguer reads only standard input and cannot time out, so a helper runs it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use console::Term;
use dialoguer::Input;
use dialoguer::theme::Theme;

use super::card::Card;
use super::{Answer, Choice, Closing, Inquiry};
use crate::audit::{Outcome, Reference};
use crate::model::text::visible;
use crate::sys::helper::Helper;
use crate::sys::terminal::{self, Mode, Paint};

/// Someone who was typing has stopped once no key has come for this long.
const LULL: Duration = Duration::from_millis(400);
const MAX_LULLS: usize = 25;

/// Dropping it takes the prompt away and gives the terminal its mode back.
pub struct Prompt {
    helper: Option<Helper>,
    terminal: OwnedFd,
    mode: Mode,
    reference: Reference,
    approver: String,
}

impl Prompt {
    pub fn open(terminal: BorrowedFd<'_>, inquiry: &Inquiry, approver: String) -> io::Result<Self> {
        let (mode, reference) = (Mode::of(terminal)?, inquiry.record.reference.clone());
        let terminal = terminal.try_clone_to_owned()?;
        let mut prompt = Self { helper: None, terminal, mode, reference, approver };
        let work = || {
            let said = converse(mode, inquiry).unwrap_or((Choice::No, None));
            let _ = mode.apply(io::stdin());
            serde_json::to_vec(&said).unwrap_or_default()
        };
        let orphaned = move || {
            let _ = terminal::discard_input(io::stdin()).and_then(|()| mode.apply(io::stdin()));
            terminal::say(io::stdin(), "\r\nguardsh: this request was withdrawn.\r\n");
        };
        prompt.helper = Some(Helper::start(Some(prompt.terminal.as_fd()), work, orphaned)?);
        Ok(prompt)
    }

    /// Readable once the operator has answered. `None` after [`answer`](Self::answer).
    pub fn source(&self) -> Option<BorrowedFd<'_>> {
        self.helper.as_ref().map(AsFd::as_fd)
    }

    /// Ctrl-C, a terminal that has gone and any failure mean no.
    pub fn answer(&mut self) -> Answer {
        let said = self.helper.take().map_or_default(Helper::result);
        let (choice, note) = serde_json::from_slice(&said).unwrap_or((Choice::No, None));
        Answer { choice, note, approver: self.approver.clone() }
    }

    pub fn conclude(mut self, closing: &Closing) {
        let was_open = self.helper.take().is_some();
        let is_yours = closing.is_yours || closing.approver.as_ref() == Some(&self.approver);
        let closing = Closing { is_yours, ..closing.clone() };
        let sentence = visible(closing.sentence(&self.reference).as_bytes());
        let paint = Paint::for_terminal();
        let sentence = match closing.outcome {
            Outcome::Approved => paint.green(sentence),
            _ => paint.red(sentence),
        };
        let start = if was_open { "\r\n" } else { "" };
        terminal::say(&self.terminal, &format!("{start}{sentence}\r\n\r\n"));
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        self.helper = None;
        // Half an answer must not reach whatever reads the terminal next.
        let _ = terminal::discard_input(&self.terminal);
        let _ = self.mode.apply(&self.terminal);
    }
}

/// Runs in the helper, whose standard input is the terminal.
fn converse(mode: Mode, inquiry: &Inquiry) -> io::Result<(Choice, Option<String>)> {
    let input = io::stdin();
    mode.for_keys().apply(&input)?;
    let mut patience = Duration::ZERO;
    for _ in 0..MAX_LULLS {
        if terminal::wait_readable(&[input.as_fd()], patience) != [true] {
            break;
        }
        terminal::discard_input(&input)?;
        patience = LULL;
    }

    let file = || input.as_fd().try_clone_to_owned().map(File::from);
    let term = Term::read_write_pair(file()?, file()?);
    let (rows, columns) = term.size();
    let card = Card { inquiry, columns: columns.into(), paint: Paint::for_terminal() };
    let summary = card.summary(rows.into());
    terminal::discard_input(&input)?;
    term.write_str(&summary)?;

    let offers = |choice| inquiry.answers.contains(&choice);
    loop {
        let choice = match line(&term, &card.question())?.trim().to_lowercase().as_str() {
            "" | "n" | "no" => Choice::No,
            "y" | "yes" | "once" => Choice::Once,
            "r" | "run" if offers(Choice::Run) => Choice::Run,
            "t" | "trust" if offers(Choice::Trust) => Choice::Trust,
            "m" | "message" => return Ok((Choice::No, Some(line(&term, "Tell the agent:")?))),
            "a" | "always" if offers(Choice::Always) => {
                term.write_str(&card.new_rule())?;
                match line(&term, "Add it? [y/N]")?.trim().to_lowercase().as_str() {
                    "y" | "yes" => Choice::Always,
                    _ => continue,
                }
            }
            "v" | "view" => {
                term.write_str(&card.whole())?;
                continue;
            }
            _ => continue,
        };
        return Ok((choice, None));
    }
}

/// A whole line, so that no single stray key can answer.
fn line(term: &Term, question: &str) -> io::Result<String> {
    let input = Input::with_theme(&Plain).with_prompt(question).allow_empty(true);
    input.interact_text_on(term).map_err(|error| {
        let _ = term.write_line("");
        error.into()
    })
}

/// Adds no punctuation of its own.
struct Plain;

impl Theme for Plain {
    fn format_input_prompt(
        &self,
        out: &mut dyn std::fmt::Write,
        prompt: &str,
        _default: Option<&str>,
    ) -> std::fmt::Result {
        write!(out, "{prompt} ")
    }

    fn format_input_prompt_selection(
        &self,
        out: &mut dyn std::fmt::Write,
        prompt: &str,
        answer: &str,
    ) -> std::fmt::Result {
        write!(out, "{prompt} {answer}")
    }
}
