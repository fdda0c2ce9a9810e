//! Starts what a profile declares: its stubs, its processes and, for a desktop host, the application.

use anyhow::{Context, Result, bail};
use hostproof_fixtures::protocol::queries::early_tap;

use super::{Job, Session};
use crate::browser::{self, Browser, Display};
use crate::profile::Stub;
use crate::rig::{self, Launch, Process};

impl Session {
    pub(super) fn stubs(&self) -> Result<Vec<Stub>> {
        let render = |stub: &Stub| {
            let render =
                |template: &Option<String>| template.as_ref().map(|text| self.names.render(text)).transpose();
            let folder = render(&stub.folder)?.map(|folder| self.names.path(&folder));
            if let Some(missing) = folder.as_ref().filter(|folder| !folder.is_dir()) {
                bail!("the `folder` of the stub for {} does not exist: {}", stub.url, missing.display());
            }
            Ok(Stub {
                folder: folder.map(|folder| folder.to_string_lossy().into()),
                forward: render(&stub.forward)?,
                url: self.names.render(&stub.url)?,
                status: stub.status,
                headers: self.names.render_values(&stub.headers)?,
                body: self.names.render(&stub.body)?,
            })
        };
        self.profile.stubs.iter().map(render).collect()
    }

    pub(super) async fn start_desktop(&mut self, job: &Job) -> Result<Browser> {
        let desktop = self.profile.desktop.clone().context("the profile has no [desktop]")?;
        let window = desktop.window.map(|window| self.names.render(&window)).transpose()?;
        let (workspace, port) = (self.workspace.clone(), rig::free_port()?);
        let around = job.around(&workspace);
        self.display = Some(Display::start(&workspace).await?);
        self.start_processes(
            &[browser::desktop_flags(&around, port), job.setup.browser.args.clone()].concat(),
        )
        .await?;
        let application = self.process(&desktop.process).context("desktop.process names no process")?;
        let tap = early_tap();
        tokio::select! {
            attached = Browser::attach(&job.setup.browser, around, port, window.as_deref(), &tap) => {
                attached.inspect(|browser| job.film(browser))
            }
            ending = application.wait() => bail!(
                "`{}` {ending} before its window could be driven. Check its command: it must stay in the \
                 foreground and accept Chromium's flags. The end of its log:\n{}",
                desktop.process,
                application.tail()
            ),
        }
    }

    pub(super) async fn start_processes(&mut self, desktop_flags: &[String]) -> Result<()> {
        for declared in &self.profile.processes {
            let render = |template: &String| self.names.render(template);
            let mut launch = Launch {
                name: declared.name.clone(),
                command: declared.command.iter().map(render).collect::<Result<_>>()?,
                cwd: declared.cwd.as_ref().map(render).transpose()?.map(|cwd| self.names.path(&cwd)),
                env: self.names.render_values(&declared.env)?,
            };
            self.names.locate_program(&mut launch.command);
            if self.profile.desktop.as_ref().is_some_and(|desktop| desktop.process == declared.name) {
                launch.command.extend_from_slice(desktop_flags);
                launch.env.extend(self.display.iter().flat_map(Display::env));
            }
            let process = Process::spawn(&self.workspace, launch)?;
            if let Some(url) = &declared.ready {
                process.wait_ready(&render(url)?, self.timing.start.duration()).await?;
            }
            self.processes.push((declared.name.clone(), process));
        }
        Ok(())
    }
}
