//! Walks the chain from an installed browser to a view's handshake, and stops at the first link that is broken.

mod chain;
mod link;
mod testimony;

use std::rc::Rc;

pub use self::link::{Advice, Break, Link, Listener};
use crate::browser::{self, BrowserOptions};
use crate::profile::{HostKind, Profile};
use crate::session::{Host, Job, Session, Setup, running};
use crate::stage::Stage;

/// Looks for the programs that drive this kind of host. It starts nothing.
pub fn find_programs(profile: &Profile, options: &BrowserOptions, to: &dyn Listener) -> Result<(), Break> {
    if profile.kind == HostKind::Cli || options.webdriver.is_some() {
        return Ok(());
    }
    if profile.kind == HostKind::Web {
        let found = browser::find_browser(options.engine, options.browser_path.as_deref());
        let found = found.map_err(|cause| Link::Browser.broken(cause))?;
        to.holds(Link::Browser, &found.map_or("the driver's own".into(), |path| path.display().to_string()));
    }
    let found = browser::find_driver(options);
    to.holds(Link::Driver, &found.map_err(|cause| Link::Driver.broken(cause))?.display().to_string());
    Ok(())
}

/// Starts the host and has it show one view. With `waits`, a host that is already running is waited for.
pub async fn walk(host: &Host, setup: Setup, waits: bool, to: &dyn Listener) -> Result<(), Break> {
    setup.journal.begin("doctor");
    let job = Job::new(setup).await.map_err(|cause| Link::Isolation.broken(cause))?;
    let walked = walk_with(host, &job, waits, to).await;
    job.quit().await;
    walked
}

async fn walk_with(host: &Host, job: &Job, waits: bool, to: &dyn Listener) -> Result<(), Break> {
    if host.loaded.profile.kind == HostKind::Web {
        let browser = job.browser().await.map_err(|cause| Link::Started.broken(cause))?;
        to.holds(Link::Started, &browser.describe());
    }
    let session = Rc::new(Session::start(host, job).await.map_err(|cause| Link::Process.broken(cause))?);
    if job.setup.keep_state {
        to.notice(&session.where_state_is());
    }
    for process in &session.profile.processes {
        to.holds(Link::Process, &process.name);
    }
    if session.profile.is_already_running() {
        to.notice(&session.directions());
        if waits {
            to.notice(running::PRESS_ENTER);
            running::enter_pressed().await;
        }
    }
    if let Some(browser) = &session.browser {
        // A browser that cannot tell of its requests only gives less to quote.
        drop(browser.record_failed_requests().await);
    }
    let stage = Stage::new(session.clone(), Default::default());
    let walked = chain::follow(&stage, to).await;
    stage.close();
    let Err(broken) = walked else { return Ok(()) };
    let picture = session.screenshot(job, &broken.link.to_string()).await;
    let crash = session.crash().map(|crash| Link::Process.broken(crash));
    Err(Break { picture, ..crash.unwrap_or_else(|| broken.with_testimony(testimony::gather(&session))) })
}
