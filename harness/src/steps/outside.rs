//! The steps that need no page: `http` and `exec`.

use std::time::Duration;

use anyhow::{Context, bail};
use http::Method;
use reqwest::RequestBuilder;
use serde_json::Value;

use super::error::StepError;
use super::output::Output;
use crate::profile::{Names, Step};
use crate::rig::{self, Launch, Workspace};
use crate::wait::Wait;

/// `until` asks less often than other waits, because each request makes work for the host.
const REQUEST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_BODY: usize = 8 * 1024 * 1024;

pub(super) async fn http(
    method: &Method,
    url: &str,
    step: &Step,
    names: &Names,
    limit: Duration,
) -> Result<Output, StepError> {
    let client = rig::http_client();
    let request = || with_options(client.request(method.clone(), url), step, names);
    let output = match &step.until {
        Some(condition) => repeat(request, condition, names, limit).await?,
        None => fetch(request()?, limit).await?,
    };
    let status = output.status.unwrap_or_default();
    let expected = match step.status {
        Some(expected) if i32::from(expected) != status => expected.to_string(),
        None if !(200..300).contains(&status) => "a success".into(),
        _ => return Ok(output),
    };
    Err(StepError::unmet(format!("the status is {status}, not {expected}. {}", output.ending())))
}

fn with_options(mut request: RequestBuilder, step: &Step, names: &Names) -> anyhow::Result<RequestBuilder> {
    for (name, value) in &step.headers {
        request = request.header(name, names.render(value)?);
    }
    if let Some([user, password]) = &step.basic_auth {
        request = request.basic_auth(names.render(user)?, Some(names.render(password)?));
    }
    if let Some(json) = &step.json {
        request = request.json(&names.render_json(json)?);
    }
    Ok(request)
}

async fn fetch(request: RequestBuilder, limit: Duration) -> anyhow::Result<Output> {
    let exchange = async {
        let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > LONGEST_BODY {
                bail!("the answer is longer than {} MiB", LONGEST_BODY >> 20);
            }
        }
        Ok(Output {
            status: Some(response.status().as_u16().into()),
            body: String::from_utf8_lossy(&body).into(),
        })
    };
    let late = || {
        format!(
            "the response was not complete after {} s. Raise the step's `timeout` if it needs longer",
            limit.as_secs_f64()
        )
    };
    tokio::time::timeout(limit, exchange).await.ok().with_context(late)?
}

/// Repeats the request until `condition` holds. A refused connection or a missing field only means "not yet".
async fn repeat(
    request: impl Fn() -> anyhow::Result<RequestBuilder>,
    condition: &str,
    names: &Names,
    limit: Duration,
) -> Result<Output, StepError> {
    let wait = Wait::up_to(limit).every(REQUEST_INTERVAL);
    loop {
        let failure = match fetch(request()?, limit).await {
            Err(error) => StepError::from(error),
            Ok(output) => match output.named(names).evaluate(&format!("true if ({condition}) else false")) {
                Ok(Value::Bool(true)) => return Ok(output),
                Ok(_) => StepError::unmet(format!("`{condition}` is still false. {}", output.ending())),
                Err(error) => {
                    StepError::unmet(format!("`{condition}` has no value: {error:#}. {}", output.ending()))
                }
            },
        };
        if !wait.again().await {
            return Err(StepError {
                message: format!("after {} s, {failure}", limit.as_secs_f64()),
                ..failure
            });
        }
    }
}

pub(super) async fn exec(
    workspace: &Workspace,
    command: &[String],
    step: &Step,
    names: &Names,
    limit: Duration,
) -> Result<Output, StepError> {
    let mut launch = Launch {
        name: "exec".into(),
        command: command.to_vec(),
        cwd: step.cwd.as_ref().map(|cwd| names.render(cwd)).transpose()?.map(|cwd| names.path(&cwd)),
        env: names.render_values(&step.env)?,
    };
    names.locate_program(&mut launch.command);
    let finished = rig::run_to_end(workspace, launch, limit).await?;
    let output = Output { status: finished.code, body: finished.output };
    let exited = |code| format!("it exited with {code}. {}", output.ending());
    match finished.code {
        Some(0) => Ok(output),
        // This is how a shell, or `env`, says that it could not start the real program.
        Some(code @ (126 | 127)) => Err(StepError::broken(exited(code))),
        Some(code) => Err(StepError::unmet(exited(code))),
        None => Err(StepError::broken(format!("a signal ended it. {}", output.ending()))),
    }
}
