//! The spellings under which providers offer one and the same model.

/// The name itself, then without its provider, then also without its date. A service tier stays on each.
pub(super) fn spellings(model: &str) -> [String; 4] {
    let is_tier = |at: &usize| model[at + 1..].bytes().all(|byte| byte.is_ascii_lowercase());
    let (model, tier) = model.split_at(model.rfind(':').filter(is_tier).unwrap_or(model.len()));
    let bare = without_provider(model);
    [model, without_date(model), bare, without_date(bare)].map(|name| format!("{name}{tier}"))
}

fn without_provider(model: &str) -> &str {
    let name = model.rsplit_once('/').map_or(model, |(_, name)| name);
    // Bedrock writes `us.anthropic.claude-sonnet-4-5-20250929-v1:0`.
    let Some((_, name)) = name.split_once("anthropic.") else { return name };
    ["-v1:0", "-v2:0", "-v1"].iter().find_map(|version| name.strip_suffix(version)).unwrap_or(name)
}

fn without_date(model: &str) -> &str {
    let strip = |shape: &str| {
        let (name, suffix) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
        let fits = |(byte, wanted): (u8, u8)| byte == wanted || wanted == b'#' && byte.is_ascii_digit();
        suffix.bytes().zip(shape.bytes()).all(fits).then_some(name)
    };
    ["-20######", "@20######", "-20##-##-##"].into_iter().find_map(strip).unwrap_or(model)
}
