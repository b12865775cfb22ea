//! `{"conversations": [..]}`, each as `show --json` gives it.

use std::io;

use serde::Serialize;

use super::{Export, ExportError};
use crate::mask::Masked;

pub(super) fn write(export: &mut Export<'_>) -> Result<(), ExportError> {
    export.out.write_all(br#"{"conversations":["#)?;
    for (at, &id) in export.ids.iter().enumerate() {
        let transcript = export.transcript(id)?;
        let mut head = encode(&transcript.conversation())?;
        // The object is opened again, so that its messages can follow a page at a time.
        head.pop();
        write!(export.out, "{}\n{head},\"messages\":[", if at == 0 { "" } else { "," })?;
        let mut separator = "";
        for page in transcript.pages(export.options.tools) {
            for message in page? {
                let message = encode(&message)?;
                write!(export.out, "{}\n{message}", std::mem::replace(&mut separator, ","))?;
            }
        }
        export.out.write_all(b"]}")?;
    }
    Ok(export.out.write_all(b"]}\n")?)
}

fn encode(value: &Masked<impl Serialize>) -> io::Result<String> {
    Ok(serde_json::to_string(value)?)
}
