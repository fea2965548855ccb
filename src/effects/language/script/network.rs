//! Calls that reach other hosts.

use super::value::{Arguments, Kind, Value};
use super::{Call, Machine};
use crate::effects::language::run;
use crate::effects::{Action, WriteMode};
use crate::model::{Taint, Word};

const ADDRESS: &[&str] = &["url", "hostname", "host", "PeerAddr", "PeerHost"];
const PAYLOAD: &[&str] =
    &["data", "json", "body", "files", "params", "content", "headers", "auth", "cookies"];

impl Machine<'_> {
    pub(super) fn call_on_network(&mut self, call: Call, arguments: &Arguments) -> Option<Value> {
        let response = Value::unknown().tainted(&Taint::downloaded());
        match call {
            Call::Prepare => {
                let given = [("url".into(), arguments.at(0)), ("data".into(), arguments.at(1))];
                let fields = given.into_iter().filter(|(_, value)| value.is_true());
                let options = arguments.positional.iter().filter_map(|value| match &value.kind {
                    Kind::Record(fields) => Some(fields.to_vec()),
                    _ => None,
                });
                let fields = fields.chain(options.flatten()).chain(arguments.named.iter().cloned());
                return Some(Kind::Record(fields.collect()).into());
            }
            Call::Request(position) => {
                let method = arguments.get(if position == 1 { 0 } else { usize::MAX }, &["method"]);
                let deletes =
                    method.as_str().is_some_and(|name| name.eq_ignore_ascii_case("delete"));
                self.request(arguments, position, deletes);
                if let Some(path) = arguments.option(&["outfile"]) {
                    self.write(path, WriteMode::Replace);
                    self.carry(&path.word(), &response);
                }
                if self.language == super::Language::JavaScript {
                    return Some(Value::foreign("<connection>").tainted(&response.taint));
                }
            }
            Call::DeleteRequest => self.request(arguments, 0, true),
            Call::Download => {
                self.connect(&arguments.get(0, ADDRESS), None);
                let path = arguments.get(1, &["filename", "destfile"]);
                self.write(&path, WriteMode::Replace);
                self.carry(&path.word(), &response);
            }
            Call::Connect => {
                // Node's `connect(port, host)` has the host last, and this machine by default.
                let is_host = |value: &Value| !matches!(value.kind, Kind::Number(_));
                let given = super::methods::spread(&arguments.rest(0));
                let mut given = given.iter().flat_map(super::methods::spread);
                let host = arguments.option(ADDRESS).cloned().or_else(|| given.find(is_host));
                // A path is a socket on this machine.
                if let Some(host) = host.filter(|host| !host.word().prefix().starts_with(b"/")) {
                    self.connect(&host, None);
                }
                return Some(Value::foreign("<connection>").tainted(&response.taint));
            }
            Call::Send => {
                if let Some(peer) = self.peer.clone().filter(|_| !arguments.positional.is_empty()) {
                    let peer = self.afford(peer.into());
                    self.connect(&peer, Some(&arguments.blurred().word()));
                }
            }
            _ => return None,
        }
        Some(response)
    }

    fn request(&mut self, arguments: &Arguments, position: usize, deletes: bool) {
        let mut address = arguments.get(position, ADDRESS);
        if arguments.option(&["port", "socketPath"]).is_some()
            && matches!(address.kind, Kind::Record(_))
        {
            address = Word::from("localhost").into();
        }
        let named = PAYLOAD.iter().filter_map(|name| arguments.option(&[name]));
        let unnamed = arguments.positional.iter().skip(position + 1);
        let unnamed = unnamed.filter(|value| match value.kind {
            Kind::Record(_) => value.taint.secret.is_some(),
            _ => !matches!(value.kind, Kind::Function(_) | Kind::Nothing | Kind::Number(_)),
        });
        let payload: Vec<Word> = named.chain(unnamed).map(Value::word).collect();
        let payload = (!payload.is_empty()).then(|| Word::join(&payload, b"\n"));
        self.connect(&address, payload.as_ref());
        if deletes {
            address
                .words()
                .into_iter()
                .for_each(|url| self.emit(run(&["curl", "-X", "DELETE"], [url])));
        }
    }

    fn connect(&mut self, addresses: &Value, sends: Option<&Word>) {
        for address in addresses.words() {
            if !self.is_idle_guess(&address) {
                self.peer = Some(address.clone());
                self.emit(Action::Connect { address, sends: sends.cloned() });
            }
        }
    }
}
