//! Reads the built-in table. Only the lines of the model that is asked for are parsed.

use annals_model::event::Millis;
use memchr::memmem;

use super::{Rate, Tariff, Tier};

const TABLE: &str = include_str!("table.txt");

pub(super) fn tariff(model: &str) -> Option<Tariff> {
    let start = memmem::find(TABLE.as_bytes(), format!("\n{model} ").as_bytes())? + 1;
    let rows = TABLE[start..].lines().map_while(row).take_while(|(name, _)| *name == model);
    Some(Tariff { tiers: rows.map(|(_, tier)| tier).collect() })
}

fn row(line: &str) -> Option<(&str, Tier)> {
    let cells: [&str; 8] = line.split_ascii_whitespace().collect::<Vec<_>>().try_into().ok()?;
    let [model, from, above, input, output, cache_read, cache_write, cache_write_hour] = cells;
    let rate = |cell: &str| Rate::try_from(cell.parse::<f64>().ok()?).ok();
    let tier = Tier {
        from: optional(from, |day| Millis::parse(&format!("{day}T00:00:00Z")))?,
        above: optional(above, |tokens| tokens.parse().ok())?,
        input: rate(input)?,
        output: rate(output)?,
        cache_read: optional(cache_read, rate)?,
        cache_write: optional(cache_write, rate)?,
        cache_write_hour: optional(cache_write_hour, rate)?,
    };
    Some((model, tier))
}

/// `Some(None)` for a dash, and `None` for a cell that cannot be read.
fn optional<T>(cell: &str, read: impl Fn(&str) -> Option<T>) -> Option<Option<T>> {
    if cell == "-" { Some(None) } else { read(cell).map(Some) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_reached_and_every_period_starts_with_its_base_rates() {
        for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (model, tier) = row(line).expect(line);
            let tiers = tariff(model).unwrap().tiers;
            assert!(tiers.contains(&tier), "{line}");
            assert!(tiers.is_sorted_by(|a, b| (a.from, a.above) < (b.from, b.above)), "{line}");
            assert!(tiers.iter().any(|base| (base.from, base.above) == (tier.from, None)), "{line}");
            assert_eq!(tiers[0].from, None, "{line}");
        }
    }
}
