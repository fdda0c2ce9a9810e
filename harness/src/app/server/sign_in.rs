//! Signs in to a server with OAuth. The user does it in a browser of their own, and nothing is stored.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::Router;
use axum::routing::get;
use hostproof_evidence::redact::Redactor;
use http::Uri;
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationRequest, OAuthState};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::credentials::HIDDEN;
use crate::rig;

const LIMIT: Duration = Duration::from_secs(300);

/// How the client is known to the authorization server.
#[derive(Clone, Default)]
pub struct OAuth {
    /// Without one, the client registers itself.
    pub client_id: Option<String>,
    /// The loopback port that the user's browser is sent back to. 0 is any.
    pub port: u16,
}

pub(in crate::app) struct Tokens {
    manager: AuthorizationManager,
    redactor: Redactor,
}

impl Tokens {
    /// The access token, renewed if it has run out.
    pub(super) async fn current(&self) -> Result<String, AuthError> {
        self.manager.get_access_token().await.inspect(|token| self.redactor.hide(token, HIDDEN))
    }
}

impl OAuth {
    /// `invite` is given the address at which the user signs in.
    pub(in crate::app) async fn sign_in(
        &self,
        server: &Url,
        redactor: &Redactor,
        invite: impl FnOnce(&str),
    ) -> Result<Tokens> {
        let listening = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await;
        let listener = listening.with_context(|| format!("cannot listen on --oauth-port {}", self.port))?;
        let origin = format!("http://{}", listener.local_addr()?);
        let (sender, mut returns) = mpsc::unbounded_channel();
        let on_return = async move |uri: Uri| {
            drop(sender.send(uri));
            "hostproof has the answer. You can close this page."
        };
        let serving = axum::serve(listener, Router::new().route("/callback", get(on_return)));
        let _serving = AbortOnDropHandle::new(tokio::spawn(async { drop(serving.await) }));

        rig::install_crypto();
        let mut state = OAuthState::new(server.as_str(), None).await?;
        let mut request =
            AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("hostproof");
        if let Some(id) = &self.client_id {
            request = request.with_preregistered_client(id);
        }
        state
            .start_authorization(request)
            .await
            .context("if clients cannot register there, give --oauth-client")?;
        invite(&state.get_authorization_url().await?);

        let returned = tokio::time::timeout(LIMIT, returns.recv()).await.ok().flatten();
        let returned = returned
            .ok_or_else(|| anyhow!("nobody signed in within 5 minutes; in CI, give a token with --header"))?;
        let returned = Url::parse(&format!("{origin}{returned}"))?;
        if let Some((_, refusal)) = returned.query_pairs().find(|(name, _)| name == "error") {
            return Err(anyhow!("the authorization server answered {refusal:?}"));
        }
        state.handle_callback_url(returned.as_str()).await?;
        let manager = state.into_authorization_manager().context("the authorization server gave no token")?;
        Ok(Tokens { manager, redactor: redactor.clone() })
    }
}
