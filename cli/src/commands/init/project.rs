//! Fits the starter profile to what a project's package.json says.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use hostproof_evidence::text;
use serde::Deserialize;
use serde_json::{Value, json};

const STARTER: &str = include_str!("starter.txt");
const CONFIG_FILE: &str = include_str!("config.toml");
const LARGEST_MANIFEST: u64 = 1 << 20;
const PORT: &str = "{{ port.web }}";
const PAGE: &str = "http://127.0.0.1:{{ port.web }}/";

/// A package, the API that it speaks, and the variables that it reads for its address and its key.
type Client = (&'static str, &'static str, (&'static str, &'static str), &'static str);

const OPENAI: Client = ("openai", "chat", ("OPENAI_BASE_URL", "{{ model.url }}"), "OPENAI_API_KEY");
const CLIENTS: [Client; 6] = [
    ("@ai-sdk/openai", "responses", OPENAI.2, OPENAI.3),
    OPENAI,
    ("@ai-sdk/anthropic", "messages", ("ANTHROPIC_BASE_URL", "{{ model.url }}"), "ANTHROPIC_API_KEY"),
    ("@anthropic-ai/sdk", "messages", ("ANTHROPIC_BASE_URL", "{{ model.origin }}"), "ANTHROPIC_API_KEY"),
    ("@google/genai", "gemini", ("GOOGLE_GEMINI_BASE_URL", "{{ model.origin }}"), "GEMINI_API_KEY"),
    ("ollama", "ollama", ("OLLAMA_HOST", "{{ model.origin }}"), "OLLAMA_API_KEY"),
];
/// For a client that reads no variable by itself.
const OTHER_CLIENT: Client = ("", "chat", ("MODEL_URL", "{{ model.url }}"), "MODEL_KEY");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Project {
    name: String,
    scripts: BTreeMap<String, String>,
    dependencies: BTreeMap<String, Value>,
    dev_dependencies: BTreeMap<String, Value>,
    /// From the profile's folder.
    #[serde(skip)]
    way_up: String,
}

impl Project {
    /// The project that `folder` is in. The search ends at the working folder.
    pub fn around(folder: &Path) -> Result<Option<Self>> {
        let mut places = folder.ancestors().map(|folder| folder.join("package.json")).enumerate();
        let is_within = folder.is_relative() && !folder.starts_with("..");
        let found = places.find(|(depth, file)| (is_within || *depth == 0) && file.is_file());
        let Some((depth, file)) = found else { return Ok(None) };
        let read = || anyhow::Ok(serde_json::from_str(&text::read_file(&file, LARGEST_MANIFEST)?)?);
        let project: Self = read().with_context(|| format!("cannot read {}", file.display()))?;
        Ok(Some(Self { way_up: "/..".repeat(depth), ..project }))
    }

    fn has(&self, package: &str) -> bool {
        self.dependencies.contains_key(package) || self.dev_dependencies.contains_key(package)
    }

    fn name(&self) -> String {
        let plain = |letter: &char| letter.is_alphanumeric() || "-_.".contains(*letter);
        let name = String::from_iter(self.name.rsplit('/').next().unwrap_or_default().chars().filter(plain));
        if name.is_empty() { "my-host".into() } else { name }
    }

    fn command(&self) -> Vec<&str> {
        if self.has("electron") {
            return vec!["npx", "electron", "."];
        }
        let script =
            ["start", "dev"].into_iter().find(|name| self.scripts.contains_key(*name)).unwrap_or("start");
        let runs = |program| {
            self.scripts.get(script).is_some_and(|line| line.split_whitespace().next() == Some(program))
        };
        // These ignore PORT, and would listen on another address.
        let flags: &[&str] =
            if runs("vite") || runs("astro") { &["--", "--host", "127.0.0.1", "--port", PORT] } else { &[] };
        [&["npm", "run", script], flags].concat()
    }

    fn process(&self, (_, _, (address, value), key): Client) -> String {
        let rest = match self.has("electron") {
            true => "\n[desktop]\nprocess = \"web\"".into(),
            false => format!("PORT = \"{PORT}\""),
        };
        let ready = if self.has("electron") { String::new() } else { format!("ready = \"{PAGE}\"\n") };
        format!(
            "{ready}\n# CHANGE: use the names from which your host reads its model and its MCP server.\n[process.env]\n\
             {address} = \"{value}\"\n{key} = \"{{{{ model.key }}}}\"\nMODEL_NAME = \"{{{{ model.name }}}}\"\n\
             MCP_URL = \"{{{{ server.url }}}}\"\n{rest}"
        )
    }
}

/// The profile's text. `schema` is the name of the schema's file.
pub fn starter(project: Option<&Project>, schema: &str) -> String {
    let client = project
        .map(|project| CLIENTS.into_iter().find(|client| project.has(client.0)).unwrap_or(OTHER_CLIENT));
    let is_desktop = project.is_some_and(|project| project.has("electron"));
    let plain_process = format!("env = {{ PORT = \"{PORT}\" }}\nready = \"{PAGE}\"");
    let words = project.map_or(vec!["npm", "start"], Project::command);
    let values = [
        ("name", json!(project.map_or("my-host".into(), Project::name)).to_string()),
        ("kind", json!(if is_desktop { "desktop" } else { "web" }).to_string()),
        ("transport", json!(if project.is_some() { "http" } else { "stdio" }).to_string()),
        ("model", json!(client.map_or("chat", |client| client.1)).to_string()),
        ("servers", if project.is_some() { "1" } else { "2" }.into()),
        ("config", if project.is_some() { "" } else { CONFIG_FILE }.into()),
        ("command", format!("{words:?}")),
        ("cwd", format!("\"{{{{ profile_dir }}}}{}\"", project.map_or("", |project| &project.way_up))),
        ("process", project.zip(client).map_or(plain_process, |(project, client)| project.process(client))),
        (
            "setup",
            if is_desktop { r#"{ wait = "textarea" }"#.into() } else { format!("{{ goto = \"{PAGE}\" }}") },
        ),
        ("schema", schema.into()),
    ];
    values.iter().fold(STARTER.into(), |text, (name, value)| text.replace(&format!("%{name}%"), value))
}
