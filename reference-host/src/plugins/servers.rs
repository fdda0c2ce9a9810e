//! Reading `mcp.json`, and turning each of its entries into something to connect to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::paths::resolve_within;
use super::{Package, remote};
use crate::{Endpoint, sse};

const SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
pub const ROOT: &str = "${PLUGIN_ROOT}";
pub const DATA: &str = "${PLUGIN_DATA}";

type Texts = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
enum Entry {
    Stdio {
        command: String,
        #[serde(default)]
        args: Vec<String>,
        #[serde(default)]
        env: Texts,
        cwd: Option<String>,
    },
    StreamableHttp {
        url: String,
        #[serde(default)]
        headers: Texts,
    },
    Sse {
        url: String,
        #[serde(default)]
        headers: Texts,
    },
}

pub struct Server {
    pub name: String,
    pub endpoint: Endpoint,
    /// It carries the headers of a streamable-http entry.
    pub http: reqwest::Client,
}

/// The servers in the package's file of this name.
pub fn read(package: &Package, file: &str) -> Result<Vec<Server>> {
    let Some(location) = package.location(file)? else { return Ok(Vec::new()) };
    ensure!(location.is_file(), "mcp.json is no regular file");
    let fields: Map<String, Value> =
        serde_json::from_str(&std::fs::read_to_string(location)?).context("mcp.json is no JSON object")?;
    (package.rules.check_servers)(&fields)?;
    let entries = fields.get("mcpServers").and_then(Value::as_object).context("mcp.json needs mcpServers")?;
    of_entries(package, entries)
}

pub fn of_entries(package: &Package, entries: &Map<String, Value>) -> Result<Vec<Server>> {
    let load = |(name, entry): (&String, &Value)| {
        (package.rules.or_no_server)(
            package.noting(&format!("the server {name}"), server(package, name, entry)),
        )
    };
    entries.iter().map(load).filter_map(Result::transpose).collect()
}

pub fn check(fields: &Map<String, Value>) -> Result<()> {
    ensure!(
        fields.get("$schema").is_some_and(|schema| schema == SCHEMA),
        "mcp.json needs the $schema {SCHEMA}"
    );
    match fields.keys().find(|field| !["$schema", "mcpServers"].contains(&field.as_str())) {
        Some(field) => bail!("mcp.json has the unknown field {field}"),
        None => Ok(()),
    }
}

fn server(package: &Package, name: &str, entry: &Value) -> Result<Server> {
    let rules = package.rules;
    let mut http = reqwest::Client::builder().pool_max_idle_per_host(0).redirect((rules.redirects)());
    let endpoint = match Entry::deserialize((rules.entry)(package, entry))? {
        Entry::Stdio { command, args, env, cwd } => {
            let args = args.iter().map(|arg| (rules.expand)(package, arg)).collect();
            let (command, args) = (rules.invocation)(package, &command, args)?;
            let cwd = Some((rules.working_folder)(package, cwd.as_deref())?);
            Endpoint::Stdio { command, args, env: (rules.environment)(package, env)?, cwd }
        }
        Entry::StreamableHttp { url, headers } => {
            http = http.default_headers(remote::headers(package, &headers)?);
            Endpoint::Http { url: remote::url(package, &url)?.into() }
        }
        Entry::Sse { url, headers } => {
            let (url, headers) = (remote::url(package, &url)?, remote::headers(package, &headers)?);
            Endpoint::Sse(sse::Server { url, headers, rules: rules.sse })
        }
    };
    // Reading the system's certificates is slow.
    if !endpoint.url().is_some_and(|url| url.starts_with("https:")) {
        http = http.tls_certs_only([]);
    }
    Ok(Server { name: name.into(), endpoint, http: http.build()? })
}

/// One pass, so that a placeholder inside a folder's own name stays as it is.
pub fn expand(package: &Package, text: &str) -> String {
    let (root, data) = (package.root.to_string_lossy(), package.data.to_string_lossy());
    text.split(ROOT).map(|piece| piece.replace(DATA, &data)).collect::<Vec<_>>().join(&root)
}

pub fn invocation(package: &Package, command: &str, args: Vec<String>) -> Result<(String, Vec<String>)> {
    if command.starts_with("./") {
        return Ok((package.resolve(command)?.to_string_lossy().into(), args));
    }
    ensure!(
        !command.is_empty() && !command.contains('/'),
        "its command is no bare name, and does not start with ./"
    );
    Ok((command.into(), args))
}

pub fn working_folder(package: &Package, cwd: Option<&str>) -> Result<PathBuf> {
    let Some(cwd) = cwd else { return Ok(package.root.clone()) };
    let base = match cwd.split('/').next() {
        Some(DATA) => &package.data,
        Some(ROOT) => &package.root,
        _ if cwd.starts_with("./") => &package.root,
        _ => bail!("its cwd starts with none of ./, {ROOT} and {DATA}"),
    };
    resolve_within(base, Path::new(&(package.rules.expand)(package, cwd)))
}

pub fn environment(package: &Package, configured: Texts) -> Result<Texts> {
    let expand = |(name, value): (String, String)| (name, (package.rules.expand)(package, &value));
    let mut all: Texts = configured.into_iter().map(expand).collect();
    for (name, folder) in [("PLUGIN_ROOT", &package.root), ("PLUGIN_DATA", &package.data)] {
        ensure!(all.insert(name.into(), folder.to_string_lossy().into()).is_none(), "its env sets {name}");
    }
    Ok(all)
}
