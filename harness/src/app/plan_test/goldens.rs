//! The steps `golden` and `screenshot`, whose findings are reported apart from their test's.

use std::collections::HashMap;
use std::path::Path;

use hostproof_evidence::finding::{Finding, Outcome, fail, skipped};
use hostproof_evidence::json::brief;
use hostproof_evidence::verdict::Still;
use serde_json::Value;

use crate::app::golden::Golden;
use crate::app::golden_picture;
use crate::app::page::Page;

pub(super) struct Goldens<'a> {
    /// The plan's folder.
    pub dir: &'a Path,
    pub update: bool,
    /// For each file, its finding and the pictures that go with that.
    pub found: HashMap<String, (Finding, Vec<Still>)>,
}

impl Goldens<'_> {
    pub async fn compare_result(
        &mut self,
        page: &Page<'_>,
        file: &str,
        tool: Option<&String>,
        normalised: &[String],
    ) -> Outcome<()> {
        page.settle().await?;
        let replies = page.session.relay.page_state().replies.clone();
        let (_, reply) = (replies.iter().rfind(|(name, _)| tool.is_none_or(|tool| tool == name)))
            .ok_or_else(|| fail("no such call has been answered in this test", page.log()))?;
        if reply.result().is_none() {
            let error = brief(reply.error().unwrap_or(&Value::Null));
            return Err(fail(format!("the call gave the error {error}"), &reply.entry));
        }
        let golden =
            Golden { path: &self.dir.join(file), normalised, redactor: page.session.workspace.redactor() };
        let finding = golden.judge(reply, self.update).unwrap_or_else(Finding::from);
        self.found.insert(file.into(), (finding, Vec::new()));
        Ok(())
    }

    pub async fn compare_picture(&mut self, page: &Page<'_>, file: &str, tolerance: f64) -> Outcome<()> {
        page.driver.view().await?.ok_or_else(|| fail("no view is shown", page.log()))?;
        let (_, look) = page.look_at_rest(file, false).await?;
        let look =
            look.ok_or_else(|| skipped("the view has no place in the host's page to take a picture of"))?;
        // Each host gives a view another size, and other fonts.
        let host = page.session.options.host.as_ref().map(|host| host.loaded.profile.name.replace('/', "-"));
        let path =
            self.dir.join(file).with_extension(host.map_or("png".into(), |host| format!("{host}.png")));
        let judged = golden_picture::judge(&path, &look, tolerance, self.update);
        let (finding, pictures) = judged.unwrap_or_else(|cause| (cause.into(), Vec::new()));
        let stills = pictures.into_iter().filter_map(|(caption, picture)| {
            let (folder, name) = (page.session.job.setup.folder.as_ref()?, format!("{file} {caption}"));
            Some(Still {
                caption: caption.into(),
                screenshot: folder.save_screenshot(&name, &picture.png().ok()?).ok()?,
            })
        });
        self.found.insert(file.into(), (finding, stills.collect()));
        Ok(())
    }
}
