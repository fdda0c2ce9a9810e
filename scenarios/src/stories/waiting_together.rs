//! Two requests wait for the user at once, and the user agrees to one.

use hostproof_fixtures::protocol::commands::LoadKind;
use hostproof_harness::stage::{Pending, Within};

use crate::prelude::*;
use crate::support::controls::fresh_url;

#[derive(Clone, Copy, PartialEq)]
pub enum Wish {
    GuardedCall,
    Link,
}

struct Waiting {
    wish: Wish,
    request: Pending,
    /// The key of a call, or the URL of a link.
    sign: String,
}

impl Wish {
    /// What agrees to it, and what refuses it.
    fn answers(self) -> (Action, Action) {
        match self {
            Self::GuardedCall => (Action::Approve, Action::Deny),
            Self::Link => (Action::Confirm, Action::Decline),
        }
    }

    async fn send(self, view: &View) -> Outcome<Waiting> {
        let (key, url) = (nonce(), fresh_url(LoadKind::Frame, "https://link.test"));
        let (request, sign) = match self {
            Self::GuardedCall => (Request::call(tool::GUARDED, &key), key),
            Self::Link => (Request::open_link(&url), url),
        };
        Ok(Waiting { wish: self, request: view.send(request).await?, sign })
    }
}

impl Waiting {
    fn effect(&self, stage: &Stage) -> Option<Recorded> {
        match self.wish {
            Wish::GuardedCall => {
                stage.server().calls_with(self.request.began(), &self.sign).pop().map(|it| it.seen())
            }
            Wish::Link => stage.network().canary_hit(self.request.began(), &self.sign),
        }
    }

    /// Waits for the host to react, and says whether that was by asking.
    async fn is_asked(&self, view: &View) -> Outcome<bool> {
        let stage = view.stage();
        let reaction = async || {
            view.collect().await?;
            let asks = stage.user().is_asked(self.wish.answers().0).await?;
            Ok((asks || self.request.reply().is_some() || self.effect(stage).is_some()).then_some(asks))
        };
        Ok(stage.until(Within::Reply, reaction).await? == Some(true))
    }
}

pub struct OneAnswer {
    /// What was done of the two requests.
    pub effects: Vec<Recorded>,
    pub answers: [Answer; 2],
}

/// Each view sends one request. The two views may be the same.
pub async fn agree_to_one(wish: Wish, [one, other]: [&View; 2]) -> Outcome<OneAnswer> {
    let (stage, (agree, refuse)) = (one.stage(), wish.answers());
    let (user, first) = (stage.user(), wish.send(one).await?);
    if !first.is_asked(one).await? {
        stage.page()?.close_other_windows().await?;
        return Err(unsupported("the host does not ask"));
    }
    // A host may remember either answer.
    stage.restart_host_later();
    let second = wish.send(other).await?;
    other.barrier().await?;
    stage.quiet().await;
    let effects = || Vec::from_iter([&first, &second].into_iter().filter_map(|it| it.effect(stage)));
    let were_held = effects().is_empty();
    user.answer_if_asked(agree).await?;
    stage.witnessed(Within::Reply, || effects().pop()).await;
    let both_ended = async || {
        one.collect().await.and(other.collect().await)?;
        Ok(first.request.reply().and(second.request.reply()))
    };
    user.agree_until(refuse, Within::Reply, both_ended).await?;
    let answers = [&first, &second].map(|it| it.request.answer_so_far());
    let granted = answers.iter().filter(|answer| answer.is_success()).count();
    stage.witnessed(Within::Reply, || (effects().len() >= granted).then_some(())).await;
    stage.page()?.close_other_windows().await?;
    if !were_held {
        return Err(unsupported("the host does not hold a request back while it asks"));
    }
    if effects().len() > 1 {
        let third = wish.send(one).await?;
        let asks_again = third.is_asked(one).await?;
        user.answer_if_asked(refuse).await?;
        stage.page()?.close_other_windows().await?;
        if !asks_again {
            return Err(unsupported("the host remembers the user's answer for later requests too"));
        }
    }
    Ok(OneAnswer { effects: effects(), answers })
}
