//! Makes a profile's lists of files and folders out of parts that several clients share.

/// One constant list out of several.
macro_rules! joined {
    ($($list:expr),+ $(,)?) => { &$crate::kit::lists::join::<_, { 0 $(+ $list.len())+ }>(&[$($list),+]) };
}

/// The folder `below` the `User` folder of VS Code, of its remote server, and of the editors that are built on it.
macro_rules! in_vs_code {
    ($below:literal) => {
        $crate::kit::in_vs_code!($below; "Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
    };
    ($below:literal; $($editor:literal),+) => {&[
        $(
            Location::new(
                concat!(".config/", $editor, "/User", $below),
                &[Move::Below("XDG_CONFIG_HOME", concat!($editor, "/User", $below))],
            )
            .on(Os::Linux),
            Location::new(concat!("Library/Application Support/", $editor, "/User", $below), &[]).on(Os::MacOs),
            Location::new(
                concat!("AppData/Roaming/", $editor, "/User", $below),
                &[Move::Below("APPDATA", concat!($editor, "/User", $below))],
            )
            .on(Os::Windows),
        )+
        Location::new(concat!(".vscode-server/data/User", $below), &[]),
    ]};
}

pub(crate) use {in_vs_code, joined};

/// `N` is the sum of the lengths, of which the first is not 0.
pub(crate) const fn join<T: Copy, const N: usize>(lists: &[&[T]]) -> [T; N] {
    let mut all = [lists[0][0]; N];
    let (mut list, mut start) = (0, 0);
    while list < lists.len() {
        let rest = all.split_at_mut(start).1;
        rest.split_at_mut(lists[list].len()).0.copy_from_slice(lists[list]);
        start += lists[list].len();
        list += 1;
    }
    all
}
