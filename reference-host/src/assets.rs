//! Serves the page on the host's origin, and the sandbox proxies on theirs.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderValue, StatusCode};

use super::files::{bytes, inline, text, texts};
use super::{Backend, Overlay};

/// A view may frame any address of its own origin, so each must be as closed as the view is.
const NOTHING_POLICY: &str = "default-src 'none'; sandbox";

/// The modules of the page and of the proxy, each joined into one script so that it loads in one request.
pub struct Scripts {
    page: String,
    proxy: String,
}

impl Scripts {
    pub fn new(overlays: &[&Overlay], workbench: Option<&str>) -> Self {
        let join = |side: &str, start: &str| {
            let modules = inline(&texts(&format!("{side}/"), ".js"));
            let overlays = super::overlay::script(side, overlays);
            format!("(() => {{\n{modules}{overlays}{start};\n}})();\n")
        };
        let workbench = workbench.map(installing_workbench).unwrap_or_default();
        Self {
            page: join("page", &format!("{workbench}chat.start()")),
            proxy: join("proxy", "proxy.start()"),
        }
    }
}

/// The additions of `hostproof app`, which listens at `url`.
fn installing_workbench(url: &str) -> String {
    let script = inline(&texts("workbench/", ".js"));
    format!("{{\n{script}workbench.install({});\n}}\n", serde_json::json!(url))
}

pub fn routes(backend: &Arc<Backend>, api: Router<Arc<Backend>>) -> Router<Arc<Backend>> {
    let page_policy = (backend.rules.page_policy)();
    Router::new()
        .route("/", get(async move || ([(CONTENT_SECURITY_POLICY, page_policy)], Html(text("index.html")))))
        .route("/page.css", get(async || ([(CONTENT_TYPE, "text/css; charset=utf-8")], text("page.css"))))
        .route("/workbench.css", get(async || ([(CONTENT_TYPE, "text/css")], text("workbench/panel.css"))))
        .route("/page.js", get(page_script))
        .route_layer(from_fn_with_state(backend.clone(), on_page_origin))
        .nest("/api", api)
        .route("/proxy/{token}", get(proxy))
        .route("/marks.ttf", get(font))
        .fallback(async || nothing())
        .layer(map_response(with_some_policy))
}

pub fn origin_of(headers: &HeaderMap) -> String {
    format!("http://{}", headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default())
}

/// Keeps the page and its API off the sandbox origins, and off any name that someone has pointed at loopback.
pub async fn on_page_origin(State(backend): State<Arc<Backend>>, request: Request, next: Next) -> Response {
    let origin = origin_of(request.headers());
    let is_own = ["127.0.0.1", "localhost"]
        .iter()
        .any(|name| origin == format!("http://{name}:{}", backend.config.port));
    if is_own { next.run(request).await } else { nothing() }
}

fn nothing() -> Response {
    (StatusCode::NOT_FOUND, "Not found").into_response()
}

async fn with_some_policy(mut response: Response) -> Response {
    response.headers_mut().entry(CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(NOTHING_POLICY));
    response
}

async fn page_script(State(backend): State<Arc<Backend>>) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "text/javascript; charset=utf-8"), (CACHE_CONTROL, "no-store")],
        backend.scripts.page.clone(),
    )
}

async fn proxy(
    State(backend): State<Arc<Backend>>,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Response {
    let Some(proxy) = backend.views.proxy(&token).filter(|proxy| proxy.origin == origin_of(&headers)) else {
        return nothing();
    };
    let html = text("proxy.html")
        .replace("{{host}}", &proxy.page_origin)
        .replace("{{script}}", &backend.scripts.proxy);
    ([(CONTENT_SECURITY_POLICY, proxy.policy)], Html(html)).into_response()
}

/// A font of our own with one glyph, the tick of the logo.
async fn font() -> impl IntoResponse {
    ([(CONTENT_TYPE, "font/ttf"), (ACCESS_CONTROL_ALLOW_ORIGIN, "*")], bytes("marks.ttf"))
}
