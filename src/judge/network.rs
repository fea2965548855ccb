//! Connections, and the secrets that would leave through them.

use super::Judge;
use super::report::Extra;
use super::step::Step;
use crate::effects::address;
use crate::model::{Effect, Origin, Taint, Word, secret};
use crate::rules::schema::Network;

/// A token that is named after one of these goes to that service by right.
const OWN_SERVICES: [(&str, &str); 5] = [
    ("$GITHUB_", "github.com"),
    ("$GH_", "github.com"),
    ("a secret that gh holds", "github.com"),
    ("$GITLAB_", "gitlab.com"),
    ("a secret that glab holds", "gitlab.com"),
];

impl Judge<'_> {
    pub(super) fn connect(&mut self, step: &mut Step, address: &Word, sends: Option<&Word>) {
        let sends = sends.map(|data| data.clone().tainted(&step.flow));
        let network = self.reach_out(step, address, sends.as_ref());
        // The reply does not hold what was sent.
        step.flow = Taint {
            secret: step.flow.secret.take().filter(|_| sends.is_none()),
            remote: step.flow.remote || network != Network::Loopback,
            ..Taint::downloaded()
        };
    }

    pub(super) fn reach_out(
        &mut self,
        step: &Step,
        address: &Word,
        sends: Option<&Word>,
    ) -> Network {
        let host = address::host(address);
        let network = self.policy.network_of(host.as_deref());
        if network != Network::Loopback {
            let data = Word::join([address].into_iter().chain(sends), b"\n");
            let is_own = |(prefix, service): &(&str, &str)| {
                data.taint.secret.as_ref().is_some_and(|name| name.starts_with(prefix))
                    && host.as_ref().is_some_and(|host| {
                        host == service || host.ends_with(&format!(".{service}"))
                    })
            };
            if !OWN_SERVICES.iter().any(is_own) {
                self.sends_secret(step, &data, host.as_deref().unwrap_or("an unknown host"));
            }
        }
        let taints = match network {
            Network::Unlisted | Network::Unknown => true,
            Network::Listed => self.policy.profile.distrusts_fetches(),
            _ => false,
        };
        let name = host.clone();
        // An address that is computed from local data carries that data.
        let sends = sends.is_some() || address.is_open();
        let extra = Extra { network: Some(network), ..Extra::default() };
        self.note(Some(step), Effect::Connect { host, sends }, extra);
        if taints {
            self.taint(step, Origin::Web, || name.unwrap_or("an unknown host".into()));
        }
        network
    }

    pub(super) fn upload(&mut self, step: &mut Step, data: &Word) {
        let service = format!("the service of {}", step.tool.unwrap_or_default());
        let data = data.clone().tainted(&std::mem::take(&mut step.flow));
        self.sends_secret(step, &data, &service);
        let extra = Extra { network: Some(Network::Service), ..Extra::default() };
        self.note(Some(step), Effect::Connect { host: Some(service), sends: true }, extra);
    }

    fn sends_secret(&mut self, step: &Step, data: &Word, receiver: &str) {
        let is_spelled_out = || !secret::find(data.to_string().as_bytes()).is_empty();
        let named =
            data.taint.secret.as_ref().or(data.taint.encloses.as_ref()).map(|it| it.as_str());
        if let Some(secret) = named.or_else(|| is_spelled_out().then_some("a token or a password"))
        {
            self.hazard(step, "secret-sent", format!("It would send {secret} to {receiver}."));
        }
    }
}
