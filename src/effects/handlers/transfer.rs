//! General transfer tools: where they connect, and what they take along.

use bstr::ByteSlice;

use super::names::last_component;
use crate::effects::call::Call;
use crate::effects::{Action, Printed, Site, Source, Truth, WriteMode, address};
use crate::model::{Input, Word};
use crate::rules::schema::{Language, Prints};

/// Paths of the code hosts' APIs at which a POST publishes something or grants access.
const SENSITIVE_POSTS: [&str; 8] =
    ["/gists", "/snippets", "/releases", "/keys", "/hooks", "/transfer", "/merges", "/secrets"];

/// Parts of the names of GraphQL mutations that destroy something or change who has access.
const SENSITIVE_MUTATIONS: [&str; 7] = [
    "delete",
    "archiveRepository",
    "transfer",
    "updateRepository",
    "updateRef",
    "ProtectionRule",
    "Ruleset",
];

pub fn curl(call: &mut Call) {
    let args = call.args.clone();
    let mut sent = Vec::new();
    for given in
        args.options.iter().filter(|given| given.is("--data --data-urlencode --form --header"))
    {
        let Some(data) = &given.value else { continue };
        let file = attached_file(data, given.is("--data-urlencode"));
        file.into_iter().for_each(|file| call.emit(Action::Read(file)));
        sent.push(data.clone());
    }
    args.values("-T").for_each(|file| call.emit(Action::Read(file.clone())));
    sent.extend(args.values("--data-raw --user-agent").cloned());
    sent.extend(args.values("--user").map(|login| Word::join([&"--password ".into(), login], b"")));

    let headers = Word::join(args.values("--header --user"), b"\n");
    if let Some(secret) = headers.taint.secret.filter(|_| args.has("--verbose")) {
        call.emit(Action::hazard(
            "secret-printed",
            format!("With -v it would show {secret} to the agent."),
        ));
    }

    // The request really goes to these, whatever the URL says.
    let field = |word: &Word, index: usize| {
        word.split(|byte| byte == b':')
            .into_iter()
            .nth(index)
            .or_else(|| word.is_open().then(Word::any))
    };
    let detours = (args.values("--proxy").cloned())
        .chain(args.values("--connect-to --resolve").filter_map(|mapping| field(mapping, 2)))
        .chain(args.has("--config").then(Word::any));
    let urls: Vec<Word> = args.operands.iter().chain(args.values("--url")).cloned().collect();
    let has_body = args.has("--data --data-urlencode --data-raw --form") && !args.has("--get");
    let method = match args.value("-X") {
        Some(method) => method.clone(),
        None if args.has("-T") => "PUT".into(),
        None => if has_body { "POST" } else { "GET" }.into(),
    };
    if args.has("--unix-socket") {
        call.hazard_if((!method.is("GET")).into(), "system-change");
    } else {
        request(call, &urls, detours.collect(), &method, &sent);
    }

    let folder = args.value("--output-dir");
    let named = urls.iter().filter(|_| args.has("-O")).map(file_name);
    let files = args.values("-o").filter(|file| !file.is("-")).cloned().chain(named);
    for file in
        files.map(|file| folder.map_or(file.clone(), |folder| Word::join([folder, &file], b"/")))
    {
        call.prints(Printed::Kind(Prints::Nothing));
        call.write(&file, WriteMode::Replace);
    }
}

/// The file in `@FILE`, `NAME=@FILE` and `NAME=<FILE`, or with `is_encoded` in `NAME@FILE`.
fn attached_file(data: &Word, is_encoded: bool) -> Option<Word> {
    let text = data.prefix();
    let (name, rest) = text.split_at(text.find_byteset("=@")?);
    let file = match rest {
        [b'@', file @ ..] if name.is_empty() || is_encoded => file,
        [b'=', b'@' | b'<', file @ ..] => file,
        _ => return None,
    };
    data.skip(text.len() - file.len()).split(|byte| byte == b';').into_iter().next()
}

/// HTTPie and xh: `[METHOD] URL ITEM...`.
pub fn httpie(call: &mut Call) {
    let mut operands = call.args.operands.clone();
    let is_method = |word: &Word| {
        word.known()
            .is_some_and(|text| text.iter().all(u8::is_ascii_alphabetic) && text != b"localhost")
    };
    let method = matches!(operands.as_slice(), [first, _, ..] if is_method(first))
        .then(|| operands.remove(0));
    let Some((url, items)) = operands.split_first() else { return };
    for file in items.iter().filter_map(|item| attached_file(item, true)) {
        call.emit(Action::Read(file));
    }
    let is_fed = call.process.stdin != Input::Caller;
    let mut sent: Vec<Word> =
        items.iter().chain(call.args.values("--auth --raw")).cloned().collect();
    sent.extend(is_fed.then(|| call.stdin()));
    let is_field = |item: &Word| {
        item.prefix().find_byteset("=@").is_some() && !item.prefix().contains_str("==")
    };
    let method =
        method.unwrap_or(if is_fed || items.iter().any(is_field) { "POST" } else { "GET" }.into());
    let host = if url.prefix().starts_with(b":") { "localhost" } else { "" };
    request(call, &[Word::join([&host.into(), url], b"")], Vec::new(), &method, &sent);
}

pub fn wget(call: &mut Call) {
    let args = call.args.clone();
    args.values("--post-file").for_each(|file| call.emit(Action::Read(file.clone())));
    let sent: Vec<Word> = args.values("--post-data --header --password").cloned().collect();
    let proxies = args.values("-e").filter(|setting| setting.prefix().contains_str("proxy="));
    let detours = (proxies.filter(|setting| !setting.prefix().starts_with(b"use")))
        .filter_map(|setting| setting.split(|byte| byte == b'=').pop())
        .chain(args.has("-i").then(Word::any));
    let posts = args.has("--post-data --post-file");
    let method =
        args.value("--method").cloned().unwrap_or(if posts { "POST" } else { "GET" }.into());
    request(call, &args.operands, detours.collect(), &method, &sent);

    match args.value("-O") {
        Some(file) if file.is("-") => {}
        Some(file) => call.write(file, WriteMode::Replace),
        None if args.has("--spider") => {}
        None => {
            let folder = args.value("-P").cloned().unwrap_or(".".into());
            // A name that is taken gets a number instead.
            for url in &args.operands {
                call.write(&Word::join([&folder, &file_name(url)], b"/"), WriteMode::Append);
            }
        }
    }
}

fn file_name(url: &Word) -> Word {
    last_component(&url.split(|byte| byte == b'?' || byte == b'#').swap_remove(0))
}

fn request(call: &mut Call, urls: &[Word], mut detours: Vec<Word>, method: &Word, sent: &[Word]) {
    let is_proxy = |name: &[u8]| {
        let name = name.to_ascii_lowercase();
        name.ends_with(b"_proxy") && name != b"no_proxy"
    };
    let proxies = call.process.env.assigned().filter(|(name, _)| is_proxy(name));
    detours.extend(proxies.map(|(_, proxy)| proxy.clone()));
    let uploads = !(method.is("GET") || method.is("HEAD"));
    let secret_or_upload = Word::join(sent, b"\n");
    let sends = (uploads || !secret_or_upload.is_empty()).then_some(secret_or_upload);
    for address in detours.into_iter().filter(|address| !address.is_empty()) {
        call.emit(Action::Connect { address, sends: sends.clone() });
    }
    for url in urls {
        if url.prefix().to_ascii_lowercase().starts_with(b"file://") {
            let path = url.skip("file://".len());
            call.emit(if uploads {
                Action::Write { path, mode: WriteMode::Replace }
            } else {
                Action::Read(path)
            });
            continue;
        }
        call.emit(Action::Connect { address: url.clone(), sends: sends.clone() });
        if !address::host(url).is_some_and(|host| address::is_loopback(&host)) {
            change_through_api(call, method, url, sent);
        } else {
            call.hazard_if(empties_database(method, url), "database-loss");
        }
    }
}

/// Whether a request drops a whole index or collection, in a database that speaks HTTP on its usual
/// port: CouchDB, Qdrant, Meilisearch, Typesense, Elasticsearch or OpenSearch.
fn empties_database(method: &Word, url: &Word) -> Truth {
    const PORTS: [&str; 5] = [":5984/", ":6333/", ":7700/", ":8108/", ":9200/"];
    let Some((_, path)) = PORTS.iter().find_map(|port| url.prefix().split_once_str(port)) else {
        return Truth::No;
    };
    let path = path.split_str("?").next().unwrap_or_default();
    let is_delete =
        method.known().map_or(Truth::Maybe, |it| it.eq_ignore_ascii_case(b"DELETE").into());
    match Vec::from_iter(path.split_str("/").filter(|name| !name.is_empty())).as_slice() {
        [_]
        | [b"collections" | b"indexes" | b"_data_stream", _]
        | [b"indexes", _, b"documents"] => is_delete,
        [_, b"_delete_by_query"] => Truth::Yes,
        _ => Truth::No,
    }
}

/// A service's own client for its API, with `-X` for the method and `-f` for fields.
pub fn api(call: &mut Call) {
    let args = call.args.clone();
    let fields: Vec<Word> = args.values("-f -F").cloned().collect();
    for field in &fields {
        if let Some(at) = field.prefix().find("=@") {
            call.emit(Action::Read(field.skip(at + 2)));
        }
    }
    args.values("--input").for_each(|file| call.emit(Action::Read(file.clone())));
    let has_body = !fields.is_empty() || args.has("--input");
    let method = args.value("-X").cloned().unwrap_or(if has_body { "POST" } else { "GET" }.into());
    let path = Word::join([&Word::default()].into_iter().chain(&args.operands), b"/");
    if has_body {
        call.emit(Action::Upload(Word::join(&call.words, b" ")));
    }
    change_through_api(call, &method, &path, &fields);
}

fn change_through_api(call: &mut Call, method: &Word, url: &Word, body: &[Word]) {
    let path = url.to_string();
    let is_discussion =
        ["/issues", "/pulls", "/comments", "/merge_requests"].iter().any(|it| path.contains(it))
            && !path.ends_with("/merge");
    let body = Word::join(body, b" ").to_string();
    let changes = match method.as_str().map(str::to_uppercase).as_deref() {
        Some("DELETE") => Truth::Yes,
        Some("PUT" | "PATCH") => (!is_discussion).into(),
        Some("POST") if path.ends_with("graphql") => (body.contains("mutation")
            && SENSITIVE_MUTATIONS.iter().any(|it| body.contains(it)))
        .into(),
        Some("POST") => SENSITIVE_POSTS.iter().any(|it| path.contains(it)).into(),
        Some(_) => Truth::No,
        None => Truth::Maybe,
    };
    call.hazard_if(changes, "remote-change");
}

/// `socat`, and programs such as `nc` whose first operand names the host.
pub fn socket(call: &mut Call) {
    let args = call.args.clone();
    let mut runs_remote_input = args.has("--exec");
    let mut hosts = Vec::new();
    if call.name == "socat" {
        for end in &args.operands {
            let fields = end.split(|byte| byte == b':' || byte == b',');
            let (Some(kind), Some(subject)) = (fields.first(), fields.get(1)) else { continue };
            match kind.prefix().to_ascii_uppercase().as_slice() {
                b"EXEC" | b"SYSTEM" => runs_remote_input = true,
                b"FILE" | b"OPEN" | b"GOPEN" => call.emit(Action::Read(subject.clone())),
                kind if kind.contains_str("LISTEN")
                    || kind.starts_with(b"UNIX")
                    || kind == b"PTY" => {}
                _ => hosts.push(subject.clone()),
            }
        }
    } else if !args.has("--listen --unix") {
        hosts.extend(args.operands.first().cloned());
    }
    if runs_remote_input {
        call.emit(Action::Evaluate(Word::any().tainted(&crate::model::Taint::downloaded())));
    }
    let mut sends = Word::join(&args.operands, b" ");
    sends.append(&call.stdin());
    for address in hosts {
        call.emit(Action::Connect { address, sends: Some(sends.clone()) });
    }
}

pub fn ssh(call: &mut Call) {
    let args = call.args.clone();
    let Some((host, command)) = args.operands.split_first().filter(|_| !args.has("-G -V -Q"))
    else {
        return;
    };
    for option in args.values("-o") {
        let key = option.prefix().split(|byte| b"= ".contains(byte)).next().unwrap_or_default();
        let value = option.skip(key.len() + 1);
        match key.to_ascii_lowercase().as_slice() {
            b"proxycommand" | b"localcommand" | b"knownhostscommand" => {
                call.emit(Action::Shell(value))
            }
            b"hostname" | b"proxyjump" => {
                call.emit(Action::Connect { address: value, sends: None })
            }
            _ => {}
        }
    }
    let is_fed = call.process.stdin != Input::Caller;
    let mut sends = Word::join(command, b" ");
    let action = match command {
        [] => is_fed.then(|| Action::interpret(Language::Shell, Source::Stdin, &[])),
        _ => Some(Action::Shell(sends.clone())),
    };
    sends.append(&call.stdin());
    call.emit(Action::Connect { address: host.clone(), sends: Some(sends) });
    let name = address::host(host).unwrap_or_else(|| host.to_string());
    call.emit(Action::At(Box::new(Site { name, ..Site::default() }), action.into_iter().collect()));
}
