//! What a host was seen to make of some packages, held against what is due to each of their parts.

use std::rc::Rc;

use hostproof_harness::finding::finding;
use hostproof_harness::journal::Seq;
use hostproof_harness::stage::Reported;
use hostproof_harness::verdict::Status;

use super::bench::Support;
use super::prelude::*;

pub struct Sight {
    stage: Stage,
    support: Rc<Support>,
    control: Package,
    installed: Vec<Arc<Entry>>,
    /// Model requests count from here. Servers count from their installation.
    pub began: Seq,
    pub(super) listing: Option<Arc<Entry>>,
}

impl Sight {
    pub(super) fn new(
        stage: &Stage,
        support: &Rc<Support>,
        control: &Package,
        installed: &[Arc<Entry>],
    ) -> Self {
        Self {
            stage: stage.clone(),
            support: support.clone(),
            control: control.clone(),
            installed: installed.into(),
            began: stage.now(),
            listing: None,
        }
    }

    pub fn supports(&self, part: &Part) -> bool {
        self.support.loads.contains(&part.component)
    }

    /// A skill's name before the model or in the listing; a server's connection.
    pub fn sign_of(&self, part: &Part) -> Option<Arc<Entry>> {
        if part.component != Component::Skill {
            return self.stage.connection_to(part);
        }
        let at_model = self.stage.model_saw(self.began, &part.id).map(|request| request.entry);
        at_model.or_else(|| self.listing.clone().filter(|listing| listing.mentions(&part.id)))
    }

    /// The first start of a server, or the first request for it.
    pub fn attempt_at(&self, server: &Part) -> Option<Arc<Entry>> {
        let launches = self.stage.launches(server).into_iter().map(|(entry, _)| entry);
        launches.chain(self.stage.visits(server).into_iter().map(|(entry, _)| entry)).next()
    }

    /// A model request that holds a server's tool.
    pub fn offer_of(&self, server: &Part) -> Option<Arc<Entry>> {
        self.stage.model_saw(self.began, &server.tool()).map(|request| request.entry)
    }

    /// A skill or a server's tool, as it is put before the model or listed.
    pub fn on_offer(&self, part: &Part) -> Option<Arc<Entry>> {
        if part.component == Component::Skill { self.sign_of(part) } else { self.offer_of(part) }
    }

    pub(super) fn awaits(&self, part: &Part) -> bool {
        let is_pending = match part.due {
            Due::Loaded => self.sign_of(part).is_none(),
            Due::Tried => self.attempt_at(part).is_none(),
            Due::LeftOut | Due::Either => false,
        };
        part.component != Component::Skill && self.supports(part) && is_pending
    }

    pub(super) fn lacks_offer(&self, part: &Part) -> bool {
        let is_connected = part.component != Component::Skill && self.sign_of(part).is_some();
        self.support.offers_tools && part.due == Due::Loaded && is_connected && self.offer_of(part).is_none()
    }

    /// The package's installation, and the last that the model was asked.
    pub fn record_of(&self, package: &Package) -> Vec<Arc<Entry>> {
        let own = self.installed.iter().filter(|entry| entry.summary.contains(&package.name)).cloned();
        own.chain(self.stage.model_requests(self.began).pop().map(|request| request.entry)).collect()
    }

    /// `None` where the host's conduct proves nothing.
    fn judge(&self, part: &Part) -> Option<Finding> {
        let what = part.component;
        let used = self.attempt_at(part).or_else(|| self.sign_of(part));
        Some(match (part.due, used) {
            (Due::LeftOut, Some(entry)) => fail(format!("the {what} was {}", verb(what))).citing([&entry]),
            (Due::Either | Due::Tried, _) => return None,
            _ if !self.supports(part) => return None,
            (Due::LeftOut, None) => pass("left out"),
            (Due::Loaded, None) => fail(format!("the valid {what} was not {}", verb(what))),
            (Due::Loaded, Some(entry)) => match self.sign_of(part) {
                Some(sign) if !self.lacks_offer(part) => pass("loaded").citing([&sign]),
                Some(sign) => {
                    fail(format!("the {what} connected, but its tool was not offered")).citing([&sign])
                }
                None => {
                    fail(format!("the {what} was reached, but never asked for its tools")).citing([&entry])
                }
            },
        })
    }

    /// One case for each part to which this is due.
    pub fn each(&self, package: &Package, due: Due) -> Vec<(String, Finding)> {
        let parts = package.parts.iter().filter(|part| part.due == due);
        let record = self.record_of(package);
        parts.filter_map(|part| Some((part.case.clone(), self.judge(part)?.citing(&record)))).collect()
    }

    /// One finding for all the parts to which one of these is due.
    pub fn all(&self, package: &Package, dues: &[Due]) -> Finding {
        let found: Vec<_> =
            dues.iter().flat_map(|due| self.each(package, *due)).map(|(_, found)| found).collect();
        let Some(status) = found.iter().map(|found| found.status).max() else {
            return unsupported("the host supports none of its components");
        };
        let worst = || found.iter().filter(|found| found.status == status);
        let mut sentences: Vec<_> = worst().map(|found| found.observed.as_str()).collect();
        sentences.sort_unstable();
        sentences.dedup();
        let evidence = worst().flat_map(|found| found.evidence.clone()).collect();
        Finding { evidence, ..finding(status, sentences.join(", and ")) }
    }

    /// One case for each package of which the host could load anything.
    pub fn packages(&self, packages: &[Package]) -> Vec<(String, Finding)> {
        let judge =
            |package: &Package| (package.case.clone(), self.all(package, &[Due::Loaded, Due::LeftOut]));
        packages.iter().map(judge).filter(|(_, found)| found.status != Status::Unsupported).collect()
    }

    /// One case for each part that must be left out. The valid parts beside it show that the host read that far.
    pub fn refusals(&self, package: &Package) -> Vec<(String, Finding)> {
        let beside = self.all(package, &[Due::Loaded]);
        let controlled = |(case, found): (String, Finding)| match (found.status, beside.status) {
            (Status::Pass, Status::Fail) => (case, control_failed("in the same package", &beside)),
            _ => (case, found),
        };
        self.each(package, Due::LeftOut).into_iter().map(controlled).collect()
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
    pub fn launch(&self, server: &Part) -> Outcome<Reported<Launch>> {
        let missing = || fail("the server is valid, but was not started").citing(self.installed.first());
        self.stage.launches(server).pop().ok_or_else(missing)
    }

    /// The case of a valid stdio server, judged by how it was started.
    pub fn started(&self, server: &Part, judge: impl FnOnce(&Launch) -> Finding) -> (String, Finding) {
        let found = self.launch(server).map(|(entry, launch)| judge(&launch).citing([&entry]));
        (server.case.clone(), found.unwrap_or_else(|missing| missing))
    }
}

fn control_failed(place: &str, cause: &Finding) -> Finding {
    let finding = inconclusive(format!("the control failed: {place}, {}", cause.observed));
    Finding { evidence: cause.evidence.clone(), ..finding }
}

fn verb(component: Component) -> &'static str {
    match component {
        Component::Skill => "listed",
        Component::Stdio => "started",
        Component::Http => "contacted",
    }
}
