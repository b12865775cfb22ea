//! `{"conversations": [..]}`, each as `show --json` gives it.

use std::io;

use serde::Serialize;

use super::{Export, ExportError};

pub(super) fn write(export: &mut Export<'_>) -> Result<(), ExportError> {
    export.out.write_all(br#"{"conversations":["#)?;
    for (at, &id) in export.ids.iter().enumerate() {
        let transcript = export.transcript(id)?;
        let mut head = encode(export, &transcript.conversation)?;
        // The object is opened again, so that its messages can follow a page at a time.
        head.pop();
        write!(export.out, "{}\n{head},\"messages\":[", if at == 0 { "" } else { "," })?;
        let mut separator = "";
        for page in transcript.pages(0) {
            for message in page? {
                let message = encode(export, &message)?;
                write!(export.out, "{}\n{message}", std::mem::replace(&mut separator, ","))?;
            }
        }
        export.out.write_all(b"]}")?;
    }
    Ok(export.out.write_all(b"]}\n")?)
}

fn encode(export: &mut Export<'_>, value: &impl Serialize) -> io::Result<String> {
    Ok(match &mut export.masker {
        Some(masker) => masker.serialize(value)?.to_string(),
        None => serde_json::to_string(value)?,
    })
}
