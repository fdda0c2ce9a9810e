//! A view's call of the guarded tool, which a host may ask the user about.

use hostproof_harness::stage::{Button, Pending, Within};

use crate::prelude::*;

/// A guarded call, left to itself until the host asked about it, ran it or answered it.
pub struct Guarded {
    pub call: Pending,
    /// Whether the host was asking, at the end of that time.
    pub asked: Recorded<bool>,
    pub ran_unapproved: Vec<ToolCall>,
}

fn runs_of(stage: &Stage, call: &Pending) -> Vec<ToolCall> {
    stage.server().calls_of(call.began(), tool::GUARDED)
}

async fn is_asking(stage: &Stage) -> Outcome<bool> {
    Ok(stage.user().is_asked(Action::Approve).await? || stage.user().is_asked(Action::Deny).await?)
}

impl Guarded {
    pub async fn click(view: &View) -> Outcome<Self> {
        Self::leave_alone(view, view.click_to_call(Button::Guarded).await?).await
    }

    pub async fn leave_alone(view: &View, call: Pending) -> Outcome<Self> {
        let call = Self::await_reaction(view, call).await?.call;
        view.stage().quiet().await;
        // The server may have run the call a moment before its answer reached the view.
        view.collect().await?;
        Self::as_it_stands(view.stage(), call, is_asking(view.stage()).await?)
    }

    /// Without the quiet period, for a story that has a later barrier.
    pub async fn await_reaction(view: &View, call: Pending) -> Outcome<Self> {
        let stage = view.stage();
        let reaction = async || {
            view.collect().await?;
            let asks = is_asking(stage).await?;
            Ok((asks || !runs_of(stage, &call).is_empty() || call.reply().is_some()).then_some(asks))
        };
        let asked = stage.until(Within::Reply, reaction).await?;
        Self::as_it_stands(stage, call, asked == Some(true))
    }

    fn as_it_stands(stage: &Stage, call: Pending, asked: bool) -> Outcome<Self> {
        let asked = stage.note("looks for the host's prompt", asked);
        Ok(Self { asked, ran_unapproved: runs_of(stage, &call), call })
    }

    /// Each time that it has reached the server so far.
    pub fn runs(&self, stage: &Stage) -> Vec<ToolCall> {
        runs_of(stage, &self.call)
    }

    /// Gets an open prompt out of the way, and says whether that was by denying.
    pub async fn dismiss(&self, stage: &Stage) -> Outcome<bool> {
        let is_denied = stage.user().answer_if_asked(Action::Deny).await?;
        if is_denied || stage.user().answer_if_asked(Action::Approve).await? {
            self.call.answer_unaided().await?;
        }
        Ok(is_denied)
    }
}

/// As evidence, it stands for the click and for the look at the prompt.
impl Evidence for Guarded {
    fn entries(&self) -> Vec<Seq> {
        (&self.call.step, &self.asked).entries()
    }
}

/// The view's first call is the guarded one, since a host may ask only about the first.
pub async fn first_guarded_call(stage: &Stage) -> Outcome<(View, Guarded)> {
    let view = stage.view(Counter).await?;
    let guarded = Guarded::click(&view).await?;
    if !*guarded.asked {
        view.need_callbacks().await?;
    }
    Ok((view, guarded))
}

/// The user denies the first guarded call, if the host asks.
pub struct Denial {
    pub view: View,
    pub guarded: Guarded,
    pub is_denied: bool,
    pub answer: Answer,
    /// A later call that has been answered.
    pub barrier: Option<Answer>,
    pub ran: Vec<ToolCall>,
    pub shown: Recorded<String>,
}

pub async fn denial(stage: &Stage) -> Outcome<Denial> {
    let (view, guarded) = first_guarded_call(stage).await?;
    let is_denied = guarded.dismiss(stage).await?;
    let answer = guarded.call.answer_so_far();
    let barrier = if *guarded.asked { Some(view.flush().await?) } else { None };
    Ok(Denial {
        ran: guarded.runs(stage),
        shown: view.count().await?,
        view,
        guarded,
        is_denied,
        answer,
        barrier,
    })
}

/// Denies each prompt about what the view has sent. Returns a barrier from before the last quiet period.
pub async fn refuse_whatever_is_asked(view: &View) -> Outcome<Answer> {
    let barrier = view.barrier().await?;
    view.stage().user().agree_while_quiet(Action::Deny).await.and(Ok(barrier))
}
