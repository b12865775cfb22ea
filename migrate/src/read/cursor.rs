//! Cursor's setup. It keeps no readable list of trusted projects, so naming a project is the consent.

use super::{Setup, entries, plugins};
use crate::edit::Config;
use crate::files;
use crate::files::last_part;
use crate::model::Scope;

pub(super) fn read(setup: &mut Setup<'_>) {
    for (scope, folder) in setup.scopes() {
        let servers = setup.open(Config::commented(folder.join("mcp.json")), &scope);
        setup.servers(&servers, &[], |_| Ok(()));
        let hooks = setup.open(Config::commented(folder.join("hooks.json")), &scope);
        setup.hooks(&[&hooks], &[]);
        let name = if scope.project.is_some() { "cli.json" } else { "cli-config.json" };
        let settings = setup.open(Config::commented(folder.join(name)), &scope);
        setup.settings(&settings, &["version"]);
        if let Some(project) = &scope.project {
            let settings = setup.open(Config::commented(folder.join("settings.json")), &scope);
            let enabled = entries(&settings.value["plugins"]).map(|(key, _)| (key.to_owned(), true));
            setup.plugins(&scope, &settings.path, Vec::new(), enabled.collect());
            setup.settings(&settings, &["plugins"]);
            setup.main_file(&project.join(".cursorrules"), &scope);
            setup.shared_instructions(project, &scope);
        }
        setup.rules(&folder.join("rules"), &scope);
        setup.skills(&folder.join("skills"), &scope);
        setup.skills(&setup.shared_skills(&scope), &scope);
        setup.commands(&folder.join("commands"), &scope);
        setup.subagents(&folder.join("agents"), &scope);
    }
    read_plugins(setup);
}

/// A plugin is installed if it is in the cache.
fn read_plugins(setup: &mut Setup<'_>) {
    let folder = setup.root.join("plugins");
    let folders = |path: &std::path::Path| files::children(path).into_iter().filter(|it| it.is_dir());
    let sources = folders(&folder.join("marketplaces")).map(|path| (last_part(&path), plugins::local(path)));
    let installed = folders(&folder.join("cache")).flat_map(|market| {
        folders(&market).map(move |plugin| (format!("{}@{}", last_part(&plugin), last_part(&market)), true))
    });
    setup.plugins(&Scope::default(), &folder, sources.collect(), installed.collect());
}
