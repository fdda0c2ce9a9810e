use std::path::PathBuf;

use console::{Style, style};
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::RunFolder;
use hostproof_evidence::text;
use hostproof_harness::doctor::{self, Advice, Break, Link, Listener};
use hostproof_harness::os::installed;
use hostproof_harness::os::signals::interruption;
use hostproof_harness::profile::Loaded;
use hostproof_harness::rig::{self, Isolation};
use hostproof_harness::runner::Host;
use hostproof_harness::source;

use crate::browser_args::BrowserArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::host_args::HostArgs;
use crate::output;

/// Find out why a host does not show a view, and say what to change
///
/// Checks the browser, its driver and isolation. Then it starts the host and follows one prompt to the view's
/// handshake, stopping at the first broken link, with exit code 3. Without --host it tests this machine.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hostproof doctor\n  hostproof doctor --host hostproof.toml --headed")]
pub struct Args {
    #[command(flatten)]
    host: HostArgs,
    /// Where to write the logs, the journal and a screenshot of what went wrong
    #[arg(long, value_name = "DIR", default_value = "results/runs/doctor")]
    out: PathBuf,
    #[command(flatten)]
    browser: BrowserArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let loaded = self.host.load()?;
        let screen = Screen { redactor: Redactor::default() };
        rig::hide_users_values(&loaded.profile.pass_env, &screen.redactor);
        let host = match self.prepare(loaded, &screen) {
            Ok(host) => host,
            Err(broken) => return Ok(screen.broken(&broken)),
        };
        let folder = RunFolder::claim(&self.out, &screen.redactor).map_err(Failure::bad_input)?;
        let setup = self.host.setup(&self.browser, &folder, &screen.redactor)?;
        super::block_on(async {
            let walked = tokio::select! {
                biased;
                number = interruption() => return Ok(Exit::Signal(number)),
                walked = doctor::walk(&host, setup, self.host.wait, &screen) => walked,
            };
            let Err(broken) = walked else {
                screen.notice(&format!("\nEvery link holds. Next: {}", self.host.run_command(&self.browser)));
                if self.host.is_default() {
                    screen.notice("To write a profile for a host of your own: hostproof init");
                }
                return Ok(Exit::AsExpected);
            };
            let exit = screen.broken(&broken);
            for path in broken.picture.iter().map(String::as_str).chain(["logs", "journal.jsonl"]) {
                screen.detail("see", &self.out.join(path).display().to_string());
            }
            Ok(exit)
        })
    }

    /// The links that come before anything is started.
    fn prepare(&self, loaded: Loaded, screen: &Screen) -> Result<Host, Break> {
        doctor::find_programs(&loaded.profile, &self.browser.options(), screen)?;
        let prepared = source::prepare(&loaded).map_err(|cause| Link::Sources.broken(cause))?;
        for source in &prepared.sources {
            screen.holds(Link::Sources, &source.pin);
        }
        match self.browser.isolate(&loaded.profile) {
            Isolation::Namespace => screen.holds(Link::Isolation, &Isolation::Namespace.to_string()),
            open => {
                screen.row(Style::new().yellow(), "note", Link::Isolation, &open.to_string());
                screen.detail("so", "the checks run, but nothing keeps the host from the network");
                if installed::restricts_user_namespaces() {
                    screen.detail("fix", installed::ALLOW_USER_NAMESPACES);
                }
            }
        }
        Ok(Host { loaded, prepared })
    }
}

struct Screen {
    redactor: Redactor,
}

impl Screen {
    fn row(&self, look: Style, word: &str, link: Link, seen: &str) {
        let seen = text::line(&self.redactor.apply(seen));
        self.notice(format!("{} {link:<26}{seen}", look.apply_to(format!("{word:<7}"))).trim_end());
    }

    fn detail(&self, name: &str, value: &str) {
        let value = text::block(&self.redactor.apply(value), &" ".repeat(15));
        self.notice(&format!("        {}{value}", style(format!("{name:<7}")).dim()));
    }

    fn broken(&self, broken: &Break) -> Exit {
        self.row(Style::new().red().bold(), "BROKEN", broken.link, "");
        self.detail("seen", &broken.seen);
        broken.said.iter().for_each(|quote| self.detail(&quote.source.to_string(), &quote.text));
        match &broken.advice {
            Some(Advice::Fix(fix)) => self.detail("fix", fix),
            Some(Advice::DependsOn(things)) => self
                .detail("check", &format!("hostproof saw no other cause. This link depends on:\n{things}")),
            None => {}
        }
        Exit::Broken
    }
}

impl Listener for Screen {
    fn holds(&self, link: Link, seen: &str) {
        self.row(Style::new().green(), "ok", link, seen);
    }

    fn notice(&self, text: &str) {
        // The exit code still tells the outcome.
        let _ = output::print(&format!("{text}\n"));
    }
}
