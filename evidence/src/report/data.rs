//! The contents of report.json. Doc comments here become the descriptions in its JSON Schema.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Gate;
use crate::check::{CATALOGUE, FIRST_CATALOGUE};
use crate::redact::Redactor;
use crate::text;
use crate::verdict::{Ending, Status, Verdict};

/// The format of reports and journals that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// The longest text that a report keeps in one field.
const TEXT_LIMIT: usize = 8 << 10;
/// How many times `because` is followed, from a verdict to its first cause.
const LONGEST_CAUSE_CHAIN: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format: u32,
    /// False when the run was interrupted or broke. Such a report never gates green.
    pub complete: bool,
    pub host: HostInfo,
    pub run: RunInfo,
    pub checks: Vec<Verdict>,
}

/// What was tested.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HostInfo {
    pub name: String,
    /// Empty when neither the profile nor the host gives one.
    #[serde(default)]
    pub version: String,
    /// What the profile says that a reader of its results should know.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// The SHA-256 of the profile's text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub profile_sha256: String,
    /// The SHA-256 of the profile's lock, if it has one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub lock_sha256: String,
    /// The profile's variables that were given with `--set`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub set: BTreeMap<String, String>,
    /// What the profile fetched and built.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceInfo>,
}

/// What a report says of a source.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceInfo {
    pub name: String,
    /// The commit, or the packages with their versions.
    pub pin: String,
    pub patches_sha256: Option<String>,
}

/// How it was tested.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunInfo {
    /// The version of hostproof.
    pub hostproof: String,
    /// The catalogue of checks that this version has. A report without it has the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub catalogue: Option<u32>,
    /// Whether a person worked the client, in `hostproof guided`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub guided: bool,
    /// For an app that was run with `--host`: the host that showed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_in: Option<HostInfo>,
    /// The browser's name and version; empty when none was started.
    pub browser: String,
    /// The operating system and the architecture.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub platform: String,
    /// The version of Node, if the profile uses it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub node: String,
    /// The isolation that held.
    pub isolation: String,
    /// When the run began, in RFC 3339.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub started: String,
    pub duration_ms: u64,
    /// The command that repeats this run.
    pub reproduce: String,
    /// The command that runs one check alone when its id is appended.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub again: String,
    /// Present when `hostproof reproduce` can be given the run's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<BundleInfo>,
    /// The rules by which the run is judged.
    pub gate: Gate,
    /// Why the run is incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<String>,
    /// What else a reader should know, such as a limit that was reached.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// How many of the known checks the command line left out.
    pub unselected: usize,
    /// The tools of an app that would have been selected, if they had a view.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub viewless: Vec<String>,
    /// The selected checks that an incomplete run never reached, as `id` or `id[subject]`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreached: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub negative: Option<Negative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
}

/// What to know of the profile and the files that a run's folder carries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BundleInfo {
    /// Each thing that the run used and that its folder does not hold, with the reason, and its commit if it has one.
    #[serde(default)]
    pub not_carried: Vec<String>,
}

/// The result of the negative control.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Negative {
    pub verified: bool,
    pub reason: String,
}

/// Which part of a divided run this is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
    /// The checks of all shards together, as `id` or `id[subject]`, in the order of an undivided run.
    pub selection: Vec<String>,
}

/// The result of `--repeat`. Each check's verdict is its worst.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repeat {
    pub times: usize,
    /// The checks that did not end the same way each time, with each of their endings in order.
    pub varied: BTreeMap<String, Vec<Ending>>,
}

impl HostInfo {
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.version).trim().to_owned()
    }
}

impl Report {
    /// A report with no verdicts yet, and so incomplete.
    pub fn begin(host: HostInfo, run: RunInfo) -> Self {
        let started = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true);
        let hostproof = env!("CARGO_PKG_VERSION").into();
        let run = RunInfo { hostproof, catalogue: Some(CATALOGUE), started, ..run };
        Self { format: FORMAT, complete: false, host, run, checks: Vec::new() }
    }

    /// Whether the run went to its end.
    pub fn is_whole(&self) -> bool {
        self.complete && self.run.broken.is_none()
    }

    /// Whether the run is one of several shards.
    pub fn is_one_of_several_shards(&self) -> bool {
        self.run.shard.as_ref().is_some_and(|shard| shard.count > 1)
    }

    /// Whether every known check ran. Only then does a check or a subject that the report lacks no longer exist.
    pub fn covers_every_check(&self) -> bool {
        self.is_whole() && self.run.unselected == 0 && !self.is_one_of_several_shards()
    }

    pub fn catalogue(&self) -> u32 {
        self.run.catalogue.unwrap_or(FIRST_CATALOGUE)
    }

    /// The verdict that `verdict` is folded under: its first cause among those in this report that did not pass.
    pub fn cause_of(&self, verdict: &Verdict) -> Option<&Verdict> {
        let direct = |effect: &Verdict| {
            let cause = effect.because.as_ref()?;
            let found =
                self.checks.iter().find(|other| other.id == *cause && other.subject == effect.subject);
            found.filter(|cause| cause.status >= Status::Inconclusive)
        };
        // Bounded, since an edited report may hold a circle of causes.
        let last =
            std::iter::successors(direct(verdict), |cause| direct(cause)).take(LONGEST_CAUSE_CHAIN).last();
        last.filter(|cause| direct(cause).is_none())
    }

    /// The tools, tests and files that its checks were run for.
    pub fn subjects(&self) -> BTreeSet<&str> {
        self.checks.iter().filter_map(|verdict| verdict.subject.as_deref()).collect()
    }

    /// Whether the run shows that a tool, test or file is gone, and was not merely left out.
    pub fn has_lost(&self, subject: &str) -> bool {
        let is_viewless =
            !self.is_one_of_several_shards() && self.run.viewless.iter().any(|tool| tool == subject);
        (self.covers_every_check() || is_viewless) && !self.subjects().contains(subject)
    }

    /// The host's name, with its version when that is known.
    pub fn title(&self) -> String {
        let guided = if self.run.guided { " (guided)" } else { "" };
        let place =
            self.run.shown_in.as_ref().map(|host| format!(" in {}", host.title())).unwrap_or_default();
        self.host.title() + guided + &place
    }

    /// The variables given with `--set`, such as "fault=no-policy".
    pub fn settings(&self) -> String {
        let host = self.run.shown_in.as_ref().unwrap_or(&self.host);
        Vec::from_iter(host.set.iter().map(|(key, value)| format!("{key}={value}"))).join(" ")
    }

    /// The id of each check that the run, its other shards or its baseline name, perhaps more than once.
    pub fn named_checks(&self) -> impl Iterator<Item = &str> {
        let selected = self.run.shard.iter().flat_map(|shard| &shard.selection);
        let listed = self.run.gate.baseline.iter().flat_map(|baseline| baseline.expect.keys());
        self.checks.iter().map(|verdict| &verdict.id).chain(selected).chain(listed).map(String::as_str)
    }

    /// The browser without its version.
    pub fn browser_name(&self) -> &str {
        self.run.browser.split(' ').next().unwrap_or_default()
    }

    /// Each pinned source of the host, in a few words.
    pub fn pins(&self) -> Vec<String> {
        let pin = |source: &SourceInfo| match &source.patches_sha256 {
            Some(patches) => format!("{}: {}, with patches of SHA-256 {patches}", source.name, source.pin),
            None => format!("{}: {}", source.name, source.pin),
        };
        self.run.shown_in.as_ref().unwrap_or(&self.host).sources.iter().map(pin).collect()
    }

    /// The command that repeats the run from its folder alone, when it is typed in that folder.
    pub fn reproduce_from_folder(&self) -> Option<&'static str> {
        self.run.bundle.as_ref().map(|_| "hostproof reproduce .")
    }

    /// What the run used and its folder does not hold.
    pub fn not_carried(&self) -> &[String] {
        self.run.bundle.as_ref().map_or(&[], |bundle| &bundle.not_carried)
    }

    /// The command that reproduces one verdict.
    pub fn again(&self, verdict: &Verdict) -> String {
        match self.run.again.as_str() {
            "" => self.run.reproduce.clone(),
            command => format!("{command} {}", shlex::try_quote(&verdict.id).unwrap_or_default()),
        }
    }

    /// How many checks ended in each status that occurs, such as "140 pass, 2 fail".
    pub fn tally(&self) -> String {
        let counts = Status::SHOWN.iter().filter_map(|status| {
            let having = self.checks.iter().filter(|verdict| verdict.status == *status);
            let count = having.clone().count();
            (count > 0).then(|| format!("{count} {status}{}", lesser_proofs(having)))
        });
        let counts = counts.collect::<Vec<_>>();
        if counts.is_empty() { "no verdicts".into() } else { counts.join(", ") }
    }

    /// A copy that is safe to publish. Only free text is touched, so that no hidden value can damage the structure.
    pub fn redacted(&self, redactor: &Redactor) -> Self {
        let mut report = self.clone();
        let Self { host, run, checks, .. } = &mut report;
        let texts =
            [&mut host.version, &mut host.about, &mut run.isolation, &mut run.reproduce, &mut run.again]
                .into_iter()
                .chain(host.set.values_mut())
                .chain(host.sources.iter_mut().map(|source| &mut source.pin))
                .chain(run.shown_in.iter_mut().flat_map(|host| host.set.values_mut()))
                .chain(&mut run.broken)
                .chain(&mut run.notes)
                .chain(run.bundle.iter_mut().flat_map(|bundle| &mut bundle.not_carried))
                .chain(run.negative.iter_mut().map(|negative| &mut negative.reason));
        texts.for_each(|text| publish(text, redactor));
        checks.iter_mut().for_each(|verdict| redact_verdict(verdict, redactor));
        report
    }
}

/// How many of the verdicts rest on less than an observation, such as " (3 partial, 1 attested)".
pub(crate) fn lesser_proofs<'a>(verdicts: impl Iterator<Item = &'a Verdict>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    verdicts.filter_map(Verdict::lesser_proof).for_each(|proof| *counts.entry(proof).or_default() += 1);
    let parts = Vec::from_iter(counts.iter().map(|(proof, count)| format!("{count} {proof}")));
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}

pub(super) fn redact_verdict(verdict: &mut Verdict, redactor: &Redactor) {
    let sighted = verdict.sightings.iter_mut().map(|sighting| &mut sighting.case);
    let cases = verdict.cases.iter_mut().chain(sighted).map(|case| &mut case.observed);
    let captions = verdict.filmstrip.iter_mut().map(|still| &mut still.caption);
    cases
        .chain(captions)
        .chain([&mut verdict.expected, &mut verdict.observed])
        .for_each(|text| publish(text, redactor));
}

fn publish(text: &mut String, redactor: &Redactor) {
    *text = redactor.apply(text);
    // The slack leaves alone a text that has been cut before.
    if text.len() > TEXT_LIMIT + 64 {
        *text = text::cut(text, TEXT_LIMIT);
    }
}
