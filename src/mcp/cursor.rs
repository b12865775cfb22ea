//! Where a page of `read` starts, and what was asked for. Ids keep it right while the conversation grows.

use std::fmt;

use annals_model::{Id, MessageId};
use annals_query::{Branches, Tools};

#[derive(Clone, Copy)]
pub(super) struct Cursor {
    /// The page's first message.
    pub first: MessageId,
    /// The bytes of its text that earlier pages gave.
    pub offset: usize,
    pub wish: Wish,
}

/// What holds for all pages.
#[derive(Clone, Copy)]
pub(super) struct Wish {
    pub sought: Option<MessageId>,
    pub context: Option<usize>,
    pub is_outline: bool,
    pub is_full: bool,
    pub branches: Branches,
    pub tools: Tools,
}

impl Cursor {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let [first, offset, sought, context, flags] = text.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let id = |hex| u64::from_str_radix(hex, 16).ok().map(Id);
        let wish = Wish {
            sought: id(sought),
            context: context.parse().ok(),
            is_outline: flags.contains('o'),
            is_full: flags.contains('f'),
            branches: if flags.contains('a') { Branches::All } else { Branches::Active },
            tools: if flags.contains('t') { Tools::LeftOut } else { Tools::Included },
        };
        Some(Self { first: id(first)?, offset: offset.parse().ok()?, wish })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Wish { sought, context, is_outline, is_full, branches, tools } = self.wish;
        let [sought, context] = [sought.map(|it| it.to_string()), context.map(|it| it.to_string())]
            .map(Option::unwrap_or_default);
        let flags = [
            ('o', is_outline),
            ('f', is_full),
            ('a', branches == Branches::All),
            ('t', tools == Tools::LeftOut),
        ];
        let flags = String::from_iter(flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)));
        write!(f, "{}.{}.{sought}.{context}.{flags}", self.first, self.offset)
    }
}
