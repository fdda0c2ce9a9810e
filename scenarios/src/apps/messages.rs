//! What a view says to its host: the handshake, the form of its messages, and its answer to teardown.

use hostproof_evidence::text;

use super::excuses::{fail_unless_hindered, fail_unless_refused, origin_of};
use super::policy::{in_words, is_caught_probe};
use super::prelude::*;
use super::shown::shown;

/// Goes on only for a view that was shown and completed its handshake.
pub async fn connected<'a>(tested: &'a ToolUnderTest<'_>) -> Outcome<&'a Life> {
    let life = shown(tested).await?;
    if !life.log.is_initialized() {
        after(&INITIALIZE, passed(initialize(tested).await?))?;
        let found = after(&INITIALIZED, initialized(tested).await.and_then(passed));
        found.map_err(|finding| finding.because(&INITIALIZED))?;
    }
    Ok(life)
}

pub const INITIALIZE: Check = Check {
    id: "app/initialize",
    section: "app-capabilities-in-uiinitialize",
    requirement: "The view sends ui/initialize in a valid form.",
    expected: "a request with appCapabilities, protocolVersion, and the view's name and version in appInfo",
    method: "The view is shown, and its first such request is read.",
    fix: "make the view's script run, and have it send { appInfo, appCapabilities, protocolVersion } or call the \
        SDK's App.connect()",
    revised: Some(3),
    ..Check::BASE
};

pub async fn initialize(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = &shown(tested).await?.log;
    let Some(request) = log.first_sent("ui/initialize") else {
        return Ok(silence(log, tested.resource().await?.text()));
    };
    let params = request.params();
    let identity = params.get("appInfo").unwrap_or(&params["clientInfo"]);
    let has_id = request.id().is_some_and(|id| id.is_string() || id.is_number());
    let demands = [
        (request.raw()["jsonrpc"] == "2.0" && has_id, "the form of a JSON-RPC request, with an id"),
        (params["appCapabilities"].is_object(), "the object appCapabilities"),
        (params["protocolVersion"].is_string(), "the string protocolVersion"),
        (identity["name"].is_string() && identity["version"].is_string(), "a name and version in appInfo"),
    ];
    let lacking = Vec::from_iter(demands.iter().filter(|(holds, _)| !holds).map(|(_, what)| *what));
    if !lacking.is_empty() {
        return Ok(fail(format!("ui/initialize lacks {}", lacking.join(", and ")), &request.entry));
    }
    Ok(pass(format!("the view introduced itself as {}", brief(&identity["name"])), &request.entry))
}

/// Says what is known of why no `ui/initialize` came.
fn silence(log: &ViewLog, html: Option<&str>) -> Finding {
    let violation = log.violations().into_iter().find(|violation| !is_caught_probe(log, violation));
    let (lost, errors, loads) = (log.lost(), log.errors(), log.failed_loads());
    let relative = loads.first().filter(|load| load.url.as_ref().is_some_and(|url| origin_of(url).is_none()));
    let (hint, cause) = if let Some(first) = log.sent().first() {
        (format!("; its first message was {}", brief(first.raw())), None)
    } else if let Some(violation) = &violation {
        (format!(". {}", in_words(log, violation)), Some(&violation.entry))
    } else if let Some(load) = relative {
        let advice = "A view has no address of its own, so bundle the file into the HTML, or give it a full, declared URL";
        (format!(" ({}). {advice}", load.entry.summary), Some(&load.entry))
    } else if let Some(cause) = entries(lost.as_slice()).chain(entries(&loads)).chain(entries(&errors)).next()
    {
        (format!(" ({})", cause.summary), Some(cause))
    } else if html.is_some_and(|html| !html.to_lowercase().contains("<script")) {
        (", since its HTML has no script; serve the built page, and not a placeholder".into(), None)
    } else {
        (" in time; on a busy machine, raise --time-scale".into(), None)
    };
    fail_unless_refused(log, &format!("the view sent no ui/initialize{hint}"), log.span().chain(cause))
}

pub const INITIALIZED: Check = Check {
    id: "app/initialized",
    section: "lifecycle",
    requirement: "The view sends ui/notifications/initialized, and only after the answer to ui/initialize.",
    expected: "the notification, after the host's answer",
    method: "The host takes 0.2 s over its answer, which exposes a view that does not wait for it.",
    fix: "await the answer to ui/initialize, and then send the notification",
    ..Check::BASE
};

pub async fn initialized(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = &shown(tested).await?.log;
    let answer = match log.initialize_reply() {
        Some(answer) if answer.result().is_some() => answer.entry,
        refusal => {
            after(&INITIALIZE, passed(initialize(tested).await?))?;
            let evidence = refusal.iter().map(|refusal| &refusal.entry);
            let said = refusal.iter().filter_map(Message::error).map(|error| format!(": {}", brief(error)));
            let observed = format!("the host did not accept ui/initialize{}", String::from_iter(said));
            return Err(inconclusive(observed).citing(evidence));
        }
    };
    let Some(notice) = log.first_sent("ui/notifications/initialized") else {
        let observed = "the view never sent ui/notifications/initialized, so a host sends it no data";
        return Ok(fail_unless_hindered(tested, log, observed).citing([&answer]));
    };
    let evidence = (&answer, &notice.entry);
    Ok(if notice.entry.seq < answer.seq {
        fail("the notification came before the host had answered ui/initialize", evidence)
    } else if notice.id().is_some() {
        fail("the message has an id, so it is a request and not a notification", evidence)
    } else {
        pass("the notification came after the answer to ui/initialize", evidence)
    })
}

pub const JSON_RPC: Check = Check {
    id: "app/json-rpc",
    section: "communication-protocol",
    requirement: "All that the view posts to its host is valid JSON-RPC 2.0.",
    expected: "only requests, notifications, and answers to the host's requests",
    method: "Every message of the view's life is read. Methods of its own are allowed.",
    fix: "post objects with jsonrpc: \"2.0\"; give an id to requests, and to nothing else",
    ..Check::BASE
};

pub async fn json_rpc(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = &shown(tested).await?.log;
    let sent = log.sent();
    if sent.is_empty() {
        after(&INITIALIZE, passed(initialize(tested).await?))?;
    }
    Ok(validity(log))
}

pub fn validity(log: &ViewLog) -> Finding {
    let (sent, received) = (log.sent(), log.received());
    let asked = Vec::from_iter(received.iter().filter(|message| !message.is_reply()).filter_map(Message::id));
    let flawed =
        Vec::from_iter(sent.iter().filter_map(|message| Some((message, flaw(message.raw(), &asked)?))));
    match flawed.first() {
        None => pass(format!("{}, all valid", text::count(sent.len(), "message")), log),
        Some((first, flaw)) => fail(format!("{} {flaw}", brief(first.raw())), &first.entry)
            .citing(flawed.iter().map(|(message, _)| &message.entry)),
    }
}

/// `asked` are the ids of the host's requests.
fn flaw(message: &Value, asked: &[&Value]) -> Option<&'static str> {
    const REQUESTS: [&str; 3] = ["tools/call", "resources/read", "ping"];
    let (id, error) = (message.get("id"), message.get("error"));
    if message["jsonrpc"] != "2.0" {
        return Some("is not an object with jsonrpc: \"2.0\"");
    }
    let Some(method) = message.get("method") else {
        return if message.get("result").is_some() == error.is_some() {
            Some("needs exactly one of method, result and error")
        } else if error.is_some_and(|error| !error["code"].is_i64() || !error["message"].is_string()) {
            Some("has an error without an integer code and a message")
        } else if id.is_none_or(|id| !asked.contains(&id)) {
            Some("answers no request of the host")
        } else {
            None
        };
    };
    let Some(method) = method.as_str() else { return Some("has a method that is not a string") };
    let is_notification = method.starts_with("notifications/") || method.starts_with("ui/notifications/");
    if id.is_some_and(|id| !id.is_string() && !id.is_number()) {
        Some("has an id that is neither a string nor a number")
    } else if message.get("params").is_some_and(|params| !params.is_object()) {
        Some("has params that are not an object")
    } else if is_notification && id.is_some() {
        Some("is a notification with an id")
    } else if id.is_none() && !is_notification && (method.starts_with("ui/") || REQUESTS.contains(&method)) {
        Some("is a request without an id")
    } else {
        None
    }
}

pub const TEARDOWN: Check = Check {
    id: "app/teardown",
    section: "4-cleanup",
    requirement: "The view answers ui/resource-teardown.",
    expected: "a result or an error, within the 3 s that the host waits",
    method: "The view is closed once it is at rest.",
    fix: "answer the request, with {} if there is nothing to save",
    ..Check::BASE
};

pub async fn teardown(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = &connected(tested).await?.log;
    let request = log
        .first_received("ui/resource-teardown")
        .ok_or_else(|| inconclusive("the view was gone before the host could send ui/resource-teardown"))?;
    let finding = match log.reply_to(&request) {
        Some(reply) => pass(format!("the view answered with its {}", reply.entry.summary), &reply.entry),
        None => fail_unless_hindered(tested, log, "the view gave no answer in 3 s"),
    };
    Ok(finding.citing([&request.entry]))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::own_method(json!({"jsonrpc": "2.0", "method": "vendor/hello"}), true)]
    #[case::refusal(json!({"jsonrpc": "2.0", "id": "a", "error": {"code": -32601, "message": "no"}}), true)]
    #[case::text(json!("{\"jsonrpc\": \"2.0\"}"), false)]
    #[case::unasked(json!({"jsonrpc": "2.0", "id": 7, "result": {}}), false)]
    #[case::no_result(json!({"jsonrpc": "2.0", "id": "a"}), false)]
    #[case::call_without_id(json!({"jsonrpc": "2.0", "method": "tools/call", "params": {}}), false)]
    #[case::notice_with_id(json!({"jsonrpc": "2.0", "id": 1, "method": "ui/notifications/size-changed"}), false)]
    fn a_message_is_valid_or_has_a_flaw(#[case] message: Value, #[case] is_valid: bool) {
        assert_eq!(flaw(&message, &[&json!("a")]).is_none(), is_valid);
    }
}
