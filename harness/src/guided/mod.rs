//! A guided run: the same checks on a client that we cannot start, drive or give a model to.
//!
//! ```text
//! check ─ stage ─┬─ the user     person.rs    tasks on the board, shown in the terminal and in each view
//!                ├─ the channel  channel.rs   a tool that each view calls, served by exchange.rs
//!                ├─ the page     page.rs      what a view can tell from inside
//!                └─ the model    calls.rs     the client's own, through prompts; pool.rs shares its calls
//! ```

mod board;
mod calls;
mod channel;
mod client;
mod exchange;
mod page;
mod person;
mod play;
mod pool;
mod remote;
mod stand_in;
mod task;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use hostproof_evidence::journal::{Kind, Party};
use hostproof_evidence::report::Report;
use hostproof_evidence::text;
use hostproof_evidence::verdict::Verdict;
use hostproof_fixtures::demo::Demo;

pub use self::board::{Board, Posted};
use self::client::Client;
use self::exchange::Exchange;
use self::play::Play;
use self::stand_in::StandIn;
pub use self::task::{Choice, Task};
use crate::needs::beyond_guided_run;
use crate::profile::Loaded;
use crate::runner::Event;
use crate::scenario::{Scenario, select};
use crate::scheduler::Work;
use crate::session::{Host, Job, Session};

/// A profile that starts nothing. The limits are for a client across the internet, and none is a limit on the person.
const PROFILE: &str = r#"
format = 1
name = "guided"
kind = "cli"
model = "none"
servers = 0
timing = { view = 6, reply = 8, quiet = 0.75 }
"#;

pub struct GuidedChecks<'a> {
    scenarios: &'a [Scenario],
    client: Rc<Client>,
    /// The verdicts of an earlier part of this run.
    pub earlier: Vec<Verdict>,
    /// A host to play the person on, with the job whose browser shows it.
    pub stand_in: Option<(&'a Host, &'a Job)>,
}

impl<'a> GuidedChecks<'a> {
    /// The caller then serves [`Self::server`] to the client.
    pub async fn start(job: &Job, scenarios: &'a [Scenario]) -> Result<Self> {
        let loaded = Loaded::of(toml::from_str(PROFILE)?);
        let session = Session::start(&Host { loaded, prepared: Default::default() }, job).await?;
        let exchange = Arc::new(Exchange::new(Board::default()));
        session.witnesses.demo.be_guided(exchange.clone());
        let client = Client::new(session.into(), exchange).into();
        Ok(Self { scenarios, client, earlier: Vec::new(), stand_in: None })
    }

    pub fn server(&self) -> &Demo {
        &self.client.session.witnesses.demo
    }

    pub fn board(&self) -> &Board {
        &self.client.exchange.board
    }

    async fn play(&self, on_event: &dyn Fn(Event)) {
        let checks = || self.scenarios.iter().flat_map(Scenario::checks);
        let earlier = |id| self.earlier.iter().find(|verdict| verdict.id == id);
        for check in checks() {
            let verdict =
                earlier(check.id).cloned().or_else(|| Some(beyond_guided_run(check)?.into_verdict(check)));
            verdict.into_iter().for_each(|verdict| on_event(Event::Verdict(verdict.into())));
        }
        let left =
            select(self.scenarios.to_vec(), |check| check.guided.is_some() && earlier(check.id).is_none());
        let total = checks().filter(|check| check.guided.is_some()).count();
        let done = Cell::new(total - left.iter().flat_map(Scenario::checks).count());
        self.board().set_progress(done.get(), total);
        let on_verdict = |verdict: Verdict| {
            done.set(done.get() + 1);
            self.board().set_progress(done.get(), total);
            on_event(Event::Verdict(verdict.into()));
        };
        Play::new(self.client.clone(), &on_verdict).all(left).await;
        self.client.exchange.end().await;
    }
}

impl Work for GuidedChecks<'_> {
    fn keys(&self) -> Vec<String> {
        self.scenarios.iter().flat_map(Scenario::checks).map(|check| check.id.into()).collect()
    }

    async fn play_round(&self, _: u16, on_event: &dyn Fn(Event)) -> Result<()> {
        let Some((host, job)) = self.stand_in else {
            self.play(on_event).await;
            return Ok(());
        };
        let canary = self.client.session.guard.loopback_url("");
        let stand_in = StandIn::start(host, job, self.server().clone(), self.board().clone(), canary).await?;
        let played = tokio::select! {
            () = self.play(on_event) => Ok(()),
            broken = stand_in.work() => Err(broken),
        };
        stand_in.stop().await;
        played
    }

    /// Notes what the client has told the server of itself.
    fn conclude(&self, report: &mut Report) {
        let frames = self
            .client
            .session
            .journal
            .after(0, |entry| entry.kind == Kind::Mcp && entry.from == Party::Host);
        let places = ["/params/clientInfo", "/params/_meta/io.modelcontextprotocol~1clientInfo"];
        let Some(info) =
            frames.iter().find_map(|frame| places.iter().find_map(|place| frame.data.pointer(place)))
        else {
            return;
        };
        let [name, version] =
            ["name", "version"].map(|key| text::cut(&text::line(info[key].as_str().unwrap_or_default()), 80));
        report.run.notes.push(format!("the client calls itself {name} {version}"));
    }
}
