//! The least that a run can cost: one host, one browser and so many views, with nothing judged and nothing stored.

use std::cell::RefCell;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use hostproof_evidence::check::Check;
use hostproof_evidence::finding::{Outcome, pass};
use hostproof_evidence::verdict::Status;
use hostproof_fixtures::view::Fixture;
use hostproof_harness::planner::Batch;
use hostproof_harness::runner::{Event, Host, Setup, Worker};
use hostproof_harness::scenario::Scenario;
use hostproof_harness::stage::Stage;
use hostproof_harness::{profile, rig, source};

const FLOOR: Check = Check { id: "floor", ..Check::BASE };
static VIEWS: OnceLock<usize> = OnceLock::new();

async fn open_each(stage: &Stage) -> Outcome {
    for _ in 0..VIEWS.get().copied().unwrap_or_default() {
        stage.fresh_view(Fixture::Counter).await?;
    }
    Ok(pass("they all opened", stage.note("has opened them all", ())))
}

pub fn open_views(host: &str, views: usize) -> Result<()> {
    hostproof_harness::os::set_own_binary(crate::HOSTPROOF);
    VIEWS.get_or_init(|| views);
    let loaded = profile::load(host, &[])?;
    let host = Host { prepared: source::prepare(&loaded)?, loaded };
    rig::isolate();
    let verdicts = RefCell::new(Vec::new());
    tokio::runtime::Runtime::new()?.block_on(async {
        let worker = Worker::new(Setup::without_evidence()).await?;
        let keep = |event| {
            if let Event::Verdict(verdict) = event {
                verdicts.borrow_mut().push(verdict);
            }
        };
        worker
            .run(
                &host,
                &Default::default(),
                [&Batch(vec![Scenario::new("floor").check(&FLOOR, open_each)])],
                &keep,
            )
            .await?;
        worker.finish().await;
        anyhow::Ok(())
    })?;
    for verdict in verdicts.into_inner() {
        ensure!(verdict.status == Status::Pass, "a view did not open: {}", verdict.observed);
    }
    Ok(())
}
