//! A systemd user unit.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Job, Manager, process_id, run};

const UNIT: &str = "annals.service";

pub(super) struct Systemd {
    file: PathBuf,
}

impl Systemd {
    pub(super) fn new(config_folder: &Path) -> Self {
        Self { file: config_folder.join("systemd/user").join(UNIT) }
    }
}

impl Manager for Systemd {
    fn file(&self) -> &Path {
        &self.file
    }

    fn define(&self, job: &Job) -> Result<String> {
        // systemd refuses these characters in a program's path, but takes them in an argument.
        let is_awkward = |c: char| c.is_control() || "\"'\\$".contains(c);
        let needs_shell = job.command.first().is_some_and(|program| program.contains(is_awkward));
        let shell = ["/bin/sh", "-c", r#"exec "$0" "$@""#].into_iter().filter(|_| needs_shell);
        let words = shell.chain(job.command.iter().map(String::as_str));
        // Variables are expanded in a command line, and not in `Environment`.
        let command = words.map(|word| quote(&word.replace('$', "$$"))).collect::<Vec<_>>().join(" ");
        let setting =
            |(name, value): &(String, String)| format!("Environment={}\n", quote(&format!("{name}={value}")));
        let environment: String = job.variables.iter().map(setting).collect();
        Ok(format!(
            "# `annals service install` replaces this file. Make changes with `systemctl --user edit annals`.
[Unit]
Description=Archive the history of AI coding agents

[Service]
ExecStart={command}
{environment}Restart=always
RestartSec=30
# An import that runs out of memory is tried again by the watcher.
OOMPolicy=continue
Nice=5

[Install]
WantedBy=default.target
"
        ))
    }

    fn reach(&self) -> Result<()> {
        systemctl(&["show", "--property=Version"])
    }

    fn start(&self) -> Result<()> {
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", UNIT])?;
        systemctl(&["restart", UNIT])
    }

    fn stop(&self) -> Result<()> {
        systemctl(&["disable", "--now", UNIT])
    }

    fn process(&self) -> Result<Option<u32>> {
        Ok(process_id(&run("systemctl", &["--user", "show", "--property=MainPID", UNIT])?, "MainPID="))
    }

    fn log_command(&self) -> &'static str {
        "journalctl --user-unit annals"
    }
}

fn systemctl(arguments: &[&str]) -> Result<()> {
    run("systemctl", &[&["--user"], arguments].concat()).map(drop)
}

/// One word, as systemd.syntax(7) quotes it, with no specifiers.
fn quote(word: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '%' => "%%".to_owned(),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", word.chars().map(escape).collect::<String>())
}
