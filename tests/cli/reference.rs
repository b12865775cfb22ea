//! Keeps `docs/commands.md` the same as `--help`. With `INSTA_UPDATE=always`, writes it.

use std::fmt::Write;

use crate::home::Home;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
const SHARED: &str = "\nOptions of every command:";

fn describe(home: &Home, command: &[&str], page: &mut String) {
    let help = home.annals(command.iter().chain(&["-h"])).success().stdout;
    let own = match help.split_once(SHARED).filter(|_| !command.is_empty()) {
        Some((before, after)) => before.to_owned() + after.find("\n\n").map_or("", |end| &after[end + 1..]),
        None => help.clone(),
    };
    let title = ["annals"].iter().chain(command).copied().collect::<Vec<_>>().join(" ");
    let lines: Vec<_> = own.trim_end().lines().map(str::trim_end).collect();
    write!(page, "\n## {title}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for name in listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|it| !matches!(*it, "" | "help"))
    {
        describe(home, &[command, &[name]].concat(), page);
    }
}

#[test]
fn the_command_reference_is_current() {
    let mut page = "# Commands\n\nThis page is made from `annals COMMAND -h`. [reading.md](reading.md) has the exit statuses and the JSON.\n".to_owned();
    describe(&Home::new(), &[], &mut page);
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page, "run the tests with INSTA_UPDATE=always");
}

#[test]
fn completions_name_the_commands() {
    Home::new().annals(["completions", "bash"]).success().says("--from-raw");
}

#[test]
fn each_command_has_a_man_page() {
    let home = Home::new();
    let folder = home.scratch("man1");
    home.annals(["completions", "--man", folder.to_str().unwrap()]).success();

    let page = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap().replace(r"\-", "-");
    assert!(page("annals.1").contains("annals-rebuild(1)"));
    assert!(page("annals-rebuild.1").contains("--from-raw"));
    assert!(page("annals-service-install.1").contains("--archive"));
    let show = page("annals-show.1");
    let synopsis = show.lines().skip_while(|line| *line != ".SH SYNOPSIS").nth(1).unwrap();
    assert!(synopsis.starts_with(r"\fBannals show\fR [") && synopsis.ends_with(" <ID>"), "{synopsis}");
    assert!(synopsis.contains(" [--archive <DIR>] ") && synopsis.contains(" [--outline] "), "{synopsis}");
    home.annals(["completions"]).exits(2);
}
