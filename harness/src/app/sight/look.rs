//! One look at a view: a picture of it, and what its document says of that picture.

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};

use hostproof_evidence::finding::{Evidence, Outcome, error};
use hostproof_evidence::journal::{Entry, Journal, Kind, Party, Seq};
use hostproof_evidence::report::RunFolder;
use hostproof_evidence::text;
use hostproof_fixtures::script::inline;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::picture::{Area, Picture};
use crate::browser::{Browser, BrowserError, Frame, Script};

static SIGHT: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../../scripts/app/sight.js")]));

/// Fewer differing pixels than this are noise.
const LEAST_INK: usize = 6;
/// A view with more text than this has content of its own, whatever else it is waiting for.
const LONGEST_PLACEHOLDER: usize = 200;
const LONGEST_IN_JOURNAL: usize = 2000;

/// What `sight.js` reads. Lengths are in CSS pixels.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    /// All the text that is shown.
    pub text: String,
    texts: Vec<Text>,
    pub has_controls: bool,
    pub has_pictures: bool,
    canvases: Vec<Canvas>,
    /// The colours that its styles use.
    pub palette: Vec<String>,
    /// Of the frame.
    pub width: f64,
    pub height: f64,
    pub scroll_width: f64,
    pub scroll_height: f64,
    /// Where the lowest element ends.
    pub content_bottom: f64,
    /// The element that reaches farthest to the right.
    pub widest: String,
}

#[derive(Deserialize)]
struct Text {
    text: String,
    area: Area,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Canvas {
    area: Area,
    reads_as_clear: bool,
}

pub struct Look {
    pub facts: Facts,
    pub(in crate::app) picture: Picture,
    /// The same area with the view's content hidden.
    pub(super) backdrop: Picture,
    /// How much of the frame's left and top is off the screen, and so not in the pictures.
    cut_off: (f64, f64),
    entry: Arc<Entry>,
    name: String,
    /// The host's whole page, as PNG.
    page: Vec<u8>,
    stored: OnceCell<Option<String>>,
}

impl Evidence for Look {
    fn entries(&self) -> Vec<Seq> {
        vec![self.entry.seq]
    }
}

enum Obstacle {
    Browser(BrowserError),
    Other(String),
}

impl From<BrowserError> for Obstacle {
    fn from(cause: BrowserError) -> Self {
        Self::Browser(cause)
    }
}

fn read<T: DeserializeOwned>(value: Value) -> Result<T, Obstacle> {
    serde_json::from_value(value).map_err(|cause| Obstacle::Other(cause.to_string()))
}

impl Look {
    /// `None` if the view has gone, or is a page of its own with no place in the host's page.
    pub(in crate::app) async fn take(
        browser: &Browser,
        view: &Frame,
        journal: &Journal,
        name: &str,
    ) -> Outcome<Option<Self>> {
        let mut frames = Vec::from_iter(std::iter::successors(Some(view.clone()), Frame::parent));
        frames.pop();
        if !frames.iter().all(Frame::has_element) {
            return Ok(None);
        }
        match Self::through(browser, &frames, journal, name).await {
            Ok(look) => Ok(Some(look)),
            Err(Obstacle::Browser(BrowserError::FrameGone)) => Ok(None),
            Err(Obstacle::Browser(cause)) => Err(cause.into()),
            Err(Obstacle::Other(cause)) => Err(error(format!("cannot look at the view: {cause}"))),
        }
    }

    /// `frames` go from the view's to the outermost.
    async fn through(
        browser: &Browser,
        frames: &[Frame],
        journal: &Journal,
        name: &str,
    ) -> Result<Self, Obstacle> {
        const PLACE: &str = "const { x, y } = element.getBoundingClientRect();
            return [x + element.clientLeft, y + element.clientTop, innerWidth];";
        const IS_IN_SIGHT: &str =
            "return args.map(([x, y]) => element.getRootNode().elementFromPoint(x, y) === element);";
        let (view, outermost) = frames.first().zip(frames.last()).ok_or(BrowserError::FrameGone)?;
        let in_view =
            async |body| browser.call(view, Script { library: &SIGHT, body, ..Script::default() }).await;
        browser
            .run_on_element(
                outermost,
                "element.scrollIntoView({ block: 'center', behavior: 'instant' })",
                Value::Null,
            )
            .await?;
        let mut facts: Facts = read(in_view("return hold();").await?.value)?;
        let (mut area, mut page_width) =
            (Area { width: facts.width, height: facts.height, ..Area::default() }, 0.0);
        for frame in frames {
            let [x, y, width]: [f64; 3] = read(browser.run_on_element(frame, PLACE, Value::Null).await?)?;
            (area.x, area.y, page_width) = (area.x + x, area.y + y, width);
        }
        let page = browser.screenshot().await?;
        in_view("return hide();").await?;
        let bare = browser.screenshot().await?;
        in_view("release();").await?;

        // Text that the host's own page covers is not the view's to make readable.
        let middles = facts
            .texts
            .iter()
            .map(|it| [area.x + it.area.x + it.area.width / 2.0, area.y + it.area.y + it.area.height / 2.0]);
        let in_sight: Vec<bool> =
            read(browser.run_on_element(outermost, IS_IN_SIGHT, json!(Vec::from_iter(middles))).await?)?;
        let mut in_sight = in_sight.into_iter();
        facts.texts.retain(|_| in_sight.next() == Some(true));

        let cut = |png: &[u8]| match Picture::read(png) {
            Ok(whole) => Ok(whole.at_width(page_width as u32).part(area)),
            Err(cause) => Err(Obstacle::Other(cause.to_string())),
        };
        let (picture, backdrop) = (cut(&page)?, cut(&bare)?);
        let said = text::cut(&facts.text, LONGEST_IN_JOURNAL);
        let data = json!({ "seen": said, "width": facts.width, "height": facts.height });
        let summary = format!("the user sees {:?}", text::cut(said.trim(), 80));
        let entry = journal.append(Kind::Observation, (Party::View, Party::Harness), "", summary, data);
        let cut_off = ((-area.x).max(0.0), (-area.y).max(0.0));
        Ok(Self {
            facts,
            picture,
            backdrop,
            cut_off,
            entry,
            name: name.into(),
            page,
            stored: OnceCell::new(),
        })
    }

    /// The path of the page's screenshot in the run's folder. It is stored only once something shows it.
    pub(in crate::app) fn screenshot(&self, folder: Option<&RunFolder>) -> Option<String> {
        self.stored.get_or_init(|| folder?.save_screenshot(&self.name, &self.page).ok()).clone()
    }

    fn part(&self, area: Area) -> Picture {
        self.picture.part(Area { x: area.x - self.cut_off.0, y: area.y - self.cut_off.1, ..area })
    }

    /// Whether its content makes any difference to the picture.
    pub fn has_ink(&self) -> bool {
        self.picture.count_differing(&self.backdrop).0 >= LEAST_INK
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self.facts.text != other.facts.text || self.picture.count_differing(&other.picture).0 >= LEAST_INK
    }

    /// The line with which it says that it is still waiting, if it has little else to show.
    pub fn waiting_line(&self) -> Option<&str> {
        static WAITING: LazyLock<Regex> = LazyLock::new(|| {
            let busy = "loading|connecting|initiali[sz]ing|fetching|rendering";
            let awaited = "tool|results?|data|input|host|server|response";
            let said = format!(
                r"({busy})\b.*(\.\.\.|…)|({busy})$|please wait\b.*|waiting for( \w+){{0,2}} ({awaited})\b.*"
            );
            Regex::new(&format!(r"(?i)^\W*({said})$")).expect("a valid pattern")
        });
        let has_content =
            self.facts.text.len() > LONGEST_PLACEHOLDER || self.facts.has_pictures || self.has_drawing();
        self.facts.text.lines().map(str::trim).find(|line| WAITING.is_match(line)).filter(|_| !has_content)
    }

    pub(in crate::app) fn seems_finished(&self) -> bool {
        self.has_ink() && !self.has_only_plain_canvases() && self.waiting_line().is_none()
    }

    pub fn has_drawing(&self) -> bool {
        self.facts
            .canvases
            .iter()
            .map(|canvas| self.part(canvas.area))
            .any(|it| !it.is_empty() && !it.is_plain())
    }

    /// Whether it has canvases in sight, and each of them is of one colour.
    pub fn has_only_plain_canvases(&self) -> bool {
        self.facts.canvases.iter().any(|canvas| self.part(canvas.area).is_plain()) && !self.has_drawing()
    }

    /// The share of the frame that its largest canvas covers, of those that nothing seems to have been drawn on.
    pub fn share_of_clear_canvas(&self) -> f64 {
        let clear = self.facts.canvases.iter().filter(|canvas| canvas.reads_as_clear);
        let largest = clear.map(|canvas| canvas.area.width * canvas.area.height).fold(0.0, f64::max);
        largest / (self.facts.width * self.facts.height).max(1.0)
    }

    /// Each text in sight, with the contrast that it has on the screen.
    pub fn contrasts(&self) -> Vec<(&str, f64)> {
        self.facts
            .texts
            .iter()
            .filter_map(|it| Some((it.text.as_str(), self.part(it.area).contrast()?)))
            .collect()
    }
}
