//! `--help` and completions.

use std::fs;

use crate::folder::Folder;

/// The commands under `parent` that need no further command, such as `datasets list`.
fn commands(folder: &Folder, parent: &str) -> Vec<String> {
    let help = folder.text(&format!("{parent} --help"));
    let Some((_, list)) = help.split_once("Commands:\n") else { return vec![parent.into()] };
    let lines = list.lines().take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = lines.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let further = names.flat_map(|name| commands(folder, format!("{parent} {name}").trim()));
    (parent == "tune").then(|| parent.into()).into_iter().chain(further).collect()
}

fn with_the_examples_files() -> Folder {
    let folder = Folder::planted();
    folder.plant_many_graphs(200);
    fs::rename(folder.path("set"), folder.path("molecules")).unwrap();
    for file in ["edges.csv", "features.csv", "labels.csv"] {
        fs::rename(folder.path("a").join(file), folder.path(file)).unwrap();
    }
    let rows = |offsets: &[usize]| {
        let of_user = |user: usize| offsets.iter().map(move |at| format!("{user},sku-{};", (user + at) % 40));
        String::from_iter((0..200).flat_map(of_user))
    };
    folder.write("orders.csv", &rows(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]));
    for (file, offset) in [("today.csv", 10), ("next-week.csv", 11), ("pairs.csv", 12)] {
        folder.write(file, &rows(&[offset]));
    }
    let products = String::from_iter((0..40).map(|item| format!("sku-{item},Thing {item};")));
    folder.write("products.csv", &format!("item,title;{products}"));
    folder.text("train orders.csv --epochs 1 --out shop.gnn");
    folder
}

#[test]
fn every_command_has_an_example_that_works() {
    let folder = with_the_examples_files();
    let commands = commands(&folder, "");
    assert!(commands.len() > 20, "{commands:?}");
    for command in commands {
        let help = folder.text(&format!("{command} --help"));
        let example = help.split_once("Example:  gnn ").unwrap_or_else(|| panic!("{command} has none")).1;
        assert!(example.starts_with(&command), "{command}: {example}");
        let call = example.split(['>', '&']).next().unwrap();
        // These two would never end, or use the network.
        let only_parse = if matches!(&*command, "serve" | "datasets fetch") { "--help" } else { "" };
        folder.text(&format!("{call} {only_parse}"));
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Folder::new().text(&format!("completions {shell}"));
        assert!(script.contains("classify-graphs") && script.contains("include-seen"), "{shell}");
        if shell == "bash" {
            // This script has no help texts, so these can only be values.
            assert!(["lightgcn", "svdpp", "netmf"].iter().all(|name| script.contains(name)));
        }
    }
}
