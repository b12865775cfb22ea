//! Seeded mutations of bytes, lines and JSON values.

use fastrand::Rng;
use serde_json::{Value, json};

/// Changes a file of JSON lines, a JSON document or anything else in a few places.
pub(crate) fn file(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = match serde_json::from_slice::<serde::de::IgnoredAny>(bytes) {
        Ok(_) => vec![bytes.to_vec()],
        Err(_) => bytes.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect(),
    };
    for _ in 0..random.usize(1..8) {
        let Some((at, other)) = random.choice(0..lines.len()).zip(random.choice(0..lines.len())) else {
            break;
        };
        let donor = serde_json::from_slice(&lines[other]).unwrap_or_default();
        match (random.u8(..12), serde_json::from_slice::<Value>(&lines[at])) {
            (0, _) => drop(lines.remove(at)),
            (1, _) => lines.insert(other, lines[at].clone()),
            (2, _) => lines.swap(at, other),
            (3, _) | (_, Err(_)) => self::bytes(&mut lines[at], random),
            (_, Ok(mut record)) => {
                value(&mut record, &donor, random);
                lines[at] = format!("{record}\n").into();
            }
        }
    }
    lines.concat()
}

pub(crate) fn bytes(bytes: &mut Vec<u8>, random: &mut Rng) {
    let Some(at) = random.choice(0..bytes.len()) else { return };
    match random.u8(..6) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, random.u8(..)),
        2 => bytes[at] = random.choice(*b"\0\xff\x1b\"\\{}[]\n").unwrap(),
        _ => bytes[at] ^= 1 << random.u8(..8),
    }
}

/// Changes one value within `record`, perhaps to one from `donor`, which makes cycles and repeats of ids.
pub(crate) fn value(record: &mut Value, donor: &Value, random: &mut Rng) {
    let [own, others] = [&*record, donor].map(|it| pointers(it, String::new()));
    let borrowed = donor.pointer(random.choice(&others).unwrap()).unwrap().clone();
    let target = record.pointer_mut(random.choice(&own).unwrap()).unwrap();
    let numbers = [0, 1, 1 << 31, u32::MAX.into(), i64::MAX as u64, u64::MAX];
    let texts =
        ["", " ", "é", "\u{1b}[2J", "\n", "../..", "<", "0000-01-01T00:00:00Z", "9999-12-30T00:00:00Z"];
    match (random.u8(..8), target) {
        (0 | 1, target) => *target = borrowed,
        (2, target) => {
            let odd =
                [json!(null), json!([]), json!({}), json!(true), json!(i64::MIN), json!(1e308), json!("")];
            *target = random.choice(odd).unwrap();
        }
        (3 | 4, Value::Number(number)) => *number = number.as_u64().unwrap_or(0).wrapping_add(1).into(),
        (_, Value::Number(number)) => *number = random.choice(numbers).unwrap().into(),
        (how, Value::String(text)) => {
            let at = text.floor_char_boundary(random.usize(..=text.len()));
            let odd = random.choice(texts).unwrap();
            match how {
                3 => text.truncate(at),
                4 => drop(text.drain(..at)),
                5 => *text = odd.to_owned(),
                _ => text.insert_str(at, odd),
            }
        }
        (_, Value::Bool(flag)) => *flag = !*flag,
        (3 | 4, Value::Array(items)) => items.extend_from_within(..),
        (_, Value::Array(items)) => items.retain(|_| random.bool()),
        (_, Value::Object(fields)) => fields.retain(|_, _| random.u8(..4) > 0),
        (_, target) => *target = borrowed,
    }
}

fn pointers(value: &Value, own: String) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        _ => Vec::new(),
    };
    let mut all: Vec<_> =
        children.into_iter().flat_map(|(key, it)| pointers(it, format!("{own}/{key}"))).collect();
    all.push(own);
    all
}
