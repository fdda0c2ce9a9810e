//! Plays one test of a plan.

mod account;
mod calls;
mod goldens;
mod speech;

use std::collections::HashMap;
use std::time::Duration;

use hostproof_evidence::check::Check;
use hostproof_evidence::finding::{Finding, Outcome, cases, error, fail, inconclusive, pass, skipped};
use hostproof_evidence::journal::{Kind, Party, Seq};
use hostproof_evidence::json::brief;
use hostproof_evidence::text;
use hostproof_evidence::verdict::{Status, Verdict};
use serde_json::{Map, Value, json};

use self::account::{Account, describe};
use self::goldens::Goldens;
use super::checks::Checks;
use super::driver::{Act, Opening};
use super::golden;
use super::page::{Page, PageOptions, on_fresh_page};
use super::plan::{Plan, Speech, Test, Verb};
use super::session::AppSession;
use super::view_log::ViewLog;
use crate::browser::{BrowserError, Frame};
use crate::profile::{Names, Seconds, Step};
use crate::steps::{Player, StepError, StepErrorKind};
use crate::wait::Wait;

/// For each tool, the arguments and result of the plan's first call that succeeded.
pub(super) type PlannedCalls = HashMap<String, (Value, Value)>;

pub(super) struct PlanTest<'a> {
    session: &'a AppSession<'a>,
    plan: &'a Plan,
    planned_calls: &'a mut PlannedCalls,
    saved: Map<String, Value>,
    /// An `expect_calls` step has judged the calls up to this entry.
    calls_mark: Seq,
    /// The same for each other kind of `expect_` step.
    speech_marks: HashMap<Speech, Seq>,
    goldens: Goldens<'a>,
    screenshot: Option<String>,
}

impl<'a> PlanTest<'a> {
    pub fn new(
        session: &'a AppSession<'a>,
        plan: &'a Plan,
        update_golden: bool,
        planned_calls: &'a mut PlannedCalls,
    ) -> Self {
        let (saved, calls_mark, speech_marks, screenshot) = Default::default();
        let goldens = Goldens { dir: &plan.dir, update: update_golden, found: HashMap::new() };
        Self { session, plan, planned_calls, saved, calls_mark, speech_marks, goldens, screenshot }
    }

    /// The test's verdict, and one for each of its golden files.
    pub async fn judge(mut self, test: &Test, checks: &Checks) -> Vec<Verdict> {
        let began = self.session.journal().begin(&test.name);
        let options = PageOptions {
            conditions: &test.conditions,
            may_write: true,
            for_workbench: json!({}),
            design: None,
        };
        let (Ok(finding) | Err(finding)) = match self.session.options.host.is_some()
            && test.conditions.need_workbench()
        {
            true => Err(skipped("of a plan's conditions, only the gate can be applied with --host")),
            false => {
                on_fresh_page(self.session, options, async |page| self.play(page, test, checks).await).await
            }
        };
        let if_unreached = if finding.status == Status::Skipped { skipped } else { inconclusive };
        let verdict = |check: &Check, subject: &String, finding: Finding| Verdict {
            subject: Some(subject.clone()),
            scenario: test.name.clone(),
            screenshot: self.screenshot.clone(),
            ..finding.into_verdict(check)
        };
        let of_files = test.golden_files().map(|file| {
            let unreached = || if_unreached(format!("the test \"{}\" ended before this step", test.name));
            let (finding, filmstrip) =
                self.goldens.found.remove(file).unwrap_or_else(|| (unreached(), Vec::new()));
            let plain = verdict(checks.of_each_golden_file, file, finding);
            let screenshot =
                filmstrip.last().map(|still| still.screenshot.clone()).or(plain.screenshot.clone());
            Verdict { screenshot, filmstrip, ..plain }
        });
        let of_test = self.session.illustrated(verdict(checks.of_each_test, &test.name, finding), began);
        std::iter::once(of_test).chain(of_files).collect()
    }

    async fn play(&mut self, page: &Page<'_>, test: &Test, checks: &Checks) -> Outcome {
        let mut steps = self.steps(page, test, checks.of_each_test).await;
        if steps.status == Status::Error {
            self.screenshot = page.screenshot(&test.name).await;
            return Err(steps);
        }
        page.settle().await?;
        // The conduct of a view is judged by what it shows, too.
        if steps.status != Status::Skipped && page.log().has_loaded() {
            page.look(&test.name).await?;
        }
        let log = page.log();
        if let (Status::Fail, Some((_, refusal))) = (steps.status, log.refused_requests().first()) {
            let why =
                format!("the guard {}, which the view declares; then {}", refusal.summary, steps.observed);
            steps = inconclusive(why).citing([*refusal]);
        }
        let all_held = steps.status == Status::Pass;
        let mut found = vec![("steps", steps)];
        found.extend((checks.conduct)(&log));
        found.extend(test.never_blank.then(|| ("never blank", never_blank(&log))));
        if all_held && test.conditions.out_of_order == Some(true) && !log.has_overtaken_call() {
            let why = "no two calls were under way at once, so no answer could come out of order";
            found.push(("out of order", inconclusive(why)));
        }
        self.screenshot = page.screenshot(&test.name).await;
        Ok(cases(found))
    }

    /// Plays the steps up to the first that does not hold, and cites the end of each.
    async fn steps(&mut self, page: &Page<'_>, test: &Test, check: &Check) -> Finding {
        let journal = self.session.journal();
        let account = Account { journal, check: format!("{}[{}]", check.id, test.name) };
        let (mut endings, mut stopped_by) = (Vec::new(), None);
        for (number, (verb, timeout)) in (1..).zip(&test.steps) {
            let (did, began) = (describe(verb, &self.names()), journal.mark());
            if stopped_by.is_some() {
                account.unreached(number, did);
                continue;
            }
            let obstacle = self.step(page, verb, timeout.unwrap_or(self.session.timing.step)).await.err();
            endings.push(account.played(number, did, began, obstacle.as_ref()));
            stopped_by = obstacle.map(|it| prefixed(&format!("step {number}, "), it));
        }
        let held = || pass(format!("{} held", text::count(test.steps.len(), "step")), page.log());
        stopped_by.unwrap_or_else(held).citing(&endings)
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
                let result = self.canned(result)?;
                (self.begin("deliver"), deliver(page, &result, arguments.as_ref()).await)
            }
            Verb::Answer { tool, result } => {
                let result = self.canned(result)?;
                self.session.relay.page_state().canned.entry(tool.clone()).or_default().push_back(result);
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
                let label = self.begin("expect_calls");
                let judged = calls::expect(page, self.calls_mark, &calls, ignore, limit).await;
                (label, judged.map(|mark| self.calls_mark = mark))
            }
            Verb::Golden { file, tool, normalise } => (
                self.begin(&format!("golden {file}")),
                self.goldens.compare_result(page, file, tool.as_ref(), normalise).await,
            ),
            Verb::Screenshot { file, tolerance } => (
                self.begin(&format!("screenshot {file}")),
                self.goldens.compare_picture(page, file, *tolerance).await,
            ),
            Verb::Expect(speech, wanted) => {
                let (wanted, label) = (names.render_json(wanted)?, self.begin(&speech.to_string()));
                let mark = self.speech_marks.entry(*speech).or_default();
                (label, speech::expect(page, *mark, *speech, &wanted, limit).await.map(|next| *mark = next))
            }
            Verb::Host(action) => {
                (self.begin(&format!("host {action}")), act(page, Act::Host(*action)).await)
            }
            Verb::Minting(minting) => {
                if let Some(gate) = &mut self.session.relay.page_state().gate {
                    gate.settings.minting = *minting;
                }
                (self.begin(&format!("minting {}", json!(minting))), Ok(()))
            }
        };
        done.map_err(|finding| prefixed(&format!("{label}: "), finding))
    }

    fn begin(&self, label: &str) -> String {
        self.session.journal().append(Kind::Step, (Party::Harness, Party::Host), "", label, Value::Null);
        label.into()
    }

    fn player<'p>(&self, page: &'p Page<'_>, frame: Frame) -> Player<'p>
    where
        'a: 'p,
    {
        let (session, browser) = (self.session, Some(&*page.browser));
        Player {
            browser,
            workspace: &session.workspace,
            journal: session.journal(),
            limit: session.timing.step.duration(),
            frame,
        }
    }

    async fn view(&self, page: &Page<'_>) -> Outcome<Frame> {
        page.driver.view().await?.ok_or_else(|| unmet(page, "no view is shown"))
    }

    async fn in_view(&mut self, page: &Page<'_>, step: &Step) -> Outcome<()> {
        let needs_no_view = step.http.is_some() || step.exec.is_some() || step.sleep.is_some();
        let frame = if needs_no_view { Frame::top() } else { self.view(page).await? };
        let (player, names) = (self.player(page, frame), self.names());
        let played = player.play("plan", std::slice::from_ref(step), &names, &mut self.saved).await;
        played.map_err(|cause| of_step(page, cause))?;
        // Another host may ask the user about a call that the step led to, while a later step waits for its result.
        if page.driver.is_polled() {
            page.settle().await?;
        }
        Ok(())
    }

    async fn start(
        &mut self,
        page: &Page<'_>,
        tool: &str,
        arguments: Value,
        call: bool,
        save: &[(String, String)],
    ) -> Outcome<()> {
        let opening = if call { Opening::Call } else { Opening::Show };
        let view = page.start(tool, &arguments, opening).await?;
        if self.session.tools.iter().any(|listed| listed.name() == tool && listed.has_view()) {
            page.await_handshake(&view, opening).await?;
            let own = page.log().of_view(&view);
            if let Some(lost) = own.lost() {
                return Err(fail(&lost.reason, &lost.entry));
            } else if page.driver.is_polled() && !own.has_loaded() {
                // Some hosts show a view only once there is a result.
                return if call {
                    Err(fail("the host showed no view of the call", page.log()))
                } else {
                    Ok(())
                };
            } else if !own.is_initialized() {
                return Err(fail("the view did not complete its handshake", own));
            }
        }
        if !call {
            return Ok(());
        }
        page.await_call_end(&view).await?;
        let own = page.log().of_view(&view);
        let (result, entry) = own.result().ok_or_else(|| match own.cancellation() {
            Some(end) => fail(format!("the call gave no result: {}", json!(end.reason)), &end.entry),
            None => unmet(page, "the server hangs: it did not answer"),
        })?;
        if !result.is_error() {
            self.planned_calls.entry(tool.into()).or_insert((arguments, result.0.clone()));
        }
        for (name, expression) in save {
            let value = self.names().with("json", result.0).evaluate(expression);
            self.saved.insert(name.clone(), value.map_err(|cause| fail(format!("{cause:#}"), entry))?);
        }
        if page.driver.is_polled() { page.settle().await.map(drop) } else { page.catch_up().await }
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
        let (player, wait) = (self.player(page, self.view(page).await?), Wait::up_to(limit));
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        loop {
            let why = match player.text_of(locator).await.map_err(|cause| of_step(page, cause))? {
                Some(said) if said.contains(&text) => format!("it says {}", brief(&said.into())),
                Some(_) => return Ok(()),
                None => "nothing visible matches; name an element that stays, or use `wait_gone`".into(),
            };
            if !wait.again().await {
                return Err(unmet(page, format!("after {} s, {why}", limit.as_secs_f64())));
            }
        }
    }
}

/// Returns once the view has been told. An act for which the host is in no state does not hold.
async fn act(page: &Page<'_>, act: Act<'_>) -> Outcome<()> {
    page.driver.act(act).await.map_err(|obstacle| match obstacle.status {
        Status::Inconclusive => unmet(page, obstacle.observed),
        _ => obstacle,
    })?;
    page.catch_up().await
}

async fn deliver(page: &Page<'_>, result: &Value, arguments: Option<&Value>) -> Outcome<()> {
    act(page, Act::Deliver { result, arguments }).await?;
    if page.driver.is_polled() {
        page.await_handshake(&page.latest_view(), Opening::Show).await?;
        page.settle().await?;
    }
    Ok(())
}

fn prefixed(prefix: &str, finding: Finding) -> Finding {
    let observed = format!("{prefix}{}", finding.observed);
    finding.reworded(observed)
}

/// A step that did not hold. [`PlanTest::steps`] adds the step's own entry to the evidence.
fn unmet(page: &Page, observed: impl Into<String>) -> Finding {
    fail(observed, page.log())
}

/// A step's script is the plan's way to assert, so one that throws is a failure.
fn of_step(page: &Page, cause: StepError) -> Finding {
    let message = cause.message.strip_prefix("step 1 of plan, ").unwrap_or(&cause.message);
    match (cause.kind, &cause.browser) {
        (StepErrorKind::NotFound | StepErrorKind::Unmet, _) => unmet(page, message),
        (_, Some(BrowserError::Script(_) | BrowserError::FrameGone)) => unmet(page, message),
        _ => error(message),
    }
}

fn never_blank(log: &ViewLog) -> Finding {
    let changes = log.paints();
    match changes.iter().find(|change| !change.painted) {
        Some(blank) => fail("the view went blank", &blank.entry),
        None if changes.is_empty() => fail("the view never showed anything", log),
        None => {
            pass("the view always showed something", log).citing(changes.iter().map(|change| &change.entry))
        }
    }
}
