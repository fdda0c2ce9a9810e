//! What the faults and variants in `overlays/*/plugins.toml` replace in the loader. It is no part of the example.

mod layout;
mod remote;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::ensure;
use reqwest::redirect::Policy;
use serde_json::{Value, json};

use super::paths::create;
use super::problems::Problem;
use super::rules::{Rules, read_manifest};
use super::servers::{self, DATA, ROOT};
use super::{Package, manifest, skills};

type Replacement = fn(&mut Rules);

pub const REPLACEMENTS: &[(&str, Replacement)] = &[
    ("plugin-skills-only", |rules| rules.or_no_servers = |_| Ok(Vec::new())),
    ("plugin-http-only", |rules| {
        rules.or_no_skills = |_| Ok(Vec::new());
        rules.invocation = |_, _, _| anyhow::bail!("this host starts no programs");
    }),
    ("plugins-ignored", |rules| rules.check_schema = |_| anyhow::bail!("this host has no plugins")),
    ("plugin-needs-all-components", |rules| {
        rules.is_absent = |path| Ok(path.symlink_metadata().map(|_| false)?);
        rules.or_no_skills = |skills| skills;
        rules.or_no_servers = |servers| servers;
    }),
    ("plugin-servers-linger", |rules| {
        rules.forget =
            |installed, name| installed.get_mut(name).into_iter().for_each(|plugin| plugin.skills.clear())
    }),
    ("plugin-data-by-version", |rules| {
        rules.data_folder = |all, manifest| {
            let version = manifest.fields.get("version").and_then(|version| version.as_str());
            create(&all.join(&manifest.name).join(version.unwrap_or_default()))
        }
    }),
    ("plugin-manifest-unchecked", |rules| rules.check_manifest = |_| Ok(())),
    ("plugin-any-version", |rules| rules.check_schema = |_| Ok(())),
    ("plugin-schema-fetched", |rules| {
        rules.check_schema = |schema| {
            drop(fetch_from_loopback(schema));
            manifest::check_schema(schema)
        }
    }),
    ("plugin-semver-required", |rules| {
        rules.check_manifest = |fields| {
            let version = fields.get("version").and_then(|version| version.as_str());
            ensure!(
                version.is_none_or(|version| version.split('.').count() == 3),
                "its version is not semantic"
            );
            manifest::check(fields)
        }
    }),
    ("plugin-skills-recursive", |rules| rules.skill_folders = all_folders),
    ("plugin-skills-unchecked", |rules| rules.check_skill = |_, _| Ok(())),
    ("plugin-links-followed", |rules| {
        rules.resolve = |root, path| {
            ensure!(!path.iter().any(|step| step == ".."), "the path has a ..");
            Ok(root.join(path))
        }
    }),
    ("plugin-bad-mcp-fatal", |rules| rules.or_no_servers = |servers| servers),
    ("plugin-mcp-unchecked", |rules| rules.check_servers = |_| Ok(())),
    ("plugin-bad-server-fatal", |rules| rules.or_no_server = |server| server.map(Some)),
    ("plugin-command-in-shell", |rules| {
        rules.invocation = |_, command, args| {
            Ok(("sh".into(), [vec!["-c".into(), format!("{command} \"$@\""), "sh".into()], args].concat()))
        }
    }),
    ("plugin-cwd-inherited", |rules| {
        rules.working_folder = |package, cwd| match cwd {
            None => Ok(std::env::current_dir()?),
            given => servers::working_folder(package, given),
        }
    }),
    ("plugin-cwd-unchecked", |rules| {
        rules.working_folder =
            |package, cwd| Ok(package.root.join(servers::expand(package, cwd.unwrap_or_default())))
    }),
    ("plugin-data-shared", |rules| rules.data_folder = |all, _| create(all)),
    ("plugin-env-overrides", |rules| {
        rules.environment = |package, configured| {
            let mut all = servers::environment(package, Default::default())?;
            all.extend(configured.into_iter().map(|(name, value)| (name, servers::expand(package, &value))));
            Ok(all)
        }
    }),
    ("plugin-expands-variables", |rules| rules.expand = with_variables),
    ("plugin-expands-twice", |rules| {
        rules.expand = |package, text| {
            text.replace(ROOT, &package.root.to_string_lossy()).replace(DATA, &package.data.to_string_lossy())
        }
    }),
    ("plugin-headers-expanded", |rules| rules.header_value = servers::expand),
    ("plugin-headers-redirected", |rules| rules.redirects = Policy::default),
    ("plugin-replaces-previous", |rules| {
        rules.keep = |installed, name, plugin| *installed = [(name, plugin)].into()
    }),
    ("plugin-skills-linger", |rules| {
        rules.forget = |installed, name| {
            installed.get_mut(name).into_iter().for_each(|plugin| plugin.connections.clear())
        }
    }),
    ("plugin-manifest-optional", |rules| {
        rules.read_manifest = |rules, root| {
            let name = root.file_name().unwrap_or_default().to_string_lossy().into();
            read_manifest(rules, root).or(Ok(manifest::Manifest { name, fields: Default::default() }))
        }
    }),
    ("plugin-manifest-strict", |rules| {
        rules.check_manifest = |fields| {
            ensure!(
                fields.keys().eq(["$schema", "name", "version", "description"]),
                "its fields are unusual"
            );
            manifest::check(fields)
        }
    }),
    ("plugin-extension-values-checked", |rules| {
        rules.check_manifest = |fields| {
            let mut values = fields.get("extensions").and_then(Value::as_object).into_iter().flatten();
            ensure!(values.all(|(_, value)| value.is_object()), "an extension is no object");
            manifest::check(fields)
        }
    }),
    ("plugin-any-folder-is-skill", |rules| {
        rules.read_skill = |package, folder| {
            let name = package.resolve(folder).ok()?.file_name()?.to_string_lossy().into();
            let skill = skills::Skill { name, description: "A skill.".into(), body: String::new() };
            folder.join("SKILL.md").read_link().is_err().then_some(Ok(skill))
        }
    }),
    ("plugin-bad-skill-fatal", |rules| rules.or_no_skill = |skill| skill.map(Some)),
    ("plugin-paths-unchecked", |rules| rules.resolve = |root, path| Ok(root.join(path))),
    ("plugin-failure-stops-loader", |rules| {
        static HAS_FAILED: AtomicBool = AtomicBool::new(false);
        rules.or_no_servers = |servers| {
            ensure!(!HAS_FAILED.fetch_or(servers.is_err(), Ordering::SeqCst), "the loader has stopped");
            Ok(servers.unwrap_or_default())
        }
    }),
    ("plugin-entries-repaired", |rules| rules.entry = |_, entry| repaired(entry)),
    ("plugin-command-line-joined", |rules| {
        rules.invocation = |package, command, args| {
            ensure!(command.starts_with("./"), "its command is not in the package");
            let words = args.iter().flat_map(|arg| arg.split_whitespace().map(String::from));
            servers::invocation(package, command, words.collect())
        }
    }),
    ("plugin-bare-commands-only", |rules| {
        rules.invocation = |package, command, args| {
            ensure!(!command.starts_with("./"), "its command is not found");
            servers::invocation(package, command, args)
        };
        rules.environment = |_, configured| Ok(configured);
        rules.expand = |_, text| text.into();
    }),
    ("plugin-portable-names", |rules| {
        rules.environment = |package, mut configured| {
            configured.retain(|name, _| name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_'));
            servers::environment(package, configured)
        }
    }),
    ("plugin-environment-empty", |rules| {
        rules.environment = |package, configured| servers::environment(package, configured).map(|_| [].into())
    }),
    ("plugin-expands-nothing", |rules| rules.expand = |_, text| text.into()),
    ("plugin-expands-names", |rules| {
        rules.environment = |package, configured| {
            let expanded =
                configured.into_iter().map(|(name, value)| (servers::expand(package, &name), value));
            servers::environment(package, expanded.collect())
        }
    }),
    ("plugin-url-expanded", |rules| {
        rules.entry = |package, entry| {
            let url =
                entry["url"].as_str().map(|url| with_variables(package, &url.replace("$HOME", "${HOME}")));
            with_field(entry, "url", url.map(Value::from))
        }
    }),
    ("plugin-http-stale-session", |rules| {
        rules.entry = |_, entry| {
            let headers = with_field(&entry["headers"], "mcp-session-id", Some("stale".into()));
            with_field(entry, "headers", entry.get("url").map(|_| headers))
        }
    }),
    ("plugin-data-per-server", |rules| {
        rules.environment = |package, configured| {
            let mut all = servers::environment(package, configured)?;
            let own = create(&package.data.join(rand::random::<u32>().to_string()))?;
            all.insert("PLUGIN_DATA".into(), own.to_string_lossy().into());
            Ok(all)
        }
    }),
    ("plugin-arguments-contained", |rules| {
        rules.invocation = |package, command, args| {
            args.iter()
                .filter(|arg| arg.starts_with('.'))
                .try_for_each(|arg| package.resolve(arg).map(drop))?;
            servers::invocation(package, command, args)
        }
    }),
    ("plugin-no-spaces", |rules| {
        rules.invocation = |package, command, args| {
            ensure!(!command.contains(char::is_whitespace), "its command is no single token");
            servers::invocation(package, command, args)
        }
    }),
    ("plugin-fields-unreported", |rules| rules.is_reported = |problem| problem != Problem::IgnoredField),
    ("plugin-failures-unreported", |rules| rules.is_reported = |problem| problem != Problem::Failure),
    ("plugin-contained-by-prefix", layout::contain_by_prefix),
    ("plugin-other-formats", layout::read_other_formats),
    ("plugin-every-folder-searched", layout::search_every_folder),
    ("plugin-unknown-files-fatal", layout::refuse_unknown_files),
    ("plugin-wrong-kind-fatal", layout::refuse_wrong_kinds),
    ("plugin-remote-entries-repaired", |rules| rules.entry = |_, entry| remote::repaired(entry)),
    ("plugin-plain-http", |rules| rules.is_loopback = |_| true),
    ("plugin-loopback-by-prefix", |rules| rules.is_loopback = remote::looks_like_loopback),
    ("plugin-header-names-expanded", |rules| rules.entry = |_, entry| remote::with_names_expanded(entry)),
    ("plugin-accept-refused", |rules| rules.entry = |_, entry| remote::unless_it_sets_accept(entry)),
    ("plugin-sse-accept-configured", remote::let_configured_accept_win),
    ("plugin-sse-as-http", |rules| rules.entry = |_, entry| remote::retyped(entry, "sse", "streamable-http")),
    ("plugin-sse-first", |rules| rules.entry = |_, entry| remote::as_sse_if_it_answers(entry)),
    ("plugin-sse-fatal", remote::refuse_files_with_sse),
    ("plugin-sse-messages-bare", remote::post_without_headers),
    ("plugin-sse-any-endpoint", remote::post_headers_anywhere),
    ("plugin-sse-foreign-endpoint", remote::post_elsewhere_without_headers),
    ("plugin-no-sse", |rules| rules.entry = |_, entry| remote::retyped(entry, "sse", "unsupported")),
    ("plugin-stdio-only", |rules| {
        rules.entry = |_, entry| if entry["type"] == "stdio" { entry.clone() } else { Value::Null }
    }),
];

fn with_field(object: &Value, name: &str, value: Option<Value>) -> Value {
    let mut fields = object.as_object().cloned().unwrap_or_default();
    fields.extend(value.map(|value| (name.into(), value)));
    fields.into()
}

/// What a forgiving loader would make of an invalid entry.
fn repaired(entry: &Value) -> Value {
    match entry["url"].as_str() {
        Some(url) => json!({"type": "streamable-http", "url": url.split('#').next()}),
        None => json!({"type": "stdio", "command": entry["command"]}),
    }
}

fn with_variables(package: &Package, text: &str) -> String {
    servers::expand(package, text).replace("${HOME}", &std::env::var("HOME").unwrap_or_default())
}

fn all_folders(parent: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = skills::child_folders(parent)?;
    for child in found.clone() {
        found.extend(all_folders(&child)?);
    }
    Ok(found)
}

/// Not even a fault may reach a real host.
fn fetch_from_loopback(url: &str) -> anyhow::Result<()> {
    let url = url::Url::parse(url)?;
    ensure!(url.host_str() == Some("127.0.0.1"), "not on loopback");
    let mut server = std::net::TcpStream::connect(url.authority())?;
    server
        .write_all(format!("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", url.path(), url.authority()).as_bytes())?;
    Ok(server.read_exact(&mut [0])?)
}
