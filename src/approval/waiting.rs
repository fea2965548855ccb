//! The asking side: an open request, and everyone who may answer it.

use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::operator_terminal::{self, Access, OperatorTerminal};
use super::prompt::Prompt;
use super::socket::{self, Bound, Channel};
use super::{Answer, Closing, Inquiry, Question, failed, unanswered};
use crate::audit::{Outcome, Reply, endpoint};
use crate::model::settings::Endpoint;
use crate::sys::helper::Helper;
use crate::sys::terminal;

/// How often the watchers are rung, and the caller is checked on.
const TICK: Duration = Duration::from_millis(200);

pub struct Waiting<'a> {
    question: &'a Question<'a>,
    inquiry: &'a Inquiry,
    listener: UnixListener,
    _bound: Bound,
    /// Watchers, and `approve` or `reject`, that have been sent the request.
    peers: Vec<Channel>,
    /// The peer whose answer was taken.
    answerer: Option<Channel>,
    approver: Option<Helper>,
    prompt: Option<Prompt>,
    terminal: Option<OperatorTerminal>,
}

/// An answer, or how the wait ended without one.
type Ending = Result<Answer, Reply>;

impl<'a> Waiting<'a> {
    pub fn open(question: &'a Question<'a>, inquiry: &'a Inquiry) -> Result<Self> {
        let path = socket::request_path(question.state, &question.record.reference);
        let (listener, _bound) =
            Bound::new(path, UnixListener::bind_addr).context("cannot listen for an answer")?;
        listener.set_nonblocking(true)?;
        let (peers, answerer, approver, prompt, terminal) = Default::default();
        Ok(Self {
            question,
            inquiry,
            listener,
            _bound,
            peers,
            answerer,
            approver,
            prompt,
            terminal,
        })
    }

    pub fn until(&mut self, deadline: Instant) -> Ending {
        loop {
            let ending =
                self.step(deadline).unwrap_or_else(|e| Some(Err(failed(format!("{e:#}")))));
            // These come after the answer, which must not count if it came too late. A monotonic
            // clock stands still while the machine sleeps, so the time of day is checked too.
            if !(self.question.caller_waits)() {
                return Err(unanswered(Outcome::Unanswered));
            }
            if Instant::now() >= deadline || crate::audit::now() > self.inquiry.expires {
                return Err(unanswered(Outcome::TimedOut));
            }
            if let Some(ending) = ending {
                return ending;
            }
        }
    }

    /// Tells everyone who was asked how it ended.
    pub fn close(mut self, reply: &Reply) {
        if let Some(prompt) = self.prompt.take() {
            prompt.conclude(&Closing::of(reply, false));
        }
        if let Some(mut answerer) = self.answerer.take() {
            let _ = answerer.send(&Closing::of(reply, reply.approver.is_some()));
        }
        for peer in &mut self.peers {
            let _ = peer.send(&Closing::of(reply, false));
        }
    }

    fn step(&mut self, deadline: Instant) -> Result<Option<Ending>> {
        let patience = deadline.saturating_duration_since(Instant::now());
        if !self.reach_someone(patience)? {
            return Ok(Some(Err(unanswered(Outcome::Unattended))));
        }
        let asked = self
            .approver
            .as_ref()
            .map(AsFd::as_fd)
            .or(self.prompt.as_ref().and_then(Prompt::source));
        let mut sources: Vec<_> = self.peers.iter().map(AsFd::as_fd).collect();
        sources.extend([self.listener.as_fd()].into_iter().chain(asked));
        let ready = terminal::wait_readable(&sources, TICK.min(patience));
        let answer = match ready.iter().position(|is_ready| *is_ready) {
            None => None,
            Some(index) if index < self.peers.len() => self.hear_peer(index),
            Some(index) if index == self.peers.len() => {
                self.admit_peer();
                None
            }
            Some(_) => Some(self.hear_helper()?),
        };
        let Some(answer) = answer else { return Ok(None) };
        let is_offered = self.inquiry.answers.contains(&answer.choice);
        ensure!(is_offered, "{} gave an answer that was not on offer", answer.approver);
        Ok(Some(Ok(answer)))
    }

    /// Returns whether anyone has the request, or soon will.
    fn reach_someone(&mut self, patience: Duration) -> Result<bool> {
        let Question { state, record, settings, .. } = self.question;
        let is_watched = socket::ring(state, &record.trace, &record.reference)?;
        if let (Some(to), None) = (&settings.approver, &self.approver) {
            let work = || serde_json::to_vec(&consult(to, self.inquiry, patience));
            self.approver = Some(Helper::start(None, || work().unwrap_or_default(), || ())?);
        }
        if is_watched || !self.peers.is_empty() || self.approver.is_some() || self.prompt.is_some()
        {
            return Ok(true);
        }
        self.terminal = self.terminal.take().or_else(operator_terminal::find);
        let Some(terminal) = &self.terminal else { return Ok(false) };
        match terminal.acquire() {
            Access::Ours => {
                let approver = format!("{} (terminal {})", record.user, terminal.path.display());
                self.prompt = Some(Prompt::open(terminal.file.as_fd(), self.inquiry, approver)?);
                Ok(true)
            }
            Access::Queued => Ok(true),
            Access::Held => Ok(false),
        }
    }

    /// A stranger is sent nothing, since the request holds the reasons.
    fn admit_peer(&mut self) {
        let peer = self.listener.accept().and_then(|(stream, _)| Channel::new(stream));
        if let Some(mut peer) = peer.ok().filter(Channel::is_operator)
            && peer.send(self.inquiry).is_ok()
        {
            self.peers.push(peer);
        }
    }

    fn hear_peer(&mut self, index: usize) -> Option<Answer> {
        let mut peer = self.peers.remove(index);
        let answer = peer.receive().ok().filter(|_| peer.is_operator())?;
        self.answerer = Some(peer);
        Some(answer)
    }

    fn hear_helper(&mut self) -> Result<Answer> {
        match (self.approver.take(), &mut self.prompt) {
            (Some(approver), _) => {
                let result = serde_json::from_slice::<Result<_, String>>(&approver.result());
                result.context("the approver was killed")?.map_err(anyhow::Error::msg)
            }
            (None, prompt) => prompt.as_mut().map(Prompt::answer).context("nobody was asked"),
        }
    }
}

fn consult(approver: &Endpoint, inquiry: &Inquiry, patience: Duration) -> Result<Answer, String> {
    let name = endpoint::name(approver);
    let ask = || -> Result<Answer> {
        let reply = endpoint::call(approver, &serde_json::to_vec(inquiry)?, patience)?;
        let reply = reply.trim_prefix("\u{feff}".as_bytes());
        serde_json::from_slice(reply).with_context(|| format!("{name}: its reply is no answer"))
    };
    let answer = ask().map_err(|error| format!("{error:#}"))?;
    let who = answer.approver.trim();
    let approver = if who.is_empty() { name } else { format!("{who:.200} ({name})") };
    Ok(Answer { approver, ..answer })
}
