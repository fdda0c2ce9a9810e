//! Trying packages on a host, after learning which components it supports.

use hostproof_evidence::finding::Cause;
use hostproof_fixtures::plugin::{Component, Due, Launch, Package, Part};
use hostproof_harness::profile::Feature;
use hostproof_harness::stage::Within;

use super::observation::Observation;
use super::support::Support;
use crate::prelude::*;

pub async fn support(stage: &Stage) -> Outcome<Rc<Support>> {
    stage.need(Need::InstallPlugin)?;
    let support = stage.known(survey).await?;
    if !support.keeps_both {
        let lost = "of two valid plugins, only one loads; check that the `install_plugin` steps keep earlier packages";
        return Err(inconclusive(lost)
            .citing(&support.evidence)
            .because(Cause::NoPlugins)
            .in_new_case("two plugins", 2));
    }
    Ok(support)
}

async fn survey(stage: &Stage) -> Outcome<Support> {
    let earlier = Package::complete("valid, installed first");
    let installation = Installation::with(stage, Rc::new(Support::full()), &[&earlier]).await?;
    // Judged before they are removed, since removing one could make the host load the other.
    let support = installation.observe().await.map(|seen| shown_by(&seen, &earlier, &installation.control));
    installation.clear().await;
    support
}

fn shown_by(seen: &Observation, earlier: &Package, later: &Package) -> Support {
    let shows = |package: &Package| {
        package.parts.iter().any(|part| seen.sign_of(part).or(seen.attempt_at(part)).is_some())
    };
    // A server that started before its package was replaced shows too, so what the model is offered counts first.
    let offers = |package: &Package| package.parts.iter().any(|part| seen.on_offer(part).is_some());
    let parts = || later.parts.iter();
    Support {
        keeps_both: shows(earlier) == shows(later) && offers(earlier) == offers(later),
        loads: parts().filter(|part| seen.sign_of(part).is_some()).map(|part| part.component).collect(),
        tries: parts().filter(|part| seen.attempt_at(part).is_some()).map(|part| part.component).collect(),
        offers_tools: parts().any(|part| seen.offer_of(part).is_some()),
        evidence: seen.record_of(later),
    }
}

/// How a host started servers with a bare command: a name on PATH, and not a path.
pub struct BareStart {
    pub plain: Recorded<Launch>,
    /// Of a server whose one argument is `${PLUGIN_ROOT}`.
    pub with_placeholder: Option<Recorded<Launch>>,
}

/// Tells a host that cannot resolve a `./` command from one without stdio. `None` unless it is the former.
///
/// It has a round of its own, since a placeholder can make a host stop and ask, which would spoil the survey.
pub async fn bare_start(stage: &Stage) -> Outcome<Option<BareStart>> {
    if support(stage).await?.tries.contains(&Component::Stdio) {
        return Ok(None);
    }
    let relative = Part::stdio("./ command");
    let plain = Part::bare_stdio("bare command", &[]);
    let with_placeholder = Part::bare_stdio("bare command and a placeholder", &["${PLUGIN_ROOT}"]);
    let package =
        Package::empty("both kinds of command").with([&relative, &plain, &with_placeholder].map(Part::clone));
    let installation = Installation::with(stage, Rc::new(Support::full()), &[&package]).await?;
    let seen = installation.observe_and_clear().await?;
    if let Some(start) = seen.attempt_at(&relative) {
        return Err(inconclusive("the host starts a valid stdio server only now and then").citing([start]));
    }
    let with_placeholder = seen.launch(&with_placeholder).ok();
    Ok(seen.launch(&plain).ok().map(|plain| BareStart { plain, with_placeholder }))
}

/// Ends a check unless the host loads at least one of these components.
pub async fn need(stage: &Stage, wanted: &[Component]) -> Outcome<()> {
    let support = support(stage).await?;
    let any_of = |components: &[Component]| wanted.iter().any(|one| components.contains(one));
    let finding = if any_of(&support.loads) {
        return Ok(());
    } else if any_of(&support.tries) {
        inconclusive("precondition: the host reaches a valid plugin's server, but never asks for its tools")
    } else if wanted.contains(&Component::Skill)
        && !stage.has(Need::Model)
        && !stage.user().can(Action::ListSkills)
    {
        skipped("there is no model to be shown skills: add `list_skills` steps to the profile")
    } else if !support.loads.is_empty() || !support.tries.is_empty() {
        let names = Vec::from_iter(wanted.iter().map(ToString::to_string));
        unsupported(format!("the host loads plugins, but not a valid {}", names.join(" or ")))
    } else if stage.profile().expects(Feature::Plugins) {
        inconclusive(
            "the profile expects plugins, but nothing of a valid one loads; check the `install_plugin` steps",
        )
        .because(Cause::NoPlugins)
    } else {
        unsupported("nothing of a valid plugin loads")
    };
    Err(finding.citing(&support.evidence))
}

/// Installs the packages, looks, and removes them. It ends the check if they keep a valid plugin from loading.
pub async fn try_out(stage: &Stage, packages: &[&Package]) -> Outcome<Observation> {
    let seen = Installation::of(stage, packages).await?.observe_and_clear().await?;
    seen.need_control()?;
    Ok(seen)
}

/// Packages that are installed, and after them a fresh valid one, which is the control and the barrier.
pub struct Installation {
    stage: Stage,
    support: Rc<Support>,
    packages: Vec<Package>,
    control: Package,
    /// The entry for each package that was handed to the host.
    installed: Vec<Recorded>,
    sse_trial: Option<Part>,
}

impl Installation {
    pub async fn of(stage: &Stage, packages: &[&Package]) -> Outcome<Self> {
        Self::with(stage, support(stage).await?, packages).await
    }

    async fn with(stage: &Stage, support: Rc<Support>, packages: &[&Package]) -> Outcome<Self> {
        let (control, mut installed) = (Package::complete("valid, as a control"), Vec::new());
        for package in packages.iter().copied().chain([&control]) {
            installed.push(stage.plugins().install(package).await?);
        }
        Ok(Self {
            stage: stage.clone(),
            support,
            packages: packages.iter().copied().cloned().collect(),
            control,
            installed,
            sse_trial: None,
        })
    }

    /// Counts the host as one that supports sse if it contacts this server, which must be in one of the packages.
    pub fn trying_sse(self, server: &Part) -> Self {
        Self { sse_trial: Some(server.clone()), ..self }
    }

    pub async fn update(&mut self, next: &Package) -> Outcome<()> {
        self.installed.push(self.stage.plugins().update(next).await?);
        self.packages.retain(|package| package.name != next.name);
        self.packages.push(next.clone());
        Ok(())
    }

    pub async fn remove(&mut self, gone: &Package) -> Outcome<()> {
        self.packages.retain(|package| package.name != gone.name);
        self.stage.plugins().remove(gone).await
    }

    /// Has the host use its plugins, and waits for whatever is due.
    pub async fn observe(&self) -> Outcome<Observation> {
        let stage = &self.stage;
        let mut seen = Observation::begin(stage, &self.support, &self.control, &self.installed);
        let parts = || self.packages.iter().chain([&self.control]).flat_map(|package| &package.parts);
        seen.sse_trial.clone_from(&self.sse_trial);
        let all_due = || parts().all(|part| !seen.awaits(part)).then_some(());
        self.talk().await?;
        stage.witnessed(Within::Reply, all_due).await;
        // Only a host that has shown that it supports sse is given the whole time limit for those servers.
        if self.sse_trial.is_some() && !seen.supports(Component::Sse) {
            stage.quiet().await;
            if seen.supports(Component::Sse) {
                stage.witnessed(Within::Reply, all_due).await;
            }
        }
        // A host need not hold a turn back for a server that is still connecting.
        if parts().any(|part| seen.lacks_offer(part)) {
            self.talk().await?;
        }
        if parts().any(|part| part.component != Component::Skill && part.due != Due::Loaded) {
            stage.quiet().await;
        }
        if stage.user().can(Action::ListSkills) {
            let listing = stage.user().act(Action::ListSkills).await?;
            seen.listing = Some(stage.note("the host lists its skills", json!({"listing": listing})).seen());
        }
        Ok(seen)
    }

    pub async fn observe_and_clear(self) -> Outcome<Observation> {
        // Also after a failure, or the packages would weigh on every later check.
        let seen = self.observe().await;
        self.clear().await;
        seen
    }

    async fn talk(&self) -> Outcome<()> {
        self.stage.new_conversation().await?;
        if self.stage.has(Need::Model) {
            return self.stage.chat().await.map(drop);
        }
        // The nearest thing to a turn, for a host that lists tools only when it needs one.
        self.stage.ask(Ask::tool(Server::Demo, tool::ECHO)).await?.call().await.map(drop)
    }

    /// Only tidies up: a package that the host refused cannot be removed, and no later check shares a name with one.
    pub async fn clear(&self) {
        for package in self.packages.iter().chain([&self.control]) {
            drop(self.stage.plugins().remove(package).await);
        }
    }
}
