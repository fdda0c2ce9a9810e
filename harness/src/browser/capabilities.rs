//! How each engine is set up: its flags, preferences and capabilities.
//!
//! None of them loosens a rule that a page can observe. Where a driver does so by default, that is undone.

use std::net::SocketAddr;
use std::path::Path;

use serde_json::{Value, json};

use super::options::{Engine, Surroundings};

pub(super) const WIDTH: u32 = 1280;
pub(super) const HEIGHT: u32 = 900;

const CHROMIUM_FLAGS: &[&str] = &[
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-popup-blocking",
    "--disable-quic",
    "--disable-renderer-backgrounding",
    "--disable-smooth-scrolling",
    "--disable-sync",
    "--mute-audio",
    "--no-default-browser-check",
    "--no-first-run",
    "--password-store=basic",
    "--use-fake-device-for-media-stream",
];

/// Only for a browser that we launch. A desktop application keeps its own process model and extensions.
const OWN_CHROMIUM_FLAGS: &[&str] = &[
    "--disable-component-extensions-with-background-pages",
    "--disable-extensions",
    "--enable-features=NetworkServiceInProcess2",
];

const CHROMIUM_FEATURES_OFF: &[&str] = &[
    "AutofillServerCommunication",
    "BackForwardCache",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "Translate",
    // Processes that are started in advance, and seldom used.
    "SpareRendererForSitePerProcess",
    "PreloadTopChromeWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
];

fn chromium_flags(site_isolation: bool) -> Vec<String> {
    let mut flags: Vec<String> = CHROMIUM_FLAGS.iter().map(|flag| flag.to_string()).collect();
    let mut off = CHROMIUM_FEATURES_OFF.to_vec();
    // A sandboxed srcdoc frame in a process of its own starts before the driver can listen to it.
    off.extend((!site_isolation).then_some("IsolateSandboxedIframes"));
    flags.push(format!("--disable-features={}", off.join(",")));
    flags.push(format!("--window-size={WIDTH},{HEIGHT}"));
    if nix::unistd::geteuid().is_root() {
        // Chromium refuses to start as root with its process sandbox. The `sandbox` attribute is not affected.
        flags.push("--no-sandbox".into());
    }
    flags
}

/// The flags that put a Chromium-based application behind the guard, and let `Browser::attach` connect to it.
pub fn desktop_flags(around: &Surroundings, debug_port: u16) -> Vec<String> {
    let mut flags = chromium_flags(false);
    flags.extend([
        format!("--remote-debugging-port={debug_port}"),
        format!(
            "--user-data-dir={}",
            around.workspace.root().join(format!("desktop-{debug_port}")).display()
        ),
        format!("--proxy-server=http://{}", around.proxy),
        "--ignore-certificate-errors".into(),
    ]);
    flags
}

/// The settings of a new browser.
pub(super) struct Settings<'a> {
    pub engine: Engine,
    pub binary: Option<&'a Path>,
    /// `None` leaves the profile to the driver.
    pub profile: Option<&'a Path>,
    pub downloads: &'a Path,
    pub proxy: SocketAddr,
    pub args: &'a [String],
    pub headed: bool,
    pub site_isolation: bool,
}

impl Settings<'_> {
    pub fn capabilities(&self) -> Value {
        let (key, mut options) = match self.engine {
            Engine::Chromium => ("goog:chromeOptions", self.chromium()),
            Engine::Firefox => ("moz:firefoxOptions", self.firefox()),
            Engine::Webkit => ("webkitgtk:browserOptions", json!({ "args": ["--automation"] })),
        };
        if let Some(args) = options["args"].as_array_mut() {
            args.extend(self.args.iter().cloned().map(Value::from));
        }
        if let Some(binary) = self.binary {
            options["binary"] = binary.to_string_lossy().into();
        }
        let proxy = self.proxy.to_string();
        let mut capabilities = session_rules(self.engine != Engine::Webkit);
        capabilities["acceptInsecureCerts"] = true.into();
        if self.engine == Engine::Chromium {
            // Otherwise Chromium keeps a copy of every response body for the driver.
            capabilities["goog:disableNetworkDurableMessages"] = true.into();
        }
        // WebKit would speak TLS to the `sslProxy`. It reads the proxy from its environment instead.
        if self.engine != Engine::Webkit {
            capabilities["proxy"] = json!({ "proxyType": "manual", "httpProxy": proxy, "sslProxy": proxy });
        }
        if self.engine != Engine::Webkit || self.binary.is_some() || !self.args.is_empty() {
            capabilities[key] = options;
        }
        capabilities
    }

    fn chromium(&self) -> Value {
        let mut flags = chromium_flags(self.site_isolation);
        // A process for each site is most of a view's cost. It protects against side channels, which no check tests.
        flags.push(
            if self.site_isolation { "--site-per-process" } else { "--disable-site-isolation-trials" }.into(),
        );
        flags.extend(OWN_CHROMIUM_FLAGS.iter().map(|flag| flag.to_string()));
        flags.extend(self.profile.map(|profile| format!("--user-data-dir={}", profile.display())));
        flags.extend((!self.headed).then(|| "--headless".into()));
        json!({
            "args": flags,
            "excludeSwitches": ["enable-logging"],
            "prefs": {
                "download.default_directory": self.downloads.to_string_lossy(),
                "download.prompt_for_download": false,
                "profile.default_content_setting_values.automatic_downloads": 1,
            },
        })
    }

    fn firefox(&self) -> Value {
        let mut flags = vec![format!("--width={WIDTH}"), format!("--height={HEIGHT}")];
        flags.extend((!self.headed).then(|| "--headless".into()));
        if let Some(profile) = self.profile {
            flags.extend(["--profile".into(), profile.to_string_lossy().into()]);
        }
        json!({
            "args": flags,
            "prefs": {
                "browser.download.always_ask_before_handling_new_types": false,
                "browser.download.alwaysOpenPanel": false,
                "browser.download.dir": self.downloads.to_string_lossy(),
                "browser.download.folderList": 2,
                "browser.download.useDownloadDir": true,
                "dom.disable_open_during_load": false,
                "media.navigator.streams.fake": true,
                "network.proxy.failover_direct": false,
                "network.trr.mode": 5,
            },
        })
    }
}

/// The capabilities of every session, launched or attached.
pub(super) fn session_rules(bidi: bool) -> Value {
    if !bidi {
        return json!({ "unhandledPromptBehavior": "ignore" });
    }
    json!({
        "webSocketUrl": true,
        // BiDi waits for the loads that we start. Otherwise every command would wait for any frame that is loading.
        "pageLoadStrategy": "none",
        "unhandledPromptBehavior": { "default": "ignore", "beforeUnload": "accept" },
    })
}

pub(super) fn webkit_env(proxy: SocketAddr) -> [(String, String); 5] {
    let proxy = format!("http://{proxy}");
    [
        // WebKit reports plain C as en-US, but C.UTF-8 as the language "C".
        ("LANG", "C"),
        ("GIO_USE_PROXY_RESOLVER", "libproxy"),
        ("http_proxy", &proxy),
        ("https_proxy", &proxy),
        ("no_proxy", "localhost,.localhost,127.0.0.1,::1"),
    ]
    .map(|(name, value)| (name.into(), value.into()))
}
