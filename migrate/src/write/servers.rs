//! What all targets share in taking an MCP server.

use serde_json::Value;

use super::{Target, table};
use crate::Client;
use crate::left::{Mapped, left_out};
use crate::model::{Server, Transport};
use crate::syntax::variables::Text;

pub(super) fn deliver(target: &mut Target<'_>, server: &Server) -> Mapped<()> {
    let (name, client) = (&target.item.name, target.client);
    target.writer.add_server(target, name, server)?;
    let (field, pairs) = match &server.transport {
        Transport::Stdio { env, .. } => ("env", env),
        Transport::Remote { headers, .. } => ("header", headers),
    };
    let literal: Vec<_> =
        pairs.iter().filter(|(_, value)| value.has_literal()).map(|(key, _)| &**key).collect();
    if !literal.is_empty() {
        target.change(format!("carries the {field} values of {}", literal.join(", ")));
    }
    if !server.denied_tools.is_empty() {
        target.change(format!("its tools {} stay denied", server.denied_tools.join(", ")));
    }
    target.delivery.changes.extend(left_out(&server.left_out));
    match server.transport {
        Transport::Stdio { .. } if client == Client::Codex => {
            target.change("Codex hands it only the basic variables and those in env_vars");
        }
        Transport::Stdio { .. } if target.source == Client::Codex => {
            target.change(format!("{client} hands it your whole environment"));
        }
        Transport::Remote { .. }
            if server.client_id.is_some()
                || pairs.iter().all(|(key, _)| !key.eq_ignore_ascii_case("authorization")) =>
        {
            let condition = if server.client_id.is_some() { "" } else { ", if it uses OAuth" };
            let step = format!("Sign in to the server {name} again{condition}: tokens stay behind.");
            target.change(format!("needs a new sign-in{condition}"));
            target.delivery.afterwards.push(step);
        }
        _ => {}
    }
    if target.scope().project.is_some() && !target.scope().private && client != Client::Codex {
        let step =
            format!("Approve the projects' servers in {client}, which shows them as “Pending approval”.");
        target.delivery.afterwards.push(step);
    }
    Ok(())
}

/// The fields that start a local server, which all targets spell alike.
pub(super) fn stdio<'t>(
    client: Client,
    (command, args, cwd): (&Text, &[Text], Option<&Text>),
    env: impl IntoIterator<Item = &'t (String, Text)>,
) -> Mapped<Value> {
    Ok(table([
        ("command", command.write(client, "command")?.into()),
        ("args", list(args, client, "args")?),
        ("env", pairs(env, client, "env")?),
        ("cwd", optional(cwd, client, "cwd")?),
    ]))
}

pub(super) fn pairs<'t>(
    pairs: impl IntoIterator<Item = &'t (String, Text)>,
    client: Client,
    field: &str,
) -> Mapped<Value> {
    pairs.into_iter().map(|(key, value)| Ok((key, value.write(client, &format!("{field} {key}"))?))).collect()
}

pub(super) fn list(texts: &[Text], client: Client, field: &str) -> Mapped<Value> {
    texts.iter().map(|text| text.write(client, field)).collect()
}

pub(super) fn optional(text: Option<&Text>, client: Client, field: &str) -> Mapped<Value> {
    Ok(text.map(|text| text.write(client, field)).transpose()?.into())
}

/// The fields of all the tables, in order.
pub(super) fn merged<const N: usize>(tables: [Value; N]) -> Value {
    tables.iter().filter_map(Value::as_object).flatten().map(|(key, value)| (key, value.clone())).collect()
}
