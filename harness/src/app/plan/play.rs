//! Plays one test of a plan.

mod account;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use self::account::{Account, describe};
use super::format::{ExpectedCall, HostAction};
use super::{Plan, Test, Verb};
use crate::app::golden::{self, Golden};
use crate::app::showing::Page;
use crate::app::{Bench, Checks, Seen, Showing};
use crate::browser::{BrowserError, Frame};
use crate::check::Check;
use crate::finding::{Finding, Outcome, cases, error, fail, inconclusive, pass};
use crate::journal::{Entry, Kind, Party, Seq};
use crate::json::{brief, same};
use crate::profile::{Names, Seconds, Step};
use crate::steps::{Player, StepError, StepErrorKind};
use crate::text;
use crate::verdict::{Status, Verdict};

/// A view is inside the sandbox proxy, which is inside the page.
const VIEW_DEPTH: usize = 2;
const POLL: Duration = Duration::from_millis(50);

/// For each tool, the arguments and result of the plan's first call that succeeded.
pub type Played = HashMap<String, (Value, Value)>;

pub struct Performance<'a> {
    bench: &'a Bench<'a>,
    plan: &'a Plan,
    update_golden: bool,
    played: &'a mut Played,
    saved: Map<String, Value>,
    /// The calls up to here have been accounted for.
    calls_mark: Seq,
    golden: HashMap<String, Finding>,
}

impl<'a> Performance<'a> {
    pub fn new(bench: &'a Bench<'a>, plan: &'a Plan, update_golden: bool, played: &'a mut Played) -> Self {
        Self { bench, plan, update_golden, played, saved: Map::new(), calls_mark: 0, golden: HashMap::new() }
    }

    /// The test's verdict, and one for each of its golden files.
    pub async fn judge(mut self, test: &Test, checks: &Checks) -> Vec<Verdict> {
        let began = self.bench.journal().begin(&test.name);
        let (finding, screenshot) = self.play(test, checks).await.unwrap_or_else(|finding| (finding, None));
        let verdict = |check: &Check, subject: &String, finding: Finding| Verdict {
            subject: Some(subject.clone()),
            scenario: test.name.clone(),
            screenshot: screenshot.clone(),
            ..finding.into_verdict(check)
        };
        let of_files = test.golden_files().map(|file| {
            let unreached = || inconclusive(format!("the test \"{}\" ended before this step", test.name));
            verdict(checks.of_each_golden_file, file, self.golden.remove(file).unwrap_or_else(unreached))
        });
        let of_test = self.bench.illustrated(verdict(checks.of_each_test, &test.name, finding), began);
        std::iter::once(of_test).chain(of_files).collect()
    }

    /// Plays the steps up to the first that does not hold.
    async fn steps(&mut self, page: &Page<'_>, test: &Test, check: &Check) -> Finding {
        let journal = self.bench.journal();
        let account = Account { journal, check: format!("{}[{}]", check.id, test.name) };
        let mut found = pass(format!("{} held", text::count(test.steps.len(), "step")));
        for (number, (verb, timeout)) in (1..).zip(&test.steps) {
            let (did, began) = (describe(verb, &self.names()), journal.mark());
            if found.status != Status::Pass {
                account.unreached(number, did);
                continue;
            }
            let obstacle = self.step(page, verb, timeout.unwrap_or(self.bench.timing.step)).await.err();
            let ending = account.played(number, did, began, obstacle.as_ref());
            let numbered =
                |it: Finding| Finding { observed: format!("step {number}, {}", it.observed), ..it };
            found = obstacle.map_or(found, numbered).citing([&ending]);
        }
        found
    }

    async fn play(&mut self, test: &Test, checks: &Checks) -> Outcome<(Finding, Option<String>)> {
        let page = Page::open(self.bench, &test.conditions, true, "light").await?;
        let mut steps = self.steps(&page, test, checks.of_each_test).await;
        if steps.status == Status::Error {
            return Ok((steps, page.screenshot(&test.name).await));
        }
        page.settle().await?;
        let showing = page.showing();
        if let (Status::Fail, Some(refused)) = (steps.status, showing.refused().first()) {
            let why =
                format!("the guard {}, which the view declares; then {}", refused.summary, steps.observed);
            steps = inconclusive(why).citing([*refused]);
        }
        let ran_through = steps.status == Status::Pass;
        let mut found = vec![("steps", steps)];
        found.extend((checks.conduct)(&showing));
        found.extend(test.never_blank.then(|| ("never blank", never_blank(&showing))));
        if ran_through
            && test.conditions.out_of_order == Some(true)
            && showing.seen(Seen::Overtaken).is_empty()
        {
            found.push((
                "out of order",
                inconclusive("no two calls were under way at once, so none was overtaken"),
            ));
        }
        Ok((cases(found), page.screenshot(&test.name).await))
    }

    fn names(&self) -> Names {
        Names::default().with("plan_dir", &self.plan.dir).with("saved", &self.saved)
    }

    /// The result itself, or what the golden file of that name holds by now.
    fn canned(&self, result: &Value) -> Outcome<Value> {
        let Some(file) = result.as_str() else { return Ok(result.clone()) };
        let recorded = golden::read(&self.plan.dir.join(file))?;
        recorded
            .ok_or_else(|| inconclusive(format!("there is no {file} yet; add --update-golden to record it")))
    }

    async fn step(&mut self, page: &Page<'_>, verb: &Verb, limit: Seconds) -> Outcome<()> {
        let (names, limit) = (self.names(), limit.duration());
        let (label, done) = match verb {
            Verb::InView(step) => return self.in_view(page, step).await,
            Verb::Start { tool, arguments, call, save } => {
                let done = self.start(page, tool, names.render_json(arguments)?, *call, save).await;
                (format!("{} {tool}", if *call { "call" } else { "show" }), done)
            }
            Verb::Deliver { result, arguments } => {
                let arguments =
                    arguments.as_ref().map(|arguments| names.render_json(arguments)).transpose()?;
                let canned = json!({ "result": self.canned(result)?, "args": arguments });
                (self.begin("deliver"), self.work(page, "deliver", canned).await)
            }
            Verb::Answer { tool, result } => {
                let result = self.canned(result)?;
                self.bench.relay.scene().canned.entry(tool.clone()).or_default().push_back(result);
                (self.begin(&format!("answer {tool}")), Ok(()))
            }
            Verb::ExpectAbsent { locator, text } => {
                let (locator, text) = (names.render(locator)?, names.render(text)?);
                let label = self.begin(&format!("expect_absent {text:?} in {locator}"));
                (label, self.expect_absent(page, &locator, &text, limit).await)
            }
            Verb::ExpectCalls { calls, ignore } => {
                let calls = serde_json::from_value::<Vec<_>>(names.render_json(&json!(calls))?);
                let calls = calls.map_err(|cause| error(cause.to_string()))?;
                (self.begin("expect_calls"), self.expect_calls(page, &calls, ignore, limit).await)
            }
            Verb::Golden { file, tool, normalise } => (
                self.begin(&format!("golden {file}")),
                self.compare(page, file, tool.as_ref(), normalise).await,
            ),
            Verb::Host(action) => (self.begin(&format!("host {action}")), self.host(page, *action).await),
            Verb::Minting(minting) => {
                self.bench.relay.scene().gate.iter_mut().for_each(|keeper| keeper.gate.minting = *minting);
                (self.begin(&format!("minting {}", json!(minting))), Ok(()))
            }
        };
        done.map_err(|finding| Finding { observed: format!("{label}: {}", finding.observed), ..finding })
    }

    fn begin(&self, label: &str) -> String {
        self.bench.journal().append(Kind::Step, (Party::Harness, Party::Host), "", label, Value::Null);
        label.into()
    }

    fn player<'p>(&self, page: &'p Page<'_>, frame: Frame) -> Player<'p>
    where
        'a: 'p,
    {
        let (bench, browser) = (self.bench, Some(&*page.browser));
        Player {
            browser,
            sandbox: &bench.sandbox,
            journal: bench.journal(),
            limit: bench.timing.step.duration(),
            frame,
        }
    }

    async fn view(&self, page: &Page<'_>) -> Outcome<Frame> {
        let frames = page.browser.frames().await?;
        frames
            .into_iter()
            .rfind(|frame| frame.depth() == VIEW_DEPTH)
            .ok_or_else(|| fail("no view is on show"))
    }

    async fn in_view(&mut self, page: &Page<'_>, step: &Step) -> Outcome<()> {
        let needs_no_view = step.http.is_some() || step.exec.is_some() || step.sleep.is_some();
        let frame = if needs_no_view { Frame::top() } else { self.view(page).await? };
        self.play_step(page, frame, step).await
    }

    async fn play_step(&mut self, page: &Page<'_>, frame: Frame, step: &Step) -> Outcome<()> {
        let (player, names) = (self.player(page, frame), self.names());
        player
            .play("plan", std::slice::from_ref(step), &names, &mut self.saved)
            .await
            .map(drop)
            .map_err(of_step)
    }

    async fn start(
        &mut self,
        page: &Page<'_>,
        tool: &str,
        arguments: Value,
        call: bool,
        save: &[(String, String)],
    ) -> Outcome<()> {
        let view = page.start(tool, &arguments, call).await?;
        if self.bench.tools.iter().any(|listed| listed.name() == tool && listed.has_view()) {
            page.await_handshake(&view).await;
            let own = page.showing().of(&view);
            if let Some(lost) = own.seen(Seen::Lost).first() {
                return Err(fail(lost.data["text"].as_str().unwrap_or_default()).citing([*lost]));
            } else if !own.is_initialized() {
                return Err(fail("the view did not complete its handshake"));
            }
        }
        if !call {
            return Ok(());
        }
        let outcome =
            page.await_outcome(&view).await.ok_or_else(|| fail("the server hangs: it did not answer"))?;
        let Some(result) = outcome.data.get("result") else {
            return Err(fail(format!("the call gave no result: {}", outcome.data["text"])).citing([&outcome]));
        };
        if result["isError"] != true {
            self.played.entry(tool.into()).or_insert((arguments, result.clone()));
        }
        for (name, expression) in save {
            let value = self.names().with("json", result).evaluate(expression);
            self.saved
                .insert(name.clone(), value.map_err(|cause| fail(format!("{cause:#}")).citing([&outcome]))?);
        }
        self.work(page, "catchUp", self.bench.timing.reply.0.into()).await
    }

    /// Returns once the view has been told.
    async fn work(&self, page: &Page<'_>, method: &str, argument: Value) -> Outcome<()> {
        page.work(method, argument).await.map_err(|cause| match cause {
            BrowserError::Script(why) => fail(why.lines().next().unwrap_or_default()),
            other => other.into(),
        })?;
        Ok(page.work("catchUp", self.bench.timing.reply.0.into()).await.map(drop)?)
    }

    async fn host(&mut self, page: &Page<'_>, action: HostAction) -> Outcome<()> {
        let click =
            |button: &str| Step { click: Some(format!(".prompt.confirm {button}")), ..Step::default() };
        match action {
            HostAction::ExpireHandle => self.work(page, "expireHandle", Value::Null).await,
            HostAction::ToggleTheme => self.work(page, "toggleTheme", Value::Null).await,
            HostAction::Cancel | HostAction::Close => self.work(page, &action.to_string(), Value::Null).await,
            HostAction::Confirm => self.play_step(page, Frame::top(), &click(".yes")).await,
            HostAction::Decline => self.play_step(page, Frame::top(), &click(".no")).await,
            HostAction::Inline | HostAction::Fullscreen | HostAction::Pip => {
                self.work(page, "display", action.to_string().into()).await
            }
        }
    }

    /// The element must be there, or a misspelt locator would prove anything absent.
    async fn expect_absent(
        &self,
        page: &Page<'_>,
        locator: &str,
        text: &str,
        limit: Duration,
    ) -> Outcome<()> {
        page.settle().await?;
        let (player, started) = (self.player(page, self.view(page).await?), Instant::now());
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        loop {
            let why = match player.text_of(locator).await.map_err(of_step)? {
                Some(said) if said.contains(&text) => format!("it says {}", brief(&said.into())),
                Some(_) => return Ok(()),
                None => "nothing visible matches; name an element that stays, or use `wait_gone`".into(),
            };
            if started.elapsed() >= limit {
                return Err(fail(format!("after {} s, {why}", limit.as_secs_f64())));
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn expect_calls(
        &mut self,
        page: &Page<'_>,
        expected: &[ExpectedCall],
        ignore: &[String],
        limit: Duration,
    ) -> Outcome<()> {
        let mark = self.calls_mark;
        let calls = |showing: &Showing| -> Vec<Arc<Entry>> {
            let is_ignored = |entry: &Entry| ignore.iter().any(|name| entry.data["params"]["name"] == **name);
            let calls = showing.sent().into_iter().filter(|entry| entry.data["method"] == "tools/call");
            calls.filter(|entry| entry.seq > mark && !is_ignored(entry)).cloned().collect()
        };
        page.until(limit, |showing| calls(showing).len() >= expected.len()).await;
        page.settle().await?;
        let made = calls(&page.showing());
        self.calls_mark = made.last().map_or(mark, |last| last.seq);
        let fits = |(wanted, call): (&ExpectedCall, &Arc<Entry>)| {
            let params = &call.data["params"];
            params["name"] == wanted.tool
                && wanted.arguments.iter().all(|(key, value)| same(value, &params["arguments"][key]))
        };
        if made.len() == expected.len() && expected.iter().zip(&made).all(fits) {
            return Ok(());
        }
        let made_list = made.iter().map(|call| &call.data["params"]);
        let made_list = list(made_list.map(|params| (params["name"].as_str(), params["arguments"].clone())));
        let wanted =
            list(expected.iter().map(|call| (Some(call.tool.as_str()), call.arguments.clone().into())));
        Err(fail(format!("the view called {made_list}, in place of {wanted}")).citing(&made))
    }

    async fn compare(
        &mut self,
        page: &Page<'_>,
        file: &str,
        tool: Option<&String>,
        normalised: &[String],
    ) -> Outcome<()> {
        page.settle().await?;
        let replies = self.bench.relay.scene().replies.clone();
        let (_, reply) = (replies.iter().rfind(|(name, _)| tool.is_none_or(|tool| tool == name)))
            .ok_or_else(|| fail("no such call has been answered in this test"))?;
        let refused =
            || fail(format!("the call gave the error {}", brief(&reply.data["error"]))).citing([reply]);
        let result = reply.data.get("result").ok_or_else(refused)?;
        let golden =
            Golden { path: &self.plan.dir.join(file), normalised, redactor: self.bench.sandbox.redactor() };
        let finding = golden.judge(result, self.update_golden).unwrap_or_else(Finding::from);
        self.golden.insert(file.into(), finding.citing([reply]));
        Ok(())
    }
}

fn list<'a>(calls: impl Iterator<Item = (Option<&'a str>, Value)>) -> String {
    let words =
        calls.map(|(tool, arguments)| match arguments.as_object().filter(|given| !given.is_empty()) {
            Some(_) => format!("{} {}", tool.unwrap_or_default(), brief(&arguments)),
            None => tool.unwrap_or_default().into(),
        });
    Some(Vec::from_iter(words).join(", ")).filter(|all| !all.is_empty()).unwrap_or_else(|| "nothing".into())
}

/// A step's script is the plan's way to assert, so one that throws is a failure.
fn of_step(cause: StepError) -> Finding {
    let message = cause.message.strip_prefix("step 1 of plan, ").unwrap_or(&cause.message);
    match (cause.kind, &cause.browser) {
        (StepErrorKind::NotFound | StepErrorKind::Unmet, _) => fail(message),
        (_, Some(BrowserError::Script(_) | BrowserError::FrameGone)) => fail(message),
        _ => error(message),
    }
}

fn never_blank(showing: &Showing) -> Finding {
    let changes = showing.seen(Seen::Paint);
    match changes.iter().find(|change| change.data["painted"] == false) {
        Some(blank) => fail("the view went blank").citing([*blank]),
        None if changes.is_empty() => fail("the view never showed anything"),
        None => pass("the view always showed something"),
    }
}
