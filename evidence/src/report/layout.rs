//! The names of the files and folders in a run's folder.

pub const REPORT: &str = "report.json";
pub const JOURNAL: &str = "journal.jsonl";
pub const PAGE: &str = "report.html";
pub const JUNIT: &str = "junit.xml";
pub const SUMMARY: &str = "summary.md";
pub const SCREENSHOTS: &str = "screenshots";
pub const LOGS: &str = "logs";
/// What repeats the run, and the file in it that lists the rest.
pub const BUNDLE: &str = "reproduce";
pub const MANIFEST: &str = "reproduce/manifest.json";
