//! Trying packages on a host, and learning first which components it supports at all.

use std::rc::Rc;

use hostproof_harness::finding::Cause;
use hostproof_harness::profile::Feature;

use super::prelude::*;

/// What the host made of two valid packages.
pub struct Support {
    pub loads: Vec<Component>,
    /// The servers that it started or contacted, whether or not it then connected.
    pub tries: Vec<Component>,
    /// Whether the model is told of a server's tools. Some hosts keep them behind a search.
    pub offers_tools: bool,
    /// Whether two valid plugins load side by side, which every check needs for its control.
    keeps_both: bool,
    pub evidence: Vec<Arc<Entry>>,
}

impl Support {
    /// The most that a host could do, which is what to wait for while nothing is known.
    fn full() -> Self {
        Self {
            loads: EVERYTHING.into(),
            tries: SERVERS.into(),
            offers_tools: true,
            keeps_both: true,
            evidence: Vec::new(),
        }
    }
}

pub async fn support(stage: &Stage) -> Outcome<Rc<Support>> {
    if !stage.can(Action::InstallPlugin) && !stage.profile().expects(Feature::Plugins) {
        return Err(unsupported("the profile neither expects plugins nor has `install_plugin` steps"));
    }
    if !stage.can(Action::InstallPlugin) {
        return Err(skipped("the profile expects plugins: add `install_plugin` steps"));
    }
    let support = stage.trait_of_host(survey).await?;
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
    let bench = Bench::with(stage, Rc::new(Support::full()), &[&earlier]).await?;
    let sight = bench.look().await?;
    let shows = |package: &Package| {
        package.parts.iter().any(|part| sight.sign_of(part).or(sight.attempt_at(part)).is_some())
    };
    // A server that started before its package was replaced shows too, so what the model is offered counts first.
    let offers = |package: &Package| package.parts.iter().any(|part| sight.on_offer(part).is_some());
    let parts = || bench.control.parts.iter();
    let support = Support {
        keeps_both: shows(&earlier) == shows(&bench.control) && offers(&earlier) == offers(&bench.control),
        loads: parts().filter(|part| sight.sign_of(part).is_some()).map(|part| part.component).collect(),
        tries: parts().filter(|part| sight.attempt_at(part).is_some()).map(|part| part.component).collect(),
        offers_tools: parts().any(|part| sight.offer_of(part).is_some()),
        evidence: sight.record_of(&bench.control),
    };
    bench.clear().await;
    Ok(support)
}

/// Ends a check unless the host loads at least one of these components.
pub async fn need(stage: &Stage, wanted: &[Component]) -> Outcome<()> {
    let support = support(stage).await?;
    let any_of = |components: &[Component]| wanted.iter().any(|one| components.contains(one));
    let finding = if any_of(&support.loads) {
        return Ok(());
    } else if any_of(&support.tries) {
        inconclusive("precondition: the host reaches a valid plugin's server, but never asks for its tools")
    } else if wanted.contains(&Component::Skill) && !stage.has_model() && !stage.can(Action::ListSkills) {
        skipped("there is no model to be shown skills: add `list_skills` steps to the profile")
    } else if !support.loads.is_empty() || !support.tries.is_empty() {
        let names: Vec<_> = wanted.iter().map(ToString::to_string).collect();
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
pub async fn try_out(stage: &Stage, packages: &[&Package]) -> Outcome<Sight> {
    let bench = Bench::install(stage, packages).await?;
    let sight = bench.look().await?;
    bench.clear().await;
    sight.need_control()?;
    Ok(sight)
}

/// Packages that are installed, and after them a fresh valid one: the control, and the barrier.
pub struct Bench {
    stage: Stage,
    support: Rc<Support>,
    packages: Vec<Package>,
    control: Package,
    installed: Vec<Arc<Entry>>,
}

impl Bench {
    pub async fn install(stage: &Stage, packages: &[&Package]) -> Outcome<Self> {
        Self::with(stage, support(stage).await?, packages).await
    }

    async fn with(stage: &Stage, support: Rc<Support>, packages: &[&Package]) -> Outcome<Self> {
        let control = Package::complete("valid, as a control");
        let mut installed = Vec::new();
        for package in packages.iter().copied().chain([&control]) {
            installed.push(stage.install_plugin(package).await?);
        }
        let packages = packages.iter().copied().cloned().collect();
        Ok(Self { stage: stage.clone(), support, packages, control, installed })
    }

    pub async fn update(&mut self, next: &Package) -> Outcome<()> {
        self.installed.push(self.stage.update_plugin(next).await?);
        self.packages.retain(|package| package.name != next.name);
        self.packages.push(next.clone());
        Ok(())
    }

    pub async fn remove(&mut self, gone: &Package) -> Outcome<()> {
        self.packages.retain(|package| package.name != gone.name);
        self.stage.remove_plugin(gone).await
    }

    /// Has the host use its plugins, and waits for whatever is due.
    pub async fn look(&self) -> Outcome<Sight> {
        let stage = &self.stage;
        let mut sight = Sight::new(stage, &self.support, &self.control, &self.installed);
        let parts = || self.packages.iter().chain([&self.control]).flat_map(|package| &package.parts);
        self.talk().await?;
        let connected = async || Ok(parts().all(|part| !sight.awaits(part)).then_some(()));
        stage.until(stage.limits().reply, connected).await?;
        // A host need not hold a turn back for a server that is still connecting.
        if parts().any(|part| sight.lacks_offer(part)) {
            self.talk().await?;
        }
        if parts().any(|part| part.component != Component::Skill && part.due != Due::Loaded) {
            stage.quiet().await;
        }
        if stage.can(Action::ListSkills) {
            let listing = stage.act(Action::ListSkills).await?;
            sight.listing = Some(stage.note("the host lists its skills", json!({"listing": listing})));
        }
        Ok(sight)
    }

    async fn talk(&self) -> Outcome<()> {
        self.stage.new_conversation().await?;
        if self.stage.has_model() {
            self.stage.chat().await?;
        } else {
            // The nearest thing to a turn, for a host that lists tools only when it needs one.
            self.stage.ask(Ask::tool(Server::Demo, tool::ECHO)).await?.call().await?;
        }
        Ok(())
    }

    /// Only tidies up: a package that the host refused cannot be removed, and no later check shares a name with one.
    pub async fn clear(&self) {
        for package in self.packages.iter().chain([&self.control]) {
            drop(self.stage.remove_plugin(package).await);
        }
    }
}
