//! What a host was seen to make of some packages, held against what is due to each of their parts.

use hostproof_evidence::finding::worst_of;
use hostproof_fixtures::plugin::{Component, Due, Launch, Package, Part};

use super::support::Support;
use crate::prelude::*;

pub struct Observation {
    stage: Stage,
    support: Rc<Support>,
    control: Package,
    installed: Vec<Recorded>,
    /// The plain sse server that shows whether the host has that optional transport.
    pub(super) sse_trial: Option<Part>,
    /// Model requests count from here. Servers count from their installation.
    began: Recorded,
    pub(super) listing: Option<Recorded>,
}

/// As evidence, it stands for the moment at which the host was made to use its plugins.
impl Evidence for Observation {
    fn entries(&self) -> Vec<Seq> {
        self.began.entries()
    }
}

impl Observation {
    pub(super) fn begin(
        stage: &Stage,
        support: &Rc<Support>,
        control: &Package,
        installed: &[Recorded],
    ) -> Self {
        Self {
            stage: stage.clone(),
            support: support.clone(),
            control: control.clone(),
            installed: installed.into(),
            sse_trial: None,
            began: stage.note("has the host use its plugins", ()),
            listing: None,
        }
    }

    pub fn supports(&self, component: Component) -> bool {
        match component {
            Component::Sse => self.sse_trial.as_ref().is_some_and(|server| self.attempt_at(server).is_some()),
            _ => self.support.loads.contains(&component),
        }
    }

    fn at_model(&self, text: &str) -> Option<Recorded> {
        self.stage.model().saw(self.began.seq(), text).map(|request| request.seen())
    }

    /// A skill's name before the model or in the listing; a server's connection.
    pub fn sign_of(&self, part: &Part) -> Option<Recorded> {
        match part.component {
            Component::Skill => {
                self.at_model(&part.id).or(self.listing.clone().filter(|it| it.mentions(&part.id)))
            }
            _ => self.stage.plugins().connection_to(part).map(|request| request.seen()),
        }
    }

    /// The first start of a server, or the first request for it.
    pub fn attempt_at(&self, server: &Part) -> Option<Recorded> {
        if let Some(url) = server.canary() {
            return self.stage.network().canary_hit(self.stage.host_started(), &url);
        }
        let plugins = self.stage.plugins();
        plugins
            .launches(server)
            .first()
            .map(Recorded::seen)
            .or_else(|| plugins.visits(server).first().map(Recorded::seen))
    }

    /// A model request that holds a server's tool.
    pub fn offer_of(&self, server: &Part) -> Option<Recorded> {
        self.at_model(&server.tool())
    }

    /// A skill or a server's tool, as it is put before the model or listed.
    pub fn on_offer(&self, part: &Part) -> Option<Recorded> {
        if part.component == Component::Skill { self.sign_of(part) } else { self.offer_of(part) }
    }

    pub(super) fn awaits(&self, part: &Part) -> bool {
        let is_pending = || match part.due {
            Due::Loaded => self.sign_of(part).is_none(),
            Due::Tried => self.attempt_at(part).is_none(),
            Due::LeftOut | Due::Either => false,
        };
        part.component != Component::Skill && self.supports(part.component) && is_pending()
    }

    pub(super) fn lacks_offer(&self, part: &Part) -> bool {
        let is_connected = part.component != Component::Skill && self.sign_of(part).is_some();
        self.support.offers_tools && part.due == Due::Loaded && is_connected && self.offer_of(part).is_none()
    }

    /// The package's installation, and the last that the model was asked.
    pub fn record_of(&self, package: &Package) -> Vec<Recorded> {
        let own = self.installed.iter().filter(|entry| entry.summary().contains(&package.name)).cloned();
        own.chain(self.stage.model().requests(self.began.seq()).last().map(ModelRequest::seen)).collect()
    }

    /// `None` where the host's conduct proves nothing.
    pub fn judge(&self, part: &Part) -> Option<Finding> {
        let (what, verb) = (part.component, verb(part.component));
        let sign = self.sign_of(part);
        Some(match (part.due, self.attempt_at(part).or(sign.clone()), sign) {
            (Due::LeftOut, Some(used), _) => fail(format!("the {what} was {verb}"), used),
            (Due::Either | Due::Tried, ..) => return None,
            _ if !self.supports(part.component) => return None,
            (Due::LeftOut, None, _) => pass("left out", self),
            (Due::Loaded, None, _) => fail(format!("the valid {what} was not {verb}"), self),
            (Due::Loaded, Some(used), None) => {
                fail(format!("the {what} was reached, but never asked for its tools"), used)
            }
            (Due::Loaded, _, Some(sign)) => pass_if(
                !self.lacks_offer(part),
                "loaded",
                format!("the {what} connected, but its tool was not offered"),
                sign,
            ),
        })
    }

    /// One case for each part to which this is due.
    pub fn each(&self, package: &Package, due: Due) -> Cases {
        let (parts, record) = (package.parts.iter().filter(|part| part.due == due), self.record_of(package));
        parts.filter_map(|part| Some((part.case.clone(), self.judge(part)?.citing(&record)))).collect()
    }

    /// One finding for all the parts to which one of these is due.
    pub fn all(&self, package: &Package, dues: &[Due]) -> Finding {
        let found = dues.iter().flat_map(|due| self.each(package, *due)).map(|(_, found)| found);
        worst_of(found).unwrap_or_else(|| unsupported("the host supports none of its components"))
    }

    /// One case for each package of which the host could load anything.
    pub fn packages(&self, packages: &[Package]) -> Cases {
        let judge =
            |package: &Package| (package.case.clone(), self.all(package, &[Due::Loaded, Due::LeftOut]));
        packages.iter().map(judge).filter(|(_, found)| found.status != Status::Unsupported).collect()
    }

    /// One case for each part that must be left out. The valid parts beside it show that the host read that far.
    pub fn refusals(&self, package: &Package) -> Cases {
        let beside = self.all(package, &[Due::Loaded]);
        let controlled = |(case, found): (String, Finding)| match (found.status, beside.status) {
            (Status::Pass, Status::Fail) => (case, control_failed("in the same package", &beside)),
            _ => (case, found),
        };
        self.each(package, Due::LeftOut).into_iter().map(controlled).collect()
    }

    /// The same, with a case of the package's name for the valid parts.
    pub fn refusals_and_rest(&self, package: &Package) -> Cases {
        let rest = (package.case.clone(), self.all(package, &[Due::Loaded]));
        self.refusals(package).into_iter().chain([rest]).collect()
    }

    /// What became of the valid package that was installed with the others.
    pub fn control(&self) -> Finding {
        self.all(&self.control, &[Due::Loaded])
    }

    pub fn need_control(&self) -> Outcome<()> {
        let control = self.control();
        if control.status == Status::Pass {
            Ok(())
        } else {
            Err(control_failed("in a valid plugin", &control))
        }
    }

    /// How a valid stdio server was last started.
    pub fn launch(&self, server: &Part) -> Outcome<Recorded<Launch>> {
        let missing =
            || fail("the server is valid, but was not started", self).citing(self.installed.first());
        self.stage.plugins().launches(server).pop().ok_or_else(missing)
    }

    /// The case of a valid stdio server, judged by how it was started.
    pub fn started(
        &self,
        server: &Part,
        judge: impl FnOnce(&Recorded<Launch>) -> Finding,
    ) -> (String, Finding) {
        (server.case.clone(), self.launch(server).map_or_else(|missing| missing, |launch| judge(&launch)))
    }
}

fn control_failed(place: &str, cause: &Finding) -> Finding {
    inconclusive(format!("the control failed: {place}, {}", cause.observed)).resting_on(cause)
}

fn verb(component: Component) -> &'static str {
    match component {
        Component::Skill => "listed",
        Component::Stdio => "started",
        Component::Http | Component::Sse => "contacted",
    }
}
